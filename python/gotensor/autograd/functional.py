"""Jacobians and Hessians of functions, and their products with vectors.

`inputs`, `v` and a function's result are each a tensor or a tuple of tensors, and what is returned
is nested to match. `create_graph` makes it differentiable. A derivative that is structurally
absent is zeros, or with `strict` an error.
"""

from collections.abc import Callable, Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.batching import vmap
from gotensor._transforms.jacobians import basis, split_columns
from gotensor._transforms.levels import DUAL, Level
from gotensor.autograd import enable_grad, grad

__all__ = ["hessian", "hvp", "jacobian", "jvp", "vhp", "vjp"]

_Func = Callable[..., Any]
_Tensors = tuple[Tensor, ...]


def _tensors(value: Any, what: str) -> _Tensors:
    items = value if isinstance(value, tuple) else (value,)
    for item in items:
        if not isinstance(item, Tensor):
            raise TypeError(f"{what} must be a tensor or a tuple of them: found {type(item)}")
    return items


def _vectors(v: Any, like: _Tensors) -> _Tensors:
    if v is None:
        if len(like) != 1 or like[0].numel() != 1:
            raise RuntimeError("v can be left out only where it would be a single number")
        return (_C.ones_like(like[0]),)
    vectors = _tensors(v, "v")
    got, expected = ([tuple(t.shape) for t in each] for each in (vectors, like))
    if got != expected:
        raise RuntimeError(f"v must have the shapes {expected}, got {got}")
    return vectors


def _nested_like(model: Any, items: Sequence[Any]) -> Any:
    return tuple(items) if isinstance(model, tuple) else items[0]


class _Evaluation:
    """A function's graph at a point. Use it with gradients on."""

    def __init__(self, func: _Func, inputs: Any, create_graph: bool, strict: bool) -> None:
        self._given, self._create_graph, self._strict = inputs, create_graph, strict
        # Each argument is a variable of its own, even if one tensor is passed twice.
        self.inputs = tuple(
            (x.clone() if x.is_sparse else x.view_as(x))
            if create_graph and x.requires_grad
            else x.detach().requires_grad_()
            for x in _tensors(inputs, "inputs")
        )
        self._result = func(*self.inputs)
        self.outputs = _tensors(self._result, "the function's result")

    def pull(self, ys: _Tensors, xs: _Tensors, seeds: _Tensors, again: bool = False) -> _Tensors:
        """The seeds times the Jacobian of ys by xs, with a graph if `again` or `create_graph`."""
        live = [(y, seed) for y, seed in zip(ys, seeds, strict=True) if y.requires_grad]
        if self._strict and len(live) < len(ys):
            raise RuntimeError("strict=True, but a result or derivative depends on no input")
        if not live:
            return tuple(_C.zeros_like(x) for x in xs)
        roots, weights = zip(*live, strict=True)
        found = grad(roots, xs, weights, True, again or self._create_graph, allow_unused=True)
        if self._strict and any(each is None for each in found):
            raise RuntimeError("strict=True, but a result or derivative leaves an input unused")
        if self._strict and self._create_graph and not all(each.requires_grad for each in found):
            raise RuntimeError("strict=True with create_graph=True, but a derivative is constant")
        return tuple(_C.zeros_like(x) if g is None else g for x, g in zip(xs, found, strict=True))

    def push(self, ys: _Tensors, vectors: _Tensors) -> _Tensors:
        """The Jacobian of ys times the vectors: `pull` is linear in its seeds, so pull again."""
        seeds = tuple(_C.zeros_like(y, requires_grad=_differentiable(y)) for y in ys)
        pulled = self.pull(ys, self.inputs, seeds, again=True)
        pushed = iter(self.pull(pulled, tuple(s for s in seeds if s.requires_grad), vectors))
        return tuple(next(pushed) if seed.requires_grad else seed for seed in seeds)

    def gradient(self) -> _Tensors:
        if isinstance(self._result, tuple) or self._result.numel() != 1:
            raise RuntimeError("a Hessian needs a function whose result is a tensor of one element")
        return self.pull(self.outputs, self.inputs, _vectors(None, self.outputs), again=True)

    def blocks(self, y: Tensor, vectorize: bool) -> Any:
        """The Jacobian of y by each input."""
        if vectorize and y.requires_grad and y.numel():
            options = {"allow_unused": True, "is_grads_batched": True}
            found = grad(y, self.inputs, basis([y]), True, self._create_graph, **options)
            return self.like_inputs(
                [
                    x.new_zeros(y.shape + x.shape) if g is None else g.reshape(y.shape + x.shape)
                    for x, g in zip(self.inputs, found, strict=True)
                ]
            )
        rows = []
        for i in range(y.numel()):
            seed = y.new_zeros(y.shape)
            seed.view(-1)[i] = 1
            rows.append(self.pull((y,), self.inputs, (seed,)))
        stacks = [
            _C.stack([row[i] for row in rows]) if rows else x.new_zeros(0)
            for i, x in enumerate(self.inputs)
        ]
        shaped = [s.reshape(y.shape + x.shape) for s, x in zip(stacks, self.inputs, strict=True)]
        return self.like_inputs(shaped)

    def like_inputs(self, tensors: Sequence[Tensor]) -> Any:
        return _nested_like(self._given, [t if self._create_graph else t.detach() for t in tensors])

    def like_outputs(self, tensors: Sequence[Tensor]) -> Any:
        kept = [t if self._create_graph else t.detach() for t in tensors]
        return _nested_like(self._result, kept)

    def jacobian(self, vectorize: bool) -> Any:
        return _nested_like(self._result, [self.blocks(y, vectorize) for y in self.outputs])


