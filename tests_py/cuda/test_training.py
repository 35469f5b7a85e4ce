"""Whole training steps run on the GPU's own kernels, in each of its floating types."""

import itertools
import warnings

import pytest

import gotensor
from gotensor import nn


def convolutional():
    layers = nn.Conv2d(1, 2, 3), nn.BatchNorm2d(2), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(8, 3)), gotensor.randn(4, 1, 6, 6)


class LastStep(nn.Module):
    def forward(self, states):
        return (states[0] if isinstance(states, tuple) else states)[:, -1]


def recurrent():
    layers = nn.Embedding(5, 4), nn.LSTM(4, 4, batch_first=True), LastStep(), nn.Linear(4, 3)
    return nn.Sequential(*layers), gotensor.randint(5, (4, 3))


def transformer():
    block = nn.TransformerEncoderLayer(4, 2, 8, dropout=0, activation="gelu", batch_first=True)
    layers = nn.Embedding(5, 4), block, LastStep(), nn.Linear(4, 3)
    return nn.Sequential(*layers), gotensor.randint(5, (4, 3))


MODELS = [convolutional, recurrent, transformer]
DTYPES = [gotensor.float32, gotensor.float16, gotensor.bfloat16]


def losses(build, device, dtype):
    gotensor.manual_seed(0)
    model, inputs = build()
    model.to(device, dtype)
    inputs = inputs.to(device, dtype if inputs.is_floating_point() else None)
    labels = gotensor.tensor([0, 1, 2, 1], device=device)
    optimizer, seen = gotensor.optim.SGD(model.parameters(), 0.1, momentum=0.9), []
    for _ in range(2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
        seen.append(loss.item())
    return seen


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("build", MODELS)
def test_training_follows_the_cpu(build, dtype, cuda):
    expected = losses(build, "cpu", dtype)
    assert expected[1] < expected[0]
    assert losses(build, cuda, dtype) == pytest.approx(expected, rel=8 * gotensor.finfo(dtype).eps)


def test_training_never_leaves_the_gpu(cuda, run_python):
    # An operator warns once in a process, so in this one an earlier test could hide the warning.
    assert run_python([__file__]).stdout == "trained\n"


@pytest.fixture
def no_waiting():
    """A function that makes any wait for the GPU an error, until the test ends."""
    yield lambda: gotensor.cuda.set_sync_debug_mode("error")
    gotensor.cuda.set_sync_debug_mode(0)


@pytest.mark.parametrize("optimizer", [gotensor.optim.SGD, gotensor.optim.AdamW])
@pytest.mark.parametrize("build", MODELS)
def test_a_training_step_never_waits_for_the_gpu(build, optimizer, cuda, no_waiting):
    model, inputs = (part.to(cuda) for part in build())
    labels, optimizer = gotensor.tensor([0, 1, 2, 1]).to(cuda), optimizer(model.parameters())
    no_waiting()
    for _ in range(2):
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(nn.functional.dropout(model(inputs)), labels)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    with pytest.raises(RuntimeError, match="wait for the GPU"):
        loss.item()


if __name__ == "__main__":
    warnings.filterwarnings("error", ".* has no CUDA kernel")
    for build, dtype in itertools.product(MODELS, DTYPES):
        losses(build, "cuda", dtype)
    print("trained")
