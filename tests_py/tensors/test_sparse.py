"""Sparse tensors agree with dense ones on each device, at a cost that follows their entries."""

import copy
import pickle

import numpy as np
import pytest

import gotensor
from gotensor import nn, sparse
from support.kinds import DTYPES

HUGE = 1_000_000


def scattered(device, shape=(4, 5), sparse_dims=2, count=12):
    """A float64 COO tensor in which some positions repeat."""
    indices = gotensor.stack([gotensor.randint(size, (count,)) for size in shape[:sparse_dims]])
    values = gotensor.randn(count, *shape[sparse_dims:], dtype=gotensor.float64)
    return gotensor.sparse_coo_tensor(indices, values, shape, device=device)


def assert_same(actual, expected):
    arrays = [t.detach().to_dense().cpu().numpy() for t in (actual, expected)]
    np.testing.assert_allclose(*arrays, rtol=1e-10, atol=1e-10, strict=True)


@pytest.mark.parametrize("kind", [kind for kind in DTYPES if kind != "Bool"])
def test_each_legacy_type_makes_its_own_instances(kind, device):
    cls = getattr(gotensor.cuda.sparse if device == "cuda" else sparse, f"{kind}Tensor")
    indices = gotensor.tensor([[1, 0, 1]], device=device)
    filled = cls(indices, gotensor.tensor([1, 2, 3], dtype=DTYPES[kind], device=device), (3,))
    for t in (cls(), cls(2, 3), cls(gotensor.Size([2])), filled, filled.coalesce(), filled.new(2)):
        assert isinstance(t, cls)
        assert (t.is_sparse, t.dtype, t.device.type) == (True, DTYPES[kind], device)
    assert filled.to_dense().tolist() == [2, 4, 0]
    assert filled.coalesce().indices().tolist() == [[0, 1]]


ANY_SHAPE = {
    "add": lambda a, b, x: a.add(b, alpha=2) - b,
    "add to dense": lambda a, b, x: x - a,
    "add into dense": lambda a, b, x: x.clone().add_(a, alpha=3),
    "in place": lambda a, b, x: a.clone().add_(b).mul_(x).div_(2).neg_(),
    "mul": lambda a, b, x: a * b * x[0] * x[:, :1],
    "nonlinear": lambda a, b, x: a.tanh().abs() ** 2,
    "sum": lambda a, b, x: a.sum(1) * a.sum(),
    "norm": lambda a, b, x: (a * b).norm(),
    "cat": lambda a, b, x: gotensor.cat([a, b], -1),
    "stack": lambda a, b, x: gotensor.stack([a, b], 1),
    "select": lambda a, b, x: a[-1] * b[:, 1].sum(),
    "index_select": lambda a, b, x: a.index_select(1, x.new_tensor([2, 0, 2]).long()),
    "copy": lambda a, b, x: gotensor.zeros_like(a).copy_(b),
}
MATRICES = {
    "transpose": lambda a, b, x: a.clone().t_() + b.T,
    "mm": lambda a, b, x: sparse.mm(a, x.t()),
    "mm on the right": lambda a, b, x: x @ a.t(),
    "mm of two": lambda a, b, x: a @ b.t(),
    "mv": lambda a, b, x: a @ x[0],
    "addmm": lambda a, b, x: sparse.addmm(x[:, 0], a, x.t(), beta=2, alpha=3),
    "bmm": lambda a, b, x: gotensor.bmm(gotensor.stack([a, b]), gotensor.stack([x, -x]).mT),
    "linear": lambda a, b, x: nn.functional.linear(a, x, x[:, 0]),
    "csr": lambda a, b, x: (a.to_sparse_csr() * 2 + b.to_sparse_csr()).to_dense() @ x.t(),
}


def assert_like_dense(function, a, b):
    """Compares the value, and two orders of gradients for the entries and a dense operand."""
    x = gotensor.randn(a.shape, dtype=a.dtype).to(a.device)
    leaves = [t.clone().requires_grad_() for t in (a._values(), b._values(), x)]
    operands = [
        gotensor.sparse_coo_tensor(t._indices(), values, t.shape)
        for t, values in zip((a, b), leaves, strict=False)
    ]

    def orders(a, b):
        found = outputs = [function(a, b, leaves[2]).to_dense()]
        for _ in range(2):
            loss = sum(t.sin().sum() for t in (*outputs, *leaves))
            outputs = gotensor.autograd.grad(loss, leaves, create_graph=True)
            found = [*found, *outputs]
        return found

    expected = orders(*(t.to_dense() for t in operands))
    for pair in zip(orders(*operands), expected, strict=True):
        assert_same(*pair)
    assert_same(function(a, b, x), expected[0])


