"""The value of `torch.__version__` once gotensor answers to that name."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_EARLY_SUFFIXES = ("a", "b", "c", "rc", "pre", "dev")


def _order(version: str) -> tuple[list[int], int] | None:
    """Return a key that places a version around a final release, or None if it isn't one."""
    import re

    pattern = r"v?(\d+(?:\.\d+)*)[-_.]?((?:a|b|c|rc|pre|dev|post|\+)[\w.+-]*)?"
    if not (match := re.fullmatch(pattern, version.strip().lower())):
        return None
    numbers = [int(number) for number in match[1].split(".")]
    while numbers and numbers[-1] == 0:
        numbers.pop()
    if not match[2]:
        return numbers, 0
    return numbers, -1 if match[2].startswith(_EARLY_SUFFIXES) else 1


def _comparison(name: str) -> Callable[[str, object], bool]:
    def compare(self: str, other: object) -> bool:
        text = ".".join(map(str, other)) if isinstance(other, tuple | list) else other
        if isinstance(text, str) and (theirs := _order(text)):
            return getattr(_order(self), name)(theirs)
        return getattr(str, name)(self, other)

    return compare


class TorchVersion(str):
    """A string that compares as a version with strings such as "2.2" and tuples such as (2, 2)."""

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__ = _comparison("__eq__")
    __ne__ = _comparison("__ne__")
    __lt__ = _comparison("__lt__")
    __le__ = _comparison("__le__")
    __gt__ = _comparison("__gt__")
    __ge__ = _comparison("__ge__")


TORCH_VERSION = TorchVersion("2.13.0")
