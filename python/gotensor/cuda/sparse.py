"""The legacy types of sparse tensors on a GPU."""

from gotensor import _legacy

globals().update(_legacy.types_in(__name__))
