"""Checkpoints that one library writes and the other reads."""

import io

import pytest
import torch

import gotensor

both_ways = pytest.mark.parametrize(("writer", "reader"), [(torch, gotensor), (gotensor, torch)])


def passed(value, writer, reader, zipped=True, **options):
    file = io.BytesIO()
    writer.save(value, file, _use_new_zipfile_serialization=zipped)
    file.seek(0)
    return reader.load(file, **options)


def samples(lib):
    grid = lib.arange(6.0).view(2, 3)
    noted, parameter = lib.ones(1), lib.nn.Parameter(lib.ones(2), requires_grad=False)
    noted.note = parameter.note = "kept"
    dtypes = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float64 complex64 complex128"
    return [
        *(grid.to(getattr(lib, name)) for name in dtypes.split()),
        *(grid, grid.t()[1:], grid[0, 1], lib.ones(0, 2), lib.ones(1).expand(3)),
        *(noted, parameter, lib.nn.Parameter(grid), lib.ones(1, requires_grad=True)),
        *(grid.to_sparse(), grid.to_sparse_csr(), lib.tensor([1 + 2j]).conj()),
    ]


def described(tensor):
    facts = type(tensor).__name__, tensor.dtype, tensor.layout, tensor.shape, tensor.requires_grad
    return str(facts), vars(tensor), tensor.detach().to_dense().tolist()


@both_ways
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_cross_over(writer, reader, zipped):
    got = passed(samples(writer), writer, reader, zipped)
    assert list(map(described, got)) == list(map(described, samples(reader)))
    assert got[11].untyped_storage().data_ptr() == got[12].untyped_storage().data_ptr()


@both_ways
def test_mapped_files_cross_over(writer, reader, tmp_path):
    writer.save([writer.ones(3), writer.arange(2)], tmp_path / "a.pt")
    got = reader.load(tmp_path / "a.pt", mmap=True)
    assert [tensor.tolist() for tensor in got] == [[1, 1, 1], [0, 1]]


@both_ways
def test_models_and_generators_cross_over(writer, reader):
    model = writer.nn.Sequential(writer.nn.Conv2d(1, 2, 2), writer.nn.ReLU())
    model.extras = [writer.nn.functional.gelu, writer.tanh, writer.channels_last]
    generator = writer.Generator().manual_seed(3)
    twin, other = passed([model, generator], writer, reader, weights_only=False)
    assert twin.extras == [reader.nn.functional.gelu, reader.tanh, reader.channels_last]
    want = model(writer.rand(1, 1, 3, 3, generator=generator)).flatten().tolist()
    got = twin(reader.rand(1, 1, 3, 3, generator=other)).flatten().tolist()
    assert got == pytest.approx(want, abs=1e-6)


@both_ways
def test_named_results_cross_over(writer, reader):
    assert passed(writer.tensor([1, 3]).max(0), writer, reader, weights_only=False).values == 3


@both_ways
def test_training_resumes(writer, reader):
    def start(lib):
        model = lib.nn.Linear(3, 2)
        return model, lib.optim.Adam(model.parameters(), lr=0.1)

    def train(lib, model, optimizer):
        for _ in range(3):
            optimizer.zero_grad()
            model(lib.rand(4, 3)).square().sum().backward()
            optimizer.step()
        return model.weight.flatten().tolist()

    writer.manual_seed(0)
    first, second = start(writer), start(reader)
    train(writer, *first)
    states = [part.state_dict() for part in first]
    states, random = passed([states, writer.get_rng_state()], writer, reader)
    for part, state in zip(second, states, strict=True):
        part.load_state_dict(state)
    reader.set_rng_state(random)
    assert train(reader, *second) == pytest.approx(train(writer, *first), abs=1e-5)
