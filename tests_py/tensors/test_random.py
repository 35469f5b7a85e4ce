"""Seeds, generators, and the distributions of the draws."""

import copy
import math

import pytest

import gotensor

COUNT = 4000


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: gotensor.rand(3), [0.4962566, 0.7682218, 0.0884774]),
        (lambda: gotensor.randn(3), [1.5409961, -0.2934289, -2.1787894]),
        (lambda: gotensor.randn(16)[:3], [-1.1258398, -1.1523602, -0.2505786]),
        (lambda: gotensor.randint(10, (4,)), [4, 9, 3, 0]),
        (lambda: gotensor.randperm(5), [4, 0, 1, 3, 2]),
    ],
)
def test_seed_zero_gives_pytorchs_figures(draw, expected):
    assert draw().tolist() == pytest.approx(expected, abs=1e-6)


def test_a_seed_repeats_its_stream(device):
    def draws(seed):
        gotensor.manual_seed(seed)
        return [gotensor.randn(3, device=device).tolist() for _ in range(2)]

    first, second = draws(1)
    assert first != second
    assert draws(1) == [first, second] != draws(2)


def test_a_generator_is_a_stream_of_its_own(device):
    generator = gotensor.Generator(device).manual_seed(0)
    own = gotensor.rand(3, generator=generator, device=device)
    assert own.equal(gotensor.rand(3, device=device))
    assert (generator.initial_seed(), generator.device.type) == (0, device)


def test_a_state_or_a_copy_resumes_the_stream(device):
    def draw(generator):
        return gotensor.randn(3, generator=generator, device=device).tolist()

    generator = gotensor.Generator(device)
    draw(generator)
    state, twin = generator.get_state(), copy.deepcopy(generator)
    assert draw(generator) == draw(twin) == draw(generator.set_state(state))


def test_a_bad_state_is_refused_and_changes_nothing():
    state = gotensor.get_rng_state()
    with pytest.raises(RuntimeError):
        gotensor.set_rng_state(state[:10])
    with pytest.raises(TypeError):
        gotensor.set_rng_state(state.float())
    assert gotensor.get_rng_state().equal(state)


@pytest.mark.filterwarnings("ignore:poisson has no CUDA kernel")
@pytest.mark.parametrize(
    ("fill", "mean", "variance", "low", "high"),
    [
        (lambda t: t.uniform_(-1, 5), 2, 3, -1, 5),
        (lambda t: t.normal_(3, 2), 3, 4, -math.inf, math.inf),
        (lambda t: t.exponential_(2), 0.5, 0.25, 0, math.inf),
        (lambda t: t.cauchy_(1, 2).sub(1).div(2).atan(), 0, math.pi**2 / 12, -1.58, 1.58),
        (lambda t: t.log_normal_(3, 2).log(), 3, 4, -math.inf, math.inf),
        (lambda t: t.geometric_(0.5), 2, 2, 1, math.inf),
        (lambda t: gotensor.poisson(t.fill_(3)), 3, 3, 0, math.inf),
        (lambda t: gotensor.poisson(t.fill_(40)), 40, 40, 0, math.inf),
        (lambda t: t.bernoulli_(0.2), 0.2, 0.16, 0, 1),
        (lambda t: t.fill_(0.2).bernoulli(), 0.2, 0.16, 0, 1),
        (lambda t: t.random_(2, 7), 4, 2, 2, 6),
        (lambda t: gotensor.dropout(t.fill_(1), 0.75, True), 1, 3, 0, 4),
        (lambda t: t.new_tensor([1, 0, 3]).multinomial(COUNT, True), 1.5, 0.75, 0, 2),
    ],
)
def test_draws_follow_their_distribution(device, fill, mean, variance, low, high):
    values = fill(gotensor.empty(COUNT, device=device)).cpu().numpy()
    assert values.mean() == pytest.approx(mean, abs=4 * math.sqrt(variance / COUNT))
    assert values.var() == pytest.approx(variance, rel=0.15)
    assert low <= values.min() <= values.max() <= high


def test_draws_without_replacement_never_repeat(device):
    shuffled = gotensor.randperm(50, device=device).tolist()
    chosen = gotensor.ones(50, device=device).multinomial(50).tolist()
    assert shuffled != sorted(shuffled) == sorted(chosen) == list(range(50))


@pytest.mark.parametrize(
    "draw",
    [
        lambda t: t.uniform_(1, 0),
        lambda t: t.normal_(0, -1),
        lambda t: t.bernoulli_(1.5),
        lambda t: t.random_(3, 3),
        lambda t: t.multinomial(3),
        lambda t: t.neg().multinomial(1),
    ],
)
def test_impossible_parameters_are_refused(draw):
    with pytest.raises(RuntimeError):
        draw(gotensor.ones(2))


@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize("categories", [0, 3])
def test_no_distributions_give_no_draws(device, categories, count):
    draws = gotensor.ones(0, categories, device=device).multinomial(count, replacement=True)
    assert (draws.shape, draws.dtype, draws.device.type) == ((0, count), gotensor.int64, device)
