"""CUDA graphs, which programs can't capture for themselves."""

from gotensor._errors import refusing

__all__ = ["CUDAGraph", "graph", "is_current_stream_capturing", "make_graphed_callables"]

_ADVICE = "gotensor has no interface to CUDA graphs: call the code itself"

CUDAGraph = refusing("cuda.CUDAGraph", _ADVICE)
graph = refusing("cuda.graph", _ADVICE)
make_graphed_callables = refusing("cuda.make_graphed_callables", _ADVICE)


def is_current_stream_capturing() -> bool:
    """Whether the program is capturing a graph."""
    return False
