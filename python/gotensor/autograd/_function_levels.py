"""How a `Function` runs on a transform's wrappers: it is applied again to what those wrap."""

from __future__ import annotations

from itertools import chain, repeat
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.batching import VmapInfo, by_rule, wrap_all
from gotensor._transforms.levels import DUAL, GRAD, VMAP, Below, Level, top
from gotensor.autograd._context import FunctionCtx
from gotensor.autograd.grad_mode import set_grad_enabled
from gotensor.utils._pytree import tree_flatten, tree_leaves

_Args = tuple[Any, ...]


def level_of(args: _Args) -> Level | None:
    return top(tree_leaves(args))


def apply_at(level: Level, function: Any, base: Any, args: _Args) -> Any:
    """Apply a subclass of `base`, which is `Function`, at the highest level of its arguments."""
    takes_context = function.setup_context is base.setup_context
    if takes_context and (level.kind != DUAL or level_of(tuple(map(level.unwrap, args)))):
        raise RuntimeError(
            f"under vmap, grad or jvp, {function.__name__} must define setup_context, "
            f"and a forward that takes no context"
        )
    level.met_function = True
    if level.kind == VMAP:
        return _batched(level, function, base, args)
    if any(level.owns(leaf) for a in args if not isinstance(a, Tensor) for leaf in tree_leaves(a)):
        raise NotImplementedError(
            f"pass {function.__name__} its tensors singly, not in a container"
        )
    return _differentiated(level, function, args, takes_context)


def _as_tuple(output: Any) -> _Args:
    return output if isinstance(output, tuple) else (output,)


def _among(value: object, values: _Args) -> bool:
    return any(value is other for other in values)


def _is_inexact(value: object) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def _differentiated(level: Level, function: Any, args: _Args, takes_context: bool) -> Any:
    context = FunctionCtx(function, args)
    node = context._begin(args) if level.kind in (GRAD, DUAL) else None
    with Below(level):
        inner = tuple(map(level.unwrap, args))
        below = FunctionCtx(function, inner)
        if takes_context:
            inner_node, made = below._begin(inner), below._forward(inner, True)
        else:
            made = function.apply(*inner)
            function.setup_context(below, inner, made)
        marks = [(_among(y, below._dirty), _among(y, below._constant)) for y in _as_tuple(made)]
        given = [level.tangent(a) if isinstance(a, Tensor) else None for a in args]
        tangents = _tangents(function, below, inner, given, len(marks))
        if takes_context:
            made = below._finish(inner_node, inner, made)
        outputs, rewritten = [], []
        for y, tangent, (is_dirty, is_constant) in zip(
            _as_tuple(made), tangents, marks, strict=True
        ):
            if is_dirty:
                place = next(i for i, argument in enumerate(inner) if argument is y)
                outputs.append(args[place])
                has_new_tangent = tangent is not None and tangent is not given[place]
                if has_new_tangent or (node is not None and not level.owns(args[place])):
                    rewritten.append((args[place], level.wrap(y.clone(), tangent)))
            elif _is_inexact(y) and not is_constant:
                if tangent is not None and tangent.shape != y.shape:
                    raise RuntimeError(
                        f"{function.__name__}.jvp returned a tangent of the wrong shape"
                    )
                outputs.append(level.wrap(y, tangent))
            else:
                outputs.append(y)
    # An input that was written may have been a constant. A copy makes it a wrapper, with its views.
    for target, source in rewritten:
        with set_grad_enabled(
            not (target.requires_grad and level.owns(target)) and node is not None
        ):
            target.copy_(source)
    output = tuple(outputs) if isinstance(made, tuple) else outputs[0]
    if node is not None:
        if takes_context:
            # Its backward would read what forward saved, which has no tangents.
            context._function = _Unfollowed
        else:
            function.setup_context(context, args, output)
        context._constant = tuple(y for y in outputs if isinstance(y, Tensor) and not level.owns(y))
    return context._finish(node, args, output)


class _Unfollowed:
    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        raise NotImplementedError(
            "a backward pass from a dual tensor needs each Function to define setup_context: "
            "start it from unpack_dual(...).primal, or after the dual level"
        )


