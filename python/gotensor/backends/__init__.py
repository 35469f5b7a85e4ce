"""The settings of the libraries behind PyTorch's kernels. They are stored, and select nothing."""

from gotensor.backends import cpu, cuda, cudnn, mha, mkl, mkldnn, mps, openmp, opt_einsum

__all__ = [
    "cpu",
    "cuda",
    "cudnn",
    "fp32_precision",
    "mha",
    "mkl",
    "mkldnn",
    "mps",
    "openmp",
    "opt_einsum",
]

fp32_precision = "none"
