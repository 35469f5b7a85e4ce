"""Gradients, and products of Jacobians with vectors, of functions."""

from collections.abc import Callable, Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.batching import RandomStates, named_like, random_states, rewind
from gotensor._transforms.levels import GRAD, JVP, Level
from gotensor.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_map

Func = Callable[..., Any]
Argnums = int | tuple[int, ...]


def only_of(func: Func, args: tuple[Any, ...], argnums: Argnums) -> tuple[Func, tuple[Any, ...]]:
    """A function of only the arguments that `argnums` names, and those."""
    places = (argnums,) if isinstance(argnums, int) else argnums
    if not (isinstance(places, tuple) and places and all(isinstance(i, int) for i in places)):
        raise RuntimeError(f"argnums must be an int or a tuple of some, got {argnums!r}")
    if not all(-len(args) <= i < len(args) for i in places):
        raise RuntimeError(f"argnums={argnums}, but there are {len(args)} positional arguments")
    if len({i % len(args) for i in places}) < len(places):
        raise RuntimeError(f"argnums={argnums} names an argument twice")

    def narrowed(*chosen: Any, **kwargs: Any) -> Any:
        merged = list(args)
        for i, value in zip(places, chosen, strict=True):
            merged[i] = value
        return func(*merged, **kwargs)

    return narrowed, tuple(args[i] for i in places)


def _split_aux(who: str, output: Any, has_aux: bool) -> tuple[Any, Any]:
    if not has_aux:
        return output, None
    if not (isinstance(output, tuple) and len(output) == 2):
        raise RuntimeError(f"{who}: with has_aux=True, the function must return (output, aux)")
    return output


def _tensors_of(who: str, what: str, tree: Any) -> tuple[list[Tensor], TreeSpec]:
    leaves, spec = tree_flatten(tree)
    if not leaves:
        raise RuntimeError(f"{who}: there is no tensor among the {what}")
    for leaf in leaves:
        if not isinstance(leaf, Tensor):
            raise RuntimeError(f"{who}: the {what} must be tensors, got {type(leaf).__name__}")
    return leaves, spec


def _is_inexact(tensor: Tensor) -> bool:
    return tensor.is_floating_point() or tensor.is_complex()


def _unwrap_aux(level: Level, aux: Any) -> Any:
    def unwrap(leaf: Any) -> Tensor:
        if not isinstance(leaf, Tensor):
            raise RuntimeError(f"aux must hold only tensors, got {type(leaf).__name__}")
        return level.unwrap(leaf)

    return tree_map(unwrap, aux)


class Pullback:
    """A function's results at a point, and the graph that takes their gradients to the inputs'."""

    def __init__(self, who: str, func: Func, primals: tuple[Any, ...], has_aux: bool) -> None:
        self.inputs, self.input_spec = tree_flatten(primals)
        for leaf in self.inputs:
            if not isinstance(leaf, Tensor):
                raise ValueError(f"{who}: can't differentiate by a {type(leaf).__name__}")
            if not _is_inexact(leaf):
                raise RuntimeError(f"{who}: can't differentiate by a {leaf.dtype} tensor")
        with Level(GRAD) as level:
            pairs = [_C._level_track(level.height, leaf) for leaf in self.inputs]
            returned = func(*self.input_spec.unflatten(variable for variable, _ in pairs))
            output, aux = _split_aux(who, returned, has_aux)
            results, self.result_spec = _tensors_of(who, "function's results", output)
            self._ends = [end for _, end in pairs]
            self._roots = [_C._level_root(level.height, result) for result in results]
            _C._swap_grad_enabled(level.had_grad)
            self.results = [level.unwrap(result) for result in results]
            self.aux = _unwrap_aux(level, aux) if has_aux else None
            # Whether the graph says all that forward mode would.
            self.is_complete = not (level.met_function or _C._level_unrecorded(level.height))

    def output(self) -> Any:
        return self.result_spec.unflatten(self.results)

    def pull(self, seeds: Sequence[Tensor | None], retain: bool, create: bool) -> list[Tensor]:
        """The inputs' gradients. The level has ended, so only the levels below can record them."""
        live = [pair for pair in zip(self._roots, seeds, strict=True) if pair[0] is not None]
        found: Sequence[Tensor | None] = [None] * len(self._ends)
        if live and self._ends:
            roots, seeds = zip(*live, strict=True)
            found = _C._gradients(roots, seeds, self._ends, retain, create)
        pairs = zip(self.inputs, found, strict=True)
        return [_C.zeros_like(x) if gradient is None else gradient for x, gradient in pairs]


