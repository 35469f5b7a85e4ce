"""An operator that is made from a Python function."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import update_wrapper
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import leaves
from gotensor.amp.autocast_mode import autocast
from gotensor.autograd.grad_mode import no_grad
from gotensor.library import _namespaces
from gotensor.library._operator import BATCHED, DEVICE_KEYS, EXPLICIT, FAKE, Kernel, Operator
from gotensor.library._schema import Schema
from gotensor.utils._pytree import map_tensors

DeviceTypes = str | Sequence[str] | None


def device_keys(device_types: DeviceTypes) -> list[str]:
    if device_types is None or device_types == "default":
        return [EXPLICIT]
    kinds = [device_types] if isinstance(device_types, str) else device_types
    return [DEVICE_KEYS.get(kind, kind.upper()) for kind in kinds]


def decorator(register: Callable[[Kernel], object], function: Kernel | None) -> Any:
    """Register a function, or without one return a decorator that does."""

    def decorate(function: Kernel) -> Kernel:
        register(function)
        return function

    return decorate if function is None else decorate(function)


def set_autograd(op: Operator, backward: Kernel, setup_context: Kernel | None) -> None:
    if op._schema.is_mutable:
        raise RuntimeError(f"{op.name()} writes to an argument, so it can't have a backward")
    op.backward, op.setup_context = backward, setup_context


def set_autocast(op: Operator, device_type: str, dtype: _C.dtype) -> None:
    if device_type not in ("cpu", "cuda"):
        raise ValueError(f"autocast is for 'cpu' and 'cuda', got {device_type!r}")

    def cast(x: Tensor) -> Tensor:
        fits = x.is_floating_point() and x.device.type == device_type and x.dtype != _C.float64
        return x.to(dtype) if fits else x

    def kernel(*args: Any, **kwargs: Any) -> Any:
        with autocast(device_type, enabled=False):
            return op(*map_tensors(cast, args), **kwargs)

    op.kernels[f"Autocast{DEVICE_KEYS[device_type]}"] = kernel


def _memory_of(values: Any) -> list[object]:
    tensors = (x for x in leaves(values) if isinstance(x, Tensor))
    return [_C._storage_identity(x.untyped_storage()) for x in tensors if x.layout is _C.strided]


class CustomOpDef:
    """What `custom_op` returns: calls the operator, and takes its further registrations."""

    def __init__(
        self, namespace: str, name: str, schema: str, fn: Kernel, tags: object = None
    ) -> None:
        update_wrapper(self, fn, updated=())
        op = self._opoverload = Operator(Schema(namespace, name + schema))
        self._qualname, self._init_fn = op.name(), fn
        _namespaces.add(op)
        if not op._schema.is_mutable:
            op.backward = self._refusal("register_autograd")
        returns_nothing = op._schema.is_mutable and not op._schema.returns
        op.kernels[FAKE] = (
            (lambda *a, **k: None) if returns_nothing else self._refusal("register_fake")
        )

    def __repr__(self) -> str:
        return f"<CustomOpDef({self._qualname})>"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._opoverload(*args, **kwargs)

    def _refusal(self, remedy: str) -> Kernel:
        def refuse(*args: Any, **kwargs: Any) -> Any:
            raise RuntimeError(f"{self._qualname} needs {remedy} for this")

        return refuse

    def _checked(self, function: Kernel) -> Kernel:
        """Autograd can't see into a kernel, so its writes are counted, and aliases refused."""
        arguments = self._opoverload._schema.arguments

        def kernel(*args: Any, **kwargs: Any) -> Any:
            values = (*args, *kwargs.values())
            with no_grad():
                result = function(*args, **kwargs)
            results = _memory_of(result if isinstance(result, tuple) else (result,))
            if len(set(results) - set(_memory_of(values))) < len(results):
                raise RuntimeError(
                    f"a result of {self._qualname} shares memory with an argument or with another "
                    f"result: return a clone()"
                )
            for x in leaves(v for v, of in zip(values, arguments, strict=True) if of.is_write):
                if x is not None:
                    _C._set_version(x, x._version + 1)
            return result

        return kernel

    def register_kernel(self, device_types: DeviceTypes, fn: Kernel | None = None, /) -> Any:
        """Give the function that computes the operator on some kinds of device, or on all."""
        keys, kernels = device_keys(device_types), self._opoverload.kernels
        return decorator(lambda f: kernels.update(dict.fromkeys(keys, self._checked(f))), fn)

    @contextmanager
    def set_kernel_enabled(self, device_type: str, enabled: bool = True) -> Iterator[None]:
        """Within a block, do without the kernel for one kind of device."""
        kernels, (key,) = self._opoverload.kernels, device_keys(device_type)
        removed = {key: kernels.pop(key)} if not enabled and key in kernels else {}
        try:
            yield
        finally:
            kernels.update(removed)

    def register_fake(self, fn: Kernel, /) -> Kernel:
        """Give the function that makes results of the right shapes from meta tensors."""
        self._opoverload.kernels[FAKE] = fn
        return fn

    def register_autograd(
        self, backward: Kernel, /, *, setup_context: Kernel | None = None
    ) -> None:
        """Give `backward(ctx, *gradients)`, and `setup_context(ctx, inputs, output)` before it."""
        set_autograd(self._opoverload, backward, setup_context)

    def register_autocast(self, device_type: str, cast_inputs: _C.dtype) -> None:
        """Under autocast, convert the floating-point arguments and run with autocast off."""
        set_autocast(self._opoverload, device_type, cast_inputs)

    def register_vmap(self, func: Kernel | None = None) -> Any:
        """Give `func(info, in_dims, *args)`, as in `Function.vmap`. Without it, vmap loops."""
        return decorator(lambda f: self._opoverload.kernels.update({BATCHED: f}), func)

    def register_torch_dispatch(
        self, torch_dispatch_class: type, fn: Kernel | None = None, /
    ) -> Any:
        """Accept a rule for a class with `__torch_dispatch__`, whose tensors raise when used."""
        return decorator(lambda f: None, fn)
