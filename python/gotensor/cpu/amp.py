"""The older spelling of `gotensor.amp`, for the CPU."""

import functools

from gotensor import _C, amp

__all__ = ["GradScaler", "autocast"]


class autocast(amp.autocast):
    """`amp.autocast` for the CPU."""

    def __init__(
        self, enabled: bool = True, dtype: _C.dtype = _C.bfloat16, cache_enabled: bool = True
    ) -> None:
        super().__init__("cpu", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler` for the CPU."""

    __init__ = functools.partialmethod(amp.GradScaler.__init__, "cpu")
