"""Window functions of M samples, scaled to a peak of 1.

A symmetric window (`sym=True`) suits filter design. A periodic one, for spectral analysis, is the
symmetric one of M + 1 samples without its last.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import Any, TypedDict, Unpack

from gotensor import _C
from gotensor._C import Tensor

__all__ = [
    "bartlett", "blackman", "cosine", "exponential", "gaussian", "general_cosine",
    "general_hamming", "hamming", "hann", "kaiser", "nuttall",
]  # fmt: skip


class _Options(TypedDict, total=False):
    dtype: Any
    layout: Any
    device: Any
    requires_grad: bool


def _window(
    length: int, sym: bool, options: _Options, profile: Callable[[Tensor, int], Tensor]
) -> Tensor:
    """Sample a profile, given the float64 distances from the centre and that between the ends."""
    if length < 0:
        raise ValueError(f"a window's length can't be negative, got M={length}")
    result = _C.empty(length, **options)
    if result.dtype not in (_C.float32, _C.float64):
        raise ValueError(f"a window's dtype must be float32 or float64, got {result.dtype}")
    span = length - 1 if sym or length == 1 else length
    offsets = _C.arange(length, dtype=_C.float64, device=result.device) - span / 2
    result.detach().copy_(profile(offsets, span))
    return result


def _require_positive(name: str, value: float) -> None:
    if not value > 0:
        raise ValueError(f"{name} must be positive, got {value}")


def general_cosine(
    M: int, *, a: Iterable[float], sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """A sum of cosines of rising frequency, with the weights `a`."""
    weights = list(a)
    if not weights:
        raise ValueError("a must have at least one weight")

    def profile(offsets: Tensor, span: int) -> Tensor:
        if span == 0:
            return _C.ones_like(offsets)
        angles = offsets * (2 * math.pi / span)
        return _C.stack([(angles * k).cos() * weight for k, weight in enumerate(weights)]).sum(0)

    return _window(M, sym, options, profile)


def general_hamming(
    M: int, *, alpha: float = 0.54, sym: bool = True, **options: Unpack[_Options]
) -> Tensor:
    """A cosine of amplitude 1 - alpha, raised by alpha."""
    return general_cosine(M, a=[alpha, 1 - alpha], sym=sym, **options)


def hamming(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A raised cosine that ends at 0.08."""
    return general_hamming(M, sym=sym, **options)


def hann(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A raised cosine that ends at 0."""
    return general_hamming(M, alpha=0.5, sym=sym, **options)


def blackman(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Blackman's sum of three cosines."""
    return general_cosine(M, a=[0.42, 0.5, 0.08], sym=sym, **options)


def nuttall(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Nuttall's sum of four cosines, with the lowest side lobes."""
    return general_cosine(M, a=[0.3635819, 0.4891775, 0.1365995, 0.0106411], sym=sym, **options)


def bartlett(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A triangle."""
    return _window(M, sym, options, lambda offsets, span: 1 - 2 * offsets.abs() / max(span, 1))


def cosine(M: int, *, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Half a period of a cosine."""
    return _window(M, sym, options, lambda offsets, span: (offsets * math.pi / (span + 1)).cos())


def exponential(
    M: int,
    *,
    center: float | None = None,
    tau: float = 1.0,
    sym: bool = True,
    **options: Unpack[_Options],
) -> Tensor:
    """A decay by a factor of e every tau samples, away from the center."""
    _require_positive("tau", tau)
    if sym and center is not None:
        raise ValueError("a symmetric window has its center in the middle: pass sym=False")

    def profile(offsets: Tensor, span: int) -> Tensor:
        distances = offsets if center is None else offsets + (span / 2 - center)
        return (distances.abs() / -tau).exp()

    return _window(M, sym, options, profile)


def gaussian(M: int, *, std: float = 1.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """A bell curve with a standard deviation of std samples."""
    _require_positive("std", std)
    return _window(M, sym, options, lambda offsets, _: ((offsets / std).square() / -2).exp())


def kaiser(M: int, *, beta: float = 12.0, sym: bool = True, **options: Unpack[_Options]) -> Tensor:
    """Kaiser's window, which narrows as beta grows."""
    if beta < 0:
        raise ValueError(f"beta can't be negative, got {beta}")

    def profile(offsets: Tensor, _: int) -> Tensor:
        return _C.kaiser_window(M, not sym, beta, dtype=offsets.dtype, device=offsets.device)

    return _window(M, sym, options, profile)
