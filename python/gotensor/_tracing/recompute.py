"""The block in which tensors remember how they were made."""

from collections.abc import Iterator
from contextlib import contextmanager

from gotensor import _C


@contextmanager
def recompute(enabled: bool = True) -> Iterator[None]:
    """Within a block or a function, each new tensor remembers its operator and that one's inputs.

    `drop_()` can then free its memory, and its next use computes the same values again.
    """
    outer = _C._swap_recompute(enabled)
    try:
        yield
    finally:
        _C._swap_recompute(outer)
