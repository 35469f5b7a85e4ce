"""Communication among the ranks of a job, over MPI."""

import os as _os
from importlib.util import find_spec as _find_spec

from gotensor import _C
from gotensor._loading import lazy as _lazy
from gotensor.distributed._exchanges import (
    all_gather,
    all_gather_into_tensor,
    all_to_all,
    all_to_all_single,
    broadcast,
    gather,
    scatter,
)
from gotensor.distributed._groups import (
    Backend,
    GroupMember,
    ProcessGroup,
    default_pg_timeout,
    destroy_process_group,
    get_backend,
    get_global_rank,
    get_group_rank,
    get_process_group_ranks,
    get_rank,
    get_world_size,
    init_process_group,
    is_initialized,
    new_group,
)
from gotensor.distributed._messages import P2POp, batch_isend_irecv, irecv, isend, recv, send
from gotensor.distributed._objects import (
    all_gather_object,
    broadcast_object_list,
    gather_object,
    recv_object_list,
    scatter_object_list,
    send_object_list,
)
from gotensor.distributed._reductions import (
    ReduceOp,
    all_reduce,
    barrier,
    monitored_barrier,
    reduce,
    reduce_scatter,
    reduce_scatter_tensor,
)
from gotensor.distributed._work import Work

__all__ = [
    "Backend",
    "GroupMember",
    "P2POp",
    "ProcessGroup",
    "ReduceOp",
    "Work",
    "all_gather",
    "all_gather_into_tensor",
    "all_gather_object",
    "all_gather_single",
    "all_reduce",
    "all_to_all",
    "all_to_all_single",
    "barrier",
    "batch_isend_irecv",
    "broadcast",
    "broadcast_object_list",
    "default_pg_timeout",
    "destroy_process_group",
    "gather",
    "gather_object",
    "get_backend",
    "get_default_backend_for_device",
    "get_global_rank",
    "get_group_rank",
    "get_process_group_ranks",
    "get_rank",
    "get_world_size",
    "group",
    "init_process_group",
    "irecv",
    "is_available",
    "is_gloo_available",
    "is_initialized",
    "is_mpi_available",
    "is_nccl_available",
    "is_torchelastic_launched",
    "isend",
    "monitored_barrier",
    "new_group",
    "recv",
    "recv_object_list",
    "reduce",
    "reduce_op",
    "reduce_scatter",
    "reduce_scatter_single",
    "reduce_scatter_tensor",
    "scatter",
    "scatter_object_list",
    "send",
    "send_object_list",
]

group = GroupMember
reduce_op = ReduceOp
all_gather_single = all_gather_into_tensor
reduce_scatter_single = reduce_scatter_tensor


def is_available() -> bool:
    """True: a world of one needs nothing else."""
    return True


def is_gloo_available() -> bool:
    """True: `init_process_group` accepts the name."""
    return True


def is_nccl_available() -> bool:
    """Whether there is a GPU, since programs that ask go on to use one."""
    return _C._cuda_count() > 0


def is_mpi_available() -> bool:
    """Whether mpi4py is installed."""
    return _find_spec("mpi4py") is not None


def is_torchelastic_launched() -> bool:
    """Whether `torchrun` started this rank."""
    return "TORCHELASTIC_RUN_ID" in _os.environ


def get_default_backend_for_device(device: _C.device | str) -> str:
    """The name of PyTorch's backend for a kind of device."""
    kind = _C.device(device).type
    if kind not in ("cpu", "cuda"):
        raise ValueError(f"there is no backend for {kind}")
    return Backend.NCCL if kind == "cuda" else Backend.GLOO


__getattr__ = _lazy.getter(__name__)
