"""A registered operator: its kernels by dispatch key, and the choice among them."""

from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.overriding import dispatch, is_overridden, leaves
from gotensor._transforms import levels
from gotensor._transforms.batching import by_rule
from gotensor.amp._state import is_autocast_enabled
from gotensor.autograd.function import Function
from gotensor.library._schema import Schema
from gotensor.utils._pytree import TreeSpec, tree_flatten, tree_leaves, tree_map

Kernel = Callable[..., Any]

DEVICE_KEYS = {"cpu": "CPU", "cuda": "CUDA", "meta": "Meta"}
# A kernel for any device. Autograd records the calls that an implicit one makes.
EXPLICIT, IMPLICIT = "CompositeExplicitAutograd", "CompositeImplicitAutograd"
# What `register_fake` gives. It serves meta tensors.
FAKE = "Fake"
# What `register_vmap` gives.
BATCHED = "FuncTorchBatched"


class OpOverload:
    """One signature of an operator, such as `ops.mine.scale.default`."""

    def __init__(self, namespace: str, name: str, overload: str) -> None:
        self.namespace, self._opname, self._overloadname = namespace, name, overload
        self.__name__ = f"{name}.{overload}"

    def name(self) -> str:
        return f"{self.namespace}::{self.__name__}".removesuffix(".default")

    def __str__(self) -> str:
        return f"{self.namespace}.{self.__name__}"

    def __repr__(self) -> str:
        return (
            f"<OpOverload(op='{self.namespace}.{self._opname}', overload='{self._overloadname}')>"
        )

    def __deepcopy__(self, memo: object) -> "OpOverload":
        return self

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        relevant = leaves((*args, *kwargs.values()))
        if is_overridden(*relevant):
            return dispatch(self, relevant, args, kwargs)
        return self._run(args, kwargs)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError


class Operator(OpOverload):
    """An overload that a program has defined."""

    def __init__(self, schema: Schema) -> None:
        namespace, _, name = schema.name.partition("::")
        super().__init__(namespace, name, schema.overload_name or "default")
        self._schema = schema
        self.kernels: dict[str, Kernel] = {}
        self.backward: Kernel | None = None
        self.setup_context: Kernel | None = None

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        ordered, options = self._schema.bind(args, kwargs)
        tensors = [x for x in leaves((*ordered, *options.values())) if isinstance(x, Tensor)]
        device = self._device_type(tensors, [*ordered, *options.values()])
        key = DEVICE_KEYS.get(device, device)
        level = levels.top(tensors)
        if level and (self.backward or self.kernels.keys() - {FAKE} != {IMPLICIT}):
            return self._run_at(level, ordered, options, tensors)
        if is_autocast_enabled(device) and (kernel := self.kernels.get(f"Autocast{key}")):
            return kernel(*ordered, **options)
        if _C.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors):
            if self.backward:
                return _record(self, self._kernel(key), ordered, options)
            if kernel := self.kernels.get(f"Autograd{key}") or self.kernels.get("Autograd"):
                return kernel(*ordered, **options)
        return self._kernel(key)(*ordered, **options)

    def _run_at(
        self, level: levels.Level, args: list[Any], options: dict[str, Any], tensors: list[Tensor]
    ) -> Any:
        """Run on a transform's wrappers, which a kernel must not see."""
        if level.kind == levels.VMAP:
            rule = self.kernels.get(BATCHED, self._loop)
            return by_rule(level, self.name(), partial(rule, **options), tuple(args))
        needs_gradient = _C.is_grad_enabled() and any(t.requires_grad for t in tensors)
        if level.kind != levels.GRAD or needs_gradient:
            raise RuntimeError(
                f"torch.func and forward mode can't differentiate {self.name()}: "
                f"call it in an autograd.Function that defines setup_context"
            )
        with levels.Below(level):
            return self._run(*tree_map(level.unwrap, (tuple(args), options)))

    def _loop(self, info: Any, in_dims: Any, *args: Any, **options: Any) -> tuple[Any, int]:
        if self._schema.is_mutable:
            raise RuntimeError(f"{self.name()} writes to an argument, so vmap needs register_vmap")

        def member(i: int) -> Any:
            picked = tree_map(lambda x, dim: x if dim is None else x[i], args, in_dims)
            return self._run(picked, options)

        return tree_map(lambda *each: _C.stack(each), *map(member, range(info.batch_size))), 0

    @staticmethod
    def _device_type(tensors: list[Tensor], arguments: list[Any]) -> str:
        devices = [t.device for t in tensors] or [x for x in arguments if isinstance(x, _C.device)]
        return next((device.type for device in devices if device.type != "cpu"), "cpu")

    def _kernel(self, key: str) -> Kernel:
        for each in (FAKE if key == "Meta" else key, key, EXPLICIT, IMPLICIT):
            if each in self.kernels:
                return self.kernels[each]
        raise NotImplementedError(f"{self.name()} has no kernel for {key} tensors: register one")


def _record(op: Operator, kernel: Kernel, args: list[Any], options: dict[str, Any]) -> Any:
    """Run a kernel as one node. A Function sees only loose tensors, so lists are spread out."""
    inputs, input_spec = tree_flatten(tuple(args))
    backward, setup_context, specs = op.backward, op.setup_context, []
    assert backward is not None
    takes_gradient = [any(isinstance(x, Tensor) for x in leaves([each])) for each in args]

    def run_forward(ctx: Any, *flat: Any) -> tuple[Any, ...]:
        arguments = input_spec.unflatten(flat)
        ctx.needs_input_grad = input_spec.unflatten(ctx.needs_input_grad)
        output = kernel(*arguments, **options)
        if setup_context:
            keywords = {"keyword_only_inputs": options} if options else {}
            setup_context(ctx=ctx, inputs=arguments, output=output, **keywords)
        results, spec = tree_flatten(output)
        specs.append(spec)
        return tuple(results)

    def run_backward(ctx: Any, *flat: Any) -> tuple[Any, ...]:
        given = specs[0].unflatten(flat)
        returned = backward(ctx, *(given if isinstance(given, tuple) else (given,)))
        gradients = returned if isinstance(returned, tuple) else (returned,)
        return _spread(op, gradients, input_spec.children(), takes_gradient)

    members = {"forward": staticmethod(run_forward), "backward": staticmethod(run_backward)}
    name = f"GeneratedBackwardFor_{op.namespace}_{op._opname}_{op._overloadname}"
    function: Any = type(name, (Function,), members)
    results = function.apply(*inputs)
    return specs[0].unflatten(results)


def _spread(
    op: Operator, gradients: tuple[Any, ...], specs: list[TreeSpec], takes_gradient: list[bool]
) -> tuple[Any, ...]:
    """A gradient for each leaf of the arguments. Trailing ones with no tensor may be left out."""
    name = f"the backward of {op.name()}"
    flat: list[Any] = []
    if any(takes_gradient[len(gradients) :]) or any(g is not None for g in gradients[len(specs) :]):
        raise RuntimeError(f"{name} returned {len(gradients)} gradients for {len(specs)} inputs")
    for at, (spec, each) in enumerate(zip(specs, chain(gradients, repeat(None)), strict=False)):
        parts = [None] * spec.num_leaves if each is None else tree_leaves(each)
        if len(parts) != spec.num_leaves:
            raise RuntimeError(
                f"{name} returned {len(parts)} gradients for the {spec.num_leaves} of input {at}"
            )
        flat += parts
    return tuple(flat)
