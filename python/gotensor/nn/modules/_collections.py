"""ParameterList and ParameterDict, and the argument rules that all containers share."""

import operator
from collections import OrderedDict
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sized
from typing import Any, Self

from gotensor._C import Tensor
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter

_Entries = Mapping[str, Any] | Iterable[tuple[str, Any]]


def position(container: Sized, index: int) -> int:
    """Returns the position from the front that an index, which may be negative, stands for."""
    index, length = operator.index(index), len(container)
    if not -length <= index < length:
        raise IndexError(f"index {index} is outside a {type(container).__name__} of {length}")
    return index % length


def pairs(entries: Any) -> list[tuple[str, Any]]:
    """Returns the keys and values of a mapping, a dictionary module or an iterable of pairs."""
    return [(k, v) for k, v in (entries.items() if hasattr(entries, "items") else entries)]


def _learnable(value: Any) -> Any:
    if isinstance(value, Tensor) and not isinstance(value, Parameter):
        return Parameter(value)
    return value


def _describe(key: object, value: object, by_dtype: bool) -> str:
    if not isinstance(value, Tensor):
        return f"  ({key}): Object of type: {type(value).__name__}"
    kind = "Parameter" if isinstance(value, Parameter) else "Tensor"
    element = value.dtype if by_dtype else value.type()
    size = "x".join(map(str, value.shape))
    place = f" ({value.device})" if value.is_cuda else ""
    return f"  ({key}): {kind} containing: [{element} of size {size}{place}]"


class ParameterList(Module):
    """A list whose tensors become parameters of the module that holds it."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        super().__init__()
        self._size = 0
        if values is not None:
            self.extend(values)

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(list(self)[index])
        return getattr(self, str(position(self, index)))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, str(position(self, index)), _learnable(value))

    def __iadd__(self, values: Iterable[Any]) -> Self:
        return self.extend(values)

    def append(self, value: Any) -> Self:
        """Adds a value at the end."""
        setattr(self, str(self._size), _learnable(value))
        self._size += 1
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        """Adds values at the end."""
        if isinstance(values, Tensor):
            raise TypeError("ParameterList: expected a list of tensors, got one tensor")
        for value in list(values):
            self.append(value)
        return self

    def extra_repr(self) -> str:
        return "\n".join(_describe(n, value, by_dtype=True) for n, value in enumerate(self))


class ParameterDict(Module):
    """A dictionary whose tensors become parameters of the module that holds it."""

    def __init__(self, parameters: _Entries | None = None) -> None:
        super().__init__()
        self._keys: dict[str, None] = {}
        if parameters is not None:
            self.update(parameters)

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._keys)

    def __contains__(self, key: str) -> bool:
        return key in self._keys

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key)

    def __setitem__(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"the keys of a ParameterDict are strings, got {type(key).__name__}")
        setattr(self, key, _learnable(value))
        self._keys[key] = None

    def __delitem__(self, key: str) -> None:
        del self._keys[key]
        delattr(self, key)

    def __or__(self, other: _Entries) -> "ParameterDict":
        return self.copy().__ior__(other)

    def __ror__(self, other: _Entries) -> "ParameterDict":
        return ParameterDict(pairs(other)).__ior__(self.items())

    def __ior__(self, other: _Entries) -> Self:
        self.update(other)
        return self

    def keys(self) -> KeysView[str]:
        """Returns the keys, in the order of insertion."""
        return self._keys.keys()

    def values(self) -> Iterator[Any]:
        """Yields the values."""
        return (self[key] for key in self)

    def items(self) -> Iterator[tuple[str, Any]]:
        """Yields the pairs of key and value."""
        return ((key, self[key]) for key in self)

    def get(self, key: str, default: Any = None) -> Any:
        """Returns the value of key, or default if it has none."""
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: str, default: Any = None) -> Any:
        """Returns the value of key, which is first set to default if it has none."""
        if key not in self:
            self[key] = default
        return self[key]

    def pop(self, key: str) -> Any:
        """Removes and returns a value."""
        value = self[key]
        del self[key]
        return value

    def popitem(self) -> tuple[str, Any]:
        """Removes and returns the newest key and its value."""
        if not self._keys:
            raise KeyError("popitem: the ParameterDict is empty")
        key = next(reversed(self))
        return key, self.pop(key)

    def clear(self) -> None:
        """Removes every entry."""
        for key in list(self):
            del self[key]

    def copy(self) -> "ParameterDict":
        """Returns another dictionary of the same parameters."""
        return ParameterDict(self.items())

    def fromkeys(self, keys: Iterable[str], default: Any = None) -> "ParameterDict":
        """Returns a new dictionary in which each key has the value default."""
        return ParameterDict((key, default) for key in keys)

    def update(self, parameters: _Entries) -> None:
        """Adds or replaces entries. Those of a plain dict go in sorted by key, as in PyTorch."""
        entries = pairs(parameters)
        if isinstance(parameters, Mapping) and not isinstance(parameters, OrderedDict):
            entries.sort(key=operator.itemgetter(0))
        for key, value in entries:
            self[key] = value

    def extra_repr(self) -> str:
        return "\n".join(_describe(key, value, by_dtype=False) for key, value in self.items())
