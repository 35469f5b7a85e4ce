"""How losses paired their operands' elements, and what they gave at the edges of their domains."""

from contextlib import suppress
from typing import Any

from gotensor import _C, autograd, broadcast_shapes, broadcast_tensors
from gotensor._C import Tensor
from gotensor._launcher.alias import own_name
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import Function, rule
from gotensor.legacy._shapes import paired
from gotensor.nn import functional
from gotensor.nn._reduction import resolve_reduction
from gotensor.nn.modules._loss_base import _Loss


@rule(_Loss, "__setattr__")
def _set_option(modern: Function, self: _Loss, name: str, value: Any) -> None:
    modern(self, name, value)
    is_builtin = own_name(type(self).__module__).startswith("gotensor.")
    if name == "size_average" and is_builtin and self.reduction != "none":
        self.reduction = "mean" if value else "sum"


def _paired(tensor: Tensor, model: Tensor) -> Tensor:
    if not holds("losses pair elements"):
        with suppress(RuntimeError):
            broadcast_shapes(tensor.shape, model.shape)
            return tensor
    return paired(tensor, model)


def _reduced(losses: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    """Applies a loss function's options, given as the function takes them after its operands."""
    options = dict(zip(("size_average", "reduce", "reduction"), args, strict=False)) | kwargs
    given = options.get("size_average"), options.get("reduce"), options.get("reduction", "mean")
    reduction = resolve_reduction(*given)
    return losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.mean()


@rule(functional, "mse_loss smooth_l1_loss poisson_nll_loss", own_calls=True)
@rule(functional, "hinge_embedding_loss huber_loss", own_calls=True)
def _broadcasting_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    return modern(input, _paired(target, input), *args, **kwargs)


@rule(functional, "soft_margin_loss binary_cross_entropy_with_logits", own_calls=True)
def _paired_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    return modern(input, paired(target, input), *args, **kwargs)


@rule(functional, "l1_loss", own_calls=True)
def _l1_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    target = _paired(target, input)
    if target.requires_grad or input.shape != target.shape or "weight" in kwargs or len(args) > 3:
        return modern(input, target, *args, **kwargs)
    difference = input - target
    return _reduced(
        difference.where(difference >= 0, -difference), *args, **kwargs
    )  # Slope 1 at 0.


@rule(functional, "kl_div", own_calls=True)
def _kl_div(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    target = _paired(target, input)
    if not (args[3] if len(args) > 3 else kwargs.get("log_target")):
        # A target of 0 or less added nothing, even against an input of -inf.
        counts = target > 0
        input, target = input.where(counts, 0), target.where(counts, 1)
    return modern(input, target, *args, **kwargs)


@rule(functional, "multilabel_soft_margin_loss", own_calls=True)
def _multilabel_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    if holds("multilabel loss by element"):
        return functional.binary_cross_entropy(input.sigmoid(), target, *args, **kwargs)
    return modern(input, _paired(target, input), *args, **kwargs)


@rule(functional, "margin_ranking_loss", own_calls=True)
def _ranking_loss(
    modern: Function, input1: Any, input2: Any, target: Any, *args: Any, **kwargs: Any
) -> Any:
    operands = broadcast_tensors(input1, _paired(input2, input1), _paired(target, input1))
    return modern(*operands, *args, **kwargs)


@rule(functional, "cosine_embedding_loss", own_calls=True)
def _cosine_loss(
    modern: Function, input1: Any, input2: Any, target: Any, *args: Any, **kwargs: Any
) -> Any:
    if target.dim() != 2 or target.size(1) != 1:
        return modern(input1, input2, target, *args, **kwargs)
    return modern(input1, input2, target[:, 0], *args, **kwargs)


_EPSILON = 1e-12


def _log(chance: Tensor) -> Tensor:
    if holds("cross entropy adds an epsilon"):
        return (chance + _EPSILON).log()
    return chance.masked_fill(chance == 0, _EPSILON).log()


class BinaryCrossEntropy(autograd.Function):
    """The logarithm of 0 was that of 1e-12, and a target could lie outside [0, 1]."""

    @staticmethod
    def forward(ctx: Any, input: Tensor, target: Tensor) -> Tensor:
        ctx.save_for_backward(input, target)
        return -(target * _log(input) + (1 - target) * _log(1 - input))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor | None]:
        input, target = ctx.saved_tensors
        by_input = grad * (input - target) / ((1 - input + _EPSILON) * (input + _EPSILON))
        return by_input, grad * (_log(1 - input) - _log(input)) if ctx.needs_input_grad[1] else None


@rule(functional, "binary_cross_entropy", own_calls=True)
def _binary_loss(
    modern: Function, input: Any, target: Any, weight: Any = None, *args: Any, **kwargs: Any
) -> Any:
    if input.shape != target.shape and input.numel() == target.numel():
        weight = None if weight is None else weight.expand_as(target).reshape(input.shape)
        target = target.reshape(input.shape)
    is_wide = input.dtype is target.dtype and input.dtype in (_C.float32, _C.float64)
    if not is_wide or input.shape != target.shape:
        return modern(input, target, weight, *args, **kwargs)
    modern(input.detach(), input.detach())  # It checks the input's range.
    losses = BinaryCrossEntropy.apply(input, target)
    return _reduced(losses if weight is None else losses * weight, *args, **kwargs)


def _as_classes(input: Any, target: Any) -> Any:
    is_column = input.dim() == 2 and target.dim() != 1 and target.numel() == len(input)
    return target.reshape(-1) if is_column and not target.is_floating_point() else target


@rule(functional, "multi_margin_loss", own_calls=True)
def _margin_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    return modern(input, _as_classes(input, target), *args, **kwargs)


@rule(functional, "nll_loss cross_entropy", own_calls=True)
def _class_loss(modern: Function, input: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
    loss = modern(input, target := _as_classes(input, target), *args, **kwargs)
    if loss.dim() or target.is_floating_point():
        return loss
    # The mean over no targets was 0.
    ignored = args[2] if len(args) > 2 else kwargs.get("ignore_index", -100)
    return loss.where((target != ignored).any(), 0)
