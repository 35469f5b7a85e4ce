"""Every operator's samples: vmap against a loop, and forward mode against reverse mode."""

import re
import warnings

import numpy as np
import pytest

import gotensor as T
from gotensor.func import jvp, vjp, vmap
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

# The samples that vmap may refuse, with the error for each kind. Any other error fails the test.
REFUSALS = {
    "depends on the values": r"repeat_interleave|tensor_split|masked_s|argwhere|nonzero|unique"
    r"|bincount|where\(mask\)|\[mask\]|\(mask,\)|to_sparse",
    "no one value": r"allclose|equal\(|sparse_c|bag.*flip",
    "needs num_classes": "one_hot",
    "sparse tensor": "sparse",
    "a tensor that has none": r"\w_\(|inplace|batch_norm|instance_norm",
}


def tensors_of(sample, names):
    def function(*operands):
        results = evaluate(T, sample, dict(zip(names, operands, strict=True)))
        return [result for result in results if T.is_tensor(result)]

    return function


def assert_close(got, expected):
    assert len(got) == len(expected)
    for one, other in zip(got, expected, strict=True):
        assert (one.dtype, one.shape) == (other.dtype, other.shape)
        tolerance = 1e-9 if other.element_size() >= 8 and other.dtype != T.cfloat else 1e-5
        np.testing.assert_allclose(as_array(one), as_array(other), rtol=tolerance, atol=tolerance)


def second_member(sample, name, tensor):
    """Other values that the sample still takes."""
    if tensor.is_floating_point():
        return tensor * 0.875
    is_free = name in ("picks", "repeats", "ints", "index") and not re.search("_bag|ctc", sample)
    return tensor.flip(-1) if is_free else tensor


def choices(count):
    """Which operands have a batch: all, and each alone."""
    alone = [tuple(i == k for i in range(count)) for k in range(count)]
    return dict.fromkeys([(True,) * count, *alone])


@pytest.mark.parametrize("sample", [s for s in SAMPLES if make_operands(T, s)])
def test_vmap_gives_the_results_and_the_gradients_of_a_loop(sample):
    operands = make_operands(T, sample)
    function = tensors_of(sample, operands)
    for batched in choices(len(operands)):
        given = {
            name: T.stack([t, second_member(sample, name, t)]) if has else t.clone()
            for (name, t), has in zip(operands.items(), batched, strict=True)
        }
        leaves, pairs = track(given), list(zip(given.values(), batched, strict=True))
        members = [function(*(t[k].clone() if has else t for t, has in pairs)) for k in range(2)]
        try:
            got = vmap(function, tuple(0 if has else None for has in batched))(*given.values())
        except RuntimeError as error:
            if not any(k in str(error) and re.search(v, sample) for k, v in REFUSALS.items()):
                raise
            assert not (all(batched) and "has none" in str(error))
            continue
        expected = [T.stack(column) for column in zip(*members, strict=True)]
        assert_close(got, expected)
        assert_close(gradients(T, got, leaves), gradients(T, expected, leaves))


def differentiable(sample):
    """The sample as a function of its real operands, to its results that have gradients."""
    operands = make_operands(T, sample)
    leaves = track(operands)
    names = [name for name, t in operands.items() if t.requires_grad]
    results = tensors_of(sample, operands)(*operands.values())
    kept = [i for i, result in enumerate(results) if result.requires_grad]

    def function(*reals):
        given = {**operands, **dict(zip(names, reals, strict=True))}
        results = tensors_of(sample, given)(*given.values())
        return [results[i] for i in kept]

    return function, leaves, [results[i] for i in kept]


def inner_product(left, right):
    return sum((a.conj() * b).real.double().sum() for a, b in zip(left, right, strict=True))


with warnings.catch_warnings(action="ignore"):
    DIFFERENTIABLE = [s for s in SAMPLES if "sparse" not in s and differentiable(s)[2]]


@pytest.mark.parametrize("sample", DIFFERENTIABLE)
def test_the_transforms_give_the_derivatives_of_reverse_mode(sample):
    function, leaves, results = differentiable(sample)
    primals = tuple(leaf.detach() for leaf in leaves)
    seeds = [weights_for(T, result, i) for i, result in enumerate(results)]
    directions = tuple(weights_for(T, leaf, 10 + i) for i, leaf in enumerate(leaves))
    expected = gradients(T, results, leaves, create_graph=True)

    values, pull = vjp(function, *primals)
    assert_close(values, results)
    assert_close(pull(seeds), expected)
    doubled = vmap(pull)([T.stack([seed, 2 * seed]) for seed in seeds])
    assert_close([each[1] / 2 for each in doubled], expected)

    _, tangents = jvp(function, primals, directions)
    slope = inner_product(expected, directions)
    assert inner_product(seeds, tangents).item() == pytest.approx(slope.item(), rel=1e-6, abs=1e-9)

    def gradient(*reals):
        return vjp(function, *reals)[1](seeds)

    each = vmap(gradient)(*(T.stack([primal, primal]) for primal in primals))
    assert_close([batch[1] for batch in each], expected)

    curvature = [T.zeros_like(leaf) for leaf in leaves]
    if slope.requires_grad:
        curvature = T.autograd.grad(slope, leaves, materialize_grads=True)
    twice = tuple(T.stack([direction, 2 * direction]) for direction in directions)
    pushed = vmap(lambda each: jvp(gradient, primals, each)[1])(twice)
    assert_close([each[1] / 2 for each in pushed], curvature)


@pytest.mark.parametrize("sample", RANDOM_SAMPLES)
def test_a_random_operator_obeys_randomness(sample):
    operands = make_operands(T, sample)
    function = tensors_of(sample, operands)

    def mapped(randomness):
        T.manual_seed(0)
        return vmap(lambda _: function(*operands.values()), randomness=randomness)(T.empty(3))

    T.manual_seed(0)
    start, expected = T.get_rng_state(), function(*operands.values())
    if T.get_rng_state().equal(start):
        return assert_close([each[0] for each in mapped("error")], expected)
    with pytest.raises(RuntimeError, match="random"):
        mapped("error")
    shared = mapped("same")
    if "rrelu" in sample:  # Outside vmap it draws only for the negative elements.
        expected = [each[0] for each in shared]
    assert_close(shared, [T.stack([each] * 3) for each in expected])
    batches = [T.stack([t] * 8) for t in operands.values()]
    drawn = vmap(lambda _, *given: function(*given), randomness="different")(T.empty(8), *batches)
    assert [(t.shape[1:], t.dtype) for t in drawn] == [(t.shape, t.dtype) for t in expected]
    looped = [
        T.stack(each)
        for each in zip(*(function(*operands.values()) for _ in range(8)), strict=True)
    ]
    assert [bool((t != t[0]).any()) for t in drawn] == [bool((t != t[0]).any()) for t in looped]
