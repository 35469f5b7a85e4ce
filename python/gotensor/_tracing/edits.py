"""The changes that a function makes to the lists, dicts and dataclasses among its arguments."""

from collections.abc import Iterator
from typing import Any

from gotensor._tracing import structure
from gotensor.utils._pytree._containers import SEQUENCE

# A container's number, how many items it is left with or which keys it loses, and its new items.
Edit = tuple[int, int | tuple[Any, ...], dict[Any, Any]]


def containers(value: Any) -> Iterator[Any]:
    """Those that can be changed, in an order that depends only on the outline."""
    items = _items(value)
    if items is not None and not isinstance(value, tuple):
        yield value
    for item in (items or {}).values():
        yield from containers(item)


def _items(value: Any) -> dict[Any, Any] | None:
    """A container's items, by their keys, names or positions."""
    if (node := structure.containers(value)) is None:
        return None
    items, context = node.flatten_fn(value)
    return dict(enumerate(items) if node is SEQUENCE else zip(context[1], items, strict=True))


class Snapshot:
    """The containers that a function gets while it is traced, which are copies of the caller's."""

    def __init__(self, arguments: Any) -> None:
        self._before = [(each, _items(each) or {}) for each in containers(arguments)]

    def edits(self) -> list[Edit]:
        """What has changed since."""
        edits: list[Edit] = []
        for number, (container, before) in enumerate(self._before):
            now = _items(container) or {}
            new = {key: x for key, x in now.items() if before.get(key, self) is not x}
            lost = tuple(key for key in before if key not in now)
            if new or lost:
                edits.append((number, len(now) if type(container) is list else lost, new))
        return edits


def apply(edits: list[Edit], arguments: Any) -> None:
    """Makes the same changes to a caller's own containers."""
    targets = list(containers(arguments))
    for number, left, new in edits:
        target = targets[number]
        if isinstance(left, int):
            target[:] = [new[i] if i in new else target[i] for i in range(left)]
        elif isinstance(target, dict):
            for key in left:
                del target[key]
            target.update(new)
        else:
            for name, value in new.items():
                setattr(target, name, value)
