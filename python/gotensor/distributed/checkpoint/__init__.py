"""Only `state_dict` is here: gotensor has no sharded checkpoints."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)
