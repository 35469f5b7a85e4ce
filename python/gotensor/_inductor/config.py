"""A place for the settings that programs make for PyTorch's code generator. Nothing reads them."""

from types import SimpleNamespace

triton = SimpleNamespace()
