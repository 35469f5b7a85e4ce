"""An operator's signature, as text such as "scale(Tensor x, float by=2.0) -> Tensor"."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from gotensor import _C
from gotensor._C import Tensor
from gotensor.types import Number

_SCHEMA = re.compile(r"\s*(?:\w+::)?(\w*)(?:\.(\w+))?\s*\((.*?)\)\s*->\s*(.+?)\s*", re.DOTALL)
_ARGUMENT = re.compile(r"(\w+)(\([^)]*\))?((?:\[\d*\]|\?)*)(?:\s+(\w+)(?:\s*=\s*(.+))?)?")
# A comma that is in no brackets and no string.
_ITEM = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\[[^\]]*\]|\([^)]*\)|[^,])+""")

_NAMES: dict[Any, str] = {
    Tensor: "Tensor", int: "SymInt", float: "float", bool: "bool", str: "str", Number: "Scalar",
    _C.dtype: "ScalarType", _C.device: "Device", _C.Generator: "Generator",
}  # fmt: skip
_REQUIRED: Any = inspect.Parameter.empty


def _is_number(value: object, protocol: str) -> bool:
    return value.numel() == 1 if isinstance(value, Tensor) else hasattr(value, protocol)


def _fits(kind: str, value: Any) -> bool:
    if kind.endswith("?"):
        return value is None or _fits(kind[:-1], value)
    if kind.endswith("]"):
        item, _, size = kind[:-1].rpartition("[")
        if not isinstance(value, list | tuple):
            return bool(size) and _fits(item, value)
        return all(_fits(item, each) for each in value)
    match kind:
        case "Tensor":
            return value is None or isinstance(value, Tensor)
        case "int" | "SymInt":
            return _is_number(value, "__index__")
        case "float" | "bool":
            return _is_number(value, "__float__")
        case "str":
            return isinstance(value, str)
    return True


def _converted(kind: str, value: Any) -> Any:
    """A value as a kernel gets it: sequences are lists, and numbers are of the declared type."""
    kind = kind.removesuffix("?")
    if value is not None and kind.endswith("]"):
        item, _, size = kind[:-1].rpartition("[")
        items = value if isinstance(value, list | tuple) else [value] * int(size)
        return [_converted(item, each) for each in items]
    convert = {"int": int, "SymInt": int, "float": float, "bool": bool, "Device": _C.device}
    return convert[kind](value) if kind in convert and value is not None else value


class Argument(NamedTuple):
    name: str
    type: str
    is_write: bool
    kwarg_only: bool
    default_value: Any


def _default(text: str | None) -> Any:
    if text is None:
        return _REQUIRED
    return (
        getattr(_C, text) if text.isidentifier() and hasattr(_C, text) else ast.literal_eval(text)
    )


def _arguments(text: str) -> list[Argument]:
    found, kwarg_only = [], False
    for item in filter(None, map(str.strip, _ITEM.findall(text))):
        if item == "*":
            kwarg_only = True
        elif match := _ARGUMENT.fullmatch(item):
            base, alias, suffix, name, default = match.groups()
            writes = "!" in (alias or "")
            found.append(Argument(name or "", base + suffix, writes, kwarg_only, _default(default)))
        else:
            raise RuntimeError(f"{item!r} in a schema isn't a type and a name, such as 'Tensor x'")
    return found


class Schema:
    """A parsed signature. It checks a call's arguments, and puts them in order."""

    def __init__(self, namespace: str, text: str) -> None:
        if (match := _SCHEMA.fullmatch(text)) is None:
            raise RuntimeError(f"{text!r} isn't a schema, such as 'name(Tensor x) -> Tensor'")
        name, overload, arguments, results = match.groups()
        self.name, self.overload_name = f"{namespace}::{name}", overload or ""
        self.arguments = _arguments(arguments)
        self.returns = _arguments(results[1:-1] if results.startswith("(") else results)
        self.is_mutable = any(argument.is_write for argument in self.arguments)
        self._signature = f"({arguments}) -> {results}"

    def __repr__(self) -> str:
        return f"{self.name}.{self.overload_name}".rstrip(".") + self._signature

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Each positional argument and each keyword-only one, with the defaults filled in."""
        names = [argument.name for argument in self.arguments if not argument.kwarg_only]
        given = dict(zip(names, args, strict=False))
        unknown = kwargs.keys() - {argument.name for argument in self.arguments}
        if len(args) > len(names) or unknown or given.keys() & kwargs.keys():
            raise RuntimeError(f"{self!r} got {len(args)} arguments and {sorted(kwargs)}")
        given |= kwargs
        values = {}
        for name, kind, _, _, default in self.arguments:
            if (value := given.get(name, default)) is _REQUIRED:
                raise RuntimeError(f"{self!r} is missing its argument {name}")
            if not _fits(kind, value):
                raise RuntimeError(f"{self!r} got a {type(value).__name__} as {name}")
            values[name] = _converted(kind, value)
        return [values.pop(name) for name in names], values


def _type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType) and NoneType in parts:
        rest = tuple(part for part in parts if part is not NoneType)
        return _type_name(Union[rest]) + "?"  # noqa: UP007
    if origin in (list, Sequence):
        return _type_name(parts[0]) + "[]"
    if annotation not in _NAMES:
        raise ValueError(f"an operator can't take or return {annotation}")
    return _NAMES[annotation]


def _declared(parameter: inspect.Parameter, annotation: Any, alias: str) -> str:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise ValueError(f"an operator can't take *args or **kwargs, such as {parameter.name}")
    if annotation is None:
        raise ValueError(f"the operator's parameter {parameter.name} needs a type annotation")
    text = f"{_type_name(annotation).replace('Tensor', 'Tensor' + alias)} {parameter.name}"
    if (default := parameter.default) is _REQUIRED:
        return text
    if isinstance(default, str | _C.device):
        return f"{text}={str(default)!r}"
    return f"{text}={str(default).removeprefix('torch.')}"


def infer_schema(
    prototype_function: Callable[..., Any],
    /,
    *,
    mutates_args: str | Iterable[str],
    op_name: str | None = None,
    tags: object = (),
) -> str:
    """The schema that a function's annotations describe. "unknown" mutates every tensor."""
    parameters = inspect.signature(prototype_function).parameters
    hints = get_type_hints(prototype_function)
    tensors = {name for name in parameters if "Tensor" in repr(hints.get(name))}
    mutated = tensors if mutates_args == "unknown" else set(mutates_args)
    if not mutated <= tensors:
        raise ValueError(f"mutates_args names {sorted(mutated - tensors)}, which are no tensors")
    items: list[str] = []
    for at, (name, parameter) in enumerate(parameters.items()):
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in items:
            items.append("*")
        items.append(_declared(parameter, hints.get(name), f"(a{at}!)" if name in mutated else ""))
    if "return" not in hints:
        raise ValueError("an operator needs an annotation for its result")
    if (result := hints["return"]) is NoneType or get_origin(result) is tuple:
        results = f"({', '.join(map(_type_name, get_args(result)))})"
    else:
        results = _type_name(result)
    return f"{op_name or ''}({', '.join(items)}) -> {results}"
