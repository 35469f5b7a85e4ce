import io
import os
import pickle
import warnings

import numpy as np
import pytest

import gotensor as torch
from gotensor import nn, optim
from gotensor.nn import functional as F


def test_zero_grad_leaves_zeros(device):
    model = nn.Linear(1, 1).to(device)
    for owner in (model, optim.SGD(model.parameters(), 0.1)):
        model(torch.ones(1, device=device)).backward()
        owner.zero_grad()
        assert model.bias.grad.tolist() == [0]


def test_a_graph_outlives_a_step_and_sees_the_new_weights(device):
    weight = torch.ones(1, device=device, requires_grad=True)
    loss, optimizer = weight * weight, optim.SGD([weight], 0.25)
    loss.backward(retain_graph=True)
    optimizer.step()
    optimizer.zero_grad()
    loss.backward()
    assert weight.grad.item() == 1


@pytest.mark.parametrize(
    "loss", [nn.BCELoss, nn.BCEWithLogitsLoss, nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss]
)
def test_losses_pair_a_column_with_a_vector(loss, device):
    a, b = torch.rand(2, 3, device=device)
    with warnings.catch_warnings(action="error"):
        assert loss()(a[:, None], b).item() == loss()(a, b[:, None]).item() == loss()(a, b).item()


def test_size_average_can_be_set_afterwards():
    loss = nn.L1Loss()
    loss.size_average = False
    assert loss(torch.ones(3), torch.zeros(3)).item() == 3


def test_classes_may_be_a_column_or_a_scalar(device):
    scores, classes = torch.randn(2, 3, device=device), torch.tensor([2, 0], device=device)
    assert nn.NLLLoss()(scores, classes[:, None]) == F.nll_loss(scores, classes)
    assert F.cross_entropy(scores[:1], classes[0]) == F.cross_entropy(scores[:1], classes[:1])


def test_grids_align_their_corners():
    identity, image = torch.eye(2, 3)[None], torch.arange(4.0).view(1, 1, 2, 2)
    grid = F.affine_grid(identity, image.shape)
    assert grid[0, 0, 0].tolist() == [-1, -1]
    assert torch.equal(F.grid_sample(image, grid), image)


def test_a_submodule_may_have_a_dot_in_its_name():
    model = nn.Sequential()
    model.add_module("conv.1", nn.Linear(1, 1))
    model.load_state_dict({"conv.1.weight": torch.ones(1, 1), "conv.1.bias": torch.ones(1)})
    assert model.train(0)(torch.ones(1)).item() == 2
    with pytest.raises(RuntimeError, match=r"conv\.2"):
        model.load_state_dict(model.state_dict() | {"conv.2.bias": torch.ones(1)})


def test_a_module_takes_device_id(cuda):
    assert nn.Linear(1, 1).cuda(device_id=0).weight.is_cuda


@pytest.mark.parametrize("workers", [0, 1])
def test_a_pass_over_a_loader_has_next(workers):
    batches = iter(torch.utils.data.DataLoader([1, 2], num_workers=workers))
    assert [batches.next().item(), batches.next().item()] == [1, 2]


def test_normalize_ignores_surplus_means():
    normalize = torch.vision.transforms.Normalize((0.5, 9, 9), (0.25, 9, 9))
    assert normalize(torch.ones(1, 1, 1)).tolist() == [[[2]]]


def saved(value):
    file = io.BytesIO()
    torch.save(value, file, _use_new_zipfile_serialization=False)
    return io.BytesIO(file.getvalue())


class Vocabulary:
    pass


class Caller:
    def __reduce__(self):
        return os.getpid, ()


def test_whole_models_and_the_programs_classes_load_but_nothing_else():
    model = nn.Linear(1, 1)
    model.extras = Vocabulary(), F.relu
    twin = torch.load(saved(model))
    assert torch.equal(twin.weight, model.weight) and type(twin.extras[0]) is Vocabulary
    for value in (Caller(), torch.load, io.FileIO, saved, np.memmap):
        with pytest.raises(pickle.UnpicklingError):
            torch.load(saved(value))
    with pytest.raises(pickle.UnpicklingError):
        torch.load(saved(model), weights_only=True)


def test_a_volatile_tensor_is_saved_as_a_plain_one():
    twin = torch.load(saved(torch.autograd.Variable(torch.tensor(3), volatile=True)))
    assert (twin.tolist(), twin.volatile) == (3, False)


def test_numpy_values_from_python_2_load():
    # Where Python 3 writes a call that encodes text, Python 2 wrote the bytes as a str.
    value = np.float64(0.9)
    new = pickle.dumps(value, 2)
    old = b"\x80\x02cnumpy.core.multiarray\nscalar\ncnumpy\ndtype\nU\x02f8\x85RU\x08%b\x86R."
    data = saved(value).getvalue()
    assert new in data
    assert torch.load(io.BytesIO(data.replace(new, old % value.tobytes()))) == value
