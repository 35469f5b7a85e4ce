"""The meta device: tensors with a shape and no data."""

import copy
import io
import pickle

import pytest

import gotensor
from gotensor import nn

HUGE = 10**6


def meta(*shape, **options):
    return gotensor.empty(shape, device="meta", **options)


def test_a_model_too_large_for_memory_runs_forward_and_backward():
    with gotensor.device("meta"):
        net = nn.Sequential(nn.Linear(HUGE, HUGE), nn.LayerNorm(HUGE), nn.GELU())
        result = net(gotensor.ones(3, HUGE))
    result.sum().backward()
    assert result.is_meta and result.shape == (3, HUGE)
    assert net[0].weight.grad.is_meta and net[0].weight.grad.shape == (HUGE, HUGE)
    assert gotensor.ones(1).is_cpu


def test_it_belongs_to_no_legacy_type():
    assert meta(2).type() == "torch.meta.FloatTensor"
    assert not isinstance(meta(2), gotensor.FloatTensor)
    assert repr(meta(2, 3).long()) == "tensor(..., device='meta', size=(2, 3), dtype=torch.int64)"


@pytest.mark.parametrize(
    ("read", "error"),
    [
        (gotensor.Tensor.item, RuntimeError),
        (bool, RuntimeError),
        (gotensor.Tensor.tolist, NotImplementedError),
        (gotensor.Tensor.cpu, NotImplementedError),
        (gotensor.ones(1).copy_, NotImplementedError),
    ],
)
def test_reading_raises(read, error):
    with pytest.raises(error, match="meta device"):
        read(meta(1))


@pytest.mark.parametrize(
    "name", ["uniform_", "normal_", "trunc_normal_", "kaiming_uniform_", "orthogonal_", "eye_"]
)
def test_initialising_draws_nothing(name):
    before, weight = gotensor.get_rng_state(), meta(HUGE, HUGE)
    assert getattr(nn.init, name)(weight) is weight
    assert gotensor.equal(gotensor.get_rng_state(), before)


def test_a_module_gets_memory_or_takes_a_checkpoints():
    source = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
    net = copy.deepcopy(source).to("meta")
    assert all(tensor.is_meta for tensor in net.state_dict().values())
    with pytest.warns(UserWarning, match="assign=True"):
        net.load_state_dict(source.state_dict())

    filled = copy.deepcopy(net).to_empty(device="cpu")
    filled.load_state_dict(source.state_dict())
    net.load_state_dict(source.state_dict(), assign=True)
    assert net[0].weight.data_ptr() == source[0].weight.data_ptr()
    x = gotensor.randn(4, 2)
    assert gotensor.equal(net(x), source(x)) and gotensor.equal(filled(x), source(x))


def test_data_stays_on_its_side_of_meta():
    with pytest.raises(RuntimeError, match="can't hold data on meta"):
        gotensor.ones(2).data = meta(2)


