"""The old ways of Variables, Functions and backward passes."""

import copy
import gc
import pickle
import weakref

import pytest

import gotensor as torch
from gotensor import autograd, nn
from gotensor.autograd import Function, Variable


def test_a_tensor_has_the_type_variable():
    for tensor in (Variable(torch.ones(1)) * 2, Variable(torch.ones(1), volatile=True)):
        assert type(tensor) == Variable == type(tensor) == torch.Tensor  # noqa: E721
    assert tuple != Variable  # noqa: E721


def test_volatile_spreads_to_results_and_to_nothing_else(device):
    layer, x = nn.LSTM(2, 2).to(device), torch.ones(1, 1, 2, device=device)
    output, (hidden, _) = layer(Variable(x, volatile=True))
    result = torch.cat([layer(x)[0], output]).sum()
    assert all(t.volatile and not t.requires_grad for t in (output, hidden, result))
    assert not any(t.volatile for t in (x, output.data, output.detach(), Variable(output)))
    assert layer(output.data)[0].requires_grad
    with pytest.raises(RuntimeError, match="volatile"):
        result.backward()


def test_volatile_can_be_set_and_cleared():
    weight, x = torch.ones(1, requires_grad=True), Variable(torch.ones(1))
    x.volatile = True
    assert not (weight * x).requires_grad
    assert repr(x) == f"{x}" == repr(pickle.loads(pickle.dumps(x))) == "tensor([1.])"
    assert copy.deepcopy(x).volatile
    x.volatile = False
    assert (weight * x).requires_grad


@pytest.mark.parametrize(
    ("change", "shape"),
    [
        (lambda data: data.resize_(3).resize_(4), (4,)),
        (lambda data: data.resize_as_(data.new(5)), (5,)),
        (lambda data: data.set_(data.new(6)), (6,)),
        (lambda data: data.data.t_().unsqueeze_(0), (1, 2, 1)),
    ],
)
def test_reshaping_data_reshapes_its_variable(change, shape, device):
    v = Variable(torch.zeros(1, 2, device=device), requires_grad=True)
    change(v.data).fill_(2)
    assert (v.shape, v.requires_grad) == (shape, True)
    assert (v == 2).all()


def test_data_lets_go_of_its_variable():
    v = Variable(torch.zeros(1))
    old, v.data = v.data, torch.ones(2)
    old.resize_(3)
    assert v.tolist() == [1, 1]
    data, v = v.data, weakref.ref(v)
    assert v() is None and vars(data) == {}
    assert data.resize_(1).shape == (1,)


def test_a_pass_takes_the_old_arguments(device):
    x, one = torch.ones(2, device=device, requires_grad=True), torch.ones(1, device=device)
    loss = (x * x).sum()
    loss.backward(one, retain_variables=True)
    loss.view(1).backward(gradient=one[0], retain_variables=True)
    autograd.backward(variables=[loss], grad_variables=[one], retain_variables=True)
    assert x.grad.tolist() == [6, 6]
    assert autograd.grad(loss, x, -one)[0].tolist() == [-2, -2]


def test_reinforce_follows_the_log_probability(device):
    p = torch.tensor([[0.25, 0.75]], device=device, requires_grad=True)
    choice, coin, noisy = p.multinomial(), p.bernoulli(), torch.normal(means=p, std=1.0)
    values = p.detach()
    scores = [
        torch.zeros_like(p).scatter(1, choice, 1) / values - 1,
        (coin.detach() - values) / (values * (1 - values)),
        noisy.detach() - values,
    ]
    for sample, score in zip((choice, coin, noisy), scores, strict=True):
        p.grad = None
        sample.reinforce(2)
        autograd.backward([sample], [None])
        torch.testing.assert_close(p.grad, -2 * score)
    with pytest.raises(RuntimeError, match="multinomial"):
        values.multinomial().reinforce(1)


class Scaled(Function):
    def __init__(self, factor):
        self.factor = factor

    def forward(self, a, b):
        assert not a.requires_grad
        self.save_for_backward(a, b)
        return a * b * self.factor

    def backward(self, gradient):
        (a, b), gradient = self.saved_tensors, gradient * self.factor
        return gradient * b, gradient * a if self.needs_input_grad[1] else None


def test_an_instance_keeps_a_context_for_each_call(device):
    x, scaled = torch.ones(1, device=device, requires_grad=True), Scaled(2)
    y = scaled(scaled(x, x.data * 3), x)
    y.backward()
    assert (y.item(), x.grad.item(), y.grad_fn.name()) == (12, 24, "ScaledBackward")
    assert not scaled(x, Variable(x, volatile=True)).requires_grad


def test_an_instance_goes_with_its_graph():
    x, scaled = torch.ones(1, requires_grad=True), Scaled(2)
    gc.disable()
    try:
        scaled(x, x).backward()
        scaled = weakref.ref(scaled)
        x.dim()
        assert scaled() is None
    finally:
        gc.enable()


def test_an_instance_may_write_to_its_input():
    class Doubled(Function):
        def forward(self, x):
            self.mark_dirty(x)
            return x.mul_(2)

        def backward(self, gradient):
            return gradient * 2

    x = torch.ones(1, requires_grad=True)
    y = x + 1
    assert Doubled()(y) is y
    y.backward()
    assert (y.item(), x.grad.item()) == (4, 2)


def test_forward_and_backward_can_be_called_by_name():
    class Square(Function):
        def forward(self, x):
            self.save_for_backward(x)
            return x * x

        def backward(self, gradient):
            return 2 * self.saved_tensors[0] * gradient

    square = Square()
    assert square.forward(torch.tensor([3.0])).item() == 9
    assert square.backward(torch.ones(1)).item() == 6
