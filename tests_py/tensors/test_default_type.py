"""The default tensor type, dtype and device."""

import pytest

import gotensor
from support.kinds import DTYPES, legacy_class

SETTERS = {
    "class": lambda kind: gotensor.set_default_tensor_type(getattr(gotensor, f"{kind}Tensor")),
    "name": lambda kind: gotensor.set_default_tensor_type(f"torch.{kind}Tensor"),
    "own name": lambda kind: gotensor.set_default_tensor_type(f"gotensor.{kind}Tensor"),
    "dtype": lambda kind: gotensor.set_default_dtype(DTYPES[kind]),
}


def floats():
    """Tensors whose dtype and device nothing but the defaults decide."""
    return [
        gotensor.tensor([0.5]),
        gotensor.empty(1),
        gotensor.full((1,), 0.5),
        gotensor.rand(1),
        gotensor.linspace(0, 1, 2),
        gotensor.arange(0.5),
        gotensor.arange(2) / 2,
        gotensor.arange(2) * 0.5,
        gotensor.arange(2).exp(),
        gotensor.nn.Linear(1, 1).weight,
    ]


def defaults():
    return (
        gotensor.get_default_tensor_type(),
        gotensor.get_default_dtype(),
        gotensor.get_default_device(),
        gotensor.Storage,
    )


def test_the_defaults_start_as_float32_on_the_cpu():
    cpu = gotensor.device("cpu")
    assert defaults() == (gotensor.FloatTensor, gotensor.float32, cpu, gotensor.FloatStorage)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["Half", "BFloat16", "Double"])
@pytest.mark.parametrize("setter", SETTERS)
def test_the_default_steers_factories_promotion_and_storage(setter, kind):
    SETTERS[setter](kind)
    assert gotensor.get_default_dtype() is DTYPES[kind]
    assert gotensor.Storage is legacy_class(f"{kind}Storage", "cpu")
    assert {t.type() for t in (*floats(), gotensor.Tensor([1]))} == {f"torch.{kind}Tensor"}


def test_the_default_leaves_explicit_types_alone():
    single = gotensor.ones(1)
    gotensor.set_default_dtype(gotensor.float64)
    assert (single * 0.5).dtype is gotensor.FloatTensor(1).dtype is gotensor.float32
    assert gotensor.tensor([1]).dtype is gotensor.arange(2).dtype is gotensor.int64


@pytest.mark.parametrize(
    ("setter", "value", "error"),
    [
        (gotensor.set_default_tensor_type, gotensor.ShortTensor, TypeError),
        (gotensor.set_default_tensor_type, gotensor.sparse.DoubleTensor, TypeError),
        (gotensor.set_default_tensor_type, gotensor.Tensor, TypeError),
        (gotensor.set_default_tensor_type, gotensor.float16, TypeError),
        (gotensor.set_default_tensor_type, "torch.QuadTensor", AttributeError),
        (gotensor.set_default_dtype, gotensor.int32, TypeError),
        (gotensor.set_default_dtype, gotensor.HalfTensor, TypeError),
        (gotensor.set_default_dtype, None, TypeError),
        (gotensor.set_default_device, "abacus", RuntimeError),
    ],
)
def test_a_refused_call_changes_nothing(setter, value, error):
    gotensor.set_default_dtype(gotensor.float64)
    before = defaults()
    with pytest.raises(error):
        setter(value)
    assert defaults() == before


def test_a_cuda_type_steers_the_device_too(cuda):
    gotensor.set_default_tensor_type("torch.cuda.FloatTensor")
    assert {t.type() for t in (*floats(), gotensor.Tensor([1]))} == {"torch.cuda.FloatTensor"}
    assert gotensor.Storage is gotensor.cuda.FloatStorage
    assert not gotensor.FloatTensor(1).is_cuda
    assert not gotensor.empty(1, device="cpu").is_cuda
    gotensor.set_default_dtype(gotensor.float64)
    assert gotensor.empty(1).type() == "torch.cuda.DoubleTensor"


def test_the_default_device_steers_factories_but_not_constructors(cuda):
    on_cpu = gotensor.ones(1)
    gotensor.set_default_device(cuda)
    assert gotensor.get_default_device() == gotensor.device("cuda:0")
    assert all(tensor.is_cuda for tensor in floats())
    assert not any(t.is_cuda for t in (gotensor.Tensor(1), on_cpu + 1, on_cpu.new_ones(1)))
    with gotensor.device("cpu"):
        assert not gotensor.empty(1).is_cuda
    assert gotensor.empty(1).is_cuda
