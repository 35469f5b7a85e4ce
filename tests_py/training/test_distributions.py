"""Distributions agree with their own definitions, on each device, and can be extended."""

import copy
import pickle

import pytest

import gotensor as T
from gotensor import distributions as D
from gotensor.distributions import constraints
from gotensor.testing import assert_close


@pytest.mark.filterwarnings("ignore:.*CPU")
@pytest.mark.parametrize(
    "text",
    [
        "Normal(p, p)", "Uniform(p, 4)", "Laplace(p, 2)", "Gamma(p, 2)", "Beta(p, 2)",
        "Binomial(40, p / 3)", "Geometric(p / 3)", "Bernoulli(p / 3)", "Multinomial(3, p)",
        "Gumbel(p, p)", "Kumaraswamy(p, 2)", "MultivariateNormal(p, p.diag())",
        "MixtureSameFamily(Categorical(p), Normal(p, 1))", "Wishart(3.0, p.diag())",
    ],
)  # fmt: skip
def test_draws_have_the_stated_mean_and_finite_densities(device, text):
    d = eval(text, vars(D) | {"p": T.tensor([0.6, 2.0], device=device)})
    draws = d.sample((400,))
    assert draws.device.type == device and d.log_prob(draws).isfinite().all()
    assert ((draws.mean(0) - d.mean).abs() < 4 * d.stddev / 20).all()


@pytest.mark.parametrize("shape", [0.05, 1.0, 3.0, 500.0])
def test_a_gamma_draws_gradient_keeps_its_quantile(shape):
    a = T.full((50,), shape, dtype=T.float64, requires_grad=True)
    x = D.Gamma(a, 1).rsample()
    (slope,), step = T.autograd.grad(x.sum(), a), 1e-6
    above, below = (T.igamma(a + h, x * (h * slope / x).exp()) for h in (step, -step))
    assert (above - below).abs().max() < 1e-6 * step


@pytest.mark.parametrize(("a", "b"), [(0.5, 0.7), (1.0, 1.0), (30.0, 4.0)])
def test_a_beta_draws_gradient_is_unbiased(a, b):
    pair = T.tensor([a, b], dtype=T.float64, requires_grad=True)
    d = D.Beta(*pair)
    sampled, exact = (
        T.autograd.grad(y, pair, retain_graph=True) for y in (d.rsample((40000,)).mean(), d.mean)
    )
    assert_close(sampled, exact, rtol=0.02, atol=0)


@pytest.mark.parametrize("shape", [9e8, 2e9, 1e15, 1e38])
def test_a_concentrated_draw_moves_with_its_mean(shape):
    a = T.full((5,), shape, dtype=T.float64, requires_grad=True)
    for d in (D.Gamma(a, 1), D.Beta(a, 3 * shape)):
        sampled, exact = (
            T.autograd.grad(y.sum(), a, retain_graph=True) for y in (d.rsample(), d.mean)
        )
        assert_close(sampled, exact, rtol=1e-3, atol=0)


def test_lkj_correlations_all_have_the_same_variance():
    factors = D.LKJCholesky(4, 1.5).sample((20000,))
    variances = D.utils.tril_matrix_to_vec((factors @ factors.mT).var(0), -1)
    assert_close(variances, T.full((6,), 1 / (2 * 1.5 + 4 - 1)), rtol=0.04, atol=0)


def test_kumaraswamys_mode_is_its_peak():
    d, grid = D.Kumaraswamy(2.0, 3.0), T.linspace(0.01, 0.99, 981)
    assert_close(d.mode, grid[d.log_prob(grid).argmax()], rtol=0, atol=1e-3)


def test_masked_classes_keep_entropy_and_divergence_differentiable():
    logits = T.tensor([0.0, 1.0, 2.0], requires_grad=True)
    mask = T.tensor([0, -T.inf, 0])
    p, q = D.Categorical(logits=logits + mask), D.Categorical(logits=mask)
    D.kl_divergence(p, q).backward()
    assert logits.grad.isfinite().all() and p.entropy().isfinite()


