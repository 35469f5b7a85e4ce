"""What a transform's tensors do where PyTorch can't be the judge, and that nothing is lost."""

import threading

import pytest

import gotensor as T
from gotensor import nn
from gotensor.autograd import forward_ad
from gotensor.func import functional_call, grad, hessian, jacfwd, jacrev, jvp, vmap
from gotensor.nn import functional as F
from gotensor.testing import assert_close


@pytest.mark.parametrize("jacobian", [jacrev, jacfwd])
def test_a_view_made_before_a_write_sees_its_derivative(jacobian):
    def function(x):
        buffer = T.zeros(3)
        tail = buffer[1:]
        buffer[1] = x[0] * x[1]
        tail += x.sin()
        return tail * buffer.sum()

    x = T.tensor([0.5, 2.0])
    assert_close(jacobian(function)(x), T.autograd.functional.jacobian(function, x))


def test_a_captured_tensor_keeps_what_was_written_and_becomes_plain():
    buffer = T.zeros(2)
    assert grad(lambda x: buffer.copy_(x * x).sum())(T.tensor([1.0, 3.0])).tolist() == [2, 6]
    assert not buffer.requires_grad and buffer.numpy().tolist() == [1, 9]


def test_a_refused_write_leaves_its_target_alone():
    norm = nn.BatchNorm1d(2)
    with pytest.raises(RuntimeError, match="a tensor that has none"):
        vmap(grad(lambda x: norm(x).sum()))(T.randn(3, 4, 2))
    assert norm.running_mean.tolist() == [0, 0]


def test_a_view_whose_base_was_dropped_cannot_gain_a_batch():
    part = T.zeros(4)[:2]
    with pytest.raises(RuntimeError, match="a tensor that has none"):
        vmap(lambda x: part.__setitem__(0, x) or x)(T.ones(3))
    assert part.tolist() == [0, 0]


def test_an_optimizer_can_step_inside_a_dual_level():
    weight = nn.Parameter(T.ones(2))
    with forward_ad.dual_level():
        (weight * forward_ad.make_dual(T.ones(2), T.full((2,), 3.0))).sum().backward()
        assert forward_ad.unpack_dual(weight.grad).tangent.tolist() == [3, 3]
        T.optim.SGD([weight], 0.5).step()
    weight.grad = None
    weight.square().sum().backward()
    assert weight.is_leaf and weight.tolist() == [0.5, 0.5] and weight.grad.tolist() == [1, 1]


def test_a_batched_scalar_is_an_index_and_a_batched_mask_takes_one_value():
    def function(row, place):
        row = row.clone()
        row[row < 0] = 0
        row[place] = -row[place]
        return row

    rows = T.tensor([[1.0, -2, 3], [4, 5, -6]])
    assert vmap(function)(rows, T.tensor([2, 0])).tolist() == [[1, 0, -3], [-4, 5, 0]]


def test_cond_chooses_for_each_member():
    choose = vmap(lambda x: T.cond(x.sum() > 0, lambda x: x + 1, lambda x: x - 1, (x,)))
    assert choose(T.tensor([[1.0], [-1.0]])).tolist() == [[2], [-2]]


def test_a_dual_that_was_made_a_leaf_stays_one():
    with forward_ad.dual_level():
        x = forward_ad.make_dual(T.ones(2), T.ones(2)).requires_grad_()
        loss = (3 * x).sum()
    loss.backward()
    assert x.is_leaf and x.grad.tolist() == [3, 3]


def test_an_expanded_input_has_a_derivative_for_each_element():
    assert_close(hessian(lambda x: (x**3).sum())(T.ones(()).expand(2)), 6 * T.eye(2))


@pytest.mark.parametrize(
    "read",
    [
        "x.data_ptr()",
        "x.numpy()",
        "x.untyped_storage().tolist()",
        "x.__dlpack__()",
        "x.set_(T.ones(2))",
        "x.resize_(5)",
        "x.to_sparse()",
        "x.share_memory_()",
        "setattr(x, 'data', T.ones(2))",
        "setattr(T.ones(2), 'data', x)",
        "__import__('pickle').dumps(x)",
    ],
)
@pytest.mark.parametrize("transform", [vmap, jacrev, jacfwd])
def test_a_wrapper_has_no_memory_to_reach(transform, read):
    with pytest.raises((RuntimeError, BufferError)):
        transform(lambda x: (eval(read, {"x": x, "T": T}), x)[1])(T.ones(2, 2))


