"""The parts of torchrun's agent that programs import."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)
