"""Normalize ignores the means and deviations that an image has no channels for."""

from typing import Any

from gotensor._C import Tensor
from gotensor.legacy._rules import Function, rule
from gotensor.vision.transforms import _conversion


@rule(_conversion, "_for_channels", own_calls=True)
def _for_channels(modern: Function, values: Tensor, channels: int) -> Any:
    return modern(values[:channels], channels)
