"""What holds for every operator: its derivatives are right, and a GPU agrees with the CPU."""

import re

import numpy as np
import pytest

import gotensor
from support.samples import (
    RANDOM_SAMPLES,
    SAMPLES,
    as_array,
    evaluate,
    gradients,
    make_operands,
    track,
    weights_for,
)

pytestmark = pytest.mark.filterwarnings("ignore:upsample.* is an old name")

STEP = 1e-6


def results_of(sample, operands):
    gotensor.manual_seed(0)
    return evaluate(gotensor, sample, operands)


def has_derivative(sample):
    """Whether a sample reads a real operand, and doesn't hide a use of one from autograd."""
    operands = make_operands(gotensor, sample).values()
    return any(t.is_floating_point() for t in operands) and ".detach()" not in sample


def finite_differences(function, leaves):
    """The gradients of the same mix of function's results that `gradients` differentiates."""
    tracked = [i for i, r in enumerate(function()) if getattr(r, "requires_grad", False)]
    weights = [as_array(weights_for(gotensor, function()[i], n)) for n, i in enumerate(tracked)]

    def mix():
        results = function()
        return sum((as_array(results[i]) * w).sum() for i, w in zip(tracked, weights, strict=True))

    estimates = [np.zeros(leaf.shape) for leaf in leaves]
    for leaf, estimate in zip(leaves, estimates, strict=True):
        values = leaf.detach().numpy()
        for place in np.ndindex(values.shape):
            centre = values[place]
            values[place] = centre + STEP
            above = mix()
            values[place] = centre - STEP
            estimate[place] = (above - mix()) / (2 * STEP)
            values[place] = centre
    return estimates


def assert_gradients_match_differences(function, leaves):
    calculated = gradients(gotensor, function(), leaves)
    if not calculated:
        before = function()
        for leaf in leaves:
            leaf.data += STEP
        for old, new in zip(before, function(), strict=True):
            assert_same(new, old, 1e-12)
        return
    for gradient, estimate in zip(calculated, finite_differences(function, leaves), strict=True):
        np.testing.assert_allclose(as_array(gradient), estimate, rtol=1e-5, atol=1e-6, strict=True)


def assert_same(got, expected, tolerance):
    if not gotensor.is_tensor(expected):
        assert got == expected
        return
    assert got.dtype == expected.dtype
    np.testing.assert_allclose(
        as_array(got), as_array(expected), rtol=tolerance, atol=tolerance, strict=True
    )


# A draw around a mean is defined to have no gradient.
DRAWN = [sample for sample in RANDOM_SAMPLES if "dropout" in sample]
DIFFERENTIABLE = [sample for sample in SAMPLES + DRAWN if has_derivative(sample)]


@pytest.mark.parametrize("sample", DIFFERENTIABLE)
def test_first_and_second_derivatives_match_finite_differences(sample):
    operands = make_operands(gotensor, sample)
    leaves = track(operands)

    def squares():
        # Squaring sends a gradient with a history of its own through the operator's backward.
        results = [r for r in results_of(sample, operands) if getattr(r, "requires_grad", False)]
        return gradients(gotensor, [r * r for r in results], leaves, create_graph=True)

    assert_gradients_match_differences(lambda: results_of(sample, operands), leaves)
    assert_gradients_match_differences(squares, leaves)


@pytest.mark.parametrize("sample", SAMPLES + RANDOM_SAMPLES)
def test_an_operator_leaves_its_inputs_alone_and_leaks_nothing(sample):
    operands = make_operands(gotensor, sample)
    in_use = gotensor._C._host_bytes_in_use()
    leaves = track(operands)
    gradients(gotensor, results_of(sample, operands), leaves, create_graph=True)
    assert gotensor._C._host_bytes_in_use() <= in_use
    for name, original in make_operands(gotensor, sample).items():
        assert operands[name].equal(original)


@pytest.mark.parametrize("sample", [s for s in SAMPLES if not re.search("view|stride", s)])
def test_values_do_not_depend_on_the_layout(sample):
    operands = make_operands(gotensor, sample)
    scattered = {name: reversed_with_gaps(tensor) for name, tensor in operands.items()}
    expected = results_of(sample, operands)
    for got, wanted in zip(results_of(sample, scattered), expected, strict=True):
        assert_same(got, wanted, 1e-12)


def reversed_with_gaps(tensor):
    room = tensor.new_zeros(*reversed(tensor.shape), 2)[..., 1]
    return room.permute(list(reversed(range(tensor.dim())))).copy_(tensor)


@pytest.mark.filterwarnings("ignore:.* has no CUDA kernel")
@pytest.mark.parametrize("sample", SAMPLES)
def test_cuda_agrees_with_the_cpu(sample, cuda):
    def run(device):
        operands = make_operands(gotensor, sample, "float32", device)
        leaves = track(operands)
        results = results_of(sample, operands)
        return results + gradients(gotensor, results, leaves)

    for got, expected in zip(run(cuda), run("cpu"), strict=True):
        assert not gotensor.is_tensor(got) or got.is_cuda
        assert_same(got, expected, 1e-5)


# These make, describe or convert tensors, and have tests of their own.
NOT_OPERATORS = re.compile(
    r"_|(is|get|set)_|.*(seed|_grad|_types?|_mode|_cast|_torch)$"
    r"|(as_tensor|from_(dlpack|numpy|pointer)|nelement|numel|tensor|to_dlpack|typename)$"
)


def test_every_public_operator_has_a_sample():
    import gotensor.nn.functional as functional

    names = (name for s in SAMPLES + RANDOM_SAMPLES for name in compile(s, s, "eval").co_names)
    called = {name.removesuffix("_") for name in names}
    public = {
        name.removesuffix("_")
        for module in (gotensor, functional)
        for name, value in vars(module).items()
        if callable(value) and not isinstance(value, type) and not NOT_OPERATORS.match(name)
    }
    assert sorted(public - called - gotensor._HOMES.keys()) == []
