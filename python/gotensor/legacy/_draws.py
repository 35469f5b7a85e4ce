"""Random draws on the CPU take the generator's numbers as they used to.

A GPU's draws were cuRAND's, which can't be had again, so they stay as they are.
"""

import math
from collections.abc import Callable
from typing import Any

import gotensor
from gotensor import _C, distributions
from gotensor._C import Generator, Tensor
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import BOTH, Function, rule
from gotensor.nn import functional

_ONE_WORD = "a draw takes one word"
_ONE_AT_A_TIME = "normals come one at a time"
# Today's own methods, for the rules to draw with.
_random, _normal, _uniform = Tensor.random_, Tensor.normal_, Tensor.uniform_


def _words(count: int, generator: Generator | None) -> Tensor:
    """The generator's next 32-bit words, as int64."""
    source = generator or gotensor.default_generator

    def pairs(count: int) -> Tensor:
        both = _C.empty(count, dtype=_C.int64, device="cpu")
        _random(both, -(2**63), None, generator=source)
        return _C.stack([both >> 32, both], 1).view(-1) & (2**32 - 1)

    words = pairs(count // 2)
    if count % 2 == 0:
        return words
    # Whole words come only in pairs, so look at a pair and then step over one word.
    state, last = source.get_state(), pairs(1)[:1]
    source.set_state(state)
    _uniform(_C.empty(1, dtype=_C.float32, device="cpu"), generator=source)
    return _C.cat([words, last])


def _units(count: int, generator: Generator | None) -> Tensor:
    """Float64 draws from [0, 1)."""
    if holds(_ONE_WORD):
        return _words(count, generator).double() / 2**32
    return _uniform(_C.empty(count, dtype=_C.float64, device="cpu"), generator=generator)


# Normal deviates come in pairs. 0.2 kept the second of the last pair for the next draw.
_spare_normals: dict[int, Tensor] = {}


def _normals(count: int, generator: Generator | None) -> Tensor:
    if not holds(_ONE_WORD):  # Today's draws are sequential where a tensor isn't contiguous.
        spread = _C.empty(count, 2, dtype=_C.float64, device="cpu")
        return _normal(spread[:, 0], generator=generator)
    key = id(generator or gotensor.default_generator)
    spare = [_spare_normals.pop(key)] if key in _spare_normals else []
    turn, depth = _units((count - len(spare) + 1) // 2 * 2, generator).view(-1, 2).unbind(1)
    radius, angle = (-2 * (-depth).log1p()).sqrt(), 2 * math.pi * turn
    fresh = _C.stack([radius * angle.cos(), radius * angle.sin()], 1).view(-1)
    drawn = _C.cat([*spare, fresh])
    if len(drawn) > count:
        _spare_normals[key] = drawn[count:]
    return drawn[:count]


@rule((gotensor, gotensor.random), "manual_seed set_rng_state", own_calls=True, when=_ONE_WORD)
def _reseed(modern: Function, *args: Any, **kwargs: Any) -> Any:
    _spare_normals.clear()
    return modern(*args, **kwargs)


def _is_ours(tensor: Any) -> bool:
    return isinstance(tensor, Tensor) and tensor.is_cpu and not tensor.is_complex()


def _fills(name: str, when: str | None) -> Callable[[Function], Function]:
    """Make a rule of a function that gives a method's values as a vector, or None for today's."""

    def install(values: Function) -> Function:
        @rule(Tensor, name, own_calls=True, when=when)
        def fill(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
            generator = kwargs.pop("generator", None)
            if not _is_ours(self) or (drawn := values(self, generator, *args, **kwargs)) is None:
                return modern(self, *args, **kwargs, generator=generator)
            return self.copy_(drawn.reshape(self.shape))

        return values

    return install


@_fills("uniform_", None)
def _uniform_values(
    self: Tensor, generator: Any, low: float = 0, to: float = 1, **rest: Any
) -> Any:
    low = rest.get("from", low)
    if holds(_ONE_WORD):
        return _units(self.numel(), generator) * (to - low) + low
    # The bounds could come in either order.
    return (
        _uniform(self.new_empty(self.shape), generator=generator) * (to - low) + low
        if low > to
        else None
    )


@_fills("normal_", _ONE_AT_A_TIME)
def _normal_values(self: Tensor, generator: Any, mean: float = 0, std: float = 1) -> Any:
    return _normals(self.numel(), generator) * std + mean if std >= 0 else None


@_fills("exponential_", _ONE_WORD)
def _exponential_values(self: Tensor, generator: Any, lambd: float = 1) -> Any:
    return (-_units(self.numel(), generator)).log1p() / -lambd if lambd > 0 else None


@_fills("bernoulli_", _ONE_AT_A_TIME)
def _bernoulli_values(self: Tensor, generator: Any, p: Any = 0.5) -> Any:
    chances = _C.as_tensor(p, dtype=_C.float64, device="cpu").detach()
    if not ((chances >= 0) & (chances <= 1)).all():
        return None
    return _units(self.numel(), generator).view(self.shape) <= chances


@_fills("geometric_", None)
def _geometric_values(self: Tensor, generator: Any, p: float) -> Any:
    # `p` was the chance of going on.
    units = _units(self.numel(), generator) if 0 < p < 1 else None
    return None if units is None else ((-units).log1p() / math.log(p)).floor() + 1


def _is_one_word_now(low: Any, high: Any) -> bool:
    """Whether a range of integers took one word a draw, and takes two today."""
    return isinstance(low, int) and isinstance(high, int) and 2**28 <= high - low < 2**32


@_fills("random_", None)
def _integer_values(self: Tensor, generator: Any, *bounds: Any, **rest: Any) -> Any:
    low, high = (0, 0, *bounds)[-2:]
    is_changed = not rest and self.dtype in (_C.int32, _C.int64) and _is_one_word_now(low, high)
    return _words(self.numel(), generator) % (high - low) + low if is_changed else None


@rule(gotensor, "randint")
def _randint(modern: Function, *args: Any, **kwargs: Any) -> Any:
    *bounds, size = (*args, kwargs["size"]) if "size" in kwargs else args
    bounds += [kwargs[name] for name in ("low", "high") if name in kwargs]
    if not _is_one_word_now(*(0, 0, *bounds)[-2:]) or kwargs.keys() - {"low", "high", "size"}:
        return modern(*args, **kwargs)
    return _C.empty(size, dtype=_C.int64).random_(*bounds)


@rule(Tensor, "uniform_ normal_ bernoulli_ exponential_ random_", own_calls=True)
@rule(Tensor, "cauchy_ log_normal_", own_calls=True)
def _fill_by_index(modern: Function, self: Tensor, *args: Any, **kwargs: Any) -> Any:
    """The elements were filled in the order of their indices, and not as they lie in memory."""
    if self.is_contiguous() or not _is_ours(self):
        return modern(self, *args, **kwargs)
    # The gaps keep normal deviates coming one at a time.
    return self.copy_(modern(self.new_empty(*self.shape, 2)[..., 0], *args, **kwargs))


def _factory(fill: str, modern: Function, *args: Any, **kwargs: Any) -> Any:
    generator, requires_grad = kwargs.pop("generator", None), kwargs.pop("requires_grad", False)
    make = _C.empty_like if modern.__name__.endswith("_like") else _C.empty
    return getattr(make(*args, **kwargs), fill)(generator=generator).requires_grad_(requires_grad)


@rule(gotensor, "rand", own_calls=True, when=_ONE_WORD)
def _rand(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return _factory("uniform_", modern, *args, **kwargs)


@rule(gotensor, "randn", own_calls=True, when=_ONE_AT_A_TIME)
def _randn(modern: Function, *args: Any, **kwargs: Any) -> Any:
    return _factory("normal_", modern, *args, **kwargs)


@rule(gotensor, "rand_like randn_like")
def _drawn_like(modern: Function, *args: Any, **kwargs: Any) -> Any:
    fill = "uniform_" if modern.__name__ == "rand_like" else "normal_"
    return _factory(fill, modern, *args, **{"memory_format": _C.contiguous_format} | kwargs)


@rule(BOTH, "bernoulli", own_calls=True, when=_ONE_AT_A_TIME)
def _bernoulli(modern: Function, input: Any, *args: Any, **kwargs: Any) -> Any:
    if args or kwargs or not _is_ours(input):
        return modern(input, *args, **kwargs)
    return _C.empty_like(input).bernoulli_(input)


def normal(modern: Function, mean: Any, std: Any, *args: Any, **kwargs: Any) -> Any:
    """The draws of `normal`, whose tensor of deviations could have negative ones."""
    like = mean if isinstance(mean, Tensor) else std
    if args or kwargs or not _is_ours(like):
        return modern(mean, std, *args, **kwargs)
    shape = gotensor.broadcast_shapes(*(x.shape for x in (mean, std) if isinstance(x, Tensor)))
    if not isinstance(std, Tensor):
        return like.new_empty(shape).normal_(0, std) + modern(
            mean, 0.0 * std, generator=Generator()
        )
    noise = like.new_empty(shape).normal_() * std.detach()
    # This is the mean, with the history of a draw.
    return noise + modern(mean, std * 0, generator=Generator())


def multinomial(
    modern: Function, input: Tensor, num_samples: int, replacement: bool = False, **options: Any
) -> Any:
    """Each sample was a uniform draw, looked up in the cumulative weights."""
    if not _is_ours(input) or input.numel() == 0 or options.get("out") is not None:
        return modern(input, num_samples, bool(replacement), **options)
    modern(
        input, 1 if replacement else num_samples, generator=Generator()
    )  # It checks the weights.
    rows = input.detach().reshape(-1, input.size(-1)).to(_C.float64, copy=True)
    if not replacement and ((rows > 0).sum(1) < num_samples).any():
        return modern(input, num_samples, False, **options)
    units = _units(len(rows) * num_samples, options.get("generator")).view(len(rows), -1)
    found = []
    for draws in [units] if replacement else units.split(1, 1):
        sums = rows.cumsum(1)
        found.append(_C.searchsorted(sums / sums[:, -1:], draws.contiguous()))
        rows.scatter_(1, found[-1], 0)
    samples = _C.cat(found, 1).view(*input.shape[:-1], num_samples)
    return samples if type(input) is Tensor else samples + input.new_zeros((), dtype=_C.int64)


@rule((distributions.Categorical, distributions.Multinomial), "_draw_classes_", own_calls=True)
@rule(distributions.OneHotCategorical, "_draw_classes_", own_calls=True)
def _draw_classes(modern: Function, self: Any, sample_shape: Any) -> Any:
    rows = self.probs.expand(*sample_shape, *self.probs.shape)
    return multinomial(_C.multinomial, rows.reshape(-1, rows.size(-1)), 1, True).view(
        rows.shape[:-1]
    )


@rule(distributions.Normal, "sample", own_calls=True)
def _sample_normal(modern: Function, self: Any, sample_shape: Any = ()) -> Any:
    shape = self._extended_shape(sample_shape)
    return normal(_C.normal, self.loc.detach().expand(shape), self.scale.detach().expand(shape))


@rule(distributions.Binomial, "sample", own_calls=True)
def _sample_binomial(modern: Function, self: Any, sample_shape: Any = ()) -> Any:
    most = max(int(self.total_count.max()), 1)
    chances = self.probs.detach()[..., None].expand(*self._extended_shape(sample_shape), most)
    is_tried = _C.arange(most, device=chances.device) < self.total_count[..., None]
    return (gotensor.bernoulli(chances) * is_tried).sum(-1)


@rule(functional, "gumbel_softmax", when="gumbel noise from uniforms")
def _gumbel_softmax(
    modern: Function,
    logits: Tensor,
    tau: float = 1,
    hard: bool = False,
    eps: float = 1e-10,
    dim: int = -1,
) -> Any:
    noise = -(eps - (logits.new_empty(logits.shape).uniform_() + eps).log()).log()
    soft = ((logits + noise) / tau).softmax(dim)
    if not hard:
        return soft
    return _C.zeros_like(soft).scatter_(dim, soft.argmax(dim, True), 1) - soft.detach() + soft


def drop(modern: Function, input: Tensor, p: float, training: bool, inplace: bool) -> Any:
    """Dropout of elements or, for the functions with a number in their name, of channels."""
    if not training or not 0 < p < 1 or not _is_ours(input):
        return modern(input, p, training, inplace)
    by_element = modern.__name__ == "dropout"
    if by_element and input.is_contiguous() and not holds(_ONE_WORD):
        return modern(input, p, training, inplace)
    shape = input.shape if by_element else (*input.shape[:2], *[1] * (input.dim() - 2))
    kept = _C.empty(shape, dtype=input.dtype, device="cpu").bernoulli_(1 - p).div_(1 - p)
    return input.mul_(kept) if inplace else input * kept


# Nothing was checked unless a program asked.
distributions.Distribution.set_default_validate_args(False)
