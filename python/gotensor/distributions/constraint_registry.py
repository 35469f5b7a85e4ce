"""Transforms from unconstrained numbers onto constraints."""

from collections.abc import Callable
from typing import Any

from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions._base_transforms import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    StackTransform,
    Transform,
)
from gotensor.distributions._scalar_transforms import (
    AffineTransform,
    ExpTransform,
    SigmoidTransform,
)
from gotensor.distributions._vector_transforms import (
    CorrCholeskyTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    SoftmaxTransform,
    StickBreakingTransform,
)
from gotensor.distributions.transforms import identity_transform
from gotensor.distributions.utils import Value

__all__ = ["ConstraintRegistry", "biject_to", "transform_to"]


class ConstraintRegistry:
    """Called with a constraint, gives a transform from unconstrained numbers onto it."""

    def __init__(self) -> None:
        self._registry: dict[type, Callable[[Any], Transform]] = {}
        super().__init__()

    def register(self, constraint: Any, factory: Callable[[Any], Transform] | None = None) -> Any:
        """Have `factory(constraint)` serve a constraint's class. Also a decorator."""
        kind = constraint if isinstance(constraint, type) else type(constraint)
        if not issubclass(kind, constraints.Constraint):
            raise TypeError(f"expected a constraint or its class, got {constraint!r}")
        if factory is None:
            return lambda decorated: self.register(kind, decorated)
        self._registry[kind] = factory
        return factory

    def __call__(self, constraint: constraints.Constraint) -> Transform:
        if type(constraint) not in self._registry:
            raise NotImplementedError(f"no transform is registered for {type(constraint).__name__}")
        return self._registry[type(constraint)](constraint)


def _onto_interval(interval: Any) -> Transform:
    low, high = interval.lower_bound, interval.upper_bound
    if not isinstance(low, Tensor) and not isinstance(high, Tensor) and (low, high) == (0, 1):
        return SigmoidTransform()
    return ComposeTransform([SigmoidTransform(), AffineTransform(low, high - low)])


def _onto_ray(end: Value, direction: int) -> Transform:
    return ComposeTransform([ExpTransform(), AffineTransform(end, direction)])


def _with_shared_entries() -> ConstraintRegistry:
    onto = ConstraintRegistry()
    add = onto.register
    add(constraints.real, lambda _: identity_transform)
    add(constraints.greater_than, lambda c: _onto_ray(c.lower_bound, 1))
    add(constraints.greater_than_eq, lambda c: _onto_ray(c.lower_bound, 1))
    add(constraints.less_than, lambda c: _onto_ray(c.upper_bound, -1))
    add(constraints.interval, _onto_interval)
    add(constraints.half_open_interval, _onto_interval)
    add(constraints.corr_cholesky, lambda _: CorrCholeskyTransform())
    add(constraints.cat, lambda c: CatTransform(map(onto, c.cseq), c.dim, c.lengths))
    add(constraints.stack, lambda c: StackTransform(map(onto, c.cseq), c.dim))
    add(
        constraints.independent,
        lambda c: IndependentTransform(onto(c.base_constraint), c.reinterpreted_batch_ndims),
    )
    return onto


biject_to = _with_shared_entries()
biject_to.register(constraints.simplex, lambda _: StickBreakingTransform())

# These need not be bijections.
transform_to = _with_shared_entries()
transform_to.register(constraints.simplex, lambda _: SoftmaxTransform())
transform_to.register(constraints.lower_cholesky, lambda _: LowerCholeskyTransform())
transform_to.register(constraints.positive_definite, lambda _: PositiveDefiniteTransform())
transform_to.register(constraints.positive_semidefinite, lambda _: PositiveDefiniteTransform())
