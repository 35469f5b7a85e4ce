"""What the optimizers that update each parameter by itself have in common."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any, ClassVar

import gotensor
from gotensor._C import Tensor, _swap_grad_enabled
from gotensor._tensor.lists import together
from gotensor._tracing.steps import calls_closure_first
from gotensor.optim.optimizer import Optimizer, ParamsT

_NOT_NEGATIVE = (
    "lr",
    "eps",
    "alpha",
    "momentum",
    "momentum_decay",
    "weight_decay",
    "lr_decay",
    "rho",
    "initial_accumulator_value",
)

# The state that is one number for a whole parameter.
_SCALARS = {"step", "eta", "mu", "mu_product"}

# The options that a checkpoint may predate, and the values that it then means.
_NEWER_OPTIONS: dict[str, Any] = {"maximize": False, "foreach": None, "differentiable": False}


class ElementwiseOptimizer(Optimizer):
    """An optimizer whose subclasses define only the update of one parameter.

    foreach, fused and capturable pick among PyTorch's implementations of the same update. They
    are kept for state dicts, and have no effect here.
    """

    # The algorithm's own additions to _NEWER_OPTIONS.
    _newer_options_: ClassVar[dict[str, Any]]
    _takes_sparse_gradients_: ClassVar[bool] = False

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        name = type(self).__name__
        for option in _NOT_NEGATIVE:
            value = defaults.get(option, 0)
            if isinstance(value, Tensor) and value.numel() != 1:
                raise ValueError(f"{name}: {option} is one number, got {value.numel()}")
            if not value >= 0:
                raise ValueError(f"{name}: {option} must be 0 or more, got {value}")
        betas = defaults.get("betas", (0, 0))
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"{name}: betas are two numbers in [0, 1), got {betas}")
        if defaults.get("fused") and (defaults["foreach"] or defaults["differentiable"]):
            raise RuntimeError(f"{name}: fused goes with neither foreach nor differentiable")
        super().__init__(params, defaults)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            for option, value in (_NEWER_OPTIONS | self._newer_options_).items():
                group.setdefault(option, value)
            for tensor in group["params"]:
                remembered = self.state.get(tensor, {})
                # Older checkpoints hold these as Python numbers.
                for key in _SCALARS & remembered.keys():
                    if not isinstance(remembered[key], Tensor):
                        remembered[key] = step_counter(remembered[key])

    @calls_closure_first
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates each parameter that has a gradient, after any closure, whose loss it returns."""
        loss = None
        if closure is not None:
            with gotensor.enable_grad():
                loss = closure()
        differentiable = bool(self.defaults.get("differentiable"))
        was_enabled = gotensor.is_grad_enabled()
        try:  # Ctrl-C can land inside a context manager's own methods, and leave gradients off.
            _swap_grad_enabled(differentiable)
            if differentiable:
                self.__clone_state()
            for group in self.param_groups:
                options = SimpleNamespace(**group)
                options.lr = number(options.lr)
                together(options.params, partial(self.__update_group, options))
        finally:
            _swap_grad_enabled(was_enabled)
        return loss

    def __update_group(self, options: SimpleNamespace) -> None:
        real: tuple[list[Tensor], list[Tensor]] = [], []
        paired: tuple[list[Tensor], list[Tensor]] = [], []
        for parameter in options.params:
            gradient = parameter.grad
            if gradient is None:
                continue
            if gradient.is_sparse:
                self.__check_sparse(options)
            parameters, gradients = paired if parameter.is_complex() else real
            parameters.append(parameter)
            gradients.append(gradient.neg() if options.maximize else gradient)
        if paired[0]:
            self.__update_complex(*paired, options)
        self._update_all_(*real, options)

    def _update_all_(
        self, parameters: list[Tensor], gradients: list[Tensor], options: SimpleNamespace
    ) -> None:
        """Calls _update_ for each parameter, unless a subclass has one call for them all."""
        for parameter, gradient in zip(parameters, gradients, strict=True):
            self._update_(parameter, gradient, options)

    def __update_complex(
        self, parameters: list[Tensor], gradients: list[Tensor], options: SimpleNamespace
    ) -> None:
        """Updates the real and imaginary parts as separate elements. The state stays complex."""
        if any(gradient.is_sparse for gradient in gradients):
            raise NotImplementedError("a complex parameter can't take a sparse gradient")
        gradients = [gotensor.view_as_real(gradient.resolve_conj()) for gradient in gradients]
        parts = {parameter: gotensor.view_as_real(parameter) for parameter in parameters}
        states = {
            view: {
                key: value if key in _SCALARS or value is None else gotensor.view_as_real(value)
                for key, value in self.state[parameter].items()
            }
            for parameter, view in parts.items()
        }
        self.state.update(states)
        try:
            self._update_all_([parts[parameter] for parameter in parameters], gradients, options)
        finally:
            for parameter, view in parts.items():
                state = self.state[parameter]
                for key, value in self.state.pop(view).items():
                    if key in _SCALARS or value is None:
                        state[key] = value
                    elif state.get(key) is None:
                        state[key] = gotensor.view_as_complex(value)

    def __check_sparse(self, options: SimpleNamespace) -> None:
        name = type(self).__name__
        if not self._takes_sparse_gradients_:
            raise RuntimeError(f"{name} takes no sparse gradients: use SparseAdam, Adagrad or SGD")
        if getattr(options, "weight_decay", 0):
            raise RuntimeError(f"{name}: weight_decay doesn't go with sparse gradients")

    def __clone_state(self) -> None:
        """Keeps in-place updates off the tensors that the graphs of earlier steps saved."""
        for state in self.state.values():
            state.update({k: v.clone() for k, v in state.items() if isinstance(v, Tensor)})

    def _update_(self, parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> None:
        """Moves a parameter against a gradient, which it must leave unchanged."""
        raise NotImplementedError


def number(option: float | Tensor) -> float:
    """Returns the value of an option that may be held in a tensor."""
    if not isinstance(option, Tensor):
        return option
    if option.requires_grad and gotensor.is_grad_enabled():
        raise NotImplementedError("a differentiable step gives no gradient to its options")
    return option.item()


def penalised(parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> Tensor:
    """Returns the gradient with weight decay added."""
    if not options.weight_decay:
        return gradient
    return gradient.add(parameter, alpha=number(options.weight_decay))


def decayed(parameter: Tensor, gradient: Tensor, options: SimpleNamespace) -> Tensor:
    """Applies weight decay, to the parameter if it is decoupled. Returns the gradient to follow."""
    if not options.decoupled_weight_decay:
        return penalised(parameter, gradient, options)
    if decay := number(options.weight_decay):
        parameter.mul_(1 - options.lr * decay)
    return gradient


def step_counter(steps: float = 0) -> Tensor:
    """Returns a count as state dicts hold it. It is on the CPU, so reading it waits for no GPU."""
    wide = gotensor.get_default_dtype() == gotensor.float64
    return gotensor.full(
        (), steps, dtype=gotensor.float64 if wide else gotensor.float32, device="cpu"
    )


def sparse_like(pattern: Tensor, values: Tensor) -> Tensor:
    """Returns values at the places of a coalesced sparse tensor."""
    return gotensor.sparse_coo_tensor(pattern.indices(), values, pattern.shape)
