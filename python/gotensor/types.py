"""Names for annotations."""

import os
from collections.abc import Sequence
from typing import IO

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor._tensor.storages import TypedStorage, UntypedStorage

__all__ = ["Device", "FileLike", "Number", "Storage"]

Device = _C.device | str | int | None
FileLike = str | os.PathLike[str] | IO[bytes]
Number = int | float | bool
Storage = TypedStorage | UntypedStorage

# Private by name, but other people's code imports these.
_bool, _float, _int = bool, float, int
_device, _dtype, _layout = _C.device, _C.dtype, _C.layout
_size = Size | list[int] | tuple[int, ...]
_TensorOrTensors = Tensor | Sequence[Tensor]
