"""Printing, under the private path from which libraries import it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gotensor._C import Tensor
from gotensor._tensor import printing
from gotensor._tensor.printing import set_printoptions

__all__ = ["PRINT_OPTS", "get_printoptions", "printoptions", "set_printoptions"]


class _CurrentOptions:
    def __getattr__(self, name: str) -> Any:
        return getattr(printing._options, name)

    def __setattr__(self, name: str, value: Any) -> None:
        printing._options = printing._options._replace(**{name: value})


PRINT_OPTS = _CurrentOptions()


def get_printoptions() -> dict[str, Any]:
    """The current options, as `set_printoptions` takes them."""
    return printing._options._asdict()


@contextmanager
def printoptions(**options: Any) -> Iterator[None]:
    """`set_printoptions` within a block."""
    outer = get_printoptions()
    set_printoptions(**options)
    try:
        yield
    finally:
        set_printoptions(**outer)


def _tensor_str(self: Tensor, indent: int) -> str:
    return printing._format_elements(self.detach(), indent, printing._options)
