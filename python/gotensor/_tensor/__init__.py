"""The Python side of tensors: their types, shapes, storages and printing.

This file has the methods of Tensor that are written in Python: those about its protocols.
"""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._errors import coded
from gotensor._tensor.extend import extends
from gotensor.autograd import backward
from gotensor.autograd.graph import _handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from gotensor._tensor.storages import TypedStorage, UntypedStorage
    from gotensor.cuda import Stream
    from gotensor.utils.hooks import RemovableHandle


def _disabled_torch_function_impl(*args: object, **kwargs: object) -> Any:
    """As a subclass's `__torch_function__`, this makes operators on it give plain tensors."""
    return NotImplemented


_C._disabled_torch_function_impl = _disabled_torch_function_impl


def passes_class_on(cls: type) -> bool:
    """Whether the results of operators on a subclass's tensors are of that subclass."""
    override = getattr(cls, "__torch_function__", None)
    if override not in (None, _disabled_torch_function_impl):
        raise NotImplementedError(f"{cls.__name__} has a __torch_function__, which isn't supported")
    return override is None


@extends(Tensor)
class _Protocols:
    # With NumPy's operators giving way, `array * tensor` is a tensor.
    __array_priority__ = 1000
    _make_subclass = staticmethod(_C._make_subclass)

    def __repr__(self: Any) -> str:
        from gotensor._tensor.printing import format_tensor

        text = format_tensor(self)
        return f"Parameter({text})" if hasattr(self, "_is_param") else text

    def __format__(self: Any, spec: str) -> str:
        if self.dim() == 0 and (spec or type(self) is Tensor):
            return format(self.item(), spec)
        return object.__format__(self, spec)

    def __hash__(self) -> int:
        return id(self)

    def __iter__(self: Any) -> Iterator[Tensor]:
        if self.dim() == 0:
            raise coded("scalar-as-vector", TypeError("a 0-dim tensor can't be iterated over"))
        return iter(self.unbind(0))

    def __reversed__(self: Any) -> Any:
        return self.flip(0) if self.dim() else self

    def __contains__(self: Any, element: object) -> bool:
        equal = self == element
        if not isinstance(equal, Tensor):
            raise RuntimeError(f"a tensor holds numbers, not {type(element).__name__}")
        return bool(equal.any())

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        from gotensor._copying import reduce_tensor

        return reduce_tensor(self)

    def __deepcopy__(self: Any, memo: dict[Any, Any]) -> Tensor:
        from gotensor._copying import deepcopy_tensor

        return deepcopy_tensor(self, memo)

    def numpy(self: Any, *, force: bool = False) -> Any:
        """A NumPy array that shares self's memory. With `force`, a copy where that can't be."""
        from gotensor._interop.numpy import to_array

        return to_array(self.detach().cpu().resolve_conj().resolve_neg() if force else self)

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        array = self.numpy()
        if dtype is not None and array.dtype != dtype:
            if copy is False:
                raise ValueError(
                    f"a {self.dtype} tensor can't be an array of {dtype} without a copy"
                )
            return array.astype(dtype)
        return array.copy() if copy else array

    def __array_wrap__(self: Any, array: Any, *context: object) -> Tensor:
        return _C.from_numpy(array)


@extends(Tensor)
class _Exports:
    def __dlpack__(
        self: Any,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """A DLPack capsule, as the array API standard describes it."""
        from gotensor._interop.dlpack import to_capsule

        return to_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        """DLPack's type and index of self's device."""
        from gotensor._interop.dlpack import dlpack_device

        return dlpack_device(self)

    @property
    def __cuda_array_interface__(self: Any) -> dict[str, Any]:
        """A description of a GPU tensor's memory, which stays in place while self lives."""
        from gotensor._interop.cuda_array import cuda_interface

        return cuda_interface(self)


@extends(Tensor)
class _Memory:
    @property
    def itemsize(self: Any) -> int:
        """The bytes that one element takes."""
        return int(self.element_size())

    @property
    def nbytes(self: Any) -> int:
        """The bytes that all the elements take."""
        return int(self.numel() * self.element_size())

    def untyped_storage(self: Any) -> UntypedStorage:
        """The bytes that self views."""
        from gotensor._tensor.storages import UntypedStorage

        return UntypedStorage._of(self)

    def storage(self: Any) -> TypedStorage:
        """The memory that self views, as elements of its dtype."""
        from gotensor._tensor.storages import TypedStorage

        return TypedStorage._of(self)

    def storage_type(self: Any) -> type:
        """The legacy class of self's storage."""
        return self.storage()._legacy_class()

    def is_shared(self: Any) -> bool:
        """Whether the memory is shared between processes. A GPU's always counts as that."""
        return bool(
            self.is_cuda or (self.layout is _C.strided and self.untyped_storage().is_shared())
        )

    def share_memory_(self: Any) -> Any:
        """Move self's storage to memory that the processes which it is sent to also use."""
        self.untyped_storage().share_memory_()
        return self

    def record_stream(self: Any, stream: Stream) -> None:
        """Keep self's memory from being reused until the work now in a stream is complete."""
        _C._stream_uses(stream.device, stream.cuda_stream, self)


@extends(Tensor)
class _Gradients:
    def backward(
        self: Any,
        gradient: Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensor | Sequence[Tensor] | dict[str, Tensor] | None = None,
    ) -> None:
        """Add self's gradient to the `grad` of each leaf that it depends on, or of the inputs."""
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Have `hook` called with self's gradient. A tensor that it returns replaces that."""
        return _handle(_C._add_hook(self, hook))

    def register_post_accumulate_grad_hook(
        self: Any, hook: Callable[[Any], object]
    ) -> RemovableHandle:
        """Have `hook` called with self, a leaf, each time that its `grad` has been added to."""
        from weakref import ref

        if not self.is_leaf or not self.requires_grad:
            raise RuntimeError("only a leaf that requires grad accumulates a gradient")
        leaf = ref(self)

        def call(*gradients: object) -> None:
            if hook(leaf()) is not None:
                raise RuntimeError("a hook on an accumulated gradient must return None")

        return _handle(_C._add_node_hook(_C._accumulator(self), call, True))


def _overwrite_each(target: Tensor, change: Callable[..., Any], *others: Tensor) -> Tensor:
    operands = (target, *others)
    if any(t.is_cuda for t in operands):
        raise TypeError("a Python function can only be applied to the elements of CPU tensors")
    if any(t.requires_grad for t in operands):
        raise RuntimeError("a Python function has no gradient: detach() the tensor first")
    elements = (t.expand_as(target).reshape(-1).tolist() for t in operands)
    values = _C.tensor(list(map(change, *elements)), dtype=target.dtype, device=target.device)
    return target.copy_(values.view(target.shape))


@extends(Tensor)
class _ElementByElement:
    def apply_(self: Any, callable: Callable[[Any], Any]) -> Tensor:
        """Replace each element by `callable(element)`."""
        return _overwrite_each(self, callable)

    def map_(self: Any, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
        """Replace each element by `callable(element, other's element)`."""
        return _overwrite_each(self, callable, other)
