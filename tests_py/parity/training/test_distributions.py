"""Distributions give PyTorch's draws, densities, moments, gradients and divergences."""

import itertools
import warnings

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare

SCALAR = [
    "Normal(real(), pos())", "Uniform(-pos(), pos())", "Uniform(unit() / 2, 0.5 + unit() / 2)",
    "Uniform(3 + pos(), 9.0)", "Laplace(real(), pos())", "Cauchy(real(), pos())",
    "Exponential(pos())", "Gamma(pos(), pos())", "Beta(pos(), pos())", "Chi2(pos())",
    "Gumbel(real(), pos())", "Pareto(pos(), pos())", "Pareto(pos(), 2 + pos())",
    "HalfNormal(pos())", "LogNormal(real(), pos())", "ContinuousBernoulli(unit())",
    "Bernoulli(unit())", "Bernoulli(logits=real())", "Binomial(7, unit())", "Poisson(pos() * 9)",
    "Geometric(unit())", "Geometric(logits=real())",
]  # fmt: skip
VECTOR = [
    "Categorical(pos(3, 4))", "Categorical(logits=real(3, 4))", "OneHotCategorical(pos(3, 4))",
    "Dirichlet(pos(3, 4))", "MultivariateNormal(real(3, 4), spd(4))",
    "MultivariateNormal(real(4), precision_matrix=spd(3, 4))",
    "MultivariateNormal(real(4), scale_tril=real(4, 4).tril(-1) + pos(4).diag())",
    "LowRankMultivariateNormal(real(3, 4), real(4, 2), pos(4))",
    "Independent(Normal(real(3, 4), pos(4)), 1)",
]  # fmt: skip
OTHERS = [
    "Normal(0, 2)", "Normal(real(5, 3), 1.5)", "Beta(0.5, 2)", "Gamma(pos() * 40, 1)",
    "Beta(pos() * 40, pos() * 9)", "Bernoulli(0.25)", "Binomial(200, logits=real())",
    "HalfCauchy(pos())", "StudentT(pos() * 2, real(), pos())", "Weibull(pos(), pos())",
    "FisherSnedecor(pos() * 3, pos() * 4)", "InverseGamma(pos() * 2, pos())",
    "Kumaraswamy(pos(), pos())", "GeneralizedPareto(real(), pos(), (real() / 2).float())",
    "VonMises(real(), pos())", "NegativeBinomial(pos() * 3, unit())", "Multinomial(6, pos(3, 4))",
    "OneHotCategoricalStraightThrough(logits=real(3, 4))", "LogisticNormal(real(3, 4), pos(4))",
    "RelaxedBernoulli(pos(1)[0] + 1, unit())", "RelaxedOneHotCategorical(pos(1)[0] + 1, pos(3, 4))",
    "ContinuousBernoulli(logits=real() * 3)",
    "MixtureSameFamily(Categorical(pos(3, 2)), Normal(real(3, 2), pos(2)))",
    "MixtureSameFamily(Categorical(pos(2)), MultivariateNormal(real(2, 4), spd(4)))",
    "TransformedDistribution(Normal(real(), pos()), [TanhTransform(1), AffineTransform(1, -2)])",
    "TransformedDistribution(Normal(0.0, 1.0), AffineTransform(real(3, 4), pos(4), event_dim=0))",
    "TransformedDistribution(Normal(real(3, 4), 1.0), ReshapeTransform((4,), (2, 2)))",
]  # fmt: skip
ALL = SCALAR + VECTOR + OTHERS
# PyTorch approximates the gradients of these draws, and the Bessel functions of VonMises.
APPROXIMATE = "Gamma", "Beta", "Chi2", "Dirichlet", "StudentT", "Fisher", "VonMises"


def build(library, text, dtype="float64"):
    leaves = []

    def maker(change):
        def make(*shape):
            leaves.append(library.rand(shape or 3, dtype=getattr(library, dtype)).requires_grad_())
            return change(leaves[-1])

        return make

    def spd(*shape):
        factor = names["real"](*shape, shape[-1])
        return factor @ factor.mT + library.eye(shape[-1])

    names = {"unit": maker(lambda x: x), "pos": maker(lambda x: 0.3 + 2.5 * x), "spd": spd}
    names |= {"real": maker(lambda x: 3 * x - 1.5)}
    return eval(text, vars(library.distributions) | names), leaves


def attempt(action):
    try:
        return action()
    except NotImplementedError:
        return "not implemented"


def gradients(library, value, leaves):
    if not leaves or not value.requires_grad:
        return None
    weights = library.linspace(0.5, 1.5, value.numel(), dtype=value.dtype).view(value.shape)
    return library.autograd.grad(value, leaves, weights, True, materialize_grads=True)


def describe(d):
    kinds = d.has_rsample, d.has_enumerate_support, d.support.is_discrete, d.support.event_dim
    return tuple(d.batch_shape), tuple(d.event_shape), kinds, list(d.arg_constraints)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("text", ALL)
def test_draws_densities_and_moments(text, dtype):
    def run(library):
        d, leaves = build(library, text, dtype)
        results = [repr(d), describe(d), d.sample(), d.sample((40,))]
        value = d.sample((2, 1))
        results += [value, d.log_prob(value), gradients(library, d.log_prob(value), leaves)]
        for name in ("mean", "mode", "variance", "stddev", "probs", "logits", "scale_tril"):
            # PyTorch's mode of a Kumaraswamy is always NaN. test_distributions.py holds ours.
            if (name, type(d).__name__) != ("mode", "Kumaraswamy"):
                results.append(attempt(lambda name=name: getattr(d, name, None)))
        results += [attempt(d.entropy), attempt(d.enumerate_support), attempt(lambda: d.cdf(value))]
        return *results, attempt(lambda: d.icdf(library.full(d.batch_shape, 0.3).to(value)))

    compare(run, 2e-4 if dtype == "float32" else 1e-6)


