"""Run by test_distributed.py: ranks must end with the weights of one process on the whole batch."""

import copy
import sys
from contextlib import nullcontext

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.nn.functional import all_gather, all_reduce
from torch.distributed.utils import _sync_module_states
from torch.nn.modules.batchnorm import SyncBatchNorm
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

dist.init_process_group("gloo")
device, rank, size = sys.argv[1], dist.get_rank(), dist.get_world_size()
torch.set_default_dtype(torch.float64)
torch.manual_seed(100)
inputs, targets = torch.randn(16, 2, 5).to(device), torch.randn(16, 3).to(device)


def pair(build, convert=lambda module: module, **options):
    """A wrapped model that each rank initialises in its own way, and a plain one as rank 0's."""
    torch.manual_seed(rank)
    wrapped = DistributedDataParallel(convert(build().to(device)), **options)
    torch.manual_seed(0)
    return wrapped, build().to(device)


def sgd(model):
    return torch.optim.SGD(model.parameters(), 0.1, momentum=0.9, weight_decay=0.1)


def require_same(wrapped, alone):
    theirs = alone.state_dict()
    for name, tensor in wrapped.module.state_dict().items():
        assert torch.allclose(tensor, theirs[name], rtol=0, atol=1e-12), name


def convolutional():
    layers = nn.Conv1d(2, 4, 3), nn.BatchNorm1d(4), nn.Tanh(), nn.Flatten(), nn.Linear(12, 3)
    return nn.Sequential(*layers)


def whole_batch():
    wrapped, alone = pair(convolutional, SyncBatchNorm.convert_sync_batchnorm, bucket_cap_mb=1e-4)
    data = TensorDataset(inputs, targets)
    share = DataLoader(data, 8 // size, sampler=DistributedSampler(data, shuffle=False))
    for model, loader in ((wrapped, share), (alone, DataLoader(data, 8))):
        optimizer = sgd(model)
        for x, y in [*loader] * 2:
            optimizer.zero_grad()
            nn.functional.mse_loss(model(x), y).backward()
            optimizer.step()
    require_same(wrapped, alone)


class Branches(nn.Module):
    def __init__(self):
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(5, 1) for _ in range(4))
        self.table = nn.Embedding(4, 5, sparse=True)

    def forward(self, x, head):
        if head == 1:
            x = x + self.table(torch.tensor([1, 3], device=device))
        self.loss = self.heads[head](x).square().mean()


def accumulation_with_unused_parameters():
    """Head 2 is used only under no_sync, heads 0 and 1 by one rank each, and head 3 by none."""
    wrapped, alone = pair(Branches, find_unused_parameters=True)
    wrapped = copy.deepcopy(wrapped)
    for context, head in ((wrapped.no_sync, 2), (nullcontext, rank)):
        with context():
            wrapped(inputs[rank::size], head)
            torch.autograd.backward(wrapped.module.loss)
        gradients = [None] * size
        dist.all_gather_object(gradients, wrapped.module.heads[2].bias.grad.item())
        assert len(set(gradients)) == (size if head == 2 else 1)
    for other in range(size):
        for head in (2, other):
            alone(inputs[other::size], head)
            (alone.loss / size).backward()
    for ours, theirs in zip(wrapped.parameters(), alone.parameters(), strict=True):
        if theirs.grad is None:
            assert ours.grad is None
        else:
            assert ours.grad.layout is theirs.grad.layout
            assert torch.allclose(ours.grad.to_dense(), theirs.grad.to_dense(), rtol=0, atol=1e-12)


def buffers_follow_rank_zero():
    wrapped, alone = pair(convolutional)
    (wrapped(inputs[rank::size]) + wrapped(inputs[rank::size] * 2)).sum().backward()
    alone(inputs[::size]), alone(inputs[::size] * 2)
    with torch.no_grad():
        wrapped.eval()(inputs)
        if rank == 0:
            wrapped(inputs)
    require_same(wrapped, alone)


class Recomputed(nn.Linear):
    def forward(self, x):
        for _ in range(2):
            x = checkpoint(super().forward, x, use_reentrant=True)
        return x.square().mean()


def passes_within_a_pass_are_averaged_together():
    wrapped, alone = pair(lambda: Recomputed(5, 5))
    wrapped(inputs[rank::size].requires_grad_()).backward()
    alone(inputs.clone().requires_grad_()).backward()
    assert torch.allclose(wrapped.module.weight.grad, alone.weight.grad, rtol=0, atol=1e-12)


def buckets_leave_before_the_pass_has_ended():
    """Halfway through, the last layer's sums can already be waited for."""
    wrapped, alone = pair(
        lambda: nn.Sequential(nn.Linear(5, 5), nn.Linear(5, 1)), bucket_cap_mb=1e-5
    )
    sent = []

    def halfway(gradient):
        averager = wrapped._averager_
        sent.extend(work.wait() for work in averager._works)
        sent.append([parameter in averager._sent for parameter in wrapped.parameters()])

    def watch(layer, inputs):
        inputs[0].register_hook(halfway)

    wrapped.module[1].register_forward_pre_hook(watch)
    # A hook that comes after the wrapper's own changes a gradient that may have left already.
    for model in (wrapped.module, alone):
        model[1].bias.register_post_accumulate_grad_hook(lambda bias: bias.grad.mul_(2) and None)
    wrapped(inputs[rank::size]).square().mean().backward()
    alone(inputs).square().mean().backward()
    assert sent[-1] == [False, False, size > 1, size > 1]
    for ours, theirs in zip(wrapped.parameters(), alone.parameters(), strict=True):
        assert torch.allclose(ours.grad, theirs.grad, rtol=0, atol=1e-12)


def uneven_batches_are_normalised_as_one():
    whole = inputs.clone().requires_grad_()
    expected = nn.BatchNorm1d(2).to(device)(whole)
    expected.sin().sum().backward()
    rows = slice(None) if size == 1 else [slice(0, 1), slice(1, None)][rank]
    part = inputs[rows].clone().requires_grad_()
    output = SyncBatchNorm(2).to(device)(part)
    output.sin().sum().backward()
    assert torch.allclose(output, expected[rows]) and torch.allclose(part.grad, whole.grad[rows])


def a_library_can_synchronize_by_hand():
    wrapped, alone = pair(lambda: nn.Linear(5, 1))
    wrapped.module.bias.data += rank
    _sync_module_states(wrapped.module, dist.distributed_c10d._get_default_group(), 0, 0, ())
    require_same(wrapped, alone)
    wrapped.reducer.prepare_for_backward([])
    wrapped.module(inputs[rank::size]).mean().backward()
    alone(inputs).mean().backward()
    assert torch.allclose(wrapped.module.weight.grad, alone.weight.grad, rtol=0, atol=1e-12)


def collectives_carry_gradients():
    own = torch.tensor([rank + 1.0], device=device, requires_grad=True)
    gathered, total = torch.cat(all_gather(own)), all_reduce(own)
    assert gathered.tolist() == list(range(1, size + 1)) and total == gathered.sum()
    (gathered.square().sum() + total).backward()
    assert own.grad == size * (2 * own + 1)


a_library_can_synchronize_by_hand()
collectives_carry_gradients()
whole_batch()
accumulation_with_unused_parameters()
buffers_follow_rank_zero()
passes_within_a_pass_are_averaged_together()
buckets_leave_before_the_pass_has_ended()
uneven_batches_are_normalised_as_one()
print("passed")
