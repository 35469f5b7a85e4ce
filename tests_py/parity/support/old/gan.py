"""A convolutional GAN with batch norm and noisy labels. It prints its first 20 losses."""

import torch
from torch import nn, optim
from torch.autograd import Variable

torch.manual_seed(1)
generator = nn.Sequential(
    nn.ConvTranspose2d(6, 8, 4, bias=False),
    nn.BatchNorm2d(8),
    nn.ReLU(True),
    nn.Upsample(scale_factor=2.2, mode="bilinear"),
    nn.Conv2d(8, 1, 3, padding=1),
    nn.Tanh(),
)
discriminator = nn.Sequential(
    nn.Conv2d(1, 8, 4, 2, 1),
    nn.BatchNorm2d(8, 0.8),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Dropout2d(0.25),
    nn.Conv2d(8, 1, 4),
    nn.Sigmoid(),
)
criterion = nn.BCELoss()
for_generator = optim.Adam(generator.parameters(), lr=0.002, betas=(0.5, 0.999))
for_discriminator = optim.Adam(discriminator.parameters(), lr=0.002, betas=(0.5, 0.999))
noise = torch.FloatTensor(16, 6, 1, 1)

for _ in range(10):
    real = Variable(torch.rand(16, 1, 8, 1).expand(16, 1, 8, 8) * 2 - 1)
    nearly_one = Variable(torch.FloatTensor(16).uniform_(0.7, 1.2))
    fake = generator(Variable(noise.normal_(0, 1)))

    discriminator.zero_grad()
    loss = criterion(discriminator(real), nearly_one)
    loss = loss + criterion(discriminator(fake.detach()), Variable(torch.zeros(16)))
    loss.backward()
    for_discriminator.step()
    print(loss.item())

    generator.zero_grad()
    loss = criterion(discriminator(fake), Variable(torch.full((16,), 1)))
    loss.backward()
    for_generator.step()
    print(loss.item())
