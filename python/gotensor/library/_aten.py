"""`ops.aten`: gotensor's operators under the names that PyTorch's dispatcher has for them."""

from collections.abc import Callable
from typing import Any

import gotensor
from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import DisableTorchFunction
from gotensor.library._operator import OpOverload

_Function = Callable[..., Any]
_NAMESPACES = ("linalg", "fft", "special")


def _slice(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: int = 1) -> Tensor:
    x.size(dim)  # It raises if there is no such dimension.
    return x[(slice(None),) * (dim % x.dim()) + (slice(start, end, step),)]


def _as_index(indices: list[Tensor | None]) -> tuple[Any, ...]:
    return tuple(slice(None) if index is None else index for index in indices)


def _to_copy(x: Any, *, layout: object = None, pin_memory: object = None, **options: Any) -> Tensor:
    return x.to(copy=True, **{name: value for name, value in options.items() if value is not None})


def _softmax_of(method: _Function) -> _Function:
    return lambda x, dim, half_to_float: method(x, dim, _C.float32 if half_to_float else None)


def _upsample(mode: str) -> _Function:
    def upsample(x: Tensor, output_size: Any, *rest: Any) -> Tensor:
        align_corners, *scales = (None, *rest) if mode == "nearest" else rest
        factors = None if output_size else scales[0]
        return gotensor.nn.functional.interpolate(x, output_size, factors, mode, align_corners)

    return upsample


def _with_alpha(function: _Function) -> _Function:
    """The Scalar overloads take `alpha` by position, which Python's functions don't."""

    def scaled(x: Tensor, other: Any, alpha: Any = 1, **options: Any) -> Tensor:
        return function(x, other, alpha=alpha, **options)

    return scaled


def _loss(name: str, *parameters: str) -> _Function:
    """The dispatcher has a number for the reduction, and no deprecated parameters before it."""

    def loss(x: Tensor, target: Tensor, *args: Any, **options: Any) -> Tensor:
        options |= zip(parameters[: len(args)], args, strict=True)
        options["reduction"] = ("none", "mean", "sum")[options.get("reduction", 1)]
        return getattr(gotensor.nn.functional, name)(x, target, **options)

    return loss


def _convolution_backward(
    grad: Tensor, x: Tensor, weight: Tensor, bias_sizes: object, *options: Any
) -> tuple[Tensor | None, ...]:
    *geometry, wanted = options
    factors = [tensor.detach().requires_grad_() for tensor in (x, weight)]
    with gotensor.enable_grad():
        result = _C.convolution(factors[0], factors[1], None, *geometry)
    found = *gotensor.autograd.grad(result, factors, grad), grad.sum([0, *range(2, grad.dim())])
    return tuple(each if needed else None for each, needed in zip(found, wanted, strict=True))


# The operators that have another name, or other parameters, in Python.
_SPELLED_OTHERWISE: dict[str, _Function] = {
    "alias": lambda x: x.view_as(x),
    "slice": _slice,
    **{name: _with_alpha(getattr(_C, name)) for name in ("add", "sub")},
    **{name: _with_alpha(getattr(Tensor, name)) for name in ("add_", "sub_")},
    **{name: _loss(name, "reduction") for name in ("l1_loss", "mse_loss", "soft_margin_loss")},
    "smooth_l1_loss": _loss("smooth_l1_loss", "reduction", "beta"),
    "huber_loss": _loss("huber_loss", "reduction", "delta"),
    "binary_cross_entropy": _loss("binary_cross_entropy", "weight", "reduction"),
    "nll_loss": _loss("nll_loss", "weight", "reduction", "ignore_index"),
    "cross_entropy_loss": _loss(
        "cross_entropy", "weight", "reduction", "ignore_index", "label_smoothing"
    ),
    "index": lambda x, indices: x[_as_index(indices)],
    "sym_size": Tensor.size,
    "sym_stride": Tensor.stride,
    "sym_numel": Tensor.numel,
    "log_sigmoid": _C._nn.logsigmoid,
    "_local_scalar_dense": Tensor.item,
    "_to_copy": _to_copy,
    "_pin_memory": Tensor.pin_memory,
    "_sparse_addmm": lambda *args, **kwargs: gotensor.sparse.addmm(*args, **kwargs),
    "_unsafe_view": Tensor.view,
    "_softmax": _softmax_of(Tensor.softmax),
    "_log_softmax": _softmax_of(Tensor.log_softmax),
    "einsum": lambda equation, tensors, path=None: gotensor.einsum(equation, tensors),
    "tensordot": lambda a, b, of_a, of_b: gotensor.tensordot(a, b, (of_a, of_b)),
    "block_diag": _C._block_diag,
    "broadcast_tensors": _C._broadcast_tensors,
    "cartesian_prod": _C._cartesian_prod,
    "convolution_backward": _convolution_backward,
    "im2col": lambda *args: gotensor.nn.functional.unfold(*args),
    "col2im": lambda *args: gotensor.nn.functional.fold(*args),
    "pad": lambda *args, **kwargs: gotensor.nn.functional.pad(*args, **kwargs),
    **{f"upsample_nearest{rank}d": _upsample("nearest") for rank in (1, 2, 3)},
    "upsample_linear1d": _upsample("linear"),
    "upsample_bilinear2d": _upsample("bilinear"),
    "upsample_bicubic2d": _upsample("bicubic"),
    "upsample_trilinear3d": _upsample("trilinear"),
}


def function_named(name: str) -> _Function | None:
    """What computes an operator, or None if gotensor lacks it."""
    if name in _SPELLED_OTHERWISE:
        return _SPELLED_OTHERWISE[name]
    if name.startswith("_foreach_"):
        return getattr(gotensor, name, None)
    prefix, _, rest = name.partition("_")
    if prefix in _NAMESPACES and hasattr(getattr(gotensor, prefix), rest):
        return getattr(getattr(gotensor, prefix), rest)
    for home in (_C, gotensor.functional, _C._nn, Tensor):
        found = vars(home).get(name)
        if callable(found) and not isinstance(found, type) and not name.startswith("_"):
            return found
    return None


class BuiltIn(OpOverload):
    """Any overload of a built-in operator: as in a plain call, the arguments choose one."""

    def __init__(self, name: str, overload: str, function: _Function) -> None:
        super().__init__("aten", name, overload)
        self._function = function

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if "self" in kwargs:
            args = (kwargs.pop("self"), *args)
        with DisableTorchFunction():  # Overrides have seen this call already.
            return self._function(*args, **kwargs)
