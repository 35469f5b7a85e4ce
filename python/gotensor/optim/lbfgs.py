"""Limited-memory BFGS."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.optim._line_search import Point, strong_wolfe
from gotensor.optim.optimizer import Optimizer, ParamsT

__all__ = ["LBFGS"]


class LBFGS(Optimizer):
    """A quasi-Newton method that estimates curvature from its last history_size moves.

    One step makes up to max_iter moves and about max_eval calls of the closure. It ends early when
    the gradient is within tolerance_grad of zero, or a move changes less than tolerance_change.
    line_search_fn is None or "strong_wolfe". There is one group, of real parameters.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float | Tensor = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        if not lr >= 0:
            raise ValueError(f"LBFGS: lr must be 0 or more, got {lr}")
        defaults = {
            "lr": lr,
            "max_iter": max_iter,
            "max_eval": max_iter * 5 // 4 if max_eval is None else max_eval,
            "tolerance_grad": tolerance_grad,
            "tolerance_change": tolerance_change,
            "history_size": history_size,
            "line_search_fn": line_search_fn,
        }
        super().__init__(params, defaults)
        if len(self.param_groups) != 1:
            raise ValueError(f"LBFGS: expected one parameter group, got {len(self.param_groups)}")
        if any(parameter.is_complex() for parameter in self._params):
            raise NotImplementedError("LBFGS: complex parameters aren't supported")

    @cached_property
    def _params(self) -> list[Tensor]:
        return self.param_groups[0]["params"]

    def step(self, closure: Callable[[], Any]) -> Any:  # type: ignore[override]
        """Minimises the loss that closure computes and differentiates. Returns its first value."""
        options, state = self.param_groups[0], self.state[self._params[0]]
        search = options["line_search_fn"]
        if search not in (None, "strong_wolfe"):
            raise RuntimeError(f"LBFGS: line_search_fn is None or 'strong_wolfe', got {search!r}")
        last_call = state.setdefault("func_evals", 0) + options["max_eval"]
        state.setdefault("n_iter", 0)

        def evaluate() -> tuple[Any, Tensor]:
            with gotensor.enable_grad():
                loss = closure()
            state["func_evals"] += 1
            return loss, self._gather_flat_grad()

        with gotensor.no_grad():
            first_loss, gradient = evaluate()
            loss, least_change = float(first_loss), options["tolerance_change"]
            for moves_left in reversed(range(options["max_iter"])):
                if _greatest(gradient) <= options["tolerance_grad"]:
                    break
                direction, distance = self.__plan(state, loss, gradient)
                slope = float(gradient.dot(direction))
                if slope > -least_change:
                    break
                if search:
                    start = Point(0, loss, slope, gradient)
                    budget = last_call - state["func_evals"]
                    distance, loss, _, gradient = self.__search(
                        evaluate, start, direction, distance, budget
                    )
                    state["t"] = distance
                self._add_grad(distance, direction)
                if not moves_left:
                    break
                if not search:
                    value, gradient = evaluate()
                    loss = float(value)
                stalled = (
                    _greatest(direction * distance) <= least_change
                    or abs(loss - state["prev_loss"]) < least_change
                )
                if stalled or state["func_evals"] >= last_call:
                    break
        return first_loss

    # Subclasses call and override these five, by PyTorch's names.

    def _numel(self) -> int:
        return sum(parameter.numel() for parameter in self._params)

    def _gather_flat_grad(self) -> Tensor:
        parts = (gotensor.zeros_like(p) if p.grad is None else p.grad for p in self._params)
        return gotensor.cat([(g.to_dense() if g.is_sparse else g).reshape(-1) for g in parts])

    def _add_grad(self, step_size: float | Tensor, update: Tensor) -> None:
        parts = update.split([parameter.numel() for parameter in self._params])
        for parameter, part in zip(self._params, parts, strict=True):
            parameter.add_(part.view_as(parameter), alpha=float(step_size))

    def _clone_param(self) -> list[Tensor]:
        return [p.clone(memory_format=gotensor.contiguous_format) for p in self._params]

    def _set_param(self, params_data: list[Tensor]) -> None:
        for parameter, saved in zip(self._params, params_data, strict=True):
            parameter.copy_(saved)

    def __plan(self, state: dict[str, Any], loss: float, gradient: Tensor) -> tuple[Tensor, float]:
        """Returns the next direction, and how far to go along it."""
        distance = float(self.param_groups[0]["lr"])
        state["n_iter"] += 1
        if state["n_iter"] == 1:
            state.update(old_dirs=[], old_stps=[], ro=[], H_diag=1)
            distance *= min(1, float(gradient.abs().sum().reciprocal()))
        else:
            _learn_curvature(state, gradient, self.param_groups[0]["history_size"])
        direction = _newton_direction(state, gradient)
        state.update(d=direction, t=distance, prev_flat_grad=gradient, prev_loss=loss)
        return direction, distance

    def __search(
        self,
        evaluate: Callable[[], tuple[Any, Tensor]],
        start: Point,
        direction: Tensor,
        distance: float,
        budget: int,
    ) -> Point:
        origin = self._clone_param()

        def probe(distance: float) -> Point:
            self._add_grad(distance, direction)
            loss, gradient = evaluate()
            point = Point(distance, float(loss), float(gradient.dot(direction)), gradient)
            self._set_param(origin)
            return point

        return strong_wolfe(probe, start, distance, 1e-9 / _greatest(direction), budget)


def _greatest(vector: Tensor) -> float:
    return float(vector.abs().max())


def _learn_curvature(state: dict[str, Any], gradient: Tensor, history_size: int) -> None:
    """Adds the last move to the history, unless the loss doesn't curve upwards along it."""
    change, move = gradient - state["prev_flat_grad"], state["d"] * state["t"]
    curvature = change.dot(move)
    if curvature > 1e-10:
        for key, entry in (("old_dirs", change), ("old_stps", move), ("ro", 1 / curvature)):
            state[key] = [*state[key], entry][-history_size:]
        state["H_diag"] = curvature / change.dot(change)


def _newton_direction(state: dict[str, Any], gradient: Tensor) -> Tensor:
    """Multiplies -gradient by the estimated inverse Hessian, in Nocedal's two loops."""
    history = list(zip(state["old_dirs"], state["old_stps"], state["ro"], strict=True))
    direction, shares = -gradient, []
    for change, move, scale in reversed(history):
        shares.append(move.dot(direction) * scale)
        direction.addcmul_(change, shares[-1], value=-1)
    direction.mul_(state["H_diag"])
    for change, move, scale in history:
        direction.addcmul_(move, shares.pop() - change.dot(direction) * scale)
    return direction
