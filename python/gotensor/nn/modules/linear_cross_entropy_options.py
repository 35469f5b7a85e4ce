"""Where PyTorch keeps this class, and pickles look for it."""

from gotensor.nn.functional._likelihood import LinearCrossEntropyOptions

__all__ = ["LinearCrossEntropyOptions"]
