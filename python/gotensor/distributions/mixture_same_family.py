"""Mixtures of distributions of one kind."""

from typing import Any, ClassVar, Self

from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions.categorical import Categorical
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.utils import Shape

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Distribution):
    """A Categorical chooses a component, along the last batch dimension of the components."""

    arg_constraints: ClassVar[Any] = {}

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        weights, components = mixture_distribution, component_distribution
        if not isinstance(weights, Categorical) or not isinstance(components, Distribution):
            kinds = f"{type(weights).__name__} and {type(components).__name__}"
            raise ValueError(f"expected a Categorical and a Distribution, got {kinds}")
        ours, theirs = tuple(weights.logits.shape), tuple(components.batch_shape)
        pairs = zip(reversed(ours), reversed(theirs), strict=False)
        if ours[-1:] != theirs[-1:] or any(1 != a != b != 1 for a, b in pairs):
            raise ValueError(
                f"weights of shape {ours} don't fit components of batch_shape {theirs}"
            )
        self._mixture_distribution, self._component_distribution = weights, components
        super().__init__(theirs[:-1], components.event_shape, validate_args)

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        count = self.mixture_distribution.param_shape[-1]
        new._mixture_distribution = self.mixture_distribution.expand(batch_shape)
        new._component_distribution = self.component_distribution.expand((*batch_shape, count))
        return new

    @property
    def mixture_distribution(self) -> Categorical:
        return self._mixture_distribution

    @property
    def component_distribution(self) -> Distribution:
        return self._component_distribution

    @constraints.dependent_property
    def support(self) -> Any:
        return constraints.MixtureSameFamilyConstraint(self.component_distribution.support)

    @property
    def __axis(self) -> int:
        return -1 - len(self._event_shape)

    def __over_event(self, tensor: Tensor) -> Tensor:
        return tensor.reshape((*tensor.shape, *[1] * len(self._event_shape)))

    def __average(self, each: Tensor) -> Tensor:
        return (self.__over_event(self.mixture_distribution.probs) * each).sum(self.__axis)

    @property
    def mean(self) -> Tensor:
        return self.__average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        offsets = self.component_distribution.mean - self.mean.unsqueeze(self.__axis)
        return self.__average(self.component_distribution.variance + offsets.square())

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        weights = self.mixture_distribution
        if weights.batch_shape != self._batch_shape:
            weights = weights.expand(self._batch_shape)
        index = self.__over_event(weights.sample(sample_shape)).expand(
            self._extended_shape(sample_shape)
        )
        draws = self.component_distribution.sample(Size(sample_shape))
        return draws.gather(self.__axis, index.unsqueeze(self.__axis)).squeeze(self.__axis)

    def log_prob(self, x: Tensor) -> Tensor:
        self._admit_(x)
        each = self.component_distribution.log_prob(x.unsqueeze(self.__axis))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def cdf(self, x: Tensor) -> Tensor:
        return self.__average(self.component_distribution.cdf(x.unsqueeze(self.__axis)))

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
