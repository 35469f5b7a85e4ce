"""MKL, which no kernel uses."""


def is_available() -> bool:
    """Whether MKL is in use."""
    return False
