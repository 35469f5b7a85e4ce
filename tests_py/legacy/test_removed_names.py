"""The functions that PyTorch has removed."""

import importlib

import numpy as np
import pytest

import gotensor as torch
from gotensor.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:.*has no CUDA kernel")


@pytest.fixture
def system(device):
    a = torch.randn(3, 3, dtype=torch.float64).to(device)
    return a, a @ a.t(), torch.randn(3, 2, dtype=torch.float64).to(device)


def test_solvers_take_the_right_hand_side_first(system):
    a, square, b = system
    assert_close(a @ torch.gesv(b, a)[0], b)
    assert_close(a @ b.solve(a).solution, b)
    assert_close(a.triu() @ torch.trtrs(b, a)[0], b)
    assert_close(square @ torch.potrs(b, torch.potrf(square)), b)
    factors = torch.btrifact(a[None])
    assert_close(a @ torch.btrisolve(b[None, :, 0], *factors)[0], b[:, 0])
    p, lower, upper = torch.btriunpack(*factors)
    assert_close((p @ lower @ upper)[0], a)


def test_cholesky_factors_are_upper(system):
    _, square, b = system
    u = torch.potrf(square, out=square.new())
    assert_close(u.triu().t() @ u, square)
    assert_close(torch.potri(u), square.inverse())
    singular = b @ b.t()
    u, order = torch.pstrf(singular)
    assert_close(u.t() @ u, singular[order.long()][:, order.long()])
    assert torch.matrix_rank(singular) == 2


def test_gels_puts_residuals_below_the_solution(system):
    a, _, b = system
    x = torch.gels(a, b)[0]
    assert_close(x[:2], b.pinverse() @ a)
    assert_close(x[2].abs(), (b @ x[:2] - a).norm(dim=0))
    assert_close(torch.gels(a[:2], b.t())[0], b.t().pinverse() @ a[:2])


def test_eigenvalues_come_as_real_numbers(system):
    _, square, _ = system
    values, vectors = torch.symeig(square.triu(), eigenvectors=True)
    assert_close(square @ vectors, vectors * values)
    turn = square.new([[1, -4], [1, 1]])
    values, vectors = torch.eig(turn, True)
    assert_close(values, square.new([[1, 2], [1, -2]]))
    first = vectors.cpu().numpy() @ [1, 1j]
    np.testing.assert_allclose(turn.cpu().numpy() @ first, (1 + 2j) * first, atol=1e-12)
    assert torch.eig(turn).eigenvectors.numel() == 0


@pytest.mark.parametrize("onesided", [True, False])
@pytest.mark.parametrize("rank", [1, 2])
def test_transforms_hold_pairs_of_parts(rank, onesided, device):
    x = torch.randn(2, 3, 4, dtype=torch.float64).to(device)
    want = (np.fft.rfftn if onesided else np.fft.fftn)(x.cpu().numpy(), axes=range(-rank, 0))
    spectrum = torch.rfft(x, rank, onesided=onesided)
    np.testing.assert_allclose(spectrum.cpu().numpy() @ [1, 1j], want, atol=1e-12)
    assert_close(torch.irfft(spectrum, rank, False, onesided, x.shape[-rank:]), x)
    assert_close(torch.ifft(torch.fft(spectrum, rank, True), rank, True), spectrum)
    assert torch.fft.rfft(x).is_complex()
    assert torch.stft(x.view(-1), 4, window=x[0, 0]).size(-1) == 2


def test_six_can_be_imported():
    six = importlib.import_module("gotensor._six")
    assert isinstance("", six.string_classes) and isinstance([], six.container_abcs.Sequence)


def test_a_layers_backend_embeds_and_runs_cells():
    table, cell, x = torch.nn.Embedding(5, 2), torch.nn.GRUCell(2, 2), torch.ones(1, 2)
    options = -1, None, 2, False, False
    rows = table._backend.Embedding.apply(torch.tensor([1, 4]), table.weight, *options)
    assert torch.equal(rows, table.weight[[1, 4]])
    assert torch.allclose(cell._backend.GRUCell(x, x, *cell.parameters()), cell(x, x))


def test_exchanges_are_called_as_instances(cuda):
    from gotensor.nn.parallel._functions import Broadcast, Gather, Scatter

    x = torch.arange(4.0, device=cuda).view(2, 2)
    assert torch.equal(Gather(0, dim=1)(*Scatter([0, 0], dim=1)(x)), x)
    assert [copy.tolist() for copy in Broadcast([0, 0])(x)] == [x.tolist()] * 2


def test_gradients_are_zeroed_and_a_loaders_iterator_is_made_by_name():
    from gotensor.autograd.gradcheck import zero_gradients
    from gotensor.utils.data.dataloader import DataLoader, _DataLoaderIter

    x = torch.ones(2, requires_grad=True)
    x.sum().backward()
    zero_gradients([[x]])
    assert x.grad.tolist() == [0, 0]
    assert next(_DataLoaderIter(DataLoader(range(4), 2))).tolist() == [0, 1]
