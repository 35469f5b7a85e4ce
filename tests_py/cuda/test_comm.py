"""Exchanges between GPUs."""

import pytest

import gotensor as torch
from gotensor.cuda import comm


def test_comm_moves_adds_and_joins_tensors(cuda):

    x = torch.arange(6.0, device=cuda).view(3, 2)
    assert torch.equal(comm.reduce_add(comm.broadcast(x, [0, 0])), 2 * x)
    totals = comm.reduce_add_coalesced(comm.broadcast_coalesced([x, x[0]], [0, 0]))
    assert [total.tolist() for total in totals] == [(2 * x).tolist(), [0, 2]]
    parts = comm.scatter(x.cpu(), [0, 0], [1, 2])
    assert [len(part) for part in parts] == [1, 2] and parts[0].is_cuda
    assert torch.equal(comm.gather(parts, destination="cpu"), x.cpu())
    assert torch.equal(comm.gather(comm.scatter(x, out=parts), out=torch.empty_like(x)), x)
    with pytest.raises(ValueError, match="one shape"):
        comm.reduce_add(parts)
