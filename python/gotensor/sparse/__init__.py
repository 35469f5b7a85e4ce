"""The legacy types of sparse tensors on the CPU."""

from gotensor import _legacy

globals().update(_legacy.types_in(__name__))
