"""Interception below autograd, which is absent."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)


def is_traceable_wrapper_subclass(t: object) -> bool:
    """Whether a tensor wraps others by `__torch_dispatch__`, which none here can."""
    return False
