"""CUDA graphs, which programs can't capture for themselves."""

from gotensor._loading import lazy as _lazy

__all__ = ["is_current_stream_capturing"]


def is_current_stream_capturing() -> bool:
    """Whether the program is capturing a graph."""
    return False


__getattr__ = _lazy.getter(__name__)
