"""The names of `torch._C` with which an autocast or autograd kernel calls the kernel below it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum

from gotensor.amp.autocast_mode import autocast
from gotensor.autograd.grad_mode import no_grad

_KEYS = """CPU CUDA XPU MPS Meta Autograd AutogradCPU AutogradCUDA AutocastCPU AutocastCUDA
    AutocastXPU CompositeExplicitAutograd CompositeImplicitAutograd"""
DispatchKey = StrEnum("DispatchKey", {key: key for key in _KEYS.split()})  # type: ignore[misc]

_AutoDispatchBelowAutograd = no_grad


def DispatchKeySet(key: str) -> frozenset[str]:
    """A set of one key, which `|` joins to others."""
    return frozenset([key])


@contextmanager
def _ExcludeDispatchKeyGuard(keys: frozenset[str]) -> Iterator[None]:
    with ExitStack() as contexts:
        for key in keys:
            if key.startswith("Autograd"):
                contexts.enter_context(no_grad())
            elif key in ("AutocastCPU", "AutocastCUDA"):
                contexts.enter_context(
                    autocast(key.removeprefix("Autocast").lower(), enabled=False)
                )
        yield
