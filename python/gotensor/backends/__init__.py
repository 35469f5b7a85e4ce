"""Settings of the libraries behind the kernels."""

from gotensor.backends import cudnn

__all__ = ["cudnn"]
