"""The old ways of modules, losses, optimizers and loaders."""

import io
import os
import pickle
import warnings

import numpy as np
import pytest

import gotensor as torch
from gotensor import nn, optim
from gotensor.nn import functional as F
from gotensor.nn.utils import prune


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
    for value in (Caller(), torch.load, io.FileIO, os.system, np.memmap):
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


def test_every_loss_pairs_a_column_with_a_vector(device):
    a, b = torch.arange(6.0, device=device).view(2, 3)
    signs, rows = torch.tensor([1.0, -1, 1], device=device), torch.rand(3, 3, device=device)
    for loss in (F.huber_loss, F.multilabel_soft_margin_loss):
        assert loss(a[:, None], b) == loss(a[:, None], b[:, None])
    assert nn.MarginRankingLoss()(a[:, None], b, signs) == F.margin_ranking_loss(a, b, signs)
    cosine = nn.CosineEmbeddingLoss()
    assert cosine(rows, rows.t(), signs[:, None]) == cosine(rows, rows.t(), signs)
    assert F.multi_margin_loss(rows, a.long()[:, None]) == F.multi_margin_loss(rows, a.long())


def test_a_loss_pairs_a_batch_with_its_flat_form_but_not_its_transpose():
    x = torch.arange(6.0).view(2, 3)
    assert F.mse_loss(x, x.view(-1) + 2) == F.mse_loss(x.view(6, 1), x + 2) == 4
    with pytest.raises(RuntimeError), pytest.warns(UserWarning):
        F.mse_loss(x, x.t())


def test_a_step_count_may_be_an_int():
    weight = nn.Parameter(torch.zeros(1))
    adam, weight.grad = optim.Adam([weight], 0.5), torch.ones(1)
    adam.state[weight].update(step=0, exp_avg=torch.zeros(1), exp_avg_sq=torch.zeros(1))
    adam.step()
    assert weight.item() == pytest.approx(-0.5) and adam.state[weight]["step"] == 1


@pytest.mark.parametrize(("args", "kwargs"), [((True, 0.1), {}), ((0.1,), {"verbose": True})])
def test_a_verbose_plateau_reports_its_cuts(args, kwargs, capsys):
    sgd = optim.SGD(nn.Linear(1, 1).parameters(), 1)
    scheduler = optim.lr_scheduler.ReduceLROnPlateau(sgd, "min", 0.5, 0, *args, **kwargs)
    scheduler.step(1)
    assert scheduler.threshold == 0.1 and not capsys.readouterr().out
    scheduler.step(1)
    assert "5.0000e-01" in capsys.readouterr().out


def test_a_plateau_runs_an_override_of_is_better():
    class Strict(optim.lr_scheduler.ReduceLROnPlateau):
        def is_better(self, a, best):
            return super().is_better(a + 1, best)

    scheduler = Strict(optim.SGD(nn.Linear(1, 1).parameters(), 1), factor=0.5, patience=0)
    scheduler.step(5)
    scheduler.step(4.5)
    assert scheduler.get_last_lr() == [0.5]


def test_a_dataset_of_tensors_has_its_old_names_and_loads():
    x, y, file = torch.ones(2), torch.zeros(2), io.BytesIO()
    dataset = torch.utils.data.TensorDataset(target_tensor=y, data_tensor=x)
    assert dataset.data_tensor is x and dataset.target_tensor is y
    scheduler = optim.lr_scheduler.StepLR(optim.SGD(nn.Linear(1, 1).parameters(), 1), 3)
    torch.save((dataset, scheduler), file)
    dataset, scheduler = torch.load(io.BytesIO(file.getvalue()))
    assert dataset[1] == (1, 0) and scheduler.step_size == 3


def test_batch_sizes_may_be_a_list():
    packed = nn.utils.rnn.PackedSequence(torch.ones(3, 1), [2, 1])
    assert nn.utils.rnn.pad_packed_sequence(packed)[1].tolist() == [2, 1]


def pruned(module):
    return prune.l1_unstructured(module, "weight", 0.5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("normalized", [nn.utils.weight_norm, nn.utils.spectral_norm, pruned])
def test_a_whole_model_with_normalized_weights_loads(normalized):
    model, x, file = normalized(nn.Linear(2, 2)).eval(), torch.ones(2), io.BytesIO()
    torch.save(model, file)
    assert torch.load(io.BytesIO(file.getvalue()))(x).equal(model(x))
