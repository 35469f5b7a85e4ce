"""A program's own autograd.Function under the transforms."""

import pytest

import gotensor as T
from gotensor.autograd import forward_ad
from gotensor.func import grad, jacrev, jvp, linearize, vmap
from gotensor.testing import assert_close


class AddInto(T.autograd.Function):
    @staticmethod
    def forward(total, x):
        return total.add_(x)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.mark_dirty(inputs[0])

    @staticmethod
    def backward(ctx, gradient):
        return gradient, gradient

    @staticmethod
    def jvp(ctx, total, x):
        return total.add_(x)

    @staticmethod
    def vmap(info, in_dims, total, x):
        return AddInto.apply(total, x), 0


class Product(T.autograd.Function):
    """Its backward leaves the undoing of broadcasts to autograd."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x, y):
        return x * y

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, gradient):
        x, y = ctx.saved_tensors
        return gradient * y, gradient * x


class Doubled(T.autograd.Function):
    """Its backward can't be differentiated."""

    @staticmethod
    def forward(x):
        return 2 * x

    @staticmethod
    def setup_context(ctx, inputs, output):
        pass

    @staticmethod
    def backward(ctx, gradient):
        return T.from_numpy(2 * gradient.detach().numpy())

    @staticmethod
    def jvp(ctx, tangent):
        return 2 * tangent


def test_a_constant_that_a_function_writes_to_gets_derivatives():
    def function(x):
        total = T.ones(2)
        view = total[:]
        return AddInto.apply(total, x) * view

    x, ones = T.tensor([1.0, 2.0]), T.ones(2)
    assert jacrev(function)(x).tolist() == [[4, 0], [0, 6]]
    assert jvp(function, (x,), (ones,))[1].tolist() == [4, 6]
    with forward_ad.dual_level():
        dual = function(forward_ad.make_dual(x, ones))
        assert forward_ad.unpack_dual(dual).tangent.tolist() == [4, 6]


def test_a_vmap_rule_can_return_the_input_that_it_wrote_to():
    each = vmap(grad(lambda x: AddInto.apply(x * x, x).sum()))(T.tensor([[1.0], [2.0]]))
    assert each.tolist() == [[3], [5]]


@pytest.mark.parametrize("size", [2, 3])
def test_a_generated_rule_undoes_each_members_own_broadcast(size):
    x, y = T.randn(size, 3, 3), T.randn(size, 3, requires_grad=True)
    vmap(Product.apply)(x, y).sum().backward()
    assert_close(y.grad, x.sum(1))


def test_linearize_uses_a_functions_jvp():
    assert linearize(Doubled.apply, T.ones(2))[1](T.tensor([1.0, 3.0])).tolist() == [2, 6]
