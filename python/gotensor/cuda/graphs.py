"""CUDA graphs, which gotensor can't capture."""

from gotensor._missing import refusing

__all__ = ["CUDAGraph", "graph", "is_current_stream_capturing", "make_graphed_callables"]

_ADVICE = "gotensor captures no CUDA graphs: call the code itself"

CUDAGraph = refusing("cuda.CUDAGraph", _ADVICE)
graph = refusing("cuda.graph", _ADVICE)
make_graphed_callables = refusing("cuda.make_graphed_callables", _ADVICE)


def is_current_stream_capturing() -> bool:
    """Whether a graph is being captured."""
    return False
