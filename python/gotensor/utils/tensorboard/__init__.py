"""Writes logs for TensorBoard. It needs the extra `tensorboard`."""

from gotensor.utils.tensorboard.writer import SummaryWriter

__all__ = ["SummaryWriter"]
