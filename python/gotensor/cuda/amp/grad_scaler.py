"""The older spelling of `amp.GradScaler`."""

import functools

from gotensor import amp

__all__ = ["GradScaler"]


class GradScaler(amp.GradScaler):
    """`amp.GradScaler` for CUDA."""

    __init__ = functools.partialmethod(amp.GradScaler.__init__, "cuda")
