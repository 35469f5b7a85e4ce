"""What transformers enters before it indexes under vmap."""

from contextlib import nullcontext

from gotensor._loading import lazy as _lazy


class TransformGetItemToIndex(nullcontext[None]):
    """A block in which a batched 0-dim tensor can be an index. Here it always can."""


__getattr__ = _lazy.getter(__name__)
