"""Complex tensors agree with NumPy on each device, and share memory with their parts."""

import numpy as np
import pytest

import gotensor

pytestmark = pytest.mark.filterwarnings("ignore:.* has no CUDA kernel")

# Each runs on arrays and on tensors, with the library as `lib`.
EXPRESSIONS = [
    "a * b - a / b + 2j",
    "a**b + a**2 + 2j**a + a.real * b.imag",
    "lib.exp(a) + lib.log(b) + lib.sqrt(a) + lib.sin(b) + lib.tan(a)",
    "abs(a) + lib.angle(b)",
    "a.conj().T @ b",
    "a.T[::2] @ b[:, 0]",
    "a.sum(0) + a.mean() + b.cumsum(1)",
    "a[[2, 0, 2]] + lib.concatenate([a, b])[2:5]",
    "lib.where(a.real > 0, a, b)",
    "a == a.T",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-5), ("complex128", 1e-13)])
def test_an_expression_gives_numpys_result(expression, dtype, tolerance, device):
    a, b = (np.random.default_rng(0).uniform(-1, 1, (2, 3, 3, 2)) @ [1, 1j]).astype(dtype)
    tensors = {"a": gotensor.tensor(a, device=device), "b": gotensor.tensor(b, device=device)}
    actual = eval(expression, {"lib": gotensor, **tensors})
    expected = eval(expression, {"lib": np, "a": a, "b": b})
    assert actual.device.type == device
    np.testing.assert_allclose(actual.cpu().numpy(), expected, tolerance, tolerance, strict=True)


# Each reads or writes its operands in another way.
LAID_OUT = [
    "a * b[:, :1] + b[0] * a.real[:, 1:2]",
    "a[:, :3] * b[:, 5:6] - a.conj()[:, :1]",
    "a[:, :70].T * b[:, :70].conj() + b.imag[:, :70].T",
    "abs(a[:, :70].T) + (a[:, :70].T == b[:, :70] * 0 + a[:, :70])",
    "a[::2, ::3] / b[1::2, 1::3][:, :1]",
    "lib.outer(a[0], b[:, 0]) + a[:1].T @ b[:, :1].T.conj()",
    "lib.where(a.real > 0, a, b[0]) + lib.where(b.real > 0, 2j, a.real) + lib.tril(a)",
    "lib.kron(a[:9, :30] + 0, b[:7, :40] + 0)",
    "lib.vdot(a.ravel(), (b + 1j * a).ravel()) + lib.vdot(a.ravel()[::3], (a + b).ravel()[::3])",
    "lib.dot(a[0], b[1].conj()) + lib.dot(a.ravel()[::2], b.ravel()[1::2].conj())",
]


@pytest.mark.parametrize("expression", LAID_OUT)
@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-6), ("complex128", 1e-14)])
def test_large_operands_in_any_layout_give_numpys_result(expression, dtype, tolerance):
    a, b = (np.random.default_rng(0).uniform(-1, 1, (2, 70, 630, 2)) @ [1, 1j]).astype(dtype)
    actual = eval(expression, {"lib": gotensor, "a": gotensor.tensor(a), "b": gotensor.tensor(b)})
    expected = eval(expression, {"lib": np, "a": a.astype(complex), "b": b.astype(complex)})
    np.testing.assert_allclose(actual.numpy(), expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize(
    "expression",
    [
        "a.prod(1)",
        "a.T.prod(1)",
        "a.prod() * a[:, 1::2].prod()",
        "a.reshape(2, -1).prod(1)",
        "a.cumprod(1) + a.cumprod(0)",
        "a.reshape(-1, 3).sum(1)",
        "a[:, [5, 0, 5, 600]]",
        "a.reshape(7, 10, 630) @ a.reshape(7, 10, 630).mT",
    ],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("complex64", 1e-6), ("complex128", 1e-12)])