def vjp(func: Func, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Return `func(*primals)`, and a function that multiplies cotangents by the Jacobian there.

    That takes a tensor for each result, and returns a tuple with a gradient for each primal.
    With `has_aux`, `func` returns `(output, aux)`, and `aux` comes third.
    """
    at = Pullback("vjp", func, primals, has_aux)
    for result in at.results:
        if not _is_inexact(result):
            raise RuntimeError(f"vjp: the results must be floating or complex, got {result.dtype}")

    def pull(cotangents: Any, retain_graph: bool = True, create_graph: bool | None = None) -> Any:
        seeds, spec = tree_flatten(cotangents)
        if spec != at.result_spec:
            raise RuntimeError("vjp: the cotangents must have the structure of the results")
        for seed, result in zip(seeds, at.results, strict=True):
            if not isinstance(seed, Tensor):
                raise TypeError(f"vjp: a cotangent must be a tensor, got {type(seed).__name__}")
            if seed.shape != result.shape:
                raise RuntimeError(f"vjp: a result has shape {result.shape}, not {seed.shape}")
        create = _C.is_grad_enabled() if create_graph is None else create_graph
        return at.input_spec.unflatten(at.pull(seeds, bool(retain_graph), bool(create)))

    return (at.output(), pull, at.aux) if has_aux else (at.output(), pull)


def grad_and_value(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """Like `grad`, but the function returns `(gradient, value)`, or `(gradient, (value, aux))`."""

    @named_like(func)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        narrowed, primals = only_of(func, args, argnums)
        at = Pullback("grad", lambda *chosen: narrowed(*chosen, **kwargs), primals, has_aux)
        value = at.results[0]
        if not at.result_spec.is_leaf() or value.ndim:
            got = f"shape {tuple(value.shape)}" if at.result_spec.is_leaf() else "a container"
            raise RuntimeError(f"grad: the function must return a 0-dim tensor, got {got}")
        gradients = at.input_spec.unflatten(at.pull([None], False, _C.is_grad_enabled()))
        chosen = gradients[0] if isinstance(argnums, int) else gradients
        return chosen, ((value, at.aux) if has_aux else value)

    return differentiated


def grad(func: Func, argnums: Argnums = 0, has_aux: bool = False) -> Func:
    """Return a function that gives the gradient of `func`, whose result is a 0-dim tensor.

    The gradient is by the positional argument `argnums`, or by each in a tuple of them.
    With `has_aux`, `func` returns `(value, aux)`, and the new function `(gradient, aux)`.
    """
    both = grad_and_value(func, argnums, has_aux)

    @named_like(func)
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        gradient, value = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def make_dual(level: Level, primal: Tensor, tangent: Tensor) -> Tensor:
    for name, tensor in (("primal", primal), ("tangent", tangent)):
        if not _is_inexact(tensor):
            raise ValueError(f"the {name} must be floating or complex, got {tensor.dtype}")
    if primal.shape != tangent.shape:
        raise RuntimeError(f"the primal has shape {primal.shape}, and its tangent {tangent.shape}")
    return level.wrap(primal, tangent)


def jvp(
    func: Func, primals: Any, tangents: Any, *, strict: bool = False, has_aux: bool = False
) -> tuple[Any, ...]:
    """Return `func(*primals)`, and the Jacobian there times the tangents, by forward mode.

    With `strict`, a result that depends on no primal is an error. With `has_aux`, `func` returns
    `(output, aux)`, and `aux` comes third.
    """
    if not isinstance(primals, tuple):
        raise RuntimeError(f"jvp: the primals must be a tuple, got {type(primals).__name__}")
    values, spec = _tensors_of("jvp", "primals", primals)
    directions, tangent_spec = _tensors_of("jvp", "tangents", tangents)
    if spec != tangent_spec:
        raise RuntimeError("jvp: the tangents must have the structure of the primals")
    with Level(JVP) as level:
        duals = [make_dual(level, *pair) for pair in zip(values, directions, strict=True)]
        output, aux = _split_aux("jvp", func(*spec.unflatten(duals)), has_aux)
        results, spec = _tensors_of("jvp", "function's results", output)
        values, found = [level.unwrap(y) for y in results], [level.tangent(y) for y in results]
        if strict and any(tangent is None for tangent in found):
            raise RuntimeError("jvp: strict=True, but a result doesn't depend on the primals")
        pairs = zip(values, found, strict=True)
        slopes = spec.unflatten(_C.zeros_like(y) if t is None else t for y, t in pairs)
        return (spec.unflatten(values), slopes, *([_unwrap_aux(level, aux)] if has_aux else []))


def linearize(func: Func, *primals: Any) -> tuple[Any, Func]:
    """Return `func(*primals)`, and a function from tangents to the Jacobian there times those.

    `func` runs once. Its backward pass is linear, so the new function is that pass's own. But that
    may miss a step under `no_grad` or an autograd.Function, so with either, each call is a `jvp`.
    """
    start = random_states()
    at = Pullback("linearize", func, primals, has_aux=False)
    push = _transposed(at) if at.is_complete else _by_jvp(func, primals, start)
    leaves, spec = tree_flatten(primals)

    def linear(*tangents: Any) -> Any:
        given, given_spec = tree_flatten(tangents)
        if given_spec != spec or any(
            (t.shape, t.dtype, t.device) != (x.shape, x.dtype, x.device)
            for t, x in zip(given, leaves, strict=True)
        ):
            raise RuntimeError("linearize: each tangent must be like its primal in form and dtype")
        return push(tangents)

    return at.output(), linear


def _by_jvp(func: Func, primals: tuple[Any, ...], start: RandomStates) -> Func:
    """The function from tangents to tangents, whose every run draws what the first one did."""
    point = tree_map(_C.clone, primals)

    def push(tangents: Any) -> Any:
        present = random_states()
        rewind(start)
        try:
            return jvp(func, tree_map(_C.clone, point), tangents)[1]
        finally:
            rewind(present)

    return push


def _transposed(at: Pullback) -> Func:
    """The function from the inputs' tangents to the results'."""

    def pull(*seeds: Tensor) -> Any:
        given = iter(seeds)
        return at.pull([next(given) if _is_inexact(y) else None for y in at.results], True, True)

    zeros = tuple(_C.zeros_like(y) for y in at.results if _is_inexact(y))
    back = Pullback("linearize", pull, zeros, has_aux=False)

    def push(tangents: Any) -> Any:
        found = iter(back.pull(tree_leaves(tangents), True, _C.is_grad_enabled()))
        slopes = (next(found) if _is_inexact(y) else _C.zeros_like(y) for y in at.results)
        return at.result_spec.unflatten(slopes)

    return push
