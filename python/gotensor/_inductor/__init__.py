"""The settings of PyTorch's code generator."""

from gotensor._inductor import config
from gotensor.compiler import cudagraph_mark_step_begin

__all__ = ["config", "cudagraph_mark_step_begin"]