def test_large_folds_and_lookups_give_numpys_result(expression, dtype, tolerance):
    a = np.exp(np.random.default_rng(0).uniform(-1, 1, (70, 630, 2)) @ [0.01, 3j]).astype(dtype)
    actual = eval(expression, {"a": gotensor.tensor(a)})
    expected = eval(expression, {"a": a.astype(complex)})
    np.testing.assert_allclose(actual.numpy(), expected, 0, tolerance * abs(expected).max())


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_scattered_complex_numbers_add_up(dtype):
    draws = np.random.default_rng(0)
    a = (draws.integers(9, size=(40, 300, 2)) @ [1, 1j]).astype(dtype)
    index, expected = draws.integers(300, size=a.shape), a.copy()
    np.add.at(expected, (np.arange(40)[:, None], index), a)
    actual = gotensor.tensor(a).scatter_add(1, gotensor.tensor(index), gotensor.tensor(a))
    np.testing.assert_array_equal(actual.numpy(), expected, strict=True)


def test_a_complex64_addcmul_and_addr_are_rounded_once():
    a, b, c = (np.random.default_rng(0).uniform(-1, 1, (3, 9, 77, 2)) @ [1, 1j]).astype("complex64")
    x, y, z = map(gotensor.tensor, (a, b, c))
    for actual, product in [
        (x.addcmul(y, z, value=-3), -3 * b.astype(complex) * c),
        (x.addr(y[:, 0], z[0]), np.outer(b[:, 0].astype(complex), c[0])),
    ]:
        np.testing.assert_array_equal(actual.numpy(), (a + product).astype("complex64"))


def test_numpy_shares_the_memory_both_ways():
    array = np.array([1j, 2, 3])
    tensor = gotensor.from_numpy(array[::2])
    tensor.mul_(1j)
    tensor.numpy()[0] += 5
    assert array.tolist() == [4, 2, 3j]


def test_the_parts_are_views_that_can_be_assigned(device):
    z = gotensor.tensor([1 + 2j, 3 + 4j], device=device)
    z.real = 0
    z.imag *= 2
    gotensor.view_as_real(z)[1, 0] = 7
    assert z.tolist() == [4j, 7 + 8j]
    assert gotensor.view_as_complex(gotensor.view_as_real(z)).data_ptr() == z.data_ptr()


def test_gradients_follow_a_write_to_a_part(device):
    z = gotensor.tensor([1 + 2j], device=device, requires_grad=True)
    factor = gotensor.tensor([3.0], device=device, requires_grad=True)
    y = z.clone()
    y.imag *= factor
    (y * y.conj()).real.sum().backward()
    assert (z.grad.tolist(), factor.grad.tolist()) == ([2 + 36j], [24])


def test_a_write_to_a_part_of_a_saved_tensor_is_noticed():
    y = gotensor.tensor([1j], requires_grad=True).exp()
    y.detach().imag.zero_()
    with pytest.raises(RuntimeError, match="modified in place"):
        y.real.sum().backward()


def test_a_conjugate_is_a_view():
    z = gotensor.tensor([1j])
    conjugate = z.conj()
    z.mul_(2)
    assert conjugate.tolist() == [-2j]


def test_the_parts_are_printed_together():
    assert repr(gotensor.tensor([1 + 2j, 0.5 - 1j])) == "tensor([1.0000+2.j, 0.5000-1.j])"


@pytest.mark.parametrize("name", ["max", "argmin", "sort", "floor", "relu", "median"])
def test_what_needs_an_order_is_refused(name, device):
    with pytest.raises(RuntimeError, match="complex"):
        getattr(gotensor.tensor([1j, 2], device=device), name)()


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("width", [3, 4, 37, 1024, 1025])
def test_sums_along_rows(width, dtype):
    z = (np.arange(6 * (width + 2)) % 19 * (1 - 2j)).astype(dtype).reshape(2, 3, -1)
    for view in (lambda x: x[..., 2:], lambda x: x[:, 1, 1:-1].conj(), lambda x: x[:, :2, 2:]):
        actual = view(gotensor.from_numpy(z)).sum(-1)
        np.testing.assert_array_equal(actual.resolve_conj().numpy(), view(z).sum(-1))


