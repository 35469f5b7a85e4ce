"""Process groups: how they are made and ended, and who is in them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import parse_qs, urlsplit

from gotensor import _C
from gotensor._launcher import mpirun as _mpirun

if TYPE_CHECKING:
    from gotensor.distributed._mpi import Channel
    from gotensor.distributed._work import Work

default_pg_timeout = timedelta(minutes=30)


class Backend(str):
    """The names that a backend may have. All of them run over MPI."""

    GLOO, NCCL, MPI = "gloo", "nccl", "mpi"
    default_device_backend_map: ClassVar[dict[str, str]] = {"cpu": GLOO, "cuda": NCCL}

    def __new__(cls, name: str) -> Any:
        # A name may also be given for each kind of device, as in "cpu:gloo,cuda:nccl".
        named = {part.rpartition(":")[2] for part in str(name).lower().split(",")}
        if not named <= {cls.GLOO, cls.NCCL, cls.MPI}:
            raise ValueError(f"the backend must be gloo, nccl or mpi, got {name!r}")
        return name.lower()


class ProcessGroup:
    """Some of the ranks, which communicate among themselves. `new_group` makes one."""

    def __init__(self, ranks: list[int], own: int, backend: str, timeout: timedelta | None) -> None:
        self._ranks, self._rank, self._backend = ranks, ranks.index(own), backend
        self._timeout = (timeout or default_pg_timeout).total_seconds()
        self._channel: Channel | None = None
        self._side_channel: Channel | None = None
        # The collectives that were begun with async_op, which the next blocking one waits for.
        self._background: list[Work] = []
        if len(ranks) > 1:
            from gotensor.distributed import _mpi

            self._channel = _mpi.Channel(ranks, self._timeout)
            self._side_channel = _mpi.Channel(ranks, self._timeout, lane=1)

    def rank(self) -> int:
        """This process's rank within the group."""
        return self._rank

    def size(self) -> int:
        """The number of ranks in the group."""
        return len(self._ranks)

    def name(self) -> str:
        """The name of the group's backend."""
        return self._backend

    def __deepcopy__(self, memo: object) -> ProcessGroup:
        return self

    def _peer(self, name: str, global_rank: int | None, group_rank: int | None) -> int:
        """Read a pair of arguments such as src and group_src, as a rank within the group."""
        if global_rank is not None and group_rank is None:
            return get_group_rank(self, global_rank)
        if global_rank is not None or group_rank is None:
            raise ValueError(f"pass either {name} or group_{name}")
        get_global_rank(self, group_rank)
        return group_rank

    def _root(self, name: str, global_rank: int | None, group_rank: int | None) -> int:
        """Like _peer, where the default is global rank 0."""
        neither = global_rank is None and group_rank is None
        return self._peer(name, 0 if neither else global_rank, group_rank)


class GroupMember:
    """`WORLD` is the default group, and `NON_GROUP_MEMBER` stands for a group on other ranks."""

    WORLD: ClassVar[ProcessGroup | None] = None
    NON_GROUP_MEMBER = -100


_live: set[ProcessGroup] = set()


def resolve(group: Any) -> ProcessGroup:
    if GroupMember.WORLD is None:
        raise ValueError("there is no process group: call init_process_group first")
    if group is None:
        return GroupMember.WORLD
    if group not in _live:
        raise ValueError("the group has been destroyed, or this rank is not a member of it")
    return group


def is_outside(group: Any) -> bool:
    """Whether this rank is not in a group, and so has no part in its operations."""
    return group == GroupMember.NON_GROUP_MEMBER


def _asked(name: str, given: int, init_method: str | None) -> int:
    """A rank or a world's size, which the address or the environment may hold. -1 if none does."""
    in_address = parse_qs(urlsplit(init_method or "").query).get(name, [None])[0]
    return given if given != -1 else int(in_address or os.environ.get(name.upper(), "-1"))


