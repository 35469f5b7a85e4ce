"""How torchrun reports on its ranks."""

from gotensor._loading import lazy as _lazy

__getattr__ = _lazy.getter(__name__)
