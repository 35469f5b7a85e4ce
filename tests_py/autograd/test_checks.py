"""gradcheck, anomaly detection, strict derivatives and assert_close find what is wrong."""

import pytest

import gotensor as T
from gotensor.autograd import Function, functional, gradcheck, gradgradcheck
from gotensor.autograd.gradcheck import GradcheckError


def leaf(*shape, dtype=T.float64, device="cpu"):
    return T.rand(shape, dtype=dtype, device=device, requires_grad=True)


def square_with(slope):
    class Square(Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x * x

        @staticmethod
        def backward(ctx, gradient):
            return gradient * slope(*ctx.saved_tensors)

    return Square.apply


def test_right_gradients_pass_and_leave_the_inputs_alone(device):
    x, y = leaf(2, 2, device=device), leaf(2, device=device)
    before = x.detach().clone()

    def function(a, scale, b):
        return (a @ b).sin() * scale, a.argmax(), a.t()

    assert gradcheck(function, (x.t(), 2, y)) and gradgradcheck(function, (x, 2, y))
    assert T.equal(x, before) and x.grad is None


def test_complex_empty_and_sparse_gradients_pass():
    assert gradcheck(lambda z: (z.abs(), z.conj() * z.exp()), leaf(2, dtype=T.complex128))
    assert gradcheck(lambda a, b: (a.sum() + b, a), (leaf(0), leaf()))
    assert gradcheck(lambda w: T.nn.functional.embedding(T.tensor([1]), w, sparse=True), leaf(2, 2))
    assert gradgradcheck(lambda a: 2 * a, leaf(2), gen_non_contig_grad_outputs=True)


@pytest.mark.parametrize(
    "wrong",
    [square_with(lambda x: 2.01 * x), square_with(lambda x: x * T.nan), T.Tensor.detach],
)
@pytest.mark.parametrize("fast", [False, True])
def test_wrong_gradients_fail(wrong, fast):
    assert not gradcheck(wrong, leaf(3), raise_exception=False, fast_mode=fast)
    with pytest.raises(GradcheckError, match="output 0 by input 0"):
        gradcheck(wrong, leaf(3), fast_mode=fast)


@pytest.mark.parametrize("dtype", [T.float64, T.complex128])
def test_fast_mode_takes_a_few_calls_and_leaves_no_trace(dtype, device):
    x, calls = leaf(40, 50, dtype=dtype, device=device), []
    before, state = x.detach().clone(), T.get_rng_state()

    def function(a, empty):
        calls.append(a)
        return a.conj() * a.exp(), a.abs().sum() + empty.sum(), a

    assert gradcheck(function, (x.t(), leaf(0, device=device)), fast_mode=True)
    assert len(calls) < 10 and x.equal(before) and T.get_rng_state().equal(state)


def test_a_wrong_second_derivative_fails():
    square = square_with(lambda x: 2 * x.detach())
    assert gradcheck(square, leaf(2))
    assert not gradgradcheck(square, leaf(2), raise_exception=False)


@pytest.mark.parametrize("fast", [False, True])
def test_a_backward_that_varies_fails_unless_it_is_allowed_to(fast):
    square = square_with(lambda x: 2 * x + T.rand_like(x) * 1e-8)
    assert gradcheck(square, leaf(2), nondet_tol=1e-7, fast_mode=fast)
    with pytest.raises(GradcheckError, match="nondet_tol"):
        gradcheck(square, leaf(2), fast_mode=fast)


def test_gradcheck_says_what_it_cant_check():
    with pytest.raises(ValueError, match="requires grad"):
        gradcheck(T.sin, T.ones(1))
    with pytest.raises(AssertionError, match="check_forward_ad"):
        gradcheck(T.sin, leaf(1), check_backward_ad=False)
    with pytest.warns(UserWarning, match="double precision"):
        gradcheck(T.neg, leaf(1, dtype=T.float32), eps=0.1)


def test_gradcheck_stays_a_function_when_its_module_is_imported(run_python):
    run_python("""
        import gotensor
        gotensor.install_as_torch()
        from torch.autograd.gradcheck import gradcheck
        import torch
        assert torch.autograd.gradcheck is gradcheck and torch.autograd.functional.vjp
    """)


def test_anomaly_detection_names_the_step_that_made_nan(device):
    x = T.zeros(1, device=device, requires_grad=True)
    with T.autograd.set_detect_anomaly(True):
        assert T.is_anomaly_enabled()
        for run in (T.Tensor.backward, lambda y: T.autograd.grad(y, x)):
            with pytest.raises(RuntimeError, match="SqrtBackward0 returned nan"):
                run((x.neg().sqrt() * 0).sum().neg())
    with pytest.warns(UserWarning, match="slow"), T.autograd.detect_anomaly(check_nan=False):
        (x.sqrt() * 0).sum().backward()
    assert x.grad.isnan().all() and not T.is_anomaly_enabled()


@pytest.mark.parametrize("method", [functional.jacobian, functional.hessian])
def test_strict_refuses_a_derivative_that_is_absent(method):
    inputs = leaf(), leaf()
    assert method(lambda a, b: a**3, inputs)[1] in (0, (0, 0))
    with pytest.raises(RuntimeError, match="strict"):
        method(lambda a, b: a**3, inputs, strict=True)


def test_assert_close_points_at_the_largest_difference(device):
    got = T.tensor([[1.0, 2.5], [3.25, 4.0]], device=device)
    wanted = T.tensor([[1.0, 2.0], [3.0, 4.0]], device=device)
    with pytest.raises(AssertionError, match=r"2 of 4 .* 0.5 at index \(0, 1\).*\['w'\]\[0\]"):
        T.testing.assert_close({"w": [got]}, {"w": [wanted]})
    with pytest.raises(AssertionError, match=r"^step 3: 2 of 4"):
        T.testing.assert_close(got, wanted, msg=lambda text: f"step 3: {text}")
    with pytest.warns(FutureWarning):
        T.testing.assert_allclose(wanted.cpu() * 1.00005, [[1, 2], [3, 4]])