def test_a_pickle_keeps_the_geometry():
    twin = pickle.loads(pickle.dumps(meta(HUGE, HUGE)[:, ::2]))
    assert twin.is_meta and twin.shape == (HUGE, HUGE // 2) and twin.stride() == (HUGE, 2)


@pytest.mark.parametrize(
    "call",
    [
        "T.linalg.svd(m)[0]",
        "T.linalg.solve(m, m)",
        "T.fft.rfft2(m).abs()",
        "T.poisson(m)",
        "(m * 1j).exp()",
        "m.sort()[0].cumsum(0).softmax(1)",
        "F.conv2d(m[None, None], m[None, None, :3, :3])",
        "F.interpolate(m[None, None], scale_factor=0.1, mode='bicubic')",
        "F.scaled_dot_product_attention(m[None], m[None], m[None], is_causal=True)",
        "F.cross_entropy(m, m[0].long())",
        "F.dropout(m)",
    ],
)
def test_no_operator_allocates(call):
    matrix = meta(HUGE, HUGE, requires_grad=True)
    result = eval(call, {"T": gotensor, "F": nn.functional, "m": matrix})
    result.abs().sum().backward()
    assert result.is_meta and matrix.grad.is_meta


def test_it_mixes_with_numbers_and_takes_copies():
    assert (meta(2) + gotensor.tensor(1.0)).is_meta
    assert meta(2).copy_(gotensor.ones(2)).is_meta
    assert meta(3, 2)[gotensor.tensor([True, False, True])].shape == (2, 2)
    with pytest.raises(RuntimeError, match="one device"):
        meta(2) + gotensor.ones(2)


@pytest.mark.parametrize("zipped", [True, False])
def test_loading_onto_it_reads_no_data(zipped, monkeypatch):
    file, whole = io.BytesIO(), gotensor.ones(4, 3)
    gotensor.save([whole, whole[1:]], file, _use_new_zipfile_serialization=zipped)
    for module in ("_zip", "_sequential"):
        monkeypatch.delattr(f"gotensor.serialization.{module}.read_bytes")
    first, second = gotensor.load(io.BytesIO(file.getvalue()), map_location="meta")
    assert first.is_meta and first.shape == (4, 3) and second.storage_offset() == 3
    assert first.untyped_storage() is second.untyped_storage()


def test_a_storage_has_only_a_size():
    storage = meta(HUGE, HUGE).untyped_storage()
    assert storage.nbytes() == 4 * HUGE**2 and storage.data_ptr() == 0
    assert storage.resize_(8).nbytes() == 8 and repr(storage).startswith("...")
    with pytest.raises(NotImplementedError, match="meta device"):
        storage[0]


def test_autocast_leaves_it_alone():
    with gotensor.autocast("cpu"):
        assert (meta(2, 2) @ meta(2, 2)).dtype is gotensor.float32


def test_tracing_and_foreign_memory_refuse_it():
    with pytest.raises(RuntimeError, match="meta device"):
        gotensor.trace(gotensor.exp, frozen=True)(meta(2))
    with pytest.raises(ValueError, match="meta device"):
        gotensor.from_pointer(8, (2,), dtype=gotensor.float32, device="meta")


def test_skip_init_draws_nothing():
    before = gotensor.get_rng_state()
    assert nn.utils.skip_init(nn.Linear, 2, 3).weight.is_cpu
    assert gotensor.equal(gotensor.get_rng_state(), before)


def test_swapping_takes_a_parameter_off_it_in_place():
    net, values = nn.Linear(2, 1, bias=False, device="meta"), nn.Parameter(gotensor.ones(1, 2))
    optimizer, values.note = gotensor.optim.SGD(net.parameters(), 1), "loaded"
    gotensor.utils.swap_tensors(net.weight, values)
    net(gotensor.ones(2)).backward()
    optimizer.step()
    assert net.weight.tolist() == [[0, 0]] and net.weight.note == "loaded"
    assert values.is_meta and not vars(values) and isinstance(net.weight, gotensor.FloatTensor)


def test_swapping_exchanges_classes_and_slots():
    class Tagged(gotensor.Tensor):
        __slots__ = ("tag",)

    plain, parameter = meta(2), nn.Parameter(gotensor.ones(3))
    gotensor.utils.swap_tensors(plain, parameter)
    assert type(plain) is nn.Parameter and plain.requires_grad and not parameter.requires_grad

    first, second = meta(1).as_subclass(Tagged), gotensor.ones(2).as_subclass(Tagged)
    first.tag, view = 1, second[:1]
    gotensor.utils.swap_tensors(first, second)
    assert second.tag == 1 and not hasattr(first, "tag") and view.tolist() == [1]
    with pytest.raises(RuntimeError, match="__slots__"):
        gotensor.utils.swap_tensors(first, plain)


def test_it_stays_without_data_under_cuda_on_cpu(run_python, tmp_path):
    (tmp_path / "a.py").write_text(
        "import torch\n"
        "x = torch.ones(2).cuda().to('meta').expand(10**12, 2).contiguous()\n"
        "print(torch.cat([x, x]).is_meta, torch.empty_like(x[0], device='cuda').device)\n"
        "try: x[0].cuda()\n"
        "except NotImplementedError: print('no data')\n"
    )
    printed = run_python(["-m", "gotensor", "--cuda-on-cpu", "a.py"]).stdout
    assert printed == "True cuda:0\nno data\n"
