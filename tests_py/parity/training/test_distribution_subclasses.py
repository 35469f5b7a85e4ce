"""Subclasses of distributions, transforms and their kin, with mixins and state of their own."""

import functools

import pytest

from parity.support.side_by_side import compare, compare_quietly
from parity.training.test_distributions import ALL, build

MATRICES = ["Wishart(pos() + 4, spd(3))", "LKJCholesky(4, pos())"]


class Marked:
    def __init__(self):
        self.marked = True
        super().__init__()


# PyTorch's VonMises can't be expanded by a subclass.
@pytest.mark.parametrize("text", [text for text in ALL + MATRICES if "VonMises" not in text])
def test_expand_widens_the_base_of_a_subclass_with_other_constraints(text):
    def run(library):
        original, _ = build(library, text)
        base = type(original)

        class Own(base, Marked):
            arg_constraints = {"width": library.distributions.constraints.positive}  # noqa: RUF012

            def __init__(self):
                vars(self).update(vars(original), width=library.ones(original.batch_shape))

            @functools.cached_property
            def doubled(self):
                return 2 * self.width

            def expand(self, shape, _instance=None):
                new = self._get_checked_instance(Own, _instance)
                new.width = self.width.expand(shape)
                return super().expand(shape, new)

        narrow, value = Own(), original.sample()
        library.manual_seed(0)
        wide = narrow.expand((2, *narrow.doubled.shape))
        shapes = wide.batch_shape, wide.doubled.shape, wide.log_prob(value).shape
        result = [list(shape) for shape in (*shapes, wide.sample().shape)]
        library.manual_seed(0)
        return result, getattr(wide, "marked", False)

    compare_quietly(run)


@pytest.mark.parametrize(
    ("path", "arguments"),
    [
        ("distributions.Normal", (0.0, 1.0)), ("distributions.Normal", (0.0, 1.0, False)),
        ("distributions.LogNormal", (0.0, 1.0)), ("distributions.Bernoulli", (0.5,)),
        ("distributions.Transform", ()), ("distributions.AffineTransform", (0, 1)),
        ("distributions.ComposeTransform", ([],)), ("distributions.constraints.interval", (0, 1)),
        ("distributions.constraints.less_than", (0,)),
        ("distributions.constraints.greater_than", (0,)),
        ("distributions.constraint_registry.ConstraintRegistry", ()),
        ("utils.data.ConcatDataset", ([[1]],)), ("utils.data.ChainDataset", ([],)),
    ],
)  # fmt: skip
def test_constructors_go_on_to_the_next_base(path, arguments):
    def run(library):
        base = functools.reduce(getattr, path.split("."), library)
        return type("Own", (base, Marked), {})(*arguments).marked

    compare(run)


def test_a_transform_may_be_a_module_and_change_the_batch_s_dimensions():
    def run(library):
        D = library.distributions

        class Copies(D.Transform, library.nn.Module):
            domain = codomain = D.constraints.real
            __hash__ = library.nn.Module.__hash__

            def __init__(self):
                super().__init__()
                self.by = library.nn.Parameter(library.ones(4))

            def _call(self, x):
                return x.unsqueeze(-1) + self.by

            def forward_shape(self, shape):
                return (*shape, 4)

            def inverse_shape(self, shape):
                return shape[:-1]

        copies = Copies()
        narrow = D.TransformedDistribution(D.Normal(library.zeros(3), 1), [copies])
        wide = narrow.expand((2, 3, 4))
        return list(narrow.batch_shape), wide.sample(), list(copies.parameters())

    compare(run)


@pytest.mark.parametrize("text", ["Wishart(5.0, spd(3))", "Wishart(pos() + 4, spd(3))"])
@pytest.mark.parametrize("shape", [(), (2,), (2, 2)])
def test_a_seed_gives_pytorch_s_wishart_draws(text, shape):
    compare_quietly(lambda library: build(library, text)[0].rsample(shape))


def test_a_normal_vectors_variance_ignores_a_subclass_shape_of_draws():
    def run(T):
        class Reshaped(T.distributions.MultivariateNormal):
            def _extended_shape(self, sample_shape=()):
                return T.Size((*sample_shape, 2, 2))

        return Reshaped(T.zeros(4), 3 * T.eye(4)).variance

    compare(run)


def test_expand_leaves_behind_a_method_that_is_bound_to_the_instance():
    def run(T):
        normal = T.distributions.Normal(0.0, 1.0)
        normal.sample = normal.rsample
        return normal.expand((3,)).sample()

    compare(run)


def test_wishart_has_its_uncorrected_draws_under_pytorch_s_name():
    compare_quietly(lambda library: build(library, MATRICES[0])[0]._bartlett_sampling((2,)))
