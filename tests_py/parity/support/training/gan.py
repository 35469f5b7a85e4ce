"""A convolutional Wasserstein GAN with a gradient penalty, in the style of PyTorch 0.4."""

import torch
from torch import autograd, nn
from torch.autograd import Variable
from torch.utils.data import DataLoader

Tensor = torch.FloatTensor


def initialize(module):
    if "Conv" in type(module).__name__:
        module.weight.data.normal_(0, 0.1)


def gradient_penalty(real, fake):
    share = Tensor(len(real), 1, 1, 1).uniform_()
    mixed = Variable(share * real.data + (1 - share) * fake.data, requires_grad=True)
    scores = critic(mixed)
    (slopes,) = autograd.grad(scores, mixed, Tensor(scores.size()).fill_(1), create_graph=True)
    return ((slopes.view(len(real), -1).norm(2, dim=1) - 1) ** 2).mean()


torch.manual_seed(4)
generator = nn.Sequential(
    nn.ConvTranspose2d(6, 8, 4, bias=False),
    nn.BatchNorm2d(8),
    nn.ReLU(True),
    nn.ConvTranspose2d(8, 1, 4, 2, 1),
    nn.Tanh(),
).apply(initialize)
critic = nn.Sequential(
    nn.Conv2d(1, 4, 4, 2, 1),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Dropout2d(0.25),
    nn.Conv2d(4, 8, 4, 2, 1, bias=False),
    nn.GroupNorm(1, 8),
    nn.LeakyReLU(0.2, inplace=True),
    nn.Flatten(),
    nn.Linear(32, 1),
).apply(initialize)
generator_optimizer = torch.optim.Adam(generator.parameters(), lr=1e-3, betas=(0.5, 0.9))
critic_optimizer = torch.optim.RMSprop(critic.parameters(), lr=1e-3)
stripes = (torch.arange(8.0) * torch.rand(40, 1, 1, 1)).sin().expand(40, 1, 8, 8)

for _ in range(4):
    for real in DataLoader(stripes, batch_size=8, shuffle=True):
        fake = generator(Variable(Tensor(len(real), 6, 1, 1).normal_()))

        critic.zero_grad()
        distance = critic(real).mean() - critic(fake.detach()).mean()
        critic_loss = 10 * gradient_penalty(real, fake) - distance
        critic_loss.backward()
        critic_optimizer.step()

        generator.zero_grad()
        generator_loss = -critic(fake).mean()
        generator_loss.backward()
        generator_optimizer.step()
        print("loss", critic_loss.item(), generator_loss.item())