class Waiting(D.ExponentialFamily):
    arg_constraints = {"rate": constraints.positive}  # noqa: RUF012
    _mean_carrier_measure = 0
    _natural_params = property(lambda self: (-self.rate,))

    def __init__(self, rate):
        self.rate = rate
        super().__init__(rate.shape)

    def _log_normalizer(self, x):
        return -(-x).log()


def test_an_exponential_family_gets_validation_entropy_and_divergence():
    a, b = T.tensor([1.0, 3.0]), T.tensor([2.0, 0.5])
    p, q = D.Exponential(a), D.Exponential(b)
    assert_close(Waiting(a).entropy(), p.entropy())
    assert_close(D.kl_divergence(Waiting(a), Waiting(b)), D.kl_divergence(p, q))
    with pytest.raises(ValueError, match="rate must satisfy"):
        Waiting(-a)
    with pytest.raises(NotImplementedError, match="expand"):
        Waiting(a).expand((3, 2))


def test_a_registered_divergence_serves_subclasses():
    class Special(D.Normal):
        pass

    D.register_kl(Special, D.Normal)(lambda p, q: p.loc)
    assert D.kl_divergence(Special(5, 1), Special(0, 1)) == 5
    assert D.kl_divergence(D.Normal(2, 1), Special(0, 1)) == 2


def test_a_cached_transform_undoes_a_saturated_draw():
    d = D.TransformedDistribution(D.Normal(30, 1), D.TanhTransform(cache_size=1))
    assert d.log_prob(d.rsample()).isfinite()


def test_validation_can_be_turned_off():
    assert D.Normal(0, -1, validate_args=False).scale == -1
    D.Distribution.set_default_validate_args(False)
    try:
        assert D.Uniform(0, 1).log_prob(T.tensor(2.0)) == -T.inf
    finally:
        D.Distribution.set_default_validate_args(True)


def test_copies_keep_the_density():
    d, x = D.Gumbel(T.zeros(2), 2), T.ones(2)
    for twin in (copy.deepcopy(d), pickle.loads(pickle.dumps(d))):
        assert T.equal(twin.log_prob(x), d.log_prob(x))


@pytest.mark.parametrize("concentration", [1e4, 1e15, 1e16, 1e24])
def test_a_narrow_von_mises_is_normal(concentration):
    draws = D.VonMises(T.zeros((), dtype=T.float64), concentration).sample((4000,))
    assert (draws * concentration**0.5).std().item() == pytest.approx(1, abs=0.05)


def test_von_mises_at_the_ends_of_its_range():
    concentration = T.tensor([1e-320, 1e200, float("inf")], dtype=T.float64)
    draws = D.VonMises(1, concentration).sample((4000,))
    assert draws[:, 0].var().item() == pytest.approx(T.pi**2 / 3, rel=0.05)
    assert_close(draws[:, 1:], T.ones_like(draws[:, 1:]))


def test_a_steep_continuous_bernoulli_stays_in_its_support():
    steep = D.ContinuousBernoulli(logits=T.tensor([800, -800, 50, -50], dtype=T.float64))
    levels = T.tensor([[0], [0.25], [1]], dtype=T.float64)
    points = steep.icdf(levels)
    assert_close(points[::2], levels[::2].expand(2, 4))
    assert_close(steep.cdf(points), levels.expand(3, 4))
    assert_close(steep.sample((2000,)).mean(0), steep.mean, rtol=0, atol=2e-3)


@pytest.mark.parametrize(("folded", "median"), [(D.HalfNormal, 0.67449), (D.HalfCauchy, 1)])
def test_a_folded_icdf_calls_its_argument_prob(folded, median):
    assert folded(1).icdf(prob=T.tensor(0.5)).item() == pytest.approx(median, abs=1e-5)


@pytest.mark.parametrize("dimensions", [-1, 2])
def test_independent_takes_only_dimensions_that_the_batch_has(dimensions):
    with pytest.raises(ValueError, match="doesn't fit"):
        D.Independent(D.Normal(T.zeros(2), 1), dimensions)