def _forward_jacobian(func: _Func, inputs: Any, create_graph: bool) -> Any:
    """The Jacobian from one call, with a batch of tangents."""
    xs, result = _tensors(inputs, "inputs"), None

    def column(*tangents: Tensor) -> list[Tensor]:
        nonlocal result
        with Level(DUAL) as level:
            result = func(*map(level.wrap, xs, tangents))
            pairs = [(y, level.tangent(y)) for y in _tensors(result, "the function's result")]
            return [_C.zeros_like(level.unwrap(y)) if t is None else t for y, t in pairs]

    columns = [each if create_graph else each.detach() for each in vmap(column)(*basis(xs))]
    return _nested_like(result, [_nested_like(inputs, split_columns(c, xs)) for c in columns])


def _differentiable(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


@enable_grad()
def vjp(
    func: _Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and v times its Jacobian."""
    at = _Evaluation(func, inputs, create_graph, strict)
    product = at.pull(at.outputs, at.inputs, _vectors(v, at.outputs))
    return at.like_outputs(at.outputs), at.like_inputs(product)


@enable_grad()
def jvp(
    func: _Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """The function's result, and its Jacobian times v."""
    at = _Evaluation(func, inputs, create_graph, strict)
    return at.like_outputs(at.outputs), at.like_outputs(at.push(at.outputs, _vectors(v, at.inputs)))


@enable_grad()
def vhp(
    func: _Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """A scalar function's result, and v times its Hessian."""
    at = _Evaluation(func, inputs, create_graph, strict)
    product = at.pull(at.gradient(), at.inputs, _vectors(v, at.inputs))
    return at.like_outputs(at.outputs), at.like_inputs(product)


@enable_grad()
def hvp(
    func: _Func, inputs: Any, v: Any = None, create_graph: bool = False, strict: bool = False
) -> tuple[Any, Any]:
    """A scalar function's result, and its Hessian times v. `vhp` is quicker."""
    at = _Evaluation(func, inputs, create_graph, strict)
    product = at.push(at.gradient(), _vectors(v, at.inputs))
    return at.like_outputs(at.outputs), at.like_inputs(product)


def _check_options(strict: bool, vectorize: bool, strategy: str) -> None:
    if strategy not in ("reverse-mode", "forward-mode"):
        raise ValueError(f"the strategy must be 'reverse-mode' or 'forward-mode', got {strategy!r}")
    if strict and vectorize:
        raise RuntimeError("strict=True can't go with vectorize=True")


@enable_grad()
def jacobian(
    func: _Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    strategy: str = "reverse-mode",
) -> Any:
    """The derivatives of each output by each input, of the output's shape and then the input's.

    It takes a backward pass for each element of the result. With `vectorize` those run as one
    batch, or with the strategy "forward-mode" as a batch of tangents.
    """
    _check_options(strict, vectorize, strategy)
    if vectorize and strategy == "forward-mode":
        return _forward_jacobian(func, inputs, create_graph)
    return _Evaluation(func, inputs, create_graph, strict).jacobian(vectorize)


@enable_grad()
def hessian(
    func: _Func,
    inputs: Any,
    create_graph: bool = False,
    strict: bool = False,
    vectorize: bool = False,
    outer_jacobian_strategy: str = "reverse-mode",
) -> Any:
    """The second derivatives of a scalar function: the `jacobian` of its gradient."""
    _check_options(strict, vectorize, outer_jacobian_strategy)
    if vectorize and outer_jacobian_strategy == "forward-mode":

        def gradient(*xs: Tensor) -> Any:
            return _nested_like(inputs, _Evaluation(func, xs, True, False).gradient())

        xs = tuple(
            x if create_graph and x.requires_grad else x.detach().requires_grad_()
            for x in _tensors(inputs, "inputs")
        )
        return _forward_jacobian(gradient, _nested_like(inputs, xs), create_graph)
    at = _Evaluation(func, inputs, create_graph, strict)
    return _nested_like(inputs, [at.blocks(slope, vectorize) for slope in at.gradient()])
