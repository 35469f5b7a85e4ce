# The classes and constants of gotensor._C, with what Python adds to them. _C.pyi has the rest.

import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeAlias

from gotensor._C import Tensor
from gotensor._tensor.size import Size
from gotensor.cuda.streams import Stream
from gotensor.storage import TypedStorage, UntypedStorage
from gotensor.utils.hooks import RemovableHandle

__all__ = [
    "Generator",
    "OutOfMemoryError",
    "Size",
    "_LinAlgError",
    "_Node",
    "_StorageBase",
    "_deferring",
    "_fields",
    "_legacy_types",
    "_overriding",
    "bfloat16",
    "bool",
    "channels_last",
    "channels_last_3d",
    "complex64",
    "complex128",
    "contiguous_format",
    "device",
    "dtype",
    "float16",
    "float32",
    "float64",
    "int8",
    "int16",
    "int32",
    "int64",
    "layout",
    "memory_format",
    "preserve_format",
    "sparse_coo",
    "sparse_csc",
    "sparse_csr",
    "strided",
    "tensortype",
    "uint8",
]

class dtype:
    _name: str
    itemsize: int
    is_floating_point: builtins.bool
    is_complex: builtins.bool
    is_signed: builtins.bool
    def to_real(self) -> dtype: ...
    def to_complex(self) -> dtype: ...

class layout: ...
class memory_format: ...

class device:
    type: str
    index: int | Any  # None on the CPU, which programs that read it have ruled out.
    def __new__(cls, type: device | str | int, index: int | None = ...) -> Self: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, *exception: object) -> None: ...

# Inside Tensor, its own attributes hide these names.
_DType: TypeAlias = dtype
_Device: TypeAlias = device
_Layout: TypeAlias = layout
_Number: TypeAlias = builtins.bool | int | float | complex

bool: dtype
uint8: dtype
int8: dtype
int16: dtype
int32: dtype
int64: dtype
float16: dtype
bfloat16: dtype
float32: dtype
float64: dtype
complex64: dtype
complex128: dtype
strided: layout
sparse_coo: layout
sparse_csr: layout
sparse_csc: layout
preserve_format: memory_format
contiguous_format: memory_format
channels_last: memory_format
channels_last_3d: memory_format

class tensortype(type):
    dtype: _DType
    layout: _Layout
    is_cuda: builtins.bool
    is_xpu: builtins.bool
    is_sparse: builtins.bool
    is_sparse_csr: builtins.bool
    @staticmethod
    def _set_module(cls: type, name: str) -> None: ...
    def __call__(cls, *args: Any, **kwargs: Any) -> Any: ...
    def __getattr__(cls, name: str) -> Any: ...

_legacy_types: tuple[tensortype, ...]
_fields: Any
_deferring: Any
_overriding: Any

class OutOfMemoryError(RuntimeError): ...
class _LinAlgError(RuntimeError): ...
class _StorageBase: ...
class _Node: ...

class Generator:
    device: _Device
    def __new__(cls, device: _Device | str | int = ...) -> Self: ...
    def manual_seed(self, seed: int) -> Self: ...
    def seed(self) -> int: ...
    def initial_seed(self) -> int: ...
    def get_state(self) -> Tensor: ...
    def set_state(self, new_state: Tensor) -> Self: ...

class _TensorBase:
    itemsize: int
    nbytes: int
    def __new__(cls, *args: Any, **kwargs: Any) -> Self: ...
    @staticmethod
    def _make_subclass(cls: type, data: Tensor, requires_grad: builtins.bool = ...) -> Any: ...
    @classmethod
    def __torch_function__(
        cls, func: Any, types: Any, args: Any = ..., kwargs: Any = ...
    ) -> Any: ...
    def new(self, *args: Any, **kwargs: Any) -> Tensor: ...
    def __hash__(self) -> int: ...
    def __iter__(self) -> Iterator[Tensor]: ...
    def __reversed__(self) -> Tensor: ...
    def __contains__(self, element: object) -> builtins.bool: ...
    def __array__(self, dtype: Any = ..., copy: builtins.bool | None = ...) -> Any: ...
    def numpy(self, *, force: builtins.bool = ...) -> Any: ...
    def untyped_storage(self) -> UntypedStorage: ...
    def storage(self) -> TypedStorage: ...
    def storage_type(self) -> type: ...
    def is_shared(self) -> builtins.bool: ...
    def share_memory_(self) -> Self: ...
    def __dlpack__(
        self,
        *,
        stream: int | None = ...,
        max_version: tuple[int, int] | None = ...,
        dl_device: tuple[int, int] | None = ...,
        copy: builtins.bool | None = ...,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def record_stream(self, stream: Stream) -> None: ...
    def apply_(self, callable: Callable[[Any], Any]) -> Tensor: ...
    def map_(self, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor: ...
    def backward(
        self,
        gradient: Tensor | None = ...,
        retain_graph: builtins.bool | None = ...,
        create_graph: builtins.bool = ...,
        inputs: Tensor | Sequence[Tensor] | None = ...,
    ) -> None: ...
    def register_hook(self, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle: ...
    def register_post_accumulate_grad_hook(
        self, hook: Callable[[Tensor], None]
    ) -> RemovableHandle: ...
