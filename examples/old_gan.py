"""Trains a GAN on scikit-learn's 8x8 digits, and draws its samples in a picture.

It is written as programs were in 2017, and for a GPU, so today's PyTorch stops on it. Run it with:

    pip install scikit-learn pillow
    python -m gotensor --legacy --cuda-on-cpu examples/old_gan.py
"""

import argparse

import torch
import torch.nn as nn
import torch.optim as optim
from torch.autograd import Variable
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.utils import save_image
from train_digits import load_digits

NOISE = 16

parser = argparse.ArgumentParser(description="Train a GAN on 8x8 digits.")
parser.add_argument("--epochs", type=int, default=100)
parser.add_argument("--batch-size", type=int, default=64)
parser.add_argument("--picture", default="samples.png", help="where to draw the samples")
opt = parser.parse_args()
torch.manual_seed(0)

# Three means for one channel, as nearly every program of the time had.
transform = transforms.Compose(
    [
        transforms.ToPILImage(),
        transforms.ToTensor(),
        transforms.Normalize((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    ]
)
digits = torch.stack([transform(image) for image in load_digits()[0]])
loader = DataLoader(digits, batch_size=opt.batch_size, shuffle=True)


def network(inputs: int, outputs: int, last: nn.Module) -> nn.Module:
    hidden = [nn.Linear(inputs, 128), nn.LeakyReLU(0.2), nn.Linear(128, 128), nn.LeakyReLU(0.2)]
    return nn.Sequential(*hidden, nn.Linear(128, outputs), last).cuda()


netG, netD = network(NOISE, 64, nn.Tanh()), network(64, 1, nn.Sigmoid())
optimizerG = optim.Adam(netG.parameters(), lr=0.001, betas=(0.5, 0.999))
optimizerD = optim.Adam(netD.parameters(), lr=0.001, betas=(0.5, 0.999))
criterion = nn.BCELoss()

noise = Variable(torch.cuda.FloatTensor())
label = Variable(torch.cuda.FloatTensor())
fixed_noise = Variable(torch.cuda.FloatTensor(64, NOISE).normal_(), volatile=True)

for epoch in range(1, opt.epochs + 1):
    for batch in loader:
        size = batch.size(0)
        real = Variable(batch.view(size, -1).cuda())
        noise.data.resize_(size, NOISE).normal_()
        fake = netG(noise)

        netD.zero_grad()
        for images, truth in ((real, 1), (fake.detach(), 0)):
            label.data.resize_(size).fill_(truth)
            criterion(netD(images), label).backward()
        optimizerD.step()

        netG.zero_grad()
        label.data.fill_(1)
        loss = criterion(netD(fake), label)
        loss.backward()
        optimizerG.step()

    samples = netG(fixed_noise).data.cpu()
    # How far a sample lies from the nearest real digit.
    distance = (samples.unsqueeze(1) - digits.view(1, -1, 64)).norm(2, 2).min(1)[0].mean()
    print(f"epoch {epoch:3d}/{opt.epochs}  loss {loss.data[0]:.4f}  distance {distance[0]:.3f}")

save_image(samples.view(-1, 1, 8, 8), opt.picture, normalize=True)
print(f"drew 64 samples in {opt.picture}")
