"""Trains a small convolutional net on scikit-learn's 8x8 images of handwritten digits.

This is an ordinary PyTorch program in the old style. It runs unchanged under both:

    python examples/train_digits.py
    python -m gotensor examples/train_digits.py
"""

import argparse
import importlib.util
import time
from pathlib import Path

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.autograd import Variable

HELD_OUT = 360


class Net(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, kernel_size=3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, kernel_size=3, padding=1)
        self.pool = nn.MaxPool2d(2)
        self.dropout = nn.Dropout(0.25)
        self.fc1 = nn.Linear(32 * 4 * 4, 64)
        self.fc2 = nn.Linear(64, 10)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = F.relu(self.conv1(x))
        x = self.pool(F.relu(self.conv2(x)))
        x = self.dropout(x.view(x.size(0), -1))
        return self.fc2(F.relu(self.fc1(x)))


def load_digits() -> tuple[torch.Tensor, torch.Tensor]:
    # This is the file that sklearn.datasets.load_digits reads. Importing scikit-learn just for
    # that would take about as long as the training.
    sklearn = importlib.util.find_spec("sklearn")
    if sklearn is None or sklearn.origin is None:
        raise SystemExit("The digits come with scikit-learn: pip install scikit-learn")
    path = Path(sklearn.origin).parent / "datasets" / "data" / "digits.csv.gz"
    table = np.loadtxt(path, delimiter=",")
    images = torch.FloatTensor(table[:, :-1] / 16).view(-1, 1, 8, 8)
    labels = torch.LongTensor(table[:, -1].astype(np.int64))
    return images, labels


def train(model: Net, images: torch.Tensor, labels: torch.Tensor, args: argparse.Namespace) -> None:
    optimizer = optim.Adam(model.parameters(), lr=args.lr)
    criterion = nn.CrossEntropyLoss()
    model.train()
    step = 0
    start = time.perf_counter()
    for epoch in range(1, args.epochs + 1):
        for group in optimizer.param_groups:
            group["lr"] = args.lr * (1 - (epoch - 1) / args.epochs)
        order = torch.randperm(len(images))
        for first in range(0, len(images), args.batch_size):
            batch = order[first : first + args.batch_size]
            optimizer.zero_grad()
            loss = criterion(model(Variable(images[batch])), Variable(labels[batch]))
            loss.backward()
            optimizer.step()
            step += 1
            if step % args.log_interval == 0:
                print(f"epoch {epoch:2d}/{args.epochs}  step {step:3d}  loss {loss.item():.6f}")
    if images.is_cuda:
        torch.cuda.synchronize()
    print(f"trained in {time.perf_counter() - start:.3f} s on {images.device}")


def test(model: Net, images: torch.Tensor, labels: torch.Tensor) -> None:
    model.eval()
    with torch.no_grad():
        predicted = model(images).max(1)[1]
    correct = predicted.eq(labels).sum().item()
    print(f"held-out accuracy {100 * correct / len(labels):.2f}% ({correct}/{len(labels)})")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a convolutional net on 8x8 digits.")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--lr", type=float, default=0.01)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--log-interval", type=int, default=45, help="steps per progress line")
    parser.add_argument("--no-cuda", action="store_true", help="stay on the CPU")
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    images, labels = load_digits()
    order = torch.randperm(len(images))
    images, labels = images[order], labels[order]

    if not args.no_cuda and torch.cuda.is_available():
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
        images, labels = images.cuda(), labels.cuda()
    else:
        torch.set_default_tensor_type(torch.FloatTensor)

    model = Net()
    train(model, images[HELD_OUT:], labels[HELD_OUT:], args)
    test(model, images[:HELD_OUT], labels[:HELD_OUT])


if __name__ == "__main__":
    main()
