"""The `_foreach_*` functions: a method of Tensor, called on each tensor of a list."""

from collections.abc import Callable, Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.lists import together
from gotensor._tensor.overriding import is_any_overridden, redirect

_NAMES = """
    abs acos add addcdiv addcmul asin atan ceil clamp_max clamp_min clone copy cos cosh div erf erfc
    exp expm1 floor frac lerp lgamma log log10 log1p log2 max maximum minimum mul neg norm pow
    reciprocal round rsqrt sigmoid sign sin sinh sqrt sub tan tanh trunc zero
"""
_RENAMED = {"maximum": "clamp_min", "minimum": "clamp_max"}
# The names that PyTorch's overloads give the first three parameters.
_KEYWORDS = (
    ("self",),
    ("other", "scalar", "scalars", "exponent", "src", "tensor1", "tensors1"),
    ("tensor2", "weight", "weights"),
)


def _method(name: str) -> Callable[..., Tensor] | None:
    stem = name.removesuffix("_")
    if stem not in _NAMES.split():
        return None
    if name == "norm":
        return lambda x, ord=2, dtype=None: x.norm(ord, dtype=dtype)
    if name == "pow":
        return lambda base, exponent: base**exponent
    method = getattr(Tensor, name.replace(stem, _RENAMED.get(stem, stem)), None)
    if method and stem in ("addcdiv", "addcmul"):
        return lambda x, tensor1, tensor2, value=1, scalars=None: method(
            x, tensor1, tensor2, value=float(value if scalars is None else scalars)
        )
    return method


def _pick(name: str, value: Any, position: int) -> Any:
    is_vector = isinstance(value, Tensor) and value.numel() > 1
    # A vector can only be the factors of addcmul or addcdiv, one for each tensor.
    if is_vector and not name.startswith("_foreach_addc"):
        raise RuntimeError(f"{name} takes a list or one number, got shape {list(value.shape)}")
    return value[position] if is_vector or isinstance(value, list | tuple) else value


def _by_position(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
    """Moves the keywords that continue the positional arguments out of kwargs."""
    for names in _KEYWORDS[len(args) :]:
        # addcmul has both `tensor1` and, for its factors, `scalars`.
        if not (given := [name for name in names if name in kwargs]):
            break
        args += (kwargs.pop(given[-1]),)
    return args


def function(full_name: str) -> Callable[..., Sequence[Tensor]]:
    """The function of this name. Each argument is a list, or one value for all."""
    method = _method(full_name.removeprefix("_foreach_"))
    if method is None:
        raise AttributeError(f"module 'gotensor' has no attribute {full_name!r}")

    def for_each(*args: Any, **kwargs: Any) -> Sequence[Tensor]:
        if is_any_overridden(*args):
            return redirect(for_each, locals())
        args = _by_position(args, kwargs)
        lengths = {len(x) for x in (*args, *kwargs.values()) if isinstance(x, list | tuple)}
        if len(lengths) != 1 or 0 in lengths:
            raise RuntimeError(f"{full_name} takes lists of one length above 0, got {lengths}")
        tensors = next(x for x in (*args, *kwargs.values()) if isinstance(x, list | tuple))
        if full_name == "_foreach_norm" and len(args) <= 2 and not kwargs and tensors[0].is_cuda:
            at_once = _C._norms(tensors, *args[1:] or (2,))
            if at_once is not None:
                return at_once.unbind()

        def one(at: int) -> Tensor:
            picked = {k: _pick(full_name, x, at) for k, x in kwargs.items()}
            return method(*(_pick(full_name, x, at) for x in args), **picked)

        results = together(tensors, lambda: tuple(map(one, range(len(tensors)))))
        return args[0] if full_name.endswith("_") else results

    for_each.__name__ = for_each.__qualname__ = full_name
    return for_each