@pytest.mark.parametrize("transform", [vmap, jacrev, jacfwd])
def test_a_sparse_constant_can_multiply(transform):
    matrix, x = T.tensor([[0.0, 2], [3, 0]]), T.randn(2, 2)
    sparse = matrix.to_sparse()
    got = transform(lambda u: T.sparse.mm(sparse, u.reshape(2, -1)))(x)
    assert_close(got, transform(lambda u: matrix @ u.reshape(2, -1))(x))


def test_common_layers_need_no_loop():
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.table, self.cell = nn.Embedding(5, 4), nn.LSTM(4, 4, batch_first=True)
            self.block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
            self.images = nn.Sequential(nn.Conv2d(1, 2, 2), nn.GroupNorm(1, 2), nn.MaxPool2d(2))

        def forward(self, words):
            states = self.block(self.cell(self.table(words))[0])
            square = states.mT @ states + T.eye(4)
            solved = T.linalg.solve(square, T.linalg.cholesky(square)) * T.logdet(square)[:, None]
            return F.cross_entropy(self.images(solved[:, None]).flatten(1), words[:, 0] % 2)

    net, loops = Net(), T._C._vmap_loops()
    weights = dict(net.named_parameters())
    slope = grad(lambda p, words: functional_call(net, p, words))
    found = vmap(slope, (None, 0), randomness="different")(weights, T.randint(5, (3, 1, 6)))
    assert all(found[name].shape == (3, *p.shape) for name, p in weights.items())
    assert T._C._vmap_loops() == loops


def test_transforms_leak_nothing():
    net, x = nn.Sequential(nn.Linear(3, 3), nn.LayerNorm(3), nn.Tanh()), T.randn(4, 3)

    def function(row):
        buffer = row.new_zeros(3)
        buffer[1:] = net(row).sort()[0][:2]
        return buffer.median() + buffer.prod()

    def run():
        vmap(hessian(function))(x)
        with forward_ad.dual_level():
            function(forward_ad.make_dual(x[0], x[1]))
        with pytest.raises(RuntimeError, match="no one value"):
            vmap(grad(lambda row: function(row).item()))(x)

    in_use = T._C._host_bytes_in_use()
    run()
    assert T._C._host_bytes_in_use() == in_use


def test_another_thread_is_not_under_the_transform():
    drawn = []

    def function(x):
        thread = threading.Thread(target=lambda: drawn.append(T.rand(2).tolist()))
        thread.start()
        thread.join()
        return x

    vmap(function)(T.ones(3))
    assert len(drawn[0]) == 2


def test_batched_gradients_pass_through_a_step_that_vmap_cannot_batch():
    class Double(T.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 2)
        backward = staticmethod(lambda ctx, g: T.from_numpy(g.numpy() * 2))

    x = T.ones(2, requires_grad=True)
    (rows,) = T.autograd.grad(Double.apply(x), x, T.eye(2), is_grads_batched=True)
    assert rows.tolist() == [[2, 0], [0, 2]]


def test_gradcheck_finds_a_wrong_tangent():
    class Triple(T.autograd.Function):
        forward = staticmethod(lambda x: x * 3)
        setup_context = staticmethod(lambda ctx, inputs, output: None)
        backward = staticmethod(lambda ctx, g: g * 3)
        jvp = staticmethod(lambda ctx, t: t * 2)

    x = T.ones(2, dtype=T.float64, requires_grad=True)
    assert T.autograd.gradcheck(Triple.apply, x)
    with pytest.raises(RuntimeError, match="tangent of output 0"):
        T.autograd.gradcheck(Triple.apply, x, check_forward_ad=True)


def test_transforms_run_on_each_device(device):
    def run(on):
        T.manual_seed(0)
        weight, x = T.randn(3, 3).to(on), T.randn(2, 3).to(on)
        function = lambda row: (weight @ row).softmax(0)[1:].sum()  # noqa: E731
        return vmap(lambda row: jvp(grad(function), (row,), (row,))[1])(x)

    assert run("meta").is_meta and run("meta").shape == (2, 3)
    assert_close(run(device), run("cpu").to(device))


