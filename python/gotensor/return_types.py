"""The named tuples that operators with several results return, each made on first use."""

from __future__ import annotations

from operator import itemgetter
from typing import Any, ClassVar


class _Results(tuple[Any, ...]):
    __slots__ = ()
    __match_args__: ClassVar[tuple[str, ...]]

    def __repr__(self) -> str:
        fields = zip(self.__match_args__, self, strict=True)
        lines = ",\n".join(f"{name}={value!r}" for name, value in fields)
        return f"torch.return_types.{type(self).__name__}(\n{lines})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (type(self).__name__, self.__match_args__, tuple(self))


_classes: dict[str, type] = {}


def _class_for(operator: str, *fields: str) -> type:
    members = {field: property(itemgetter(i)) for i, field in enumerate(fields)}
    namespace = {"__slots__": (), "__module__": __name__, "__match_args__": fields, **members}
    return _classes.setdefault(operator, type(operator, (_Results,), namespace))


def _rebuild(operator: str, fields: tuple[str, ...], results: tuple[Any, ...]) -> Any:
    """Stored pickles name this function."""
    return _class_for(operator, *fields)(results)


def __getattr__(name: str) -> Any:
    from gotensor import _C

    prefix, _, rest = name.partition("_")
    home, function = (_C._linalg, rest) if prefix == "linalg" else (_C, name)
    documentation = getattr(home, function).__doc__ if prefix and hasattr(home, function) else ""
    # The first line of an overload's documentation is its signature.
    for line in (documentation or "").splitlines():
        if results := line.partition(") -> (")[2]:
            return _class_for(name, *(r.split()[1] for r in results.rstrip(")").split(", ")))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
