"""Distributions of the results of transforms."""

from typing import Any, ClassVar, Self

from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import ComposeTransform, Transform
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.independent import Independent
from gotensor.distributions.utils import Shape, Value, _sum_rightmost

__all__ = ["TransformedDistribution"]


class TransformedDistribution(Distribution):
    """The distribution of a draw from another, after a transform or a list of them."""

    arg_constraints: ClassVar[Any] = {}

    def __init__(
        self,
        base_distribution: Distribution,
        transforms: Transform | list[Transform],
        validate_args: bool | None = None,
    ) -> None:
        self.transforms = transforms if isinstance(transforms, list) else [transforms]
        if not all(isinstance(each, Transform) for each in self.transforms):
            raise ValueError(f"expected a Transform or a list of them, got {transforms!r}")
        whole, base = ComposeTransform(self.transforms), base_distribution
        before, needed = base.batch_shape + base.event_shape, whole.domain.event_dim
        if len(before) < needed:
            raise ValueError(
                f"the transforms need {needed} dimensions, but draws have shape {tuple(before)}"
            )
        after = whole.forward_shape(before)
        if (wider := whole.inverse_shape(after)) != before:
            base = base.expand(wider[: len(wider) - len(base.event_shape)])
        if needed > len(base.event_shape):
            base = Independent(base, needed - len(base.event_shape))
        self.base_dist: Any = base
        batch_dims = len(after) - (len(base.event_shape) - needed + whole.codomain.event_dim)
        super().__init__(after[:batch_dims], after[batch_dims:], validate_args)

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        before = ComposeTransform(self.transforms).inverse_shape(new._extended_shape())
        base = self.base_dist
        new.base_dist = base.expand(Size(before[: len(before) - len(base.event_shape)]))
        return new

    has_rsample: Any = property(lambda self: self.base_dist.has_rsample)

    @constraints.dependent_property(is_discrete=False)
    def support(self) -> Any:
        last = self.transforms[-1].codomain if self.transforms else self.base_dist.support
        extra = len(self._event_shape) - last.event_dim
        return constraints.independent(last, extra) if extra > 0 else last

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.sample(Size(sample_shape)))

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.rsample(Size(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        self._admit_(value)
        stretch: Value = 0
        dims = len(self._event_shape)
        for transform in reversed(self.transforms):
            source, extra = transform.inv(value), dims - transform.codomain.event_dim
            stretch = stretch + _sum_rightmost(transform.log_abs_det_jacobian(source, value), extra)
            value, dims = source, extra + transform.domain.event_dim
        return self.base_dist.log_prob(value) - stretch

    def __oriented(self, probability: Tensor) -> Tensor:
        """A probability, or its complement where the transforms turn the order round."""
        sign = ComposeTransform(self.transforms).sign
        return (1 - sign) / 2 + sign * probability

    def cdf(self, value: Tensor) -> Tensor:
        return self.__oriented(self.base_dist.cdf(ComposeTransform(self.transforms).inv(value)))

    def icdf(self, value: Tensor) -> Tensor:
        return ComposeTransform(self.transforms)(self.base_dist.icdf(self.__oriented(value)))
