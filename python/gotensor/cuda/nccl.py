"""NVIDIA's library of collectives, which gotensor doesn't use."""

from collections.abc import Sequence

from gotensor._C import Tensor

__all__ = ["is_available", "version"]


def is_available(tensors: Sequence[Tensor]) -> bool:
    """Whether NCCL would work on the tensors."""
    return False


def version() -> tuple[int, int, int]:
    """A version below every release, so that a program's test for a feature fails."""
    return 0, 0, 0
