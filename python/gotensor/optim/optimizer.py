"""The base class of optimizers."""

import copy
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from gotensor._C import Tensor
from gotensor._tracing import steps as _traced_steps
from gotensor.nn._gradients import clear_gradients
from gotensor.optim import _hooks
from gotensor.optim._hooks import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

__all__ = [
    "Optimizer",
    "ParamsT",
    "register_optimizer_step_post_hook",
    "register_optimizer_step_pre_hook",
    "required",
]

ParamsT = Iterable[Tensor] | Iterable[tuple[str, Tensor]] | Iterable[dict[str, Any]]


class _RequiredParameter:
    """The default of an option for which each group must give a value."""

    def __repr__(self) -> str:
        return "<required parameter>"

    def __reduce__(self) -> str:
        return "required"


required = _RequiredParameter()


class Optimizer(_hooks.Hooked):
    """Updates parameters from their gradients. Subclasses define step.

    Args:
        params: Tensors, pairs of name and tensor, or groups: dicts with the key "params" and any
            options of their own.
        defaults: The options of groups that don't give them.

    Attributes:
        param_groups: The groups, with every option. A change to one holds from the next step.
        state: For each parameter, a dict of what the algorithm remembers between steps.
    """

    def __init__(self, params: ParamsT, defaults: dict[str, Any]) -> None:
        if isinstance(params, Tensor):
            raise TypeError("an optimizer takes a list of tensors or of groups, got one tensor")
        entries: list[Any] = list(params)
        if not entries:
            raise ValueError("an optimizer needs parameters, got none: is the iterator used up?")
        self.defaults = defaults
        _traced_steps.optimizers.add(self)
        self.state: defaultdict[Tensor, Any] = defaultdict(dict)
        self.param_groups: list[dict[str, Any]] = []
        for group in entries if isinstance(entries[0], dict) else [{"params": entries}]:
            self.add_param_group(group)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "step" in vars(cls):
            cls.step = _hooks.around(cls.step)  # type: ignore[method-assign]
        _traced_steps.defer_step(cls)

    def __getstate__(self) -> dict[str, Any]:
        # Schedulers and other wrappers hang attributes on an optimizer that don't pickle.
        return {"defaults": self.defaults, "state": self.state, "param_groups": self.param_groups}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Runs after unpickling and after load_state_dict, so a subclass can update old state."""
        self.__dict__.update(state)
        _traced_steps.optimizers.add(self)

    def __repr__(self) -> str:
        groups = [
            f"Parameter Group {number}\n"
            + "".join(f"    {key}: {group[key]}\n" for key in sorted(group) if key != "params")
            for number, group in enumerate(self.param_groups)
        ]
        return f"{type(self).__name__} (\n" + "\n".join(groups) + ")"

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Updates the parameters once. A closure computes the loss anew, which step returns."""
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the parameters' gradients, or fills them with zeros."""
        for group in self.param_groups:
            clear_gradients(group["params"], set_to_none)

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        """Adds a group. The dict itself is kept, with the defaults filled in."""
        if not isinstance(param_group, dict):
            raise TypeError(f"a parameter group is a dict, got {type(param_group).__name__}")
        names, tensors = _names_and_tensors(param_group["params"])
        self.__check_new_parameters(tensors)
        named = bool(names) or "param_names" in param_group
        if self.param_groups and named != ("param_names" in self.param_groups[0]):
            raise ValueError("either all groups name their parameters, or none does")
        for option, default in self.defaults.items():
            if default is required and option not in param_group:
                raise ValueError(f"{option!r} has no default, and a parameter group lacks it")

        param_group["params"] = tensors
        if names:
            param_group["param_names"] = names
        for option, default in self.defaults.items():
            param_group.setdefault(option, default)
        self.param_groups.append(param_group)

    def __check_new_parameters(self, tensors: list[Tensor]) -> None:
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise TypeError(f"an optimizer updates tensors, got {type(tensor).__name__}")
            if not (tensor.is_leaf or tensor.retains_grad or self.defaults.get("differentiable")):
                raise ValueError("an optimizer updates leaf tensors, got the result of an operator")
        distinct = set(tensors)
        if len(distinct) < len(tensors):
            warnings.warn("a parameter is in a group twice, and is updated twice", stacklevel=4)
        if any(distinct.intersection(group["params"]) for group in self.param_groups):
            raise ValueError("a parameter can be in one group only")

    def state_dict(self) -> dict[str, Any]:
        """Returns "state" and "param_groups", with parameters numbered in the groups' order."""
        _hooks.notify(self, "before saving")
        numbers: dict[Any, int] = {}
        listed = (tensor for group in self.param_groups for tensor in group["params"])
        for number, tensor in enumerate(listed):
            numbers.setdefault(tensor, number)
        saved = {
            "state": {
                numbers[key] if isinstance(key, Tensor) else key: value
                for key, value in self.state.items()
            },
            "param_groups": [
                {option: value for option, value in group.items() if option != "params"}
                | {"params": [numbers[tensor] for tensor in group["params"]]}
                for group in self.param_groups
            ],
        }
        return _hooks.edited(self, "after saving", saved)

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Takes on saved options and state, which moves to its parameter's device and dtype."""
        state_dict = _hooks.edited(self, "before loading", dict(state_dict))
        groups = copy.deepcopy(state_dict["param_groups"])
        saved_sizes = [len(group["params"]) for group in groups]
        sizes = [len(group["params"]) for group in self.param_groups]
        if saved_sizes != sizes:
            raise ValueError(
                f"load_state_dict: expected groups of {sizes} parameters, got {saved_sizes}"
            )

        tensors: dict[Any, Tensor] = {}
        for saved, current in zip(groups, self.param_groups, strict=True):
            tensors.update(zip(saved["params"], current["params"], strict=True))
            saved["params"] = current["params"]
            if "param_names" in current:
                saved.setdefault("param_names", current["param_names"])
        state: defaultdict[Any, Any] = defaultdict(dict)
        for key, value in state_dict["state"].items():
            if key in tensors:
                state[tensors[key]] = _converted(value, tensors[key])
            else:
                state[key] = value
        self.__setstate__({"state": state, "param_groups": groups})
        _hooks.notify(self, "after loading")


def _names_and_tensors(params: Any) -> tuple[list[str], list[Tensor]]:
    if isinstance(params, set | frozenset):
        raise TypeError("a group's parameters need an order for state dicts to follow, got a set")
    entries = [params] if isinstance(params, Tensor) else list(params)
    names = [entry[0] for entry in entries if isinstance(entry, tuple)]
    if not names:
        return [], entries
    if len(names) < len(entries):
        raise ValueError("either all of a group's parameters have names, or none has")
    return names, [entry[1] for entry in entries]


def _converted(value: Any, parameter: Tensor) -> Any:
    """Returns saved state with its tensors made to suit the parameter, but for step counts."""
    if isinstance(value, Tensor):
        dtype = parameter.dtype if parameter.is_floating_point() else value.dtype
        return value.to(device=parameter.device, dtype=dtype)
    if isinstance(value, dict):
        return {k: v if k == "step" else _converted(v, parameter) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_converted(item, parameter) for item in value)
    return value
