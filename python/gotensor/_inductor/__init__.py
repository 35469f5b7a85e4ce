"""The settings of PyTorch's code generator."""

from gotensor._inductor import config

__all__ = ["config"]
