"""Private helpers that training libraries import."""

from collections.abc import Container
from typing import Any

from gotensor.distributed._exchanges import broadcast


def _sync_module_states(
    module: Any,
    process_group: Any,
    broadcast_bucket_size: int,
    src: int,
    params_and_buffers_to_ignore: Container[str],
    broadcast_buffers: bool = True,
) -> None:
    """Give each rank's module the state of the group's rank `src`."""
    buffers = module.named_buffers() if broadcast_buffers else ()
    for name, tensor in (*module.named_parameters(), *buffers):
        if name not in params_and_buffers_to_ignore:
            broadcast(tensor.data, group=process_group, group_src=src)
