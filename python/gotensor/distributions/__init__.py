"""Probability distributions, to draw from and to differentiate through."""

from gotensor.distributions import _divergences  # noqa: F401  # It registers the built-in pairs.
from gotensor.distributions.bernoulli import Bernoulli
from gotensor.distributions.beta import Beta
from gotensor.distributions.binomial import Binomial
from gotensor.distributions.categorical import Categorical
from gotensor.distributions.cauchy import Cauchy
from gotensor.distributions.chi2 import Chi2
from gotensor.distributions.constraint_registry import biject_to, transform_to
from gotensor.distributions.continuous_bernoulli import ContinuousBernoulli
from gotensor.distributions.dirichlet import Dirichlet
from gotensor.distributions.distribution import Distribution
from gotensor.distributions.exp_family import ExponentialFamily
from gotensor.distributions.exponential import Exponential
from gotensor.distributions.fishersnedecor import FisherSnedecor
from gotensor.distributions.gamma import Gamma
from gotensor.distributions.generalized_pareto import GeneralizedPareto
from gotensor.distributions.geometric import Geometric
from gotensor.distributions.gumbel import Gumbel
from gotensor.distributions.half_cauchy import HalfCauchy
from gotensor.distributions.half_normal import HalfNormal
from gotensor.distributions.independent import Independent
from gotensor.distributions.inverse_gamma import InverseGamma
from gotensor.distributions.kl import kl_divergence, register_kl
from gotensor.distributions.kumaraswamy import Kumaraswamy
from gotensor.distributions.laplace import Laplace
from gotensor.distributions.lkj_cholesky import LKJCholesky
from gotensor.distributions.log_normal import LogNormal
from gotensor.distributions.logistic_normal import LogisticNormal
from gotensor.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from gotensor.distributions.mixture_same_family import MixtureSameFamily
from gotensor.distributions.multinomial import Multinomial
from gotensor.distributions.multivariate_normal import MultivariateNormal
from gotensor.distributions.negative_binomial import NegativeBinomial
from gotensor.distributions.normal import Normal
from gotensor.distributions.one_hot_categorical import (
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
)
from gotensor.distributions.pareto import Pareto
from gotensor.distributions.poisson import Poisson
from gotensor.distributions.relaxed_bernoulli import RelaxedBernoulli
from gotensor.distributions.relaxed_categorical import RelaxedOneHotCategorical
from gotensor.distributions.studentT import StudentT
from gotensor.distributions.transformed_distribution import TransformedDistribution
from gotensor.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from gotensor.distributions.uniform import Uniform
from gotensor.distributions.von_mises import VonMises
from gotensor.distributions.weibull import Weibull
from gotensor.distributions.wishart import Wishart

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "CatTransform",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "ContinuousBernoulli",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "IndependentTransform",
    "InverseGamma",
    "Kumaraswamy",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "LogisticNormal",
    "LowRankMultivariateNormal",
    "LowerCholeskyTransform",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Pareto",
    "Poisson",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "VonMises",
    "Weibull",
    "Wishart",
    "biject_to",
    "identity_transform",
    "kl_divergence",
    "register_kl",
    "transform_to",
]
