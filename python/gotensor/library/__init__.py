"""Operators that a program defines, which then are `ops.namespace.name`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gotensor import _C
from gotensor._loading import lazy as _lazy
from gotensor.library import _custom, _namespaces, _operator
from gotensor.library._custom import CustomOpDef, DeviceTypes, decorator
from gotensor.library._operator import BATCHED, DEVICE_KEYS, FAKE, IMPLICIT, Kernel, Operator
from gotensor.library._schema import Schema, infer_schema

__all__ = [
    "CustomOpDef",
    "Library",
    "custom_op",
    "define",
    "impl",
    "infer_schema",
    "register_autocast",
    "register_autograd",
    "register_fake",
    "register_kernel",
    "register_torch_dispatch",
    "register_vmap",
]
__getattr__ = _lazy.getter(__name__)

_Identifier = str | _operator.OpOverload | CustomOpDef
_custom_ops: dict[str, CustomOpDef] = {}


def _name_of(op: _Identifier) -> str:
    if isinstance(op, CustomOpDef):
        return op._qualname
    if not isinstance(op, str | _operator.OpOverload):
        raise ValueError(f"expected an operator's name or overload, got {type(op).__name__}")
    return op if isinstance(op, str) else op.name()


def _defined(op: _Identifier) -> Operator:
    if (found := _namespaces.find(_name_of(op))) is None:
        raise RuntimeError(f"the operator {_name_of(op)} isn't defined")
    return found


class Library:
    """Defines operators in one namespace, and gives them kernels by dispatch key."""

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            raise ValueError(f"a library's kind is DEF, FRAGMENT or IMPL, got {kind!r}")
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._undo: list[Callable[[], object]] = []

    def define(self, schema: str, alias_analysis: str = "", *, tags: object = ()) -> str:
        """Define an operator by a schema such as "scale(Tensor x) -> Tensor". Returns its name."""
        op = Operator(Schema(self.ns, schema))
        _namespaces.add(op)
        self._undo.append(lambda: _namespaces.remove(op))
        return op.name().partition("::")[2]

    def impl(
        self,
        op_name: str | _operator.OpOverload,
        fn: Kernel,
        dispatch_key: str = "",
        *,
        with_keyset: bool = False,
        allow_override: bool = True,
    ) -> None:
        """Give an operator its kernel for a key such as "CPU", "Meta" or "AutocastCUDA"."""
        if not callable(fn):
            raise TypeError(f"a kernel is a function, got {type(fn).__name__}")
        if with_keyset:
            raise NotImplementedError("a kernel can't be given the dispatcher's set of keys")
        op = _defined(f"{self.ns}::{_name_of(op_name).rpartition('::')[2]}")
        key = dispatch_key or self.dispatch_key or IMPLICIT
        if key in op.kernels and not allow_override:
            raise RuntimeError(f"{op.name()} has a kernel for {key} already")
        op.kernels[key] = fn
        self._undo.append(lambda: op.kernels.pop(key, None))

    def _register_fake(self, op_name: str, fn: Kernel, *ignored: Any, **options: Any) -> None:
        self.impl(op_name, fn, FAKE, allow_override=True)

    def _destroy(self) -> None:
        while self._undo:
            self._undo.pop()()


@contextmanager
def _scoped_library(ns: str, kind: str, dispatch_key: str = "") -> Iterator[Library]:
    library = Library(ns, kind, dispatch_key)
    try:
        yield library
    finally:
        library._destroy()


def _library_for(qualname: str, lib: Library | None) -> Library:
    namespace, separator, _ = qualname.partition("::")
    if not separator:
        raise ValueError(f"an operator's name is 'namespace::name', got {qualname!r}")
    return lib or Library(namespace, "FRAGMENT")


def custom_op(
    name: str,
    fn: Kernel | None = None,
    /,
    *,
    mutates_args: str | Iterable[str],
    device_types: DeviceTypes = None,
    schema: str | None = None,
    tags: object = None,
) -> Any:
    """Make a function the operator "namespace::name", in place of an earlier one of that name.

    Its annotations give the schema. Without a function this is a decorator.
    """

    def make(function: Kernel) -> CustomOpDef:
        text = schema or infer_schema(function, mutates_args=mutates_args)
        if name in _custom_ops:
            _namespaces.remove(_custom_ops.pop(name)._opoverload)
        made = CustomOpDef(_library_for(name, None).ns, name.partition("::")[2], text, function)
        made.register_kernel(device_types, function)
        return _custom_ops.setdefault(name, made)

    return make if fn is None else make(fn)


def define(
    qualname: str | Library, schema: str, *more: str, lib: Library | None = None, tags: object = ()
) -> Any:
    """Define "namespace::name" by a schema such as "(Tensor x) -> Tensor".

    Given a library and a whole schema, it is a decorator for the operator's one kernel.
    """
    if isinstance(library := qualname, Library):
        return decorator(lambda f: library.impl(library.define(schema), f), None)
    _library_for(library, lib).define(library.partition("::")[2] + schema)
    return None


def impl(
    qualname: str | Library, types: Any, func: Any = None, *, lib: Library | None = None
) -> Any:
    """Give an operator a kernel for kinds of device or dispatch keys, or "default" for all.

    `impl(library, name, key)` is a decorator too.
    """
    if isinstance(owner := qualname, Library):
        return decorator(lambda f: owner.impl(types, f, func or ""), None)
    library = _library_for(owner, lib)
    kinds = [types] if isinstance(types, str) else types
    keys = (
        _custom.device_keys(None) if types == "default" else [DEVICE_KEYS.get(k, k) for k in kinds]
    )

    def register(kernel: Kernel) -> None:
        for key in keys:
            library.impl(owner, kernel, key)

    return decorator(register, func)


def register_kernel(
    op: _Identifier,
    device_types: DeviceTypes,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Give the function that computes an operator on some kinds of device, or with None on all."""
    if (name := _name_of(op)) in _custom_ops:
        return _custom_ops[name].register_kernel(device_types, func)
    return impl(name, device_types or "default", func, lib=lib)


def register_fake(
    op: _Identifier, func: Kernel | None = None, /, *, lib: Library | None = None, **options: Any
) -> Any:
    """Give the function that makes an operator's results, without values, from meta tensors."""
    name = _name_of(op)
    return decorator(lambda f: _library_for(name, lib)._register_fake(name, f), func)


impl_abstract = register_fake


def register_autograd(
    op: _Identifier,
    backward: Kernel,
    /,
    *,
    setup_context: Kernel | None = None,
    lib: Library | None = None,
) -> None:
    """Give `backward(ctx, *gradients)`, and `setup_context(ctx, inputs, output)` before it."""
    _custom.set_autograd(_defined(op), backward, setup_context)


def register_autocast(
    op: _Identifier, device_type: str, cast_inputs: _C.dtype, /, *, lib: Library | None = None
) -> None:
    """Under autocast, convert an operator's floating-point arguments, and run with autocast off."""
    _custom.set_autocast(_defined(op), device_type, cast_inputs)


def register_vmap(
    op: _Identifier, func: Kernel | None = None, /, *, lib: Library | None = None
) -> Any:
    """Give `func(info, in_dims, *args)`, as in `Function.vmap`. Without it, vmap loops."""
    return decorator(lambda f: _defined(op).kernels.update({BATCHED: f}), func)


def register_torch_dispatch(
    op: _Identifier,
    torch_dispatch_class: type,
    func: Kernel | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Accept a rule for a class with `__torch_dispatch__`, whose tensors raise when used."""
    return decorator(lambda f: _defined(op), func)
