"""The base of all distributions."""

import warnings
from types import MethodType
from typing import Any, ClassVar, Self

from gotensor import _C
from gotensor._C import Tensor
from gotensor._launcher.alias import own_name
from gotensor._tensor.size import Size
from gotensor.autograd import no_grad
from gotensor.distributions import constraints
from gotensor.distributions.utils import Shape, lazy_property

__all__ = ["Distribution"]


def _is_built_in(cls: type) -> bool:
    return own_name(cls.__module__).startswith(__package__)


class Distribution:
    """A batch of distributions. A draw's shape is `sample_shape + batch_shape + event_shape`.

    Unless `validate_args` is False, the parameters are checked against `arg_constraints`, and
    values against `support`. A subclass sets its parameters, and then calls this constructor.
    """

    has_rsample = False
    has_enumerate_support = False
    _validate_args = __debug__
    # The attributes that hold distributions of this one's batch shape, to be expanded with it.
    _parts_: tuple[str, ...] = ()

    def __init__(
        self, batch_shape: Shape = (), event_shape: Shape = (), validate_args: bool | None = None
    ) -> None:
        self._batch_shape, self._event_shape = Size(batch_shape), Size(event_shape)
        if validate_args is not None:
            self._validate_args = validate_args
        declared = self.__declared("arg_constraints", {}) if self._validate_args else {}
        for name, constraint in declared.items():
            derived = name not in vars(self) and isinstance(
                getattr(type(self), name), lazy_property
            )
            if not derived and not constraints.is_dependent(constraint):
                self._require_(name, getattr(self, name), constraint)
        super().__init__()

    @staticmethod
    def set_default_validate_args(value: bool) -> None:
        """Set whether distributions check their arguments when `validate_args` isn't given."""
        if value not in (True, False):
            raise ValueError(f"expected True or False, got {value!r}")
        Distribution._validate_args = value

    def _lacks_(self, name: str) -> NotImplementedError:
        return NotImplementedError(f"{type(self).__name__} has no {name}")

    def __declared(self, name: str, default: Any) -> Any:
        try:
            return getattr(self, name)
        except NotImplementedError:
            message = f"{type(self).__name__} has no {name}: define it, or pass validate_args=False"
            warnings.warn(message, stacklevel=3)
            return default

    def _require_(self, name: str, value: Tensor, constraint: constraints.Constraint) -> None:
        valid = _C._is_all_true(_C.as_tensor(constraint.check(value)))
        if _C._is_tracing():
            # A constraint may print tensors, which have no values yet.
            _C._require(valid, f"{type(self).__name__}: {name} must satisfy its constraint")
        elif not valid:
            raise ValueError(
                f"{type(self).__name__}: {name} must satisfy {constraint}, got\n{value}"
            )

    def _validate_sample(self, value: Tensor) -> None:
        if not isinstance(value, Tensor):
            raise ValueError(f"the value must be a tensor, got {type(value).__name__}")
        shape, event = self._extended_shape(), self._event_shape
        pairs = zip(reversed(value.shape), reversed(shape), strict=False)
        if value.shape[value.dim() - len(event) :] != event or any(
            1 != a != b != 1 for a, b in pairs
        ):
            raise ValueError(
                f"a value of shape {tuple(value.shape)} doesn't fit batch_shape "
                f"{tuple(self._batch_shape)} and event_shape {tuple(event)}"
            )
        if (support := self.__declared("support", None)) is not None:
            self._require_("the value", value, support)

    def _admit_(self, value: Tensor) -> None:
        if self._validate_args:
            self._validate_sample(value)

    def _extended_shape(self, sample_shape: Shape = ()) -> Size:
        return Size((*sample_shape, *self._batch_shape, *self._event_shape))

    def _blank_(self, like: Tensor, sample_shape: Shape) -> Tensor:
        """An uninitialised tensor for draws."""
        return like.new_empty(self._extended_shape(sample_shape))

    def _get_checked_instance(self, cls: type, _instance: Any = None) -> Any:
        """The object for the `expand` of cls to fill in, which can't know of a subclass's state."""
        if _instance is not None:
            return _instance
        if type(self).__init__ is not cls.__init__:  # type: ignore[misc]
            raise self._lacks_("expand, which a subclass with its own __init__ must define")
        return object.__new__(type(self))

    def expand(self, batch_shape: Shape, _instance: Any = None) -> Self:
        """The same distribution with a larger batch shape, whose parameters are views of these."""
        # Only the package's own classes count: a subclass widens what it has added.
        classes = type(self).__mro__
        own: list[Any] = [c for c in classes if _is_built_in(c) and c is not Distribution]
        constructed = [c for c in own if "__init__" in vars(c)]
        if not constructed:
            raise self._lacks_("expand")
        new = self._get_checked_instance(own[0], _instance)
        # What is cached, here or by a subclass, has the old shape.
        stale = {name for c in classes if not _is_built_in(c) for name in vars(c)}
        stale |= {k for c in own for k, v in vars(c).items() if isinstance(v, lazy_property)}
        # So would the results of a method that was bound to this one instance.
        stale |= {k for k, v in vars(self).items() if type(v) is MethodType and v.__self__ is self}
        # A subclass may have filled in some of its instance already.
        kept = {name: value for name, value in vars(self).items() if name not in stale}
        vars(new).update(kept | vars(new) | self.__widened(own, batch_shape))
        bases: Any = super(constructed[-1], new)
        bases.__init__(Size(batch_shape), self._event_shape, validate_args=False)
        new._validate_args = self._validate_args
        return new

    def __widened(self, classes: list[Any], batch_shape: Shape) -> dict[str, Any]:
        """The parameters and the parts that these classes of self declare, expanded."""
        declared: dict[str, Any] = {}
        for cls in reversed(classes):
            found = vars(cls).get("arg_constraints", {})
            declared |= found.__get__(self) if isinstance(found, property) else found
        widened: dict[str, Any] = {}
        for name, constraint in declared.items():
            if isinstance(value := vars(self).get(name), Tensor):
                event = value.shape[value.dim() - constraint.event_dim :]
                widened[name] = value.expand((*batch_shape, *event))
        for name in self._parts_:
            part = getattr(self, name)
            widened[name] = part.expand((*batch_shape, *part.batch_shape[len(self._batch_shape) :]))
        return widened

    @property
    def batch_shape(self) -> Size:
        """The shape over which the parameters vary."""
        return self._batch_shape

    @property
    def event_shape(self) -> Size:
        """The shape of one value."""
        return self._event_shape

    def _absent(name: str) -> Any:  # type: ignore[misc]
        def read(self: Any) -> Any:
            raise self._lacks_(name)

        return property(read)

    arg_constraints: ClassVar[Any] = _absent("arg_constraints")
    support: Any = _absent("support")
    mean: Any = _absent("mean")
    mode: Any = _absent("mode")
    variance: Any = _absent("variance")
    del _absent

    @property
    def stddev(self) -> Tensor:
        """The standard deviation."""
        return self.variance.sqrt()

    @no_grad()
    def sample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws that have no gradient."""
        return self.rsample(sample_shape)

    def rsample(self, sample_shape: Shape = ()) -> Tensor:
        """Draws that are differentiable by the parameters."""
        raise self._lacks_("rsample")

    def sample_n(self, n: int) -> Tensor:
        """The old spelling of `sample((n,))`."""
        warnings.warn("sample_n(n) is deprecated: use sample((n,))", FutureWarning, stacklevel=2)
        return self.sample((n,))

    def log_prob(self, value: Tensor) -> Tensor:
        """The logarithm of the density, or of the probability, at a value."""
        raise self._lacks_("log_prob")

    def cdf(self, value: Tensor) -> Tensor:
        """The probability of a draw of at most the value."""
        raise self._lacks_("cdf")

    def icdf(self, value: Tensor) -> Tensor:
        """The inverse of `cdf`."""
        raise self._lacks_("icdf")

    def enumerate_support(self, expand: bool = True) -> Tensor:
        """All values, along a new first dimension. The batch's sizes are 1 unless `expand`."""
        raise self._lacks_("enumerate_support")

    def _enumerated_(self, values: Tensor, expand: bool) -> Tensor:
        values = values.view((len(values), *[1] * len(self._batch_shape), *self._event_shape))
        return values.expand(self._extended_shape((len(values),))) if expand else values

    def entropy(self) -> Tensor:
        """The entropy, in nats."""
        raise self._lacks_("entropy")

    def perplexity(self) -> Tensor:
        """The exponential of the entropy."""
        return self.entropy().exp()

    def __repr__(self) -> str:
        given = {name: vars(self)[name] for name in self.arg_constraints if name in vars(self)}
        shown = (f"{name}: {x if x.numel() == 1 else x.shape}" for name, x in given.items())
        return f"{type(self).__name__}({', '.join(shown)})"
