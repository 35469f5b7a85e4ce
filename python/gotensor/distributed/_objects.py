"""Python objects between ranks. They travel as pickles, each after its length."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._copying import _memory, rebuild_storage
from gotensor.distributed._exchanges import exchange, to_all
from gotensor.distributed._groups import ProcessGroup, is_outside, resolve
from gotensor.distributed._messages import recv, send
from gotensor.distributed._work import conclude


def _packed(value: object) -> Tensor:
    return rebuild_storage(pickle.dumps(value), "cpu")._elements()


def _unpacked(packed: Tensor) -> Any:
    return pickle.loads(_memory(packed))


def _length(count: int = 0) -> Tensor:
    return _C.tensor(count, device="cpu")


def _room(length: Tensor) -> Tensor:
    return _C.empty(int(length), dtype=_C.uint8, device="cpu")


def _exchange(
    group: ProcessGroup, outgoing: dict[int, Tensor], senders: Iterable[int]
) -> list[Any]:
    """Send pickles to some ranks, and return the objects that the senders send."""
    lengths = {rank: _length() for rank in senders}
    announced = {rank: _length(len(packed)) for rank, packed in outgoing.items()}
    conclude(exchange(group, announced, lengths), group, False)
    incoming = {rank: _room(length) for rank, length in lengths.items()}
    conclude(exchange(group, outgoing, incoming), group, False)
    return list(map(_unpacked, incoming.values()))


def _fill(name: str, places: list[Any] | None, values: list[Any]) -> None:
    if places is None or len(places) < len(values):
        raise ValueError(f"{name} must be a list with room for {len(values)} objects")
    places[: len(values)] = values


def gathered(value: object, group: ProcessGroup) -> list[Any]:
    """Each rank's value."""
    return _exchange(group, to_all(group, _packed(value)), range(group.size()))


def all_gather_object(object_list: list[Any], obj: object, group: Any = None) -> None:
    """On every rank, set item i of the list to the object of rank i."""
    if not is_outside(group):
        _fill("object_list", object_list, gathered(obj, resolve(group)))


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: Any = None,
    group_dst: int | None = None,
) -> None:
    """On rank `dst`, by default 0, set item i of the list to the object of rank i."""
    if is_outside(group):
        return
    group = resolve(group)
    root = group._root("dst", dst, group_dst)
    senders = range(group.size() if root == group.rank() else 0)
    if values := _exchange(group, {root: _packed(obj)}, senders):
        _fill("object_gather_list", object_gather_list, values)


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: _C.device | None = None,
    group_src: int | None = None,
) -> None:
    """Set the items of each rank's list to those of rank `src`, by default 0."""
    if is_outside(group):
        return
    group = resolve(group)
    root = group._root("src", src, group_src)
    if root == group.rank():
        _exchange(group, to_all(group, _packed(list(object_list))), [])
    else:
        _fill("object_list", object_list, *_exchange(group, {}, [root]))


def scatter_object_list(
    scatter_object_output_list: list[Any],
    scatter_object_input_list: list[Any] | None = None,
    src: int | None = None,
    group: Any = None,
    group_src: int | None = None,
) -> None:
    """Set the first output of rank i to input i of rank `src`, by default 0."""
    if is_outside(group):
        return
    group = resolve(group)
    root, outgoing = group._root("src", src, group_src), {}
    if root == group.rank():
        outgoing = dict(enumerate(map(_packed, scatter_object_input_list or [])))
        if len(outgoing) != group.size():
            raise ValueError(f"expected an object for each of {group.size()} ranks to scatter")
    received = _exchange(group, outgoing, [root])
    _fill("scatter_object_output_list", scatter_object_output_list, received)


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Any = None,
    device: _C.device | None = None,
    group_dst: int | None = None,
    use_batch: bool = False,
) -> None:
    """Send objects to rank `dst`."""
    packed = _packed(list(object_list))
    for part in (_length(len(packed)), packed):
        send(part, dst, group, group_dst=group_dst)


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Any = None,
    device: _C.device | None = None,
    group_src: int | None = None,
    use_batch: bool = False,
) -> int:
    """Set the list's items to those that rank `src`, by default any, sends. Returns that rank."""
    length = _length()
    sender = recv(length, src, group, group_src=group_src)
    if sender >= 0:
        packed = _room(length)
        recv(packed, sender, group)
        _fill("object_list", object_list, _unpacked(packed))
    return sender
