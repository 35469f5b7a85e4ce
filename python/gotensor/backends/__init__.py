"""The settings of the libraries behind PyTorch's kernels. They are stored, and select nothing."""

from gotensor.backends import cuda, cudnn, mha, mkl, mkldnn, mps, openmp

__all__ = ["cuda", "cudnn", "fp32_precision", "mha", "mkl", "mkldnn", "mps", "openmp"]

fp32_precision = "none"
