"""OpenMP, which no kernel uses."""


def is_available() -> bool:
    """Whether OpenMP is in use."""
    return False