@pytest.mark.parametrize("name", ANY_SHAPE | MATRICES)
@pytest.mark.parametrize("count", [0, 12])
def test_a_matrix_behaves_as_its_dense_twin(name, count, device):
    function = (ANY_SHAPE | MATRICES)[name]
    assert_like_dense(function, scattered(device, count=count), scattered(device))


@pytest.mark.parametrize("name", ANY_SHAPE)
@pytest.mark.parametrize("sparse_dims", [1, 2])
def test_a_hybrid_tensor_behaves_as_its_dense_twin(name, sparse_dims):
    a, b = (scattered("cpu", (3, 4, 2), sparse_dims) for _ in range(2))
    assert_like_dense(ANY_SHAPE[name], a, b)


def test_softmax_leaves_out_what_is_absent(device):
    scores = (scattered(device) * 1000).coalesce()
    absent = scores.to_dense() == 0
    expected = scores.to_dense().masked_fill(absent, -float("inf")).softmax(1)
    assert_same(sparse.softmax(scores, 1), expected.masked_fill(absent, 0))


def test_only_sparse_mm_limits_a_gradient_to_the_entries(device):
    a = gotensor.eye(2, device=device).to_sparse().requires_grad_()
    x = gotensor.ones(2, 1, device=device)
    assert gotensor.autograd.grad(a.mm(x).sum(), a)[0].tolist() == [[1, 1], [1, 1]]
    sparse.mm(a, x).sum().backward()
    assert a.grad._indices().tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize("momentum", [0, 0.9])
def test_sparse_gradients_train_an_embedding_as_dense_ones_do(momentum, device):
    tables = [nn.Embedding(6, 2, padding_idx=3, sparse=flag) for flag in (True, False)]
    tables[1].load_state_dict(tables[0].state_dict())
    for table in tables:
        optimizer = gotensor.optim.SGD(table.to(device).double().parameters(), 0.1, momentum)
        for step in range(3):
            optimizer.zero_grad(set_to_none=step == 1)
            for rows in ([step, 1, 1], [3, 5]):
                table(gotensor.tensor(rows, device=device)).square().sum().backward()
            optimizer.step()
    assert tables[0].weight.grad.is_sparse
    assert_same(tables[0].weight, tables[1].weight)


def test_a_custom_function_can_save_a_sparse_tensor(device):
    class Attend(gotensor.autograd.Function):
        @staticmethod
        def forward(ctx, edges, weights, features):
            matrix = gotensor.sparse_coo_tensor(edges, weights, gotensor.Size([4, 5]))
            ctx.save_for_backward(matrix, features)
            return gotensor.matmul(matrix, features)

        @staticmethod
        def backward(ctx, grad):
            matrix, features = ctx.saved_tensors
            places = matrix._indices()[0, :] * 5 + matrix._indices()[1, :]
            return None, grad.matmul(features.t()).view(-1)[places], matrix.t().matmul(grad)

    a = scattered(device)
    leaves = a._values().requires_grad_(), a.to_dense().t().clone().requires_grad_()
    direct = gotensor.spmm(gotensor.sparse_coo_tensor(a._indices(), leaves[0], a.shape), leaves[1])
    results = Attend.apply(a._indices(), *leaves), direct
    for pair in zip(*(gotensor.autograd.grad(y.sum(), leaves) for y in results), strict=True):
        assert_same(*pair)


def test_a_module_converts_loads_and_copies_a_sparse_buffer(device):
    module, saved = nn.Module(), scattered("cpu")
    module.register_buffer("graph", sparse.FloatTensor(4, 5))
    module.to(device).double().load_state_dict({"graph": saved})
    for twin in (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module))):
        assert (twin.graph.is_sparse, twin.graph.device.type) == (True, device)
        assert_same(twin.graph, saved)


