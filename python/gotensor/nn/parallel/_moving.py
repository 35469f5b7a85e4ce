"""Moving the tensors in nested containers to a device."""

from collections.abc import Iterable
from typing import Any

from gotensor._C import Tensor
from gotensor._utils import _get_device_index


def index_of(device: Any) -> int:
    """Returns a GPU's number, or -1 for the CPU."""
    return _get_device_index(device, optional=True, allow_cpu=True)


def rebuilt(model: Any, items: Iterable[Any]) -> Any:
    """Returns a container of the model's class, with the items as its values."""
    if not isinstance(model, dict):
        return getattr(model, "_make", type(model))(items)
    entries = dict(zip(model, items, strict=True))
    try:
        return type(model)(entries)
    except TypeError:  # A defaultdict, say, takes other arguments.
        return entries


def moved(value: Any, index: int) -> Any:
    if isinstance(value, Tensor):
        return value.cpu() if index < 0 else value.cuda(index)
    if not isinstance(value, dict | list | tuple):
        return value
    items = value.values() if isinstance(value, dict) else value
    return rebuilt(value, [moved(item, index) for item in items])
