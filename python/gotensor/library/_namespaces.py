"""`ops`: every operator, as `ops.namespace.name` and `ops.namespace.name.overload`."""

import os
from collections.abc import Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

from gotensor import _absent
from gotensor._tensor.overriding import dispatch, is_overridden, leaves
from gotensor.library import _aten
from gotensor.library._operator import Operator, OpOverload


class OpOverloadPacket:
    """All the overloads of one name. A call runs the first that its arguments fit."""

    def __init__(self, namespace: str, name: str) -> None:
        self._qualified_op_name, self.__name__ = f"{namespace}::{name}", name
        self._overloads: dict[str, Any] = {}

    def __str__(self) -> str:
        return self._qualified_op_name.replace("::", ".")

    def __repr__(self) -> str:
        return f"<OpOverloadPacket(op='{self}')>"

    def __deepcopy__(self, memo: object) -> "OpOverloadPacket":
        return self

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("_") or name not in self._overloads:
            raise AttributeError(f"the operator has no overload {name!r}")
        return self._overloads[name]

    def overloads(self) -> list[str]:
        """The overloads' names."""
        return list(self._overloads)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        relevant = leaves((*args, *kwargs.values()))
        if is_overridden(*relevant):
            return dispatch(self, relevant, args, kwargs)
        return self._chosen(args, kwargs)._run(args, kwargs)

    def _chosen(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> OpOverload:
        *others, last = self._overloads.values()
        for overload in others:
            try:
                overload._schema.bind(args, kwargs)
            except RuntimeError:
                continue
            return overload
        return last


class _BuiltInPacket(OpOverloadPacket):
    def __init__(self, name: str, function: Any) -> None:
        super().__init__("aten", name)
        self._function = function
        self._overloads["default"] = _aten.BuiltIn(name, "default", function)

    def __getattr__(self, name: str) -> OpOverload:
        if name.startswith("_"):
            return super().__getattr__(name)
        made = _aten.BuiltIn(self.__name__, name, self._function)
        return vars(self).setdefault(name, self._overloads.get(name, made))


class _Namespace(ModuleType):
    def __init__(self, name: str) -> None:
        super().__init__(f"torch.ops.{name}")
        self.name = name

    def __getattr__(self, name: str) -> Any:
        function = _aten.function_named(name) if self.name == "aten" else None
        function = function or _absent.find(f"ops.{self.name}", name)
        if function is None:
            raise AttributeError(f"there is no operator {self.name}::{name}")
        return vars(self).setdefault(name, _BuiltInPacket(name, function))

    def __iter__(self) -> Iterator[str]:
        return (name for name, value in vars(self).items() if isinstance(value, OpOverloadPacket))


# The folders of compiled libraries, and the modules that have gotensor's versions of them.
_OWN_VERSIONS = {"/torchvision": "gotensor._torchvision", "/torchaudio/lib": "gotensor._torchaudio"}


class _Ops(ModuleType):
    def __init__(self) -> None:
        super().__init__("torch.ops")
        self.loaded_libraries: set[str] = set()

    def __getattr__(self, name: str) -> _Namespace:
        if name.startswith("__"):
            raise AttributeError(f"there is no namespace of operators {name!r}")
        return vars(self).setdefault(name, _Namespace(name))

    def load_library(self, path: str | os.PathLike[str]) -> None:
        """Define the operators of one of torchvision's or torchaudio's compiled libraries."""
        path = os.path.abspath(path)
        folder, file = os.path.split(path)
        module = next((name for end, name in _OWN_VERSIONS.items() if folder.endswith(end)), None)
        if module is None:
            raise OSError(f"{path} is built against PyTorch's C++ library, which gotensor isn't")
        if path not in self.loaded_libraries:
            import_module(module).register(file.partition(".")[0])
            self.loaded_libraries.add(path)

    def import_module(self, module: str) -> None:
        """Import a module that registers operators."""
        import_module(module)


ops = _Ops()


def add(op: Operator) -> None:
    packet = OpOverloadPacket(op.namespace, op._opname)
    packet = vars(getattr(ops, op.namespace)).setdefault(op._opname, packet)
    if packet._overloads.setdefault(op._overloadname, op) is not op:
        raise RuntimeError(f"the operator {op.name()} is defined already")


def remove(op: Operator) -> None:
    packets = vars(getattr(ops, op.namespace))
    del packets[op._opname]._overloads[op._overloadname]
    if not packets[op._opname]._overloads:
        del packets[op._opname]


def find(qualified_name: str) -> Operator | None:
    """What a program has defined as "namespace::name" or "namespace::name.overload"."""
    namespace, _, rest = qualified_name.partition("::")
    name, _, overload = rest.partition(".")
    if not name:
        raise ValueError(f"an operator's name is 'namespace::name', got {qualified_name!r}")
    if namespace == "aten":
        raise NotImplementedError(
            f"{qualified_name} is built in, and its kernels can't be replaced"
        )
    packet = vars(getattr(ops, namespace)).get(name)
    return packet and packet._overloads.get(overload or "default")