def _tangents(function: Any, context: Any, args: _Args, given: list[Any], count: int) -> _Args:
    if all(tangent is None for tangent in given):
        return (None,) * count
    if context._materialize_grads:
        pairs = zip(args, given, strict=True)
        given = [_C.zeros_like(a) if t is None and _is_inexact(a) else t for a, t in pairs]
    context._stand_ins = context._for_forward
    try:
        found = _as_tuple(function.jvp(context, *given))
    finally:
        context._stand_ins, context._for_forward = None, ()
    if len(found) != count:
        raise RuntimeError(f"{function.__name__}.jvp returned {len(found)} tangents, not {count}")
    return found


def _batched(level: Level, function: Any, base: Any, args: _Args) -> Any:
    name, has_rule = function.__name__, function.vmap is not base.vmap
    if has_rule == bool(function.generate_vmap_rule):
        raise RuntimeError(f"under vmap, {name} needs either a vmap method or generate_vmap_rule")

    def generated(info: VmapInfo, in_dims: Any, *batches: Any) -> tuple[Any, int]:
        leaves, spec = tree_flatten(batches)
        return _generated(function, base, info, spec, tree_leaves(in_dims)).apply(*leaves), 0

    return by_rule(level, name, function.vmap if has_rule else generated, args)


def _summed_to(gradient: Any, shape: Any) -> Any:
    is_broadcast = isinstance(gradient, Tensor) and shape not in (None, gradient.shape)
    return gradient.sum_to_size(shape) if is_broadcast else gradient


def _generated(function: Any, base: Any, info: VmapInfo, spec: Any, dims: list[Any]) -> Any:
    """A Function of whole batches, each of whose methods is the given one's under vmap."""

    def whole(level: Level, values: Any) -> Any:
        batches = tuple(level.batch(v) if isinstance(v, Tensor) else v for v in _as_tuple(values))
        return batches if isinstance(values, tuple) else batches[0]

    def members(level: Level, values: _Args) -> _Args:
        return tuple(level.wrap(v) if isinstance(v, Tensor) else v for v in values)

    def kept(level: Level, tensors: _Args) -> tuple[list[Any], list[int | None]]:
        return [*map(level.unwrap, tensors)], [0 if level.owns(t) else None for t in tensors]

    def call(ctx: Any, method: Any, saved_dims: Any, given: _Args, given_dims: Any) -> Any:
        with Level(VMAP, *info) as level:
            ctx.inner._stand_ins = tuple(wrap_all(level, list(ctx.saved_tensors), saved_dims))
            given_dims = [None if g is None else d for g, d in zip(given, given_dims, strict=True)]
            try:
                return whole(level, method(ctx.inner, *wrap_all(level, list(given), given_dims)))
            finally:
                ctx.inner._stand_ins = None

    class Batched(base):
        generate_vmap_rule = True

        @staticmethod
        def forward(*leaves: Any) -> Any:
            with Level(VMAP, *info) as level:
                args = spec.unflatten(wrap_all(level, list(leaves), dims))
                return whole(level, function.forward(*args))

        @staticmethod
        def setup_context(ctx: Any, inputs: _Args, output: Any) -> None:
            with Level(VMAP, *info) as level:
                args = spec.unflatten(wrap_all(level, list(inputs), dims))
                outputs = members(level, _as_tuple(output))
                inner = ctx.inner = FunctionCtx(function, args)
                ctx.shapes = [a.shape if isinstance(a, Tensor) else None for a in args]
                inner.needs_input_grad = ctx.needs_input_grad
                function.setup_context(
                    inner, args, outputs if isinstance(output, tuple) else outputs[0]
                )
                ctx._to_save, ctx.saved_dims = kept(level, inner._to_save)
                ctx._for_forward, ctx.forward_dims = kept(level, inner._for_forward)
            pairs = zip(_as_tuple(output), outputs, strict=True)
            ctx._constant = tuple(y for y, member in pairs if _among(member, inner._constant))
            ctx._materialize_grads = inner._materialize_grads
            inner._to_save = inner._for_forward = inner._constant = inner._dirty = ()

        @staticmethod
        def backward(ctx: Any, *gradients: Any) -> Any:
            def fitted(inner: Any, *given: Any) -> _Args:
                # Each member's broadcasting is undone here. Autograd sums over the batch, for an
                # input that the members share.
                found = _as_tuple(function.backward(inner, *given))
                return tuple(map(_summed_to, found, chain(ctx.shapes, repeat(None))))

            return call(ctx, fitted, ctx.saved_dims, gradients, [0] * len(gradients))

        @staticmethod
        def jvp(ctx: Any, *tangents: Any) -> Any:
            return call(ctx, function.jvp, ctx.forward_dims, tangents, dims)

    Batched.__name__ = function.__name__
    return Batched
