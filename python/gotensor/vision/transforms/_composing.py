"""Transforms that are made of others."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from gotensor.nn import Module
from gotensor.vision.transforms._base import chance

_Step = Callable[..., Any]


def _in_turn(steps: Iterable[_Step], img: Any) -> Any:
    for step in steps:
        img = step(img)
    return img


def _listing(owner: object, lines: Iterable[object]) -> str:
    return "".join([f"{type(owner).__name__}(", *(f"\n    {line}" for line in lines), "\n)"])


class Compose:
    """Applies transforms in turn."""

    def __init__(self, transforms: Sequence[_Step]) -> None:
        self.transforms = transforms

    def __call__(self, img: Any) -> Any:
        return _in_turn(self.transforms, img)

    def __repr__(self) -> str:
        return _listing(self, self.transforms)


class Lambda:
    """Applies a function."""

    def __init__(self, lambd: _Step) -> None:
        if not callable(lambd):
            raise TypeError(f"Lambda needs a function, got {type(lambd).__name__}")
        self.lambd = lambd

    def __call__(self, img: Any) -> Any:
        return self.lambd(img)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class RandomApply(Module):
    """Applies all of the transforms with probability p, and otherwise none."""

    def __init__(self, transforms: Iterable[_Step], p: float = 0.5) -> None:
        super().__init__()
        self.transforms, self.p = transforms, p

    def forward(self, img: Any) -> Any:
        return _in_turn(self.transforms, img) if chance() <= self.p else img

    def __repr__(self) -> str:
        return _listing(self, [f"p={self.p}", *self.transforms])


class RandomChoice:
    """Applies one transform, which Python's `random` picks with the weights p."""

    def __init__(self, transforms: Sequence[_Step], p: Sequence[float] | None = None) -> None:
        self.transforms, self.p = transforms, p

    def __call__(self, *args: Any) -> Any:
        (chosen,) = random.choices(self.transforms, self.p)
        return chosen(*args)

    def __repr__(self) -> str:
        return f"{_listing(self, self.transforms)}(p={self.p})"


class RandomOrder(Compose):
    """Applies the transforms in an order that Python's `random` picks."""

    def __call__(self, img: Any) -> Any:
        steps = list(self.transforms)
        random.shuffle(steps)
        return _in_turn(steps, img)
