"""Where PyTorch keeps the classes of `ops`."""

from gotensor.library._namespaces import OpOverloadPacket, ops
from gotensor.library._operator import OpOverload

__all__ = ["OpOverload", "OpOverloadPacket", "ops"]
