"""The annotations that programs took from here before TorchScript read those of `typing`."""

from typing import Any, Dict, List, Optional, Tuple  # noqa: UP035

from gotensor._C import Tensor

__all__ = ["Any", "BroadcastingList2", "Dict", "List", "Optional", "Tensor", "Tuple"]

BroadcastingList2 = list
