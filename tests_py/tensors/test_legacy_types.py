"""The 38 type objects, their metaclass, and conversions between the types."""

import copy
import importlib
import pickle

import numpy as np
import pytest

import gotensor
from support.kinds import DTYPES, legacy_class

NAMES = [
    (f"gotensor{place}{layout}", kind)
    for place in ("", ".cuda")
    for layout in ("", ".sparse")
    for kind in DTYPES
    if not (layout and kind == "Bool")
]


def find(module, kind):
    return getattr(importlib.import_module(module), f"{kind}Tensor")


def test_all_38_types_are_registered():
    assert len(NAMES) == 38
    assert gotensor._tensor_classes == {find(*name) for name in NAMES}


@pytest.mark.parametrize(("module", "kind"), NAMES)
def test_a_type_describes_itself(module, kind):
    cls, sparse = find(module, kind), "sparse" in module
    assert repr(cls) == f"<class '{module}.{kind}Tensor'>"
    assert type(cls) is gotensor.tensortype
    assert cls.__mro__ == (cls, object)
    assert cls.dtype is DTYPES[kind]
    assert cls.layout is (gotensor.sparse_coo if sparse else gotensor.strided)
    assert (cls.is_cuda, cls.is_sparse) == ("cuda" in module, sparse)
    assert (cls.is_xpu, cls.is_sparse_csr) == (False, False)


@pytest.mark.parametrize(("module", "kind"), NAMES)
def test_a_type_is_final_immutable_and_copied_by_name(module, kind):
    cls = find(module, kind)
    with pytest.raises(TypeError):
        type("Derived", (cls,), {})
    with pytest.raises(TypeError):
        cls.extra = 1
    with pytest.raises(TypeError):
        del cls.dtype
    assert pickle.loads(pickle.dumps(cls)) is copy.deepcopy(cls) is cls


def test_tensors_methods_are_reachable_on_a_type():
    assert gotensor.IntTensor.neg(gotensor.ones(1)).tolist() == [-1]
    assert gotensor.cuda.sparse.FloatTensor.backward is gotensor.Tensor.backward
    assert not hasattr(gotensor.FloatTensor, "no_such_method")


@pytest.mark.parametrize("kind", DTYPES)
def test_a_tensor_is_an_instance_of_exactly_one_type(kind, device):
    tensor = gotensor.empty(1, dtype=DTYPES[kind], device=device)
    matches = [cls for cls in gotensor._tensor_classes if isinstance(tensor, cls)]
    assert matches == [legacy_class(f"{kind}Tensor", device)]
    assert type(tensor) is gotensor.Tensor
    assert tensor.type() == gotensor.typename(tensor)
    assert tensor.type() == f"torch.{'cuda.' * tensor.is_cuda}{kind}Tensor"


def test_other_things_are_no_instances():
    others = [0.5, None, np.zeros(1, "f"), gotensor.FloatStorage(1), gotensor.float32, object]
    assert not any(isinstance(x, cls) for x in others for cls in gotensor._tensor_classes)


def test_subclasses_are_instances_by_their_dtype():
    assert isinstance(gotensor.nn.Parameter(gotensor.ones(1).half()), gotensor.HalfTensor)
    assert isinstance(type("Mine", (gotensor.Tensor,), {})(1), gotensor.FloatTensor)


def test_isinstance_follows_a_change_of_data(device):
    tensor = gotensor.ones(1)
    tensor.data = gotensor.ones(1, dtype=gotensor.int64, device=device)
    assert isinstance(tensor, legacy_class("LongTensor", device))
    assert not isinstance(tensor, gotensor.FloatTensor)


@pytest.mark.parametrize("kind", DTYPES)
def test_type_converts_by_class_by_name_and_by_dtype(kind):
    source, cls = gotensor.tensor([0.0, 1.0]), legacy_class(f"{kind}Tensor", "cpu")
    for wanted in (cls, f"torch.{kind}Tensor", f"gotensor.{kind}Tensor", cls.dtype):
        converted = source.type(wanted)
        assert (converted.dtype, converted.tolist()) == (cls.dtype, [0, 1])
        assert converted.type(wanted) is converted
    assert source.type_as(cls()).dtype is cls.dtype


def test_a_conversion_passes_gradients_back(device):
    w = gotensor.ones(2, requires_grad=True)
    w.type(legacy_class("DoubleTensor", device)).sum().backward()
    assert isinstance(w.grad, gotensor.FloatTensor)
    assert w.grad.tolist() == [1, 1]


def test_an_unknown_type_is_named_in_the_error():
    with pytest.raises(ValueError, match="QuadTensor"):
        gotensor.ones(1).type("torch.QuadTensor")
    with pytest.raises(TypeError):
        gotensor.ones(1).type(3)
