"""The legacy types, their constructors and their storages behave as PyTorch's do."""

import pytest
import torch

import gotensor
from support.outcomes import outcome, snippets, split_mark

KINDS = ["Byte", "Char", "Short", "Int", "Long", "Half", "BFloat16", "Float", "Double", "Bool"]

# In these, `cls` is each dense CPU type in turn, and `store` its storage class.
FOR_EACH_TYPE = snippets("""
    cls(), cls([]), cls([[], []]), cls(0), cls(device="cpu")
    cls(4).shape, cls(2, 0, 3).shape, cls(cube.shape).shape, cls(T.Size([])).shape
    cls(i[0], i[2]).shape, cls(np.int32(2), 3).shape, cls(size=[1, 2]).shape
    cls([[1, 0], [5, 7]]), cls((2, 3)), cls(range(4)), cls([True, 2, 3.75])
    cls([np.int64(1), np.int8(2)]), cls([i[0], i[2]]), cls([np.arange(2), np.arange(2)])
    cls(np.arange(6).reshape(2, 3).T), cls(np.array([0.5, 2.5])), cls(np.array(4.0))
    cls([-1])
    cls(store([1, 0]))
    cls(None)  # raises TypeError
    cls(1.5)  # raises TypeError
    cls(-2)  # raises RuntimeError
    cls(2, 2.0)  # raises TypeError
    cls([1], [2])  # raises TypeError
    cls([[1, 2], [3]])  # raises ValueError
    cls([1, [2]])  # raises TypeError
    cls([None])  # raises TypeError
    cls(["1"])  # raises ValueError
    cls([1], requires_grad=True)  # raises TypeError
    cls([1], device="cuda")  # raises RuntimeError
    t = cls([1]); t.new([2]), t.new(), t.new(2, 1).shape, t.new(t), t.new(t.storage())
    t = cls([1]); t.new_zeros(2), t.new_ones(()), t.new_full((1,), 3), t.new_tensor([[2.5]])
    t = cls([1]); t.type(), T.typename(t), t.storage_type(), t.element_size(), t.is_signed()
    v.type(cls), v.type(cls().type()), v.type_as(cls()), w.type(cls), v.type(cls) is v
    [c.__name__ for c in T._tensor_classes if isinstance(cls(), c)]
    s = store([1, 0, 1]); s.tolist(), s[-1], len(s), s.nbytes(), s.dtype, s.type(), repr(s)
    s = store([1, 0]); s.untyped().tolist(), s.double().tolist(), s.fill_(1).tolist()
    s = store(2); type(s), isinstance(s, store), isinstance(s, T.FloatStorage), s.device
    store([1])[1]  # raises IndexError
""")

# Each of these gives a value with the types beside it, and raises with the others.
FLOATS = ["Half", "BFloat16", "Float", "Double"]
FOR_SOME_TYPES = {
    "cls([200])  # raises RuntimeError": [kind for kind in KINDS if kind != "Char"],
    "cls([70000])  # raises RuntimeError": ["Int", "Long", *FLOATS, "Bool"],
    "cls([2**40])  # raises RuntimeError": ["Long", *FLOATS, "Bool"],
    "cls([T.nan])  # raises RuntimeError": [*FLOATS, "Bool"],
    "cls(v)  # raises TypeError": ["Float"],
    "cls(i)  # raises TypeError": ["Long"],
    "cls(v.storage())  # raises RuntimeError": ["Float"],
    "T.set_default_tensor_type(cls), T.Tensor([1]), T.ones(1), T.tensor([0.5]), i / 2, T.Storage"
    "  # raises TypeError": FLOATS,
    "T.set_default_dtype(cls.dtype), T.Tensor().type(), i * 0.5, T.full((1,), 1.0), v + 1"
    "  # raises TypeError": FLOATS,
}

OTHERS = snippets("""
    T.Tensor(i), T.Tensor(w), T.Tensor([[1, 2]]), T.Tensor(np.arange(2)), T.Tensor()
    a = np.ones(2, "f"); T.FloatTensor(a)[0] = 5; a
    T.FloatTensor(x, device="cpu")  # raises RuntimeError
    T.FloatTensor(T.UntypedStorage(8)).shape
    T.FloatTensor(2**40, 2**40)  # raises RuntimeError
    T.cuda.FloatTensor.is_cuda, T.cuda.FloatTensor.__module__, T.cuda.sparse.IntTensor.__name__
    T.FloatTensor.shape is T.Tensor.shape, T.FloatTensor.sum(v)
    T.FloatTensor.no_such_thing  # raises AttributeError
    i.type(T.Tensor), i.type("torch.Tensor"), x.type(dtype=T.int8), x.type(None)
    x.type(3)  # raises TypeError
    x.type("FloatTensor")  # raises ValueError
    x.to(T.FloatTensor)  # raises TypeError
    x.float(memory_format=T.preserve_format)
    T.autograd.Variable(w * 2), T.autograd.Variable(v, requires_grad=True), T.autograd.Variable()
    T.autograd.Variable([1])  # raises TypeError
    T.autograd.Variable(i, requires_grad=True)  # raises RuntimeError
    T.set_default_tensor_type(None)  # raises TypeError
    T.set_default_tensor_type("torch.Missing")  # raises AttributeError
    T.set_default_dtype(None)  # raises TypeError
    T.FloatTensor().set_(v.storage(), 1, (2,), (1,)), T.FloatTensor().set_(x.t()), v.set_()
    i.set_(v)  # raises RuntimeError
    x.t().resize_(4), x.resize_(2, 2)
    T.UntypedStorage(b"ab").tolist()
    T.IntStorage.from_buffer(b"abcd", "big").tolist()
    repr(i.byte().untyped_storage())
    T.tensor([np.arange(3)[::-1]])
    T.tensor([True, 2]), T.tensor([1, 2.5]), T.tensor([np.float64(1)]), T.tensor([scalar, scalar])
    T.tensor([v, v])  # raises ValueError
    T.tensor(None)  # raises RuntimeError
    T.tensor(2**63)  # raises ValueError
""")


def by_name(library):
    return {repr(cls).replace("gotensor", "torch"): cls for cls in library._tensor_classes}


@pytest.mark.parametrize("name", sorted(by_name(torch)))
def test_a_type_object_has_the_same_properties(name):
    ours, theirs = by_name(gotensor)[name], by_name(torch)[name]
    for attribute in ("dtype", "layout", "is_cuda", "is_xpu", "is_sparse", "is_sparse_csr"):
        assert repr(getattr(ours, attribute)) == repr(getattr(theirs, attribute))


@pytest.mark.parametrize("snippet", [*FOR_EACH_TYPE, *FOR_SOME_TYPES])
def test_each_dense_type_agrees(snippet):
    for kind in KINDS:
        code = split_mark(snippet)[0] if kind in FOR_SOME_TYPES.get(snippet, ()) else snippet
        program = f"cls, store = T.{kind}Tensor, T.{kind}Storage; {code}"
        assert outcome(gotensor, program) == outcome(torch, program), kind


@pytest.mark.parametrize("snippet", OTHERS)
def test_other_forms_agree(snippet):
    assert outcome(gotensor, snippet) == outcome(torch, snippet)