@pytest.mark.filterwarnings("ignore:.*has no CUDA kernel")
@pytest.mark.parametrize("name", ["prod", "cumprod"])
def test_products_of_many_on_the_gpu(cuda, name):
    z = gotensor.randn(3, 4, dtype=gotensor.cfloat, requires_grad=True)
    results = [getattr(z.to(device), name)(1) for device in (cuda, "cpu")]
    gradients = [gotensor.autograd.grad(result.real.sum(), z) for result in results]
    assert results[0].is_cuda
    gotensor.testing.assert_close(results[0].cpu(), results[1])
    gotensor.testing.assert_close(*gradients)


def test_arithmetic_and_products_stay_on_the_gpu(cuda, run_python):
    run_python("""
        import warnings, gotensor
        z = gotensor.eye(2, dtype=gotensor.cfloat, device="cuda")
        with warnings.catch_warnings(record=True, action="always") as caught:
            (z.mH @ z).sum(0)[[0, 0]].real
            (z * z + 1).exp()
            assert not caught
            gotensor.fft.fft(z), gotensor.fft.fft(z)
        assert ["has no CUDA kernel" in str(warning.message) for warning in caught] == [True]
    """)


@pytest.mark.parametrize("part", ["real", "imag"])
@pytest.mark.parametrize("value", ["a", [3.0, 4.0], None, object()], ids=lambda v: type(v).__name__)
def test_a_part_refuses_what_is_no_number(part, value):
    z = gotensor.tensor([1 + 2j, 3 + 4j])
    with pytest.raises(TypeError, match="a tensor or a number"):
        setattr(z, part, value)
    assert z.tolist() == [1 + 2j, 3 + 4j]


@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1)])
@pytest.mark.parametrize("shape", [(7, 50, 33), (50, 33), (33,), (7, 1, 33), (50, 1), (1,)])
def test_arithmetic_over_many_tiles(dtype, order, shape):
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(*size, 2)).view("c16")[..., 0] for size in [(7, 50, 33), shape])
    a, b = a.transpose(order).astype(dtype, "C").transpose(np.argsort(order)), b.astype(dtype)
    for other in (b, b.real.copy(), b.imag):
        for expression in ["a * b", "b - a", "a / b", "b / a", "abs(a) + b.conj()", "a**2 + b"]:
            ours = eval(expression, {"a": gotensor.from_numpy(a), "b": gotensor.from_numpy(other)})
            exact = eval(expression, {"a": a.astype("c16"), "b": other})
            bound = 30 * np.finfo(dtype).eps
            np.testing.assert_allclose(ours.numpy(), exact, rtol=bound, atol=bound)


@pytest.mark.parametrize("size", [1e-300, 1e-160, 1.0, 1e160, 1e300])
def test_quotients_and_lengths_survive_extreme_sizes(size):
    z = gotensor.tensor([3 + 4j, -4 + 3j], dtype=gotensor.complex128) * size
    assert z.abs().tolist() == pytest.approx([5 * size] * 2, rel=1e-15, abs=0)
    assert (z / z.flip(0)).tolist() == pytest.approx([-1j, 1j], rel=1e-15)


def test_a_number_times_its_conjugate_is_real():
    z = gotensor.randn(101, dtype=gotensor.complex64)
    assert not (z * z.conj()).imag.any()


@pytest.mark.parametrize("dtype", [gotensor.complex64, gotensor.complex128])
@pytest.mark.parametrize(
    "call",
    [
        lambda a, b: a * b,
        lambda a, b: a.addcmul(a, b),
        lambda a, b: a.clone().div_(b),
        lambda a, b: a.conj() + b,
        lambda a, b: a == b,
        lambda a, b: gotensor.complex(a.real.clone(), b.imag.clone()),
    ],
)
def test_long_arrays_give_what_their_strided_forms_do(call, dtype):
    a, b = gotensor.randn(2, 70_001, 2, dtype=dtype)[..., 0]
    b[::3] = a[::3]
    assert gotensor.equal(call(a.contiguous(), b.contiguous()), call(a, b))