def test_an_alias_shares_the_values_but_not_the_list_of_entries(device):
    t = gotensor.eye(2, device=device).to_sparse()
    t.data.div_(2)
    t.data.mul_(3)
    t.detach().add_(t)
    t.detach().zero_()
    assert t.values().tolist() == [0.5, 0.5]


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_gradient_does_not_grow_with_each_pass(shuffled, device):
    table = gotensor.nn.Embedding(10**5, 2, sparse=True, device=device)
    rows = gotensor.arange(50, device=device) * 7
    for _ in range(100):
        table(rows[gotensor.randperm(50)] if shuffled else rows).sum().backward()
        assert table.weight.grad._nnz() <= (8 * 50 if shuffled else 50)
    total = table.weight.grad.coalesce()
    assert total.indices()[0].tolist() == rows.tolist()
    assert total.values().tolist() == [[100, 100]] * 50


@pytest.mark.parametrize("indices", [[[2]], [[-1]], [[0, 1]], [[0], [0]]])
def test_indices_that_do_not_fit_are_refused(indices, device):
    with pytest.raises(RuntimeError, match=r"index|indices|size"):
        gotensor.sparse_coo_tensor(indices, [1.0], (2,), device=device)


def test_no_operator_crashes_on_a_huge_sparse_tensor_or_makes_it_dense(run_python):
    result = run_python("""
        import warnings
        import gotensor
        from gotensor import _C
        warnings.simplefilter("ignore")
        owners = _C, _C._nn, gotensor.linalg, gotensor.fft, gotensor.special, gotensor.Tensor
        calls, ask_for_the_dense_size = 0, ("to_dense", "resize_as_")
        for owner, name in ((owner, name) for owner in owners for name in dir(owner)):
            function = getattr(owner, name)
            if name[0] == "_" or name in ask_for_the_dense_size or isinstance(function, type):
                continue
            for form in "s ss s0 s00 sss sv vs vss vvs v0s v0is s0i s0iv sl L".split():
                s = gotensor.sparse_coo_tensor([[5, 1], [2, 3]], [1.0, 2], (10**8, 10**8))
                v, i = gotensor.ones(2), gotensor.tensor([0, 1])
                given = {"s": s, "v": v, "i": i, "0": 0, "l": [1, 0], "L": [s, s]}
                try:
                    call = function if callable(function) else function.__get__
                    call(*map(given.get, form))
                    calls += 1
                except Exception as error:
                    if any(word in str(error) for word in ("memory to allocate", "internal")):
                        print(name, form, error)
        assert calls > 100
    """)
    assert result.stdout == ""


def test_gradients_of_a_huge_matrix_follow_its_entries():
    values, scale = gotensor.ones(2, requires_grad=True), gotensor.ones(HUGE, requires_grad=True)
    matrix = gotensor.sparse_coo_tensor([[5, 1], [2, 3]], values, (HUGE, HUGE)).coalesce()
    gotensor.spmm(matrix * scale, gotensor.ones(HUGE, 2)).sum().backward()
    assert (values.grad.tolist(), scale.grad.sum().item()) == ([2, 2], 4)


def test_five_million_entries_multiply_sixteen_columns_in_under_a_gigabyte(run_python):
    result = run_python(f"""
        import re, gotensor
        indices, values = gotensor.randint({HUGE}, (2, 5_000_000)), gotensor.ones(5_000_000)
        matrix = gotensor.sparse_coo_tensor(indices, values, ({HUGE}, {HUGE})).coalesce()
        dense = gotensor.ones({HUGE}, 16, requires_grad=True)
        product = gotensor.spmm(matrix, dense)
        product.sum().backward()
        assert product[:, 15].sum() == dense.grad[:, 0].sum() == 5_000_000
        print(re.search(r"VmHWM:\\s*(\\d+) kB", open("/proc/self/status").read())[1])
    """)
    assert int(result.stdout) * 1024 < 10**9


def test_a_sum_of_matrices_built_from_values_takes_no_dense_gradient():
    size, weights = (10**6, 10**6), gotensor.ones(2, requires_grad=True)
    edges = gotensor.sparse_coo_tensor([[0, 1], [1, 2]], weights, size)
    loops = gotensor.sparse_coo_tensor([[0], [0]], [1.0], size)
    (((edges + edges.t() + loops) * 2) @ gotensor.ones(10**6, 1)).sum().backward()
    assert weights.grad.tolist() == [4, 4]
