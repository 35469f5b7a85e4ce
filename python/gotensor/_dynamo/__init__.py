"""The names in PyTorch's compiler that programs use, private though they are."""

from gotensor._dynamo import config
from gotensor._dynamo.eval_frame import OptimizedModule
from gotensor._loading import lazy as _lazy
from gotensor.compiler import (
    allow_in_graph,
    assume_constant_result,
    disable,
    is_compiling,
    list_backends,
    reset,
)

__all__ = [
    "OptimizedModule",
    "allow_in_graph",
    "assume_constant_result",
    "config",
    "disable",
    "graph_break",
    "is_compiling",
    "list_backends",
    "mark_dynamic",
    "mark_static",
    "reset",
]


def _ignore_hint(*args: object, **kwargs: object) -> None:
    """Takes a hint for a compiler, which eager code has no use for."""


graph_break = mark_dynamic = mark_static = mark_static_address = _ignore_hint


__getattr__ = _lazy.getter(__name__)
