"""The Python side of tensors: their types, shapes, storages and printing.

This file has the methods of Tensor that are written in Python: those about its protocols.
"""

from __future__ import annotations

from gotensor import _C
from gotensor._C import Tensor
from gotensor._errors import coded, refusing
from gotensor._tensor.extend import extends
from gotensor._tensor.overriding import is_overridden, keep_class, redirect
from gotensor.autograd import backward
from gotensor.autograd.graph import _handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from gotensor._tensor.storages import TypedStorage, UntypedStorage
    from gotensor.cuda import Stream
    from gotensor.utils.hooks import RemovableHandle


_refuse_dispatch = refusing("__torch_dispatch__", "only __torch_function__ can take over a call")


def _prepare_subclass(cls: type[Tensor], **options: object) -> None:
    super(Tensor, cls).__init_subclass__(**options)
    # Such a class must be definable, but operators mustn't pass over its method in silence.
    if vars(cls).get("__torch_dispatch__", _no_dispatch) is not _no_dispatch:
        cls.__torch_function__ = staticmethod(_refuse_dispatch)  # type: ignore[method-assign]


def _no_dispatch(*args: object, **kwargs: object) -> Any:
    return NotImplemented


@extends(Tensor)
class _Protocols:
    # With NumPy's operators giving way, `array * tensor` is a tensor.
    __array_priority__ = 1000
    _make_subclass = staticmethod(_C._make_subclass)
    _make_wrapper_subclass = staticmethod(_refuse_dispatch)
    __torch_function__: Any = classmethod(keep_class)
    __torch_dispatch__ = staticmethod(_no_dispatch)
    __init_subclass__: Any = classmethod(_prepare_subclass)

    def __repr__(self: Any) -> str:
        if is_overridden(self):
            return redirect(_Protocols.__repr__, locals())
        from gotensor._tensor.printing import format_tensor

        text = format_tensor(self)
        return f"Parameter({text})" if hasattr(self, "_is_param") else text

    def __format__(self: Any, spec: str) -> str:
        if is_overridden(self):
            return redirect(_Protocols.__format__, locals())
        if self.dim() == 0 and not self.is_meta and (spec or type(self) is Tensor):
            return format(self.item(), spec)
        return object.__format__(self, spec)

    @property
    def _cdata(self) -> int:
        # Programs compare this to tell tensors apart, and a tensor has only one Python object.
        return id(self)

    def __iter__(self: Any) -> Iterator[Tensor]:
        if self.dim() == 0:
            raise coded("scalar-as-vector", TypeError("a 0-dim tensor can't be iterated over"))
        return iter(self.unbind(0))

    def __reversed__(self: Any) -> Any:
        if is_overridden(self):
            return redirect(_Protocols.__reversed__, locals())
        return self.flip(0) if self.dim() else self

    def __contains__(self: Any, element: object) -> bool:
        if is_overridden(self, element):
            return redirect(_Protocols.__contains__, locals())
        equal = self == element
        if not isinstance(equal, Tensor):
            raise RuntimeError(f"a tensor holds numbers, not {type(element).__name__}")
        return bool(equal.any())

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        if is_overridden(self):
            return redirect(_Protocols.__reduce_ex__, locals())
        from gotensor._copying import reduce_tensor

        return reduce_tensor(self)

    def __deepcopy__(self: Any, memo: dict[Any, Any]) -> Tensor:
        if is_overridden(self):
            return redirect(_Protocols.__deepcopy__, locals())
        from gotensor._copying import deepcopy_tensor

        return deepcopy_tensor(self, memo)

    def numpy(self: Any, *, force: bool = False) -> Any:
        """A NumPy array that shares self's memory. With `force`, a copy where that can't be."""
        if is_overridden(self):
            return redirect(_Protocols.numpy, locals())
        from gotensor._interop.numpy import to_array

        return to_array(self.detach().cpu().resolve_conj().resolve_neg() if force else self)

    def __array__(self: Any, dtype: Any = None, copy: bool | None = None) -> Any:
        if is_overridden(self):
            return redirect(_Protocols.__array__, locals())
        array = self.numpy()
        if dtype is not None and array.dtype != dtype:
            if copy is False:
                raise ValueError(
                    f"a {self.dtype} tensor can't be an array of {dtype} without a copy"
                )
            return array.astype(dtype)
        return array.copy() if copy else array

    def __array_wrap__(self: Any, array: Any, *context: object) -> Tensor:
        if is_overridden(self, *context):
            return redirect(_Protocols.__array_wrap__, locals())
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
        if is_overridden(self):
            return redirect(_Exports.__dlpack__, locals())
        from gotensor._interop.dlpack import to_capsule

        return to_capsule(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self: Any) -> tuple[int, int]:
        """DLPack's type and index of self's device."""
        if is_overridden(self):
            return redirect(_Exports.__dlpack_device__, locals())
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
        if is_overridden(self):
            return redirect(_Memory.untyped_storage, locals())
        from gotensor._tensor.storages import UntypedStorage

        return UntypedStorage._of(self)

    def storage(self: Any) -> TypedStorage:
        """The memory that self views, as elements of its dtype."""
        if is_overridden(self):
            return redirect(_Memory.storage, locals())
        from gotensor._tensor.storages import TypedStorage

        return TypedStorage._of(self)

    def storage_type(self: Any) -> type:
        """The legacy class of self's storage."""
        if is_overridden(self):
            return redirect(_Memory.storage_type, locals())
        return self.storage()._legacy_class()

    def is_shared(self: Any) -> bool:
        """Whether the memory is shared between processes. A GPU's always counts as that."""
        if is_overridden(self):
            return redirect(_Memory.is_shared, locals())
        return bool(
            self.is_cuda or (self.layout is _C.strided and self.untyped_storage().is_shared())
        )

    def share_memory_(self: Any) -> Any:
        """Move self's storage to memory that the processes which it is sent to also use."""
        if is_overridden(self):
            return redirect(_Memory.share_memory_, locals())
        self.untyped_storage().share_memory_()
        return self

    def record_stream(self: Any, stream: Stream) -> None:
        """Keep self's memory from being reused until the work now in a stream is complete."""
        if is_overridden(self):
            return redirect(_Memory.record_stream, locals())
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
        if is_overridden(self, gradient):
            return redirect(_Gradients.backward, locals())
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self: Any, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
        """Have `hook` called with self's gradient. A tensor that it returns replaces that."""
        if is_overridden(self):
            return redirect(_Gradients.register_hook, locals())
        return _handle(_C._add_hook(self, hook))

    def register_post_accumulate_grad_hook(
        self: Any, hook: Callable[[Any], object]
    ) -> RemovableHandle:
        """Have `hook` called with self, a leaf, each time that its `grad` has been added to."""
        if is_overridden(self):
            return redirect(_Gradients.register_post_accumulate_grad_hook, locals())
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
        if is_overridden(self):
            return redirect(_ElementByElement.apply_, locals())
        return _overwrite_each(self, callable)

    def map_(self: Any, other: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
        """Replace each element by `callable(element, other's element)`."""
        if is_overridden(self, other):
            return redirect(_ElementByElement.map_, locals())
        return _overwrite_each(self, callable, other)
