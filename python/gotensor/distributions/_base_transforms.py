"""The base of all transforms, and the ways to combine them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import reduce
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor.distributions import constraints
from gotensor.distributions.utils import Shape, _sum_rightmost


class Transform:
    """A differentiable map. A subclass defines `_call`, `_inverse` and `log_abs_det_jacobian`.

    With `cache_size=1` it remembers its last argument and result, so that undoing a call is exact.
    """

    bijective = False
    domain: Any
    codomain: Any

    def __init__(self, cache_size: int = 0) -> None:
        self.__start_cache(cache_size)
        super().__init__()

    def __start_cache(self, cache_size: int) -> None:
        if cache_size not in (0, 1):
            raise ValueError(f"cache_size must be 0 or 1, got {cache_size}")
        self._cache_size = cache_size
        self._cached_x_y: tuple[Any, Any] = None, None

    @property
    def event_dim(self) -> int:
        """How many dimensions make one value, if that is the same before and after."""
        if self.domain.event_dim != self.codomain.event_dim:
            raise ValueError("this transform changes event_dim: ask its domain or its codomain")
        return self.domain.event_dim

    @property
    def inv(self) -> "Transform":
        """The inverse transform."""
        return _InverseTransform(self)

    @property
    def sign(self) -> Any:
        """For a monotonic map of numbers, 1 where it rises and -1 where it falls."""
        raise NotImplementedError(f"{type(self).__name__} has no sign")

    def with_cache(self, cache_size: int = 1) -> "Transform":
        """The same map with another `cache_size`."""
        if cache_size == self._cache_size:
            return self
        twin = copy(self)
        twin.__start_cache(cache_size)
        return twin

    def __call__(self, x: Tensor) -> Tensor:
        if not self._cache_size:
            return self._call(x)
        if x is not self._cached_x_y[0]:
            self._cached_x_y = x, self._call(x)
        return self._cached_x_y[1]

    def _inv_call(self, y: Tensor) -> Tensor:
        if not self._cache_size:
            return self._inverse(y)
        if y is not self._cached_x_y[1]:
            self._cached_x_y = self._inverse(y), y
        return self._cached_x_y[0]

    def _call(self, x: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} doesn't define _call")

    def _inverse(self, y: Tensor) -> Tensor:
        raise NotImplementedError(f"{type(self).__name__} has no inverse")

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        """The logarithm of |det dy/dx|, where y is the result for x."""
        raise NotImplementedError(f"{type(self).__name__} has no log_abs_det_jacobian")

    def forward_shape(self, shape: Shape) -> Shape:
        """The result's shape for an argument's."""
        return shape

    def inverse_shape(self, shape: Shape) -> Shape:
        """The argument's shape for a result's."""
        return shape

    def _settings_(self) -> list[Any] | None:
        """What tells transforms of one class apart, or None if each equals only itself."""
        return None

    def __eq__(self, other: object) -> bool:
        if self is other or not isinstance(other, type(self)):
            return self is other
        ours, theirs = self._settings_(), other._settings_()
        return (
            ours is not None
            and theirs is not None
            and len(ours) == len(theirs)
            and all(map(_same, ours, theirs))
        )

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


def _same(a: Any, b: Any) -> bool:
    equal = a == b
    return bool(equal.all() if isinstance(equal, Tensor) else equal)


def _widened(constraint: Any, event_dim: int) -> Any:
    extra = event_dim - constraint.event_dim
    return constraints.independent(constraint, extra) if extra else constraint


class _InverseTransform(Transform):
    def __init__(self, transform: Transform) -> None:
        super().__init__(transform._cache_size)
        self._inv = transform

    domain = property(lambda self: self._inv.codomain)
    codomain = property(lambda self: self._inv.domain)
    bijective: Any = property(lambda self: self._inv.bijective)

    @property
    def sign(self) -> Any:
        return self._inv.sign

    @property
    def inv(self) -> Transform:
        return self._inv

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self._inv.with_cache(cache_size).inv

    def __call__(self, x: Tensor) -> Tensor:
        return self._inv._inv_call(x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -self._inv.log_abs_det_jacobian(y, x)

    def forward_shape(self, shape: Shape) -> Shape:
        return self._inv.inverse_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self._inv.forward_shape(shape)

    def _settings_(self) -> list[Any]:
        return [self._inv]

    def __repr__(self) -> str:
        return f"_InverseTransform({self._inv})"


class ComposeTransform(Transform):
    """Applies transforms in turn."""

    def __init__(self, parts: Iterable[Transform], cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.parts = [part.with_cache(cache_size) if cache_size else part for part in parts]

    def __event_dims(self) -> list[int]:
        """How many dimensions make one value before each part, and after the last."""
        dims = [0]
        for part in self.parts:
            missing = max(part.domain.event_dim - dims[-1], 0)
            dims = [dim + missing for dim in dims]
            dims.append(dims[-1] + part.codomain.event_dim - part.domain.event_dim)
        return dims

    @property
    def domain(self) -> Any:
        return (
            _widened(self.parts[0].domain, self.__event_dims()[0])
            if self.parts
            else constraints.real
        )

    @property
    def codomain(self) -> Any:
        return (
            _widened(self.parts[-1].codomain, self.__event_dims()[-1])
            if self.parts
            else constraints.real
        )

    bijective: Any = property(lambda self: all(part.bijective for part in self.parts))

    @property
    def sign(self) -> Any:
        return math.prod(part.sign for part in self.parts)

    @property
    def inv(self) -> Transform:
        return ComposeTransform([part.inv for part in reversed(self.parts)])

    def with_cache(self, cache_size: int = 1) -> Transform:
        return self if cache_size == self._cache_size else ComposeTransform(self.parts, cache_size)

    def __call__(self, x: Tensor) -> Tensor:
        return reduce(lambda value, part: part(value), self.parts, x)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        total: Any = 0 if self.parts else _C.zeros_like(x)
        for i, (part, dims) in enumerate(zip(self.parts, self.__event_dims(), strict=False), 1):
            after = y if i == len(self.parts) else part(x)
            term = part.log_abs_det_jacobian(x, after)
            total, x = total + _sum_rightmost(term, dims - part.domain.event_dim), after
        return total

    def forward_shape(self, shape: Shape) -> Shape:
        return reduce(lambda size, part: part.forward_shape(size), self.parts, shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return reduce(lambda size, part: part.inverse_shape(size), reversed(self.parts), shape)

    def _settings_(self) -> list[Any]:
        return self.parts

    def __repr__(self) -> str:
        return "ComposeTransform(\n    " + ",\n    ".join(map(repr, self.parts)) + "\n)"


identity_transform = ComposeTransform([])


class IndependentTransform(Transform):
    """Counts more dimensions as one value, so the log-determinant is summed over them."""

    def __init__(
        self, base_transform: Transform, reinterpreted_batch_ndims: int, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.base_transform = base_transform.with_cache(cache_size)
        self.reinterpreted_batch_ndims = reinterpreted_batch_ndims
        self.bijective = base_transform.bijective
        self.domain = constraints.independent(base_transform.domain, reinterpreted_batch_ndims)
        self.codomain = constraints.independent(base_transform.codomain, reinterpreted_batch_ndims)

    @property
    def sign(self) -> Any:
        return self.base_transform.sign

    def _call(self, x: Tensor) -> Tensor:
        if x.dim() < self.domain.event_dim:
            raise ValueError(f"expected at least {self.domain.event_dim} dimensions, got {x.dim()}")
        return self.base_transform(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.base_transform.inv(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = self.base_transform.log_abs_det_jacobian(x, y)
        return _sum_rightmost(terms, self.reinterpreted_batch_ndims)

    def forward_shape(self, shape: Shape) -> Shape:
        return self.base_transform.forward_shape(shape)

    def inverse_shape(self, shape: Shape) -> Shape:
        return self.base_transform.inverse_shape(shape)

    def __repr__(self) -> str:
        return f"IndependentTransform({self.base_transform}, {self.reinterpreted_batch_ndims})"


class _Piecewise(Transform):
    """Has a transform for each piece of a tensor along a dimension."""

    def __init__(self, tseq: Iterable[Transform], dim: int, cache_size: int) -> None:
        super().__init__(cache_size)
        self.transforms = [part.with_cache(cache_size) if cache_size else part for part in tseq]
        self.dim, self.bijective = dim, all(part.bijective for part in self.transforms)

    def _pieces_(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.unbind(self.dim)

    def _join_(self, pieces: list[Tensor]) -> Tensor:
        return _C.stack(pieces, self.dim)

    def _each_(self, *wholes: Tensor) -> Iterator[Any]:
        return zip(self.transforms, *map(self._pieces_, wholes), strict=True)

    def _call(self, x: Tensor) -> Tensor:
        return self._join_([part(piece) for part, piece in self._each_(x)])

    def _inverse(self, y: Tensor) -> Tensor:
        return self._join_([part.inv(piece) for part, piece in self._each_(y)])

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self._join_([part.log_abs_det_jacobian(*pair) for part, *pair in self._each_(x, y)])


class StackTransform(_Piecewise):
    """Applies a transform to each index of a dimension."""

    def __init__(self, tseq: Iterable[Transform], dim: int = 0, cache_size: int = 0) -> None:
        super().__init__(tseq, dim, cache_size)
        self.domain = constraints.stack([part.domain for part in self.transforms], dim)
        self.codomain = constraints.stack([part.codomain for part in self.transforms], dim)


class CatTransform(_Piecewise):
    """Applies a transform to each of the consecutive pieces along a dimension."""

    def __init__(
        self,
        tseq: Iterable[Transform],
        dim: int = 0,
        lengths: Iterable[int] | None = None,
        cache_size: int = 0,
    ) -> None:
        super().__init__(tseq, dim, cache_size)
        self.lengths = [1] * len(self.transforms) if lengths is None else list(lengths)
        self.length = sum(self.lengths)
        self.domain = constraints.cat([t.domain for t in self.transforms], dim, self.lengths)
        self.codomain = constraints.cat([t.codomain for t in self.transforms], dim, self.lengths)

    def _pieces_(self, whole: Tensor) -> Sequence[Tensor]:
        return whole.split(self.lengths, self.dim)

    def _join_(self, pieces: list[Tensor]) -> Tensor:
        return _C.cat(pieces, self.dim)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        terms = [
            _sum_rightmost(part.log_abs_det_jacobian(*pair), self.event_dim - part.event_dim)
            for part, *pair in self._each_(x, y)
        ]
        dim = self.dim % x.dim()
        return _C.cat(terms, dim) if dim < x.dim() - self.event_dim else reduce(_C.add, terms)
