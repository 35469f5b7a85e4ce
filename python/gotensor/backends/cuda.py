"""The settings that programs make for products and attention on a GPU.

Only the switches for TF32 select anything.
"""

from contextlib import AbstractContextManager
from functools import partial

from gotensor import _settings
from gotensor.backends._flags import changed

__all__ = [
    "cudnn_sdp_enabled",
    "enable_cudnn_sdp",
    "enable_flash_sdp",
    "enable_math_sdp",
    "enable_mem_efficient_sdp",
    "flash_sdp_enabled",
    "is_built",
    "is_flash_attention_available",
    "math_sdp_enabled",
    "matmul",
    "mem_efficient_sdp_enabled",
    "sdp_kernel",
]


class _Matmul:
    allow_fp16_reduced_precision_reduction = True
    allow_bf16_reduced_precision_reduction = True
    allow_fp16_accumulation = False
    _fp32_precision = "none"

    @property
    def fp32_precision(self) -> str:
        return "tf32" if self.allow_tf32 else self._fp32_precision

    @fp32_precision.setter
    def fp32_precision(self, precision: str) -> None:
        self.allow_tf32 = precision == "tf32"
        self._fp32_precision = "ieee" if precision == "tf32" else precision

    @property
    def allow_tf32(self) -> bool:
        return _settings.get_float32_matmul_precision() != "highest"

    @allow_tf32.setter
    def allow_tf32(self, allowed: bool) -> None:
        _settings.set_float32_matmul_precision("high" if allowed else "highest")


matmul = _Matmul()

_attention = {"flash": True, "math": True, "mem_efficient": True, "cudnn": True}


def _enable(kernel: str, enabled: bool) -> None:
    _attention[kernel] = enabled


enable_flash_sdp, flash_sdp_enabled = partial(_enable, "flash"), partial(_attention.get, "flash")
enable_math_sdp, math_sdp_enabled = partial(_enable, "math"), partial(_attention.get, "math")
enable_cudnn_sdp, cudnn_sdp_enabled = partial(_enable, "cudnn"), partial(_attention.get, "cudnn")
enable_mem_efficient_sdp = partial(_enable, "mem_efficient")
mem_efficient_sdp_enabled = partial(_attention.get, "mem_efficient")


def sdp_kernel(
    enable_flash: bool = True,
    enable_math: bool = True,
    enable_mem_efficient: bool = True,
    enable_cudnn: bool = True,
) -> AbstractContextManager[None]:
    """Change the switches for attention within a block."""
    return changed(
        _attention,
        flash=enable_flash,
        math=enable_math,
        mem_efficient=enable_mem_efficient,
        cudnn=enable_cudnn,
    )


def is_built() -> bool:
    """Whether there is a CUDA back end, which there always is. A GPU may still be missing."""
    return True


def is_flash_attention_available() -> bool:
    """Whether there is a FlashAttention kernel."""
    return False
