"""The settings for ordering an einsum's products, which here always go from left to right."""

enabled = False
strategy: str | None = None


def is_available() -> bool:
    """Whether the package opt_einsum is in use."""
    return False
