"""Exchanging the contents of two tensor objects."""

import copyreg
import weakref
from typing import Any

from gotensor import _C


def swap_tensors(t1: Any, t2: Any) -> None:
    """Exchanges the data, devices, gradients, classes and attributes of two tensors.

    So a parameter that an optimizer holds can leave the meta device. A graph or a view that was
    made before follows the contents.
    """
    if not isinstance(t1, _C.Tensor) or not isinstance(t2, _C.Tensor):
        raise TypeError(f"expected two tensors, got {type(t1).__name__} and {type(t2).__name__}")
    if weakref.getweakrefs(t1) or weakref.getweakrefs(t2):
        raise RuntimeError("a tensor that has a weak reference to it can't be swapped")
    if _slots(t1) != _slots(t2):
        raise RuntimeError("tensors whose classes have different __slots__ can't be swapped")

    classes, first, second = (type(t1), type(t2)), _attributes(t1), _attributes(t2)
    t1.__class__, t2.__class__ = reversed(classes)
    try:
        _C._swap_tensors(t1, t2)
    except BaseException:
        t1.__class__, t2.__class__ = classes
        raise
    for tensor, old, new in ((t1, first, second), (t2, second, first)):
        for name in old:
            object.__delattr__(tensor, name)
        for name, value in new.items():
            object.__setattr__(tensor, name, value)


def _slots(tensor: _C.Tensor) -> set[str]:
    return set(copyreg._slotnames(type(tensor)))  # type: ignore[attr-defined]


def _attributes(tensor: _C.Tensor) -> dict[str, Any]:
    filled = (name for name in _slots(tensor) if hasattr(tensor, name))
    return vars(tensor) | {name: getattr(tensor, name) for name in filled}
