"""The switch for PyTorch's fused attention layers. Here those layers have one path."""

_fastpath = True


def set_fastpath_enabled(value: bool) -> None:
    """Record whether the fused path is wanted."""
    global _fastpath
    _fastpath = value


def get_fastpath_enabled() -> bool:
    """What `set_fastpath_enabled` recorded."""
    return _fastpath
