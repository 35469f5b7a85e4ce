"""Discrete Fourier transforms."""

from gotensor import _C

globals().update({name: f for name, f in vars(_C._fft).items() if not name.startswith("_")})
