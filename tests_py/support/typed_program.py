"""An annotated program, which test_typing.py checks and never runs.

Each `type: ignore` marks a mistake that a type checker must find.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gotensor as torch
from gotensor import Tensor, nn, optim
from gotensor.distributions import Categorical, Normal, kl_divergence
from gotensor.nn import functional as F
from gotensor.utils.data import DataLoader, Dataset, DistributedSampler, random_split


class Net(nn.Module):
    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 4, (3, 3), padding="same")
        self.conv.bias = None
        self.words = nn.Embedding(3, 4)
        self.words.weight = table
        self.blocks = nn.ModuleList([nn.Linear(4, 4) for _ in range(2)])

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(F.relu(self.conv(x)), 2).view(*x.shape[:2], -1)
        for block in self.blocks:
            x = x + block(x)
        return x.masked_fill(x[..., None, ::2] == 0, -torch.inf).softmax(dim=-1)


class Pairs(Dataset[tuple[Tensor, int]]):
    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        return torch.zeros(3), index


class Warmup(optim.lr_scheduler.LRScheduler):
    def get_lr(self) -> list[float | Tensor]:
        return [rate * min(1, self.last_epoch / 10) for rate in self.base_lrs]


@torch.no_grad()
def rows(x: Tensor) -> Iterator[int]:
    yield x.shape[0]


@torch.autocast("cpu")
def spectrum(x: Tensor) -> Tensor:
    return torch.fft.rfft(torch.linalg.inv(x), norm="ortho").abs()


@torch.trace
def step(x: Tensor) -> Tensor:
    return torch.trace(x)


def train(model: nn.DataParallel[Net], data: Dataset[Any], path: Path) -> None:
    torch.manual_seed(0)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.cuda.set_device(device.index)
    optimizer = optim.AdamW([{"params": model.parameters()}], betas=(0.9, 0.95))
    scheduler = optim.lr_scheduler.LambdaLR(optimizer, lambda epoch: 0.9**epoch)
    part, _ = random_split(Pairs(), [0.5, 0.5])
    loader = DataLoader(part, batch_size=2, sampler=DistributedSampler(data))
    for x, y in loader:
        optimizer.zero_grad()
        F.cross_entropy(model(x.to(device)), y).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        scheduler.step()
    torch.save(model.module.state_dict(), path)
    model.load_state_dict(torch.load(path, map_location=device))


def old_types(scores: torch.FloatTensor, anything: object) -> torch.LongTensor:
    torch.set_default_tensor_type(torch.DoubleTensor)
    if torch.is_tensor(anything) and isinstance(scores, torch.cuda.FloatTensor):
        anything.add_(scores).storage().float()
    return torch.LongTensor([1, 2])


def best(x: Tensor) -> torch.return_types.max:
    draws = Categorical(logits=x).sample((2,)) + kl_divergence(Normal(x, 1), Normal(0, 1))
    return draws.max(0)


def mistakes(x: Tensor) -> None:
    rows("x")  # type: ignore[arg-type]
    spectrum(x, x)  # type: ignore[call-arg]
    x.shape[0].upper()  # type: ignore[attr-defined]
    step.graph.to_png()  # type: ignore[attr-defined]
