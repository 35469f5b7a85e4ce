"""Switches for warnings about what changed in PyTorch 0.2. They are stored, and warn of nothing."""

from types import SimpleNamespace

__all__ = ["broadcast_warning", "keepdim_warning"]

broadcast_warning = SimpleNamespace(enabled=False)
keepdim_warning = SimpleNamespace(enabled=False)
