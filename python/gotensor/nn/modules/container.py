"""Modules that hold other modules, or parameters, by position or by name."""

import itertools
import operator
from collections import OrderedDict
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from gotensor.nn.modules._collections import ParameterDict, ParameterList, pairs, position
from gotensor.nn.modules._printing import outline
from gotensor.nn.modules.module import Module

__all__ = ["Container", "ModuleDict", "ModuleList", "ParameterDict", "ParameterList", "Sequential"]


class _ModuleSequence(Module):
    """Submodules that are reached by position."""

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self._from_items_(list(self._modules.items())[index])
        return self._modules[self.__name_at(index)]

    def __setitem__(self, index: int, module: Module) -> None:
        self.add_module(self.__name_at(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index if isinstance(index, slice) else position(self, index)]
        self.__renumber(modules)

    def append(self, module: Module) -> Self:
        """Adds a module at the end."""
        # A slice of a Sequential keeps its names, so the next number may be taken.
        name = next(str(n) for n in itertools.count(len(self)) if str(n) not in self._modules)
        self.add_module(name, module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        """Adds modules at the end."""
        for module in list(modules):
            self.append(module)
        return self

    def pop(self, key: int | slice) -> Any:
        """Removes and returns what is at a position, and numbers the rest anew."""
        removed = self[key]
        del self[key]
        return removed

    def _from_items_(self, items: list[tuple[str, Module]]) -> Self:
        raise NotImplementedError

    def __name_at(self, index: int) -> str:
        return next(itertools.islice(self._modules, position(self, index), None))

    def _insert_(self, index: int, module: Module) -> None:
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"insert: expected a Module, got {type(module).__name__}")
        modules = list(self)
        modules.insert(index, module)
        self.__renumber(modules)

    def __renumber(self, modules: list[Module]) -> None:
        self._modules = {str(number): module for number, module in enumerate(modules)}


class Sequential(_ModuleSequence):
    """Passes its input through modules in turn. Give the modules, or one OrderedDict of them."""

    def __init__(self, *args: Any) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], OrderedDict):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            for number, module in enumerate(args):
                self.add_module(str(number), module)

    def forward(self, input: Any) -> Any:
        for module in self:
            input = module(input)
        return input

    def insert(self, index: int, module: Module) -> Self:
        """Puts a module before a position, and numbers all anew."""
        if abs(index) > len(self):
            raise IndexError(f"can't insert at {index} in a Sequential of length {len(self)}")
        self._insert_(index, module)
        return self

    def __add__(self, other: "Sequential") -> "Sequential":
        return Sequential(*self).__iadd__(other)

    def __iadd__(self, other: "Sequential") -> Self:
        if not isinstance(other, Sequential):
            raise ValueError(f"only a Sequential adds to a Sequential, got {type(other).__name__}")
        return self.extend(other)

    def __mul__(self, count: int) -> "Sequential":
        return Sequential(*self).__imul__(count)

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        if operator.index(count) < 1:
            raise ValueError(f"a Sequential repeats at least once, got {count}")
        return self.extend(list(self) * (count - 1))

    def _from_items_(self, items: list[tuple[str, Module]]) -> Self:
        return type(self)(OrderedDict(items))


class ModuleList(_ModuleSequence):
    """A list whose modules are members of the module that holds it."""

    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def insert(self, index: int, module: Module) -> None:
        """Puts a module before a position."""
        self._insert_(index, module)

    def _get_abs_string_index(self, idx: int) -> str:
        return str(position(self, idx))

    def __add__(self, other: Iterable[Module]) -> "ModuleList":
        return ModuleList([*self, *other])

    def __iadd__(self, other: Iterable[Module]) -> Self:
        return self.extend(other)

    def __repr__(self) -> str:
        entries = []
        first = 0
        for text, run in itertools.groupby(map(repr, self)):
            count = len(list(run))
            if count == 1:
                entries.append((str(first), text))
            else:
                entries.append((f"{first}-{first + count - 1}", f"{count} x {text}"))
            first += count
        return outline(self, "", entries)

    def _from_items_(self, items: list[tuple[str, Module]]) -> Self:
        return type(self)([module for _, module in items])


class ModuleDict(Module):
    """A dictionary whose modules are members of the module that holds it."""

    def __init__(
        self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] | None = None
    ) -> None:
        super().__init__()
        if modules is not None:
            self.update(modules)

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[str]:
        return iter(self._modules)

    def __contains__(self, key: str) -> bool:
        return key in self._modules

    def __getitem__(self, key: str) -> Module:
        return self._modules[key]

    def __setitem__(self, key: str, module: Module) -> None:
        self.add_module(key, module)

    def __delitem__(self, key: str) -> None:
        del self._modules[key]

    def keys(self) -> KeysView[str]:
        """Returns the names, in the order of insertion."""
        return self._modules.keys()

    def values(self) -> ValuesView[Module]:
        """Returns the modules."""
        return self._modules.values()

    def items(self) -> ItemsView[str, Module]:
        """Returns the pairs of name and module."""
        return self._modules.items()

    def pop(self, key: str) -> Module:
        """Removes and returns a module."""
        return self._modules.pop(key)

    def clear(self) -> None:
        """Removes every module."""
        self._modules.clear()

    def update(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]]) -> None:
        """Adds or replaces modules, from a mapping or from pairs."""
        for key, module in pairs(modules):
            self[key] = module


class Container(Module):
    """The base class of the earliest models. Its keyword arguments become its submodules."""

    def __init__(self, **kwargs: Module) -> None:
        super().__init__()
        for name, module in kwargs.items():
            self.add_module(name, module)
