"""Extensions in C++ can't be built. Programs that fall back to Python import this first."""

from gotensor._errors import refusing

__all__ = ["CUDA_HOME", "BuildExtension", "CUDAExtension", "CppExtension", "load", "load_inline"]

_REASON = "gotensor has no C++ interface"

CUDA_HOME = None
BuildExtension = refusing("cpp_extension.BuildExtension", _REASON)
CUDAExtension = refusing("cpp_extension.CUDAExtension", _REASON)
CppExtension = refusing("cpp_extension.CppExtension", _REASON)
load = refusing("cpp_extension.load", _REASON)
load_inline = refusing("cpp_extension.load_inline", _REASON)
