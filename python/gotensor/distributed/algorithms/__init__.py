"""Only the checkpoint wrapper is here: gotensor has no communication hooks or joins."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)