def _place(rank: int, world_size: int, init_method: str | None, timeout: float) -> tuple[int, int]:
    """This process's rank and the number of ranks, which must be those that were asked for."""
    if world_size < 1 and world_size != -1:
        raise ValueError(f"world_size must be positive, got {world_size}")
    if not _mpirun.variables() and (size := _asked("world_size", world_size, init_method)) > 1:
        from gotensor.distributed import _joining

        if not 0 <= (rank := _asked("rank", rank, init_method)) < size:
            raise ValueError(f"a world of {size} needs a rank, or RANK, from 0 to {size - 1}")
        _joining.join(init_method, rank, size, timeout)
    given = _mpirun.variables()
    own, size = int(given.get("RANK", 0)), int(given.get("WORLD_SIZE", 1))
    if world_size not in (-1, size):
        raise RuntimeError(
            f"this process is one of {size} ranks that were started together, and can't join a "
            f"world of {world_size}: have the program read RANK and WORLD_SIZE from its environment"
        )
    if rank not in (-1, own):
        raise RuntimeError(f"this process is rank {own} of {size}, not rank {rank}")
    if size > 1:
        from gotensor.distributed import _mpi

        if _mpi.place() != (own, size):
            raise RuntimeError("mpi4py has loaded another MPI library than that of this mpirun")
    return own, size


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: object = None,
    group_name: str = "",
    pg_options: object = None,
    device_id: _C.device | int | None = None,
) -> None:
    """Make the default group, of all the ranks that torchrun or mpirun started.

    Ranks that were started in another way, on one machine, find each other by the port or the path
    in `init_method`, by default MASTER_PORT. `store` is not used.
    """
    if is_initialized():
        raise ValueError("init_process_group has already been called")
    if timeout is not None and not isinstance(timeout, timedelta):
        raise TypeError(f"timeout must be a timedelta, got {type(timeout).__name__}")
    name = Backend(backend or Backend.GLOO)
    own, size = _place(
        rank, world_size, init_method, (timeout or default_pg_timeout).total_seconds()
    )
    GroupMember.WORLD = ProcessGroup(list(range(size)), own, name, timeout)
    _live.add(GroupMember.WORLD)


def new_group(
    ranks: Iterable[int] | None = None,
    timeout: timedelta | None = None,
    backend: str | None = None,
    pg_options: object = None,
    use_local_synchronization: bool = False,
    group_desc: str | None = None,
    device_id: _C.device | None = None,
    sort_ranks: bool = True,
) -> Any:
    """A group of some ranks, by default all. The others get `GroupMember.NON_GROUP_MEMBER`."""
    world = resolve(None)
    members = list(world._ranks if ranks is None else map(int, ranks))
    if len(set(members)) != len(members) or not set(members) <= set(world._ranks):
        raise ValueError(f"ranks must be distinct, and from 0 to {world.size() - 1}, got {members}")
    name = Backend(backend or world.name())
    if world.rank() not in members:
        return GroupMember.NON_GROUP_MEMBER
    group = ProcessGroup(sorted(members) if sort_ranks else members, world.rank(), name, timeout)
    _live.add(group)
    return group


def destroy_process_group(group: Any = None) -> None:
    """End a group. Ending the default one ends all, after which another may be made."""
    if is_outside(group):
        return
    if not is_initialized():
        raise AssertionError("there is no process group to destroy")
    if resolve(group) is GroupMember.WORLD:
        GroupMember.WORLD = None
        _live.clear()
    _live.discard(group)


def is_initialized() -> bool:
    """Whether there is a default group."""
    return GroupMember.WORLD is not None


def get_rank(group: Any = None) -> int:
    """This process's rank within a group, or -1 if it is not a member."""
    return -1 if is_outside(group) else resolve(group).rank()


def get_world_size(group: Any = None) -> int:
    """The number of ranks in a group, or -1 if this one is not among them."""
    return -1 if is_outside(group) else resolve(group).size()


def get_backend(group: Any = None) -> str:
    """The backend's name that a group was made with."""
    return resolve(group).name()


def get_process_group_ranks(group: Any) -> list[int]:
    """The global ranks of a group's members."""
    return list(resolve(group)._ranks)


def get_global_rank(group: Any, group_rank: int) -> int:
    """The global rank of a group's member."""
    ranks = resolve(group)._ranks
    if not 0 <= group_rank < len(ranks):
        raise ValueError(f"a group of {len(ranks)} has no rank {group_rank}")
    return ranks[group_rank]


def get_group_rank(group: Any, global_rank: int) -> int:
    """A global rank's number within a group."""
    ranks = resolve(group)._ranks
    if global_rank not in ranks:
        raise ValueError(f"rank {global_rank} is not among the group's ranks, {ranks}")
    return ranks.index(global_rank)
