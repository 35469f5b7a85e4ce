"""Run by test_distributed.py on any number of ranks, with a device as its argument."""

import os
import sys

import torch
import torch.distributed as dist

dist.init_process_group("nccl" if sys.argv[1] == "cuda" else "gloo")
torch.set_default_device(sys.argv[1])
rank, size = dist.get_rank(), dist.get_world_size()
ranks, last = range(size), size - 1
assert (os.environ.get("RANK", "0"), os.environ.get("LOCAL_RANK", "0")) == (str(rank),) * 2
assert os.environ.get("WORLD_SIZE", "1") == str(size)


def own(of=rank, dtype=torch.float32):
    """A rank's tensor, which is not contiguous."""
    return (torch.arange(6).view(3, 2) * 20 + of).to(dtype).t()


def everyones(dtype=torch.float32):
    return torch.stack([own(other, dtype) for other in ranks])


def refused(error, call, *arguments):
    try:
        call(*arguments)
    except error:
        return True
    return False


def reductions():
    for dtype in (torch.bool, torch.uint8, torch.int8, torch.int64, torch.bfloat16, torch.cfloat):
        dist.all_reduce(tensor := own(dtype=dtype))
        assert torch.equal(tensor, everyones(dtype).sum(0).to(dtype)), dtype
    folds = {"AVG": torch.mean, "PRODUCT": torch.prod, "MIN": torch.amin, "MAX": torch.amax}
    for name, fold in folds.items():
        dist.all_reduce(tensor := own().requires_grad_(), getattr(dist.ReduceOp, name))
        assert torch.equal(tensor, fold(everyones(), 0)), name
    dist.all_reduce(bits := torch.tensor(1 << rank), dist.ReduceOp.BOR)
    assert bits == 2**size - 1
    dist.all_reduce(sparse := own().to_sparse())
    assert torch.equal(sparse.to_dense(), everyones().sum(0))
    dist.all_reduce(torch.ones(0))
    dist.reduce(tensor := own(), dst=last)
    assert torch.equal(tensor, everyones().sum(0) if rank == last else own())
    dist.reduce_scatter_tensor(tensor, everyones())
    assert torch.equal(tensor, own() * size)
    assert refused(ValueError, dist.all_reduce, bits, dist.ReduceOp.AVG)


def exchanges():
    dist.broadcast(tensor := own(dtype=torch.half), last)
    assert torch.equal(tensor, own(last, torch.half))
    dist.all_gather(parts := [torch.empty(other) for other in ranks], torch.ones(rank) * rank)
    assert [part.tolist() for part in parts] == [[other] * other for other in ranks]
    for shape in ((size, 2, 3), (2 * size, 3)):
        dist.all_gather_into_tensor(whole := torch.empty(shape), own())
        assert torch.equal(whole, everyones().view(shape))
    whole = torch.zeros(size, 2, 3)
    dist.gather(own(), list(whole) if rank == 0 else None)
    assert torch.equal(whole, everyones() * (rank == 0))
    dist.scatter(tensor := torch.empty(2, 3), list(-everyones()) if rank == last else None, last)
    assert torch.equal(tensor, -own())
    sent = torch.full([sum(ranks)], rank)
    dist.all_to_all_single(got := sent.new_empty(rank * size), sent, [rank] * size, list(ranks))
    assert got.tolist() == sorted(list(ranks) * rank)
    assert refused(ValueError, dist.broadcast, own(), size)
    assert refused(ValueError, dist.all_gather, [own().double()] * size, own())


def objects():
    dist.all_gather_object(values := [None] * size, {"tensor": own()})
    assert torch.equal(torch.stack([value["tensor"] for value in values]), everyones())
    dist.gather_object("x" * rank, values if rank == last else None, dst=last)
    assert rank != last or values == ["x" * other for other in ranks]
    dist.broadcast_object_list(values := [rank, str(rank)], src=last)
    assert values == [last, str(last)]
    dist.scatter_object_list(values := [None], [-other for other in ranks])
    assert values == [-rank]


def asynchronous():
    first, second = own(), torch.full([100_000], rank)
    works = dist.all_reduce(first, async_op=True), dist.broadcast(second, last, async_op=True)
    assert works[1].wait() and works[1].is_completed() and second.eq(last).all()
    dist.barrier()
    assert torch.equal(first, everyones().sum(0))


def messages():
    after, before = (rank + 1) % size, (rank - 1) % size
    dist.isend(own(), after, tag=1)
    dist.isend(-own(), after, tag=2)
    tensor = torch.empty(2, 3)
    assert dist.recv(tensor, tag=2) == before
    assert torch.equal(tensor, -own(before))
    dist.irecv(tensor, before, tag=1).wait()
    assert torch.equal(tensor, own(before))
    ring = [dist.P2POp(dist.isend, own(), before), dist.P2POp(dist.irecv, tensor, after)]
    assert all(work.wait() for work in dist.batch_isend_irecv(ring))
    assert torch.equal(tensor, own(after))
    if rank == 0:
        dist.send_object_list(["word"], 1)
        dist.send(torch.ones(2), 1)
        dist.send(torch.ones(4), 1)
    elif rank == 1:
        values = [None]
        assert dist.recv_object_list(values, 0) == 0 and values == ["word"]
        assert all(refused(RuntimeError, dist.recv, torch.ones(3), 0) for _ in range(2))


def groups():
    ends = dist.new_group([last, 0])
    is_member = rank in (0, last)
    assert dist.get_rank(ends) == ((rank == last) if is_member else -1)
    dist.all_reduce(tensor := own(), group=ends)
    assert torch.equal(tensor, own(0) + own(last) if is_member else own())
    dist.broadcast(tensor := own(), src=last, group=ends)
    assert torch.equal(tensor, own(last if is_member else rank))
    dist.destroy_process_group(ends)


for check in [reductions, exchanges, objects, asynchronous] + [messages, groups] * (size > 1):
    check()
dist.destroy_process_group()
assert not dist.is_initialized()
dist.init_process_group(rank=rank, world_size=size)
dist.barrier(dist.group.WORLD)
print("passed")