@pytest.mark.parametrize("text", ALL)
def test_gradients_of_draws(text):
    def run(library):
        d, leaves = build(library, text)
        return d.has_rsample and gradients(library, d.rsample((4,)), leaves)

    compare(run, 2e-3 if any(name in text for name in APPROXIMATE) else 1e-7)


@pytest.mark.parametrize("text", ALL)
def test_expanded_distributions_agree(text):
    def run(library):
        d, _ = build(library, text)
        wide = d.expand((2, *d.batch_shape))
        value = wide.sample((2,))
        return type(wide).__name__, describe(wide), describe(d), value, wide.log_prob(value)

    compare(run, 1e-6)


def test_distributions_of_matrices():
    """PyTorch redraws every Wishart draw unless told not to, and its LKJ draws are biased."""

    def run(library):
        text = "Wishart(pos() + 4, spd(3)), LKJCholesky(4, pos()), real(2, 1, 6)"
        (wishart, lkj, free), leaves = build(library, text)
        with library.no_grad(), warnings.catch_warnings(action="ignore"):
            draws = wishart.expand((2, 3)).rsample((2,), max_try_correction=0)
        factors = library.distributions.CorrCholeskyTransform()(free)
        terms = wishart.log_prob(draws), wishart.entropy(), lkj.log_prob(factors)
        moments = wishart.mean, wishart.mode, wishart.variance
        return draws, terms, moments, [gradients(library, term, leaves) for term in terms]

    compare(run, 1e-6)


@pytest.mark.parametrize("first", SCALAR + VECTOR)
def test_divergences_agree(first):
    for second in SCALAR if first in SCALAR else VECTOR:

        def run(library, second=second):
            (p, q), leaves = build(library, f"{first}, {second}")
            kl = attempt(lambda: library.distributions.kl_divergence(p, q))
            finite = not isinstance(kl, str) and bool(kl.isfinite().all())
            return second, kl, finite and gradients(library, kl, leaves)

        compare(run, 1e-6)


TRANSFORMS = [
    "ExpTransform()", "SigmoidTransform()", "TanhTransform()", "SoftplusTransform()",
    "AbsTransform()", "PowerTransform(pos())", "AffineTransform(real(), real(), 1)",
    "SoftmaxTransform()", "StickBreakingTransform()", "CorrCholeskyTransform()",
    "LowerCholeskyTransform()", "PositiveDefiniteTransform()", "ExpTransform().inv",
    "IndependentTransform(ExpTransform(), 2)", "CumulativeDistributionTransform(Normal(real(), 1))",
    "ComposeTransform([AffineTransform(1, 2), StickBreakingTransform(), ExpTransform()])",
    "CatTransform([ExpTransform(), TanhTransform()], -1, [1, 2])", "identity_transform",
    "StackTransform([ExpTransform(), TanhTransform()])",
]  # fmt: skip
CONSTRAINTS = [
    "real", "real_vector", "positive", "less_than(1)", "unit_interval", "interval(-1, 3)",
    "simplex", "lower_cholesky", "positive_definite", "corr_cholesky",
]  # fmt: skip
TRANSFORMS += [f"transform_to(constraints.{name})" for name in CONSTRAINTS]


@pytest.mark.parametrize("text", TRANSFORMS)
def test_transforms_agree(text):
    def run(library):
        (t, x), leaves = build(library, f"{text}, unit(2, 3, 3)")
        y = t(x)
        shapes = tuple(t.forward_shape(x.shape)), tuple(t.inverse_shape(y.shape))
        facts = repr(t), t.bijective, t.domain.event_dim, t.codomain.event_dim, t.inv.inv == t
        stretch = attempt(lambda: t.log_abs_det_jacobian(x, y))
        return y, t.inv(y), stretch, shapes, facts, gradients(library, y, leaves)

    compare(run, 1e-7)


def test_constraints_accept_the_same_values():
    names = [*CONSTRAINTS, "boolean", "one_hot", "nonnegative_integer", "symmetric", "square"]
    for name, value in itertools.product(names, ["real(3, 3)", "spd(3)", "unit(3).diag() > 0"]):

        def run(library, name=name, value=value):
            (constraint, x), _ = build(library, f"constraints.{name}, {value}")
            return repr(constraint), constraint.check(x.double())

        compare(run)


@pytest.mark.parametrize(
    "text",
    [
        "Normal(0, -1)", "Normal(float('nan'), 1)", "Bernoulli()", "Bernoulli(0.5, 0.5)",
        "Categorical(real(9))", "Uniform(1, 0)", "Geometric(0.0)", "HalfNormal(-1)", "Beta(0, 1)",
        "Exponential(1).log_prob(-pos())", "Normal(real(), 1).log_prob(real(2))",
        "Normal(0, 1).log_prob(0.5)", "Categorical(pos()).log_prob(unit())", "Chi2(-1)",
        "MultivariateNormal(real(), -spd(3))", "Independent(Normal(0, 1), 1)", "Normal([0], 1)",
        "Dirichlet(pos()).log_prob(pos(4))", "Wishart(1.0, spd(3))",
    ],
)  # fmt: skip
def test_bad_arguments_are_value_errors(text):
    for library in (gotensor, torch):
        with pytest.raises(ValueError):
            build(library, text)


def test_every_name_is_there():
    for path in ("", ".constraints", ".transforms", ".utils"):
        ours, theirs = (eval(f"{name}.distributions{path}") for name in ("gotensor", "torch"))
        assert set(theirs.__all__) <= set(ours.__all__)


def test_the_bare_dirichlet_draw():
    compare(lambda library: library._sample_dirichlet(library.rand(3, 4) * 2))
