"""Autocast and loss scaling on the CPU, beside PyTorch's."""

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare, evaluate

LOW = "randn(4, 4).bfloat16()"
CALLS = [
    "randn(4, 4) @ randn(4, 4)",
    "randn(4, 4).double() @ randn(4, 4).double()",
    "torch.mv(randn(4, 4), randn(4))",
    "torch.mm(randn(4, 4), randn(4, 4), out=torch.empty(0))",
    "randn(4, 4).addmm_(randn(4, 4), randn(4, 4))",
    "torch.einsum('ij,jk', randn(4, 4), randn(4, 4))",
    "torch.tensordot(randn(4, 4), randn(4, 4), 1)",
    f"Linear(4, 3)({LOW})",
    "Conv2d(2, 3, 3)(randn(1, 2, 5, 5))",
    "ConvTranspose1d(2, 3, 3)(randn(1, 2, 5))",
    "PReLU()(randn(4))",
    f"LayerNorm(4)({LOW})",
    f"BatchNorm1d(4)({LOW})",
    f"BatchNorm1d(4).eval()({LOW})",
    f"GroupNorm(2, 4)({LOW})",
    f"{LOW}.softmax(1)",
    f"{LOW}.prod(1)",
    f"torch.cat([{LOW}, randn(4, 4)])",
    f"F.mse_loss({LOW}, randn(4, 4))",
    f"F.cross_entropy({LOW}, randint(4, (4,)))",
    f"F.binary_cross_entropy({LOW}.sigmoid(), rand(4, 4))",
    f"torch.linalg.inv({LOW} + 9 * torch.eye(4).bfloat16())",
    f"F.scaled_dot_product_attention({LOW}[None], randn(1, 4, 4), randn(1, 4, 4))",
    "MultiheadAttention(4, 2)(randn(3, 4), randn(3, 4), randn(3, 4))[0]",
    "TransformerEncoderLayer(4, 2, 8, dropout=0)(randn(3, 1, 4))",
    "GRUCell(4, 4)(randn(2, 4))",
    f"LSTMCell(4, 4)({LOW}, (randn(4, 4), randn(4, 4)))[0]",
    f"GRU(4, 4)({LOW}, randn(1, 4))[0]",
]


@pytest.mark.parametrize("call", CALLS)
def test_autocast_gives_the_same_dtype_and_values(call):
    def run(library):
        with library.autocast("cpu"):
            result = evaluate(library, call)
        return str(result.dtype), result.double()

    compare(run, tolerance=2**-5)  # Four units of bfloat16's last place.


def test_scaled_training_skips_the_same_steps():
    def run(library):
        model = library.nn.Sequential(library.nn.Linear(4, 8), library.nn.Linear(8, 1))
        optimizer = library.optim.SGD(model.parameters(), lr=0.05)
        scaler = library.amp.GradScaler("cpu", init_scale=2.0**20, growth_interval=3)
        scales = []
        for _ in range(20):
            optimizer.zero_grad()
            with library.autocast("cpu", dtype=library.float16):
                loss = library.nn.functional.mse_loss(
                    model(library.randn(8, 4)), library.ones(8, 1)
                )
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            library.nn.utils.clip_grad_norm_(model.parameters(), 1)
            scaler.step(optimizer)
            scaler.update()
            scales.append(scaler.get_scale())
        assert min(scales) < 2**20
        return scales, scaler.state_dict(), model.state_dict()

    compare(run, tolerance=2e-3)


def test_a_scalers_state_goes_both_ways():
    ours, theirs = gotensor.amp.GradScaler("cpu", 8.0, 3.0), torch.amp.GradScaler("cpu")
    theirs.load_state_dict(ours.state_dict())
    assert theirs.state_dict() == ours.state_dict()
