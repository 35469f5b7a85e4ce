"""The switch for PyTorch's fused attention layers. Here it only affects padded places."""

_fastpath = True


def set_fastpath_enabled(value: bool) -> None:
    """Set whether TransformerEncoder may give zeros for padded places in inference."""
    global _fastpath
    _fastpath = value


def get_fastpath_enabled() -> bool:
    """What `set_fastpath_enabled` set."""
    return _fastpath
