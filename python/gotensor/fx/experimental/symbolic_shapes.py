"""Questions about sizes that may be symbols. Here they never are, so each has a plain answer."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)

guard_or_false = guard_or_true = guard_size_oblivious = statically_known_true = bool


def has_free_symbols(val: object) -> bool:
    """Whether a value depends on a symbol."""
    return False
