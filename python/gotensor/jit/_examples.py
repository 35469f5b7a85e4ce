"""Runs the examples of `trace` as often as PyTorch does, for the sake of their side effects."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import gotensor
from gotensor._C import Tensor
from gotensor.jit._modules import traced_twin
from gotensor.nn.modules.module import Module
from gotensor.utils._pytree import map_tensors, tensors_in


class Example(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @classmethod
    def of(cls, inputs: Any, by_name: bool) -> Self:
        if by_name:
            return cls((), inputs)
        return cls((inputs,) if isinstance(inputs, Tensor | dict) else tuple(inputs), {})

    def run_on_copies(self, function: Callable[..., Any]) -> list[Tensor]:
        return tensors_in(function(*_copied(self.args), **_copied(self.kwargs)))


def run_as_tracer(
    target: Any, method: str, example: Example, checks: list[Example], tolerance: float
) -> None:
    """Run a function, or a module's method."""
    original = _bound(target, method)
    original(*example.args, **example.kwargs)
    # A trace repeats what happens to tensors, but sets none of the original's attributes.
    traced = _bound(traced_twin(target), method) if isinstance(target, Module) else target
    with gotensor.no_grad():
        for check in checks:
            # A check traces again, and compares the first trace with the original.
            # If they agree, it runs the second trace.
            check.run_on_copies(original)
            if _agree(check.run_on_copies(traced), check.run_on_copies(original), tolerance):
                check.run_on_copies(traced)


def _bound(target: Any, method: str) -> Any:
    return target if method == "forward" else getattr(target, method)


def _agree(first: list[Tensor], second: list[Tensor], tolerance: float) -> bool:
    return len(first) == len(second) and all(
        a.shape == b.shape and a.to_dense().allclose(b.to_dense(), tolerance, 1e-5, True)
        for a, b in zip(first, second, strict=True)
    )


def _copied(value: Any) -> Any:
    return map_tensors(lambda x: x.detach().clone().requires_grad_(x.requires_grad), value)
