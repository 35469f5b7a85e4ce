"""The settings that programs make for cuDNN. No kernel uses that library, so they steer nothing."""

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True


def is_available() -> bool:
    """Whether cuDNN is in use."""
    return False
