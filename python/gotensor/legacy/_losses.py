"""Losses pair their operands' elements, where today they broadcast or refuse."""

from typing import Any

from gotensor._C import Tensor
from gotensor._launcher.alias import own_name
from gotensor.legacy._rules import Function, rule
from gotensor.nn import functional
from gotensor.nn.modules._loss_base import _Loss


@rule(_Loss, "__setattr__")
def _set_option(modern: Function, self: _Loss, name: str, value: Any) -> None:
    modern(self, name, value)
    is_builtin = own_name(type(self).__module__).startswith("gotensor.")
    if name == "size_average" and is_builtin and self.reduction != "none":
        self.reduction = "mean" if value else "sum"


def _sizes_above_one(tensor: Tensor) -> list[int]:
    return [size for size in tensor.shape if size != 1]


def _paired(tensor: Tensor, model: Tensor) -> Tensor:
    """The tensor in the model's shape, if they differ only by merged or added dimensions."""
    if tensor.shape == model.shape or tensor.numel() != model.numel():
        return tensor
    ours, theirs = _sizes_above_one(tensor), _sizes_above_one(model)
    # (3, 2) against (2, 3) is a mistake, which pairing would hide.
    return tensor.reshape(model.shape) if ours == theirs or len(ours) != len(theirs) else tensor


@rule(functional, "l1_loss mse_loss smooth_l1_loss kl_div soft_margin_loss", own_calls=True)
@rule(functional, "poisson_nll_loss hinge_embedding_loss huber_loss", own_calls=True)
@rule(functional, "binary_cross_entropy_with_logits multilabel_soft_margin_loss", own_calls=True)
def _paired_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    return modern(input, _paired(target, input), *args, **kwargs)


@rule(functional, "margin_ranking_loss", own_calls=True)
def _ranking_loss(
    modern: Function, input1: Any, input2: Any, target: Any, *args: Any, **kwargs: Any
) -> Any:
    return modern(input1, _paired(input2, input1), _paired(target, input1), *args, **kwargs)


@rule(functional, "cosine_embedding_loss", own_calls=True)
def _cosine_loss(
    modern: Function, input1: Any, input2: Any, target: Any, *args: Any, **kwargs: Any
) -> Any:
    is_column = target.dim() == 2 and target.size(1) == 1
    return modern(input1, input2, target[:, 0] if is_column else target, *args, **kwargs)


@rule(functional, "binary_cross_entropy", own_calls=True)
def _flat_loss(
    modern: Function, input: Any, target: Any, weight: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if input.shape != target.shape and input.numel() == target.numel():
        weight = None if weight is None else weight.expand_as(target).reshape(input.shape)
        target = target.reshape(input.shape)
    return modern(input, target, weight, *args, **kwargs)


@rule(functional, "nll_loss cross_entropy multi_margin_loss", own_calls=True)
def _class_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    is_column = input.dim() == 2 and target.dim() != 1 and target.numel() == len(input)
    if is_column and not target.is_floating_point():
        target = target.reshape(-1)
    return modern(input, target, *args, **kwargs)
