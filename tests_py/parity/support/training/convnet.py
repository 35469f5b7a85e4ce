"""A residual net with batch norm, on images that two workers crop, flip and add noise to."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Augmented(Dataset):
    def __init__(self, count):
        self.labels = torch.randint(4, (count,))
        self.images = torch.randn(4, 3, 12, 12)[self.labels] + torch.randn(count, 3, 12, 12)

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        top, left = torch.randint(3, (2,)).tolist()
        image = F.pad(self.images[index], (1, 1, 1, 1))[:, top : top + 12, left : left + 12]
        if torch.rand(1) < 0.5:
            image = image.flip(-1)
        return image + 0.1 * torch.randn_like(image), self.labels[index]


class Residual(nn.Module):
    def __init__(self, channels):
        super().__init__()
        self.conv = nn.Conv2d(channels, channels, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x):
        out = self.norm(self.conv(x))
        out += x
        return F.relu(out, inplace=True)


torch.manual_seed(1)
loader = DataLoader(Augmented(76), batch_size=16, shuffle=True, num_workers=2)
model = nn.Sequential(
    nn.Conv2d(3, 8, 3, padding=1),
    nn.BatchNorm2d(8),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Dropout2d(0.1),
    Residual(8),
    nn.AdaptiveAvgPool2d(2),
    nn.Flatten(),
    nn.Dropout(0.2),
    nn.Linear(32, 4),
)
optimizer = torch.optim.SGD(model.parameters(), 0.05, momentum=0.9, weight_decay=5e-4)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.5)

for _ in range(4):
    for images, labels in loader:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        print("loss", loss.item())
    scheduler.step()
