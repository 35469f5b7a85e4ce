"""A softmax over many classes that spends less on the rare ones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.container import ModuleList, Sequential
from gotensor.nn.modules.linear import Linear
from gotensor.nn.modules.module import Module

__all__ = ["AdaptiveLogSoftmaxWithLoss"]


class _ASMoutput(NamedTuple):
    output: Tensor
    loss: Tensor


class AdaptiveLogSoftmaxWithLoss(Module):
    """The adaptive softmax of Grave et al. (2017), for classes numbered from the commonest down.

    The head scores the classes below the first cutoff, and a cluster for each later range. Each
    cluster scores its classes from div_value times fewer features than the one before.
    """

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        div_value: float = 4.0,
        head_bias: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        edges = [0, *cutoffs, n_classes]
        if len(edges) == 2 or any(low >= high or high % 1 for low, high in pairwise(edges)):
            raise ValueError(f"cutoffs are rising integers in (0, {n_classes}), got {cutoffs}")
        self.in_features = in_features
        self.n_classes = n_classes
        self.cutoffs = edges[1:]
        self.div_value = div_value
        self.head_bias = head_bias
        self.shortlist_size = edges[1]
        self.n_clusters = len(edges) - 2
        self.head_size = self.shortlist_size + self.n_clusters

        self.head = Linear(in_features, self.head_size, head_bias, device, dtype)
        self.tail = ModuleList()
        for number, (low, high) in enumerate(pairwise(self.cutoffs), 1):
            widths = in_features, int(in_features // div_value**number), high - low
            self.tail.append(
                Sequential(*(Linear(*w, False, device, dtype) for w in pairwise(widths)))
            )

    def reset_parameters(self) -> None:
        """Draws every layer anew."""
        for layer in self.modules():
            if isinstance(layer, Linear):
                layer.reset_parameters()

    def forward(self, input_: Tensor, target_: Tensor) -> _ASMoutput:
        """Returns each target's log-probability, and the mean of their negatives."""
        if target_.dim() > 1 or input_.dim() == 0 or input_.shape[:-1] != target_.shape:
            raise RuntimeError(
                f"expected ([batch,] features) and ([batch]), got {input_.shape}, {target_.shape}"
            )
        if target_.is_floating_point() or target_.is_complex():
            raise RuntimeError(f"the targets must be integers, got {target_.dtype}")
        input, target = input_.reshape(-1, input_.size(-1)), target_.reshape(-1).long()
        if ((target < 0) | (target >= self.n_classes)).any():
            raise RuntimeError(f"a target is outside [0, {self.n_classes})")
        in_head, output = target, input.new_zeros(len(target))
        for number, (low, high) in enumerate(pairwise(self.cutoffs)):
            inside = (target >= low) & (target < high)
            # An unused cluster gets no gradient, so that optimizers leave it alone.
            if len(rows := inside.nonzero()[:, 0]):
                in_head = in_head.masked_fill(inside, self.shortlist_size + number)
                scores = _log_probability(self.tail[number](input[rows]), target[rows] - low)
                output = output.index_add(0, rows, scores.to(output.dtype))
        output = output + _log_probability(self.head(input), in_head)
        return _ASMoutput(output.view(target_.shape), -output.mean())

    def log_prob(self, input: Tensor) -> Tensor:
        """Returns the log-probability of every class."""
        head = F.log_softmax(self.head(input), 1)
        common, clusters = head.split([self.shortlist_size, self.n_clusters], 1)
        rare = [
            F.log_softmax(tail(input), 1) + clusters[:, [n]] for n, tail in enumerate(self.tail)
        ]
        return gotensor.cat([common, *rare], 1)

    def predict(self, input: Tensor) -> Tensor:
        """Returns the likeliest class. Only the rows where a cluster leads need the clusters."""
        best = self.head(input).argmax(1)
        rare = best >= self.shortlist_size
        if rare.any():
            best[rare] = self.log_prob(input[rare]).argmax(1)
        return best


def _log_probability(scores: Tensor, classes: Tensor) -> Tensor:
    return F.log_softmax(scores, 1).gather(1, classes[:, None])[:, 0]
