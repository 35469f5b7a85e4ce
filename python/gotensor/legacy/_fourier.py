"""Fourier transforms of tensors whose last dimension holds a real and an imaginary part."""

from collections.abc import Sequence
from typing import Any

from gotensor import fft as modern
from gotensor._C import Tensor, view_as_complex, view_as_real

__all__ = ["fft", "ifft", "irfft", "rfft"]


def _options(signal_ndim: int, normalized: bool) -> dict[str, Any]:
    if signal_ndim not in (1, 2, 3):
        raise RuntimeError(f"signal_ndim must be 1, 2 or 3, got {signal_ndim}")
    return {"dim": tuple(range(-signal_ndim, 0)), "norm": "ortho" if normalized else "backward"}


def _complex(pairs: Tensor) -> Tensor:
    # Unlike contiguous(), a copy also starts at an even offset.
    return view_as_complex(pairs.new_empty(pairs.shape).copy_(pairs))


def fft(input: Tensor, signal_ndim: int, normalized: bool = False) -> Tensor:
    """The transform of complex signals."""
    return view_as_real(modern.fftn(_complex(input), **_options(signal_ndim, normalized)))


def ifft(input: Tensor, signal_ndim: int, normalized: bool = False) -> Tensor:
    """The inverse of fft."""
    return view_as_real(modern.ifftn(_complex(input), **_options(signal_ndim, normalized)))


def rfft(
    input: Tensor, signal_ndim: int, normalized: bool = False, onesided: bool = True
) -> Tensor:
    """The transform of real signals. With onesided, only the half that determines the rest."""
    transform = modern.rfftn if onesided else modern.fftn
    return view_as_real(transform(input, **_options(signal_ndim, normalized)))


def irfft(
    input: Tensor,
    signal_ndim: int,
    normalized: bool = False,
    onesided: bool = True,
    signal_sizes: Sequence[int] | None = None,
) -> Tensor:
    """The inverse of rfft. Without signal_sizes, a one-sided signal's last size is taken as odd."""
    options, spectrum = _options(signal_ndim, normalized), _complex(input)
    *leading, last = spectrum.shape[-signal_ndim:]
    sizes = list(signal_sizes or (*leading, 2 * last - 1 if onesided else last))
    if [*sizes[:-1], sizes[-1] // 2 + 1 if onesided else sizes[-1]] != [*leading, last]:
        raise RuntimeError(f"irfft: signals of size {sizes} have no spectrum of {[*leading, last]}")
    return modern.irfftn(spectrum, sizes, **options)
