"""Errors with codes, and the functions that stand for what gotensor can't do.

A code tells apart the failures that something acts on, so that nothing has to read a message. The
engine's codes are in engine/errs/code.go, and Python's own errors use the same ones where they fit.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn


def coded(code: str, error: Exception) -> Exception:
    """Gives an exception a code, and returns it."""
    vars(error)["_gotensor_code"] = code
    return error


def code_of(error: BaseException) -> str | None:
    return vars(error).get("_gotensor_code")


def refusing(name: str, reason: str) -> Callable[..., NoReturn]:
    """A function that raises NotImplementedError, whatever it is given."""

    def refuse(*args: object, **kwargs: object) -> NoReturn:
        raise NotImplementedError(f"{name} isn't supported, since {reason}")

    refuse.__name__ = refuse.__qualname__ = name.rpartition(".")[2]
    refuse.__doc__ = f"Raise NotImplementedError, since {reason}."
    return refuse
