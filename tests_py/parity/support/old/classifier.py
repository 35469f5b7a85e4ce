"""A scheduled classifier with a shuffled loader. It prints its first 20 losses, and an accuracy."""

import torch
import torch.nn.functional as F
from torch import nn, optim
from torch.utils.data import DataLoader, TensorDataset


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(1, 6, 3)
        self.norm = nn.BatchNorm2d(6)
        self.fc = nn.Linear(54, 3)

    def forward(self, x):
        x = F.relu(F.max_pool2d(self.norm(self.conv(x)), 2))
        x = F.dropout(x.view(-1, 54), training=self.training)
        return F.log_softmax(self.fc(x))


torch.manual_seed(2)
labels = torch.LongTensor(64).random_(3)
images = torch.randn(64, 1, 8, 8) + labels.float().view(-1, 1, 1, 1)
loader = DataLoader(TensorDataset(images, labels), batch_size=16, shuffle=True)
model = Net()
optimizer = optim.SGD(model.parameters(), lr=0.1, momentum=0.9, weight_decay=5e-4)
scheduler = optim.lr_scheduler.StepLR(optimizer, step_size=2, gamma=0.3)

correct = 0
for _ in range(5):
    scheduler.step()
    for data, target in loader:
        optimizer.zero_grad()
        output = model(data)
        loss = F.nll_loss(output, target)
        loss.backward()
        optimizer.step()
        correct += output.data.max(1)[1].eq(target.data).cpu().sum()
        print(loss.item())
print(float(100.0 * correct / 320))
