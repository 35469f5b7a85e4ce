"""Discrete Fourier transforms."""

from typing import TYPE_CHECKING

from gotensor import _C

if TYPE_CHECKING:
    from gotensor._stubs.fft import *  # noqa: F403

globals().update({name: f for name, f in vars(_C._fft).items() if not name.startswith("_")})