def test_a_custom_operator_is_mapped_by_a_loop_or_by_its_rule():
    @T.library.custom_op("transformed::scale", mutates_args=())
    def scale(x: T.Tensor, by: float) -> T.Tensor:
        return T.from_numpy(x.detach().numpy() * by)

    scale.register_autograd(lambda ctx, g: (g * 3, None))
    x = T.ones(2, 2, requires_grad=True)
    assert T.autograd.grad(vmap(scale, (0, None))(x, 3.0).sum(), x)[0].tolist() == [[3, 3]] * 2
    scale.register_vmap(lambda info, dims, x, by: (scale(x, by * info.batch_size), dims[0]))
    assert vmap(scale, (0, None))(x, 3.0).tolist() == [[6, 6]] * 2
    with pytest.raises(RuntimeError, match="can't differentiate"):
        jvp(lambda u: scale(u, 3.0), (x,), (x,))


@pytest.mark.parametrize("transform", [vmap, jacrev, hessian])
def test_compile_can_be_inside_or_outside(transform):
    def function(x):
        return (x.sin() * x.flip(0)).softmax(0)[1:].sum()

    x = T.randn(2, 3)
    for compiled in (T.compile(transform(function)), transform(T.compile(function))):
        for _ in range(2):
            assert_close(compiled(x), transform(function)(x))


@pytest.mark.parametrize("make", [T.zeros_like, lambda x: x.new_zeros(2)])
def test_a_tensor_made_from_a_nested_batch_can_be_written_to(make):
    x = T.randn(4, 3, 2)
    assert_close(vmap(vmap(lambda each: make(each).add_(each)))(x), x)


def test_a_slice_that_is_filled_twice_counts_once():
    values = T.ones(2, requires_grad=True)
    fill = vmap(lambda value: T.zeros(3, 4).index_fill(0, T.tensor([2, 0, 2]), value))
    fill(values).sum().backward()
    assert values.grad.tolist() == [8, 8]


@pytest.mark.parametrize("option", [{"padding_idx": 0}, {"scale_grad_by_freq": True}])
def test_an_embeddings_options_change_its_gradient_but_not_its_tangent(option):
    index, weights, tangents = T.tensor([2, 0, 2]), T.randn(2, 3, 4), T.randn(2, 3, 4)

    def look_up(weight):
        return F.embedding(index, weight, **option)

    assert_close(jvp(look_up, (weights[0],), (tangents[0],))[1], tangents[0, index])
    assert_close(jvp(vmap(look_up), (weights,), (tangents,))[1], tangents[:, index])


@pytest.mark.parametrize("function", [lambda x: x + 1, lambda x: T.empty(2).copy_(x)])
def test_a_new_tensor_has_a_tangent_of_its_own(function):
    tangent = T.ones(2)
    jvp(function, (T.ones(2),), (tangent,))[1].zero_()
    assert tangent.tolist() == [1, 1]


def test_the_tangent_of_a_host_scalar_follows_it_to_another_device():
    _, tangent = jvp(lambda x: T.ones(2, device="meta") * x, (T.ones(()),), (T.ones(()),))
    assert (tangent.device.type, tangent.shape) == ("meta", (2,))


def test_linearize_gives_zeros_for_an_integer_result():
    _, linear = T.func.linearize(lambda x: (x.argmax(), x * x), T.tensor([1.0, 2.0]))
    assert [t.tolist() for t in linear(T.ones(2))] == [0, [2, 4]]


def test_functional_call_hands_back_a_buffer_that_was_assigned():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("calls", T.tensor(0))

        def forward(self):
            self.calls = self.calls + 1

    counter, state = Counter(), {"calls": T.tensor(5)}
    functional_call(counter, state)
    assert (state["calls"].item(), counter.calls.item()) == (6, 0)


@pytest.mark.parametrize("step", [T.sin, lambda x: x[:], lambda x: T.zeros(2).copy_(x)])
def test_linearize_follows_a_step_under_no_grad_as_jvp_does(step):
    function, x, tangent = T.no_grad()(step), T.randn(2), T.randn(2)
    assert_close(T.func.linearize(function, x)[1](tangent), jvp(step, (x,), (tangent,))[1])


def test_linearize_keeps_the_draws_of_its_first_run():
    output, linear = T.func.linearize(T.no_grad()(F.dropout), T.ones(50))
    state = T.get_rng_state()
    assert_close(linear(T.ones(50)), output)
    assert T.get_rng_state().equal(state)
