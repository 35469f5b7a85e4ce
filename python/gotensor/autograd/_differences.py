"""The two Jacobians that gradcheck compares. A complex number counts as two real ones."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.levels import DUAL, Level
from gotensor.autograd._backward import grad
from gotensor.autograd.function import Function
from gotensor.autograd.grad_mode import enable_grad


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, tuple | list) else (value,)


def _tracked(value: object) -> bool:
    return isinstance(value, Tensor) and value.requires_grad


def _inexact(value: object) -> bool:
    return isinstance(value, Tensor) and (value.is_floating_point() or value.is_complex())


def _reals(tensor: Tensor) -> Tensor:
    """A view of the stored real numbers, through which writes leave no trace in autograd."""
    if tensor.layout != _C.strided:
        tensor = tensor._values() if tensor.is_sparse else tensor.values()
    return _C.view_as_real(tensor.data) if tensor.is_complex() else tensor.data


def _flat(tensor: Tensor) -> Tensor:
    return _reals(tensor.detach().to_dense()).to("cpu", _C.float64, copy=True).flatten()


def _basis(tensor: Tensor) -> Iterator[Tensor]:
    """For each real number in a dense tensor, one that is 1 there and 0 elsewhere."""
    for i in range(tensor.numel() * (1 + tensor.is_complex())):
        unit = _C.zeros(tensor.shape, dtype=tensor.dtype, device=tensor.device)
        _reals(unit).view(-1)[i] = 1
        yield unit


def _direction(tensor: Tensor, generator: _C.Generator) -> Tensor:
    """A random tensor of length 1, like a dense one."""
    wide = _C.complex128 if tensor.is_complex() else _C.float64
    draws = _C.randn(tensor.shape, dtype=wide, device="cpu", generator=generator)
    return (draws / draws.norm()).to(tensor.device, tensor.dtype)


class _SendsNothing(Function):
    """A scalar whose backward step gives its inputs no gradient."""

    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        return _C.zeros((), dtype=_C.float64)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, ...]:
        return (None,) * len(ctx.needs_input_grad)


class Check:
    """A function and its arguments. Each check returns what is wrong, or None."""

    def __init__(self, function: Callable[..., Any], inputs: Any, masked: bool) -> None:
        self._function, self._arguments = function, _as_tuple(inputs)
        self._inputs = {i: x for i, x in enumerate(self._arguments) if _tracked(x)}
        if not self._inputs:
            raise ValueError("gradcheck needs an input that requires grad")
        for i, x in self._inputs.items():
            if x.layout != _C.strided:
                raise NotImplementedError(f"gradcheck takes no sparse input ({masked=}), got {i}")
            if any(step == 0 and size > 1 for step, size in zip(x.stride(), x.shape, strict=True)):
                raise RuntimeError(f"input {i} is expanded, so its elements can't vary one by one")
            if x.dtype not in (_C.float64, _C.complex128):
                message = f"input {i} is {x.dtype}: finite differences need double precision"
                warnings.warn(message, stacklevel=3)

    def _outputs(self) -> dict[int, Tensor]:
        results = _as_tuple(self._function(*self._arguments))
        return {i: y.to_dense() for i, y in enumerate(results) if _inexact(y)}

    def _estimates(self, x: Tensor, eps: float, wanted: Sequence[int]) -> dict[int, Tensor]:
        """The wanted outputs' Jacobians by x, each with a row for an element of x."""
        reals, rows = _reals(x), []
        for index in product(*map(range, reals.shape)):
            centre, sides = reals[index].item(), []
            try:
                for step in (eps, -eps):
                    reals[index] = centre + step
                    outputs = self._outputs()
                    sides.append([_flat(outputs[i]) for i in wanted])
            finally:
                reals[index] = centre
            rows.append([(above - below) / (2 * eps) for above, below in zip(*sides, strict=True)])
        return dict(zip(wanted, map(_C.stack, zip(*rows, strict=True)), strict=False))

    def _gradients(self, y: Tensor, seed: Tensor) -> list[Tensor]:
        inputs = list(self._inputs.values())
        if not y.requires_grad:
            return [_flat(_C.zeros_like(x)) for x in inputs]
        return [*map(_flat, grad(y, inputs, seed, retain_graph=True, materialize_grads=True))]

    def _jacobians(self, y: Tensor) -> dict[int, Tensor]:
        columns = zip(*(self._gradients(y, seed) for seed in _basis(y)), strict=True)
        return {i: _C.stack(each, 1) for i, each in zip(self._inputs, columns, strict=True)}

    def _compared_outputs(self) -> dict[int, Tensor]:
        outputs = {j: y for j, y in self._outputs().items() if y.numel()}
        # Outputs may be marked as constant, but if all are, then they must really be so.
        return {j: y for j, y in outputs.items() if y.requires_grad} or outputs

    def _slopes(self, x: Tensor, direction: Tensor, eps: float) -> dict[int, Tensor]:
        """The outputs' derivatives as x moves in a direction."""
        reals, sides = _reals(x), []
        centre = reals.clone()
        try:
            for step in (eps, -eps):
                reals.copy_(centre + step * _reals(direction))
                sides.append({j: _flat(y) for j, y in self._outputs().items()})
        finally:
            reals.copy_(centre)
        return {j: (above - sides[1][j]) / (2 * eps) for j, above in sides[0].items()}

    def agrees_in_projection(self, eps: float, atol: float, rtol: float, nondet_tol: float) -> bool:
        """Compare each Jacobian only between a random pair of vectors, which takes a few calls."""
        generator = _C.Generator().manual_seed(0)  # The program's own draws stay as they are.
        inputs, outputs = self._inputs.values(), self._compared_outputs()
        directions = [_direction(x, generator) for x in inputs]
        slopes = [self._slopes(x, u, eps) for x, u in zip(inputs, directions, strict=True)]
        for j, y in outputs.items():
            seed = _direction(y, generator)
            passes = self._gradients(y, seed), self._gradients(y, seed)
            for u, slope, gradient, again in zip(directions, slopes, *passes, strict=True):
                is_right = _C.allclose(gradient @ _flat(u), slope[j] @ _flat(seed), rtol, atol)
                if not (is_right and _C.allclose(gradient, again, 0, nondet_tol)):
                    return False
        return True

    def against_differences(
        self, eps: float, atol: float, rtol: float, nondet_tol: float
    ) -> str | None:
        outputs = self._compared_outputs()
        estimates = {i: self._estimates(x, eps, [*outputs]) for i, x in self._inputs.items()}
        for j, y in outputs.items():
            again = self._jacobians(y)
            for i, jacobian in self._jacobians(y).items():
                if not jacobian.numel():
                    continue
                if not _C.allclose(jacobian, estimates[i][j], rtol, atol):
                    return (
                        f"the Jacobian of output {j} by input {i} is wrong. Finite differences "
                        f"give\n{estimates[i][j]}\nand the backward pass gives\n{jacobian}"
                    )
                if (gap := (jacobian - again[i]).abs().max().item()) > nondet_tol:
                    return (
                        f"two backward passes from output {j} to input {i} differ by {gap:g}, "
                        f"which is over {nondet_tol=}"
                    )
        return None

    def _tangents(self, i: int, direction: Tensor) -> dict[int, Tensor]:
        """`_slopes` for input i, by forward mode."""
        with Level(DUAL) as level:
            x = self._inputs[i]
            dual = level.wrap(x, direction)
            results = _as_tuple(self._function(*(dual if a is x else a for a in self._arguments)))
            pairs = {j: (y, level.tangent(y)) for j, y in enumerate(results) if _inexact(y)}
            return {j: _flat(_C.zeros_like(y) if t is None else t) for j, (y, t) in pairs.items()}

    def in_forward_mode(self, eps: float, atol: float, rtol: float, fast: bool) -> str | None:
        """Compare the tangents with finite differences, along each axis or one random direction."""
        generator, compared = _C.Generator().manual_seed(0), self._compared_outputs()
        for i, x in self._inputs.items():
            for direction in [_direction(x, generator)] if fast else _basis(x):
                tangents, slopes = self._tangents(i, direction), self._slopes(x, direction, eps)
                for j in compared:
                    if not _C.allclose(tangents[j], slopes[j], rtol, atol):
                        return (
                            f"the tangent of output {j} by input {i} is wrong. Finite differences "
                            f"give\n{slopes[j]}\nand forward mode gives\n{tangents[j]}"
                        )
        return None

    def with_absent_gradients(self) -> str | None:
        """Seed one output at a time with zeros, and then none: all gradients must be zeros."""
        outputs = [y for y in self._outputs().values() if y.requires_grad]
        for root in [*outputs, _SendsNothing.apply(*outputs)] if outputs else []:
            gradients = self._gradients(root, _C.zeros_like(root))
            for i, gradient in zip(self._inputs, gradients, strict=True):
                if gradient.any():
                    return f"input {i} gets a nonzero gradient when the outputs' are zero or absent"
        return None


def backward_as_function(
    function: Callable[..., Any], inputs: Any, seeds: Any, noncontiguous: bool
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """A function from the inputs and the outputs' gradients to the inputs', and its arguments."""
    from gotensor.testing import make_tensor

    inputs = _as_tuple(inputs)

    def tracked_outputs(arguments: Sequence[Any]) -> list[Tensor]:
        with enable_grad():
            return [y for y in _as_tuple(function(*arguments)) if _tracked(y)]

    def backward(*arguments: Any) -> tuple[Tensor, ...]:
        given, gradients = arguments[: len(inputs)], arguments[len(inputs) :]
        outputs, tracked = tracked_outputs(given), [x for x in given if _tracked(x)]
        return grad(outputs, tracked, gradients, create_graph=True, allow_unused=True)

    if seeds is None:
        options: dict[str, Any] = {"requires_grad": True, "noncontiguous": noncontiguous}
        seeds = [
            make_tensor(y.shape, dtype=y.dtype, device=y.device, low=-1, high=1, **options)
            for y in tracked_outputs(inputs)
        ]
    return backward, inputs + _as_tuple(seeds)
