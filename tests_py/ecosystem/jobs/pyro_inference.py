"""Pyro: variational inference with automatic guides, enumeration, NUTS, flows and a process."""

import json

import pyro
import pyro.distributions as dist
import torch
from pyro import infer
from pyro.contrib import gp
from pyro.infer import autoguide
from pyro.nn import PyroModule, PyroSample


class Regression(PyroModule):
    def __init__(self):
        super().__init__()
        self.linear = PyroModule[torch.nn.Linear](2, 1)
        self.linear.weight = PyroSample(dist.Normal(0.0, 1.0).expand([1, 2]).to_event(2))

    def forward(self, x, y=None):
        noise, mean = pyro.sample("noise", dist.HalfCauchy(1.0)), self.linear(x)[:, 0]
        with pyro.plate("data", len(x)):
            pyro.sample("y", dist.Normal(mean, noise), obs=y)


@infer.config_enumerate
def mixture(y):
    weights = pyro.sample("weights", dist.Dirichlet(torch.ones(2)))
    with pyro.plate("components", 2):
        centres = pyro.sample("centres", dist.Normal(0.0, 3.0))
    with pyro.plate("data", len(y), subsample_size=10) as rows:
        component = pyro.sample("component", dist.Categorical(weights))
        pyro.sample("y", dist.Normal(centres[component], 1.0), obs=y[rows])


def location(y):
    centre = pyro.sample("centre", dist.Normal(0.0, 2.0))
    scale = pyro.sample("scale", dist.LogNormal(0.0, 1.0))
    pyro.sample("y", dist.StudentT(4.0, centre, scale).expand(y.shape).to_event(1), obs=y)


def fit(model, guide, loss, *data):
    pyro.clear_param_store()
    svi = infer.SVI(model, guide, pyro.optim.ClippedAdam({"lr": 0.05}), loss)
    return [svi.step(*data) for _ in range(5)]


torch.set_default_dtype(torch.float64)
pyro.set_rng_seed(0)
x, figures = torch.randn(20, 2), {}
y = x @ torch.tensor([1.0, -2.0]) + torch.randn(20) / 4
for kind in (
    autoguide.AutoIAFNormal,
    autoguide.AutoLowRankMultivariateNormal,
    autoguide.AutoMultivariateNormal,
    autoguide.AutoNormal,
):
    model = Regression()
    guide = kind(model)
    figures[kind.__name__] = fit(model, guide, infer.Trace_ELBO(), x, y)
figures["predicted"] = infer.Predictive(model, guide=guide, num_samples=4)(x)["y"][:, 0].tolist()

guide = autoguide.AutoDelta(pyro.poutine.block(mixture, hide=["component"]))
figures["mixture"] = fit(mixture, guide, infer.TraceEnum_ELBO(max_plate_nesting=1), y)
pyro.get_param_store().save("store.pt")

chain = infer.MCMC(infer.NUTS(location, max_tree_depth=3), 8, 8, disable_progbar=True)
chain.run(y)
figures["chain"] = chain.get_samples()["centre"].tolist()
figures["effective"] = [chain.diagnostics()["scale"]["n_eff"].item()]

spline = dist.transforms.spline_coupling(2)
flow = dist.TransformedDistribution(dist.Normal(torch.zeros(2), 1.0), [spline])
figures["flow"] = flow.log_prob(x[:4]).tolist()
steps = dist.Normal(torch.zeros(20, 2), 1.0)
hidden = dist.DiscreteHMM(torch.zeros(2), torch.randn(20, 2, 2), steps)
figures["markov"] = [hidden.log_prob(y).item()]

pyro.clear_param_store()
process = gp.models.GPRegression(x, y, gp.kernels.Matern52(2))
figures["process"] = gp.util.train(process, num_steps=3) + process(x[:2] / 2)[0].tolist()
print(json.dumps(figures))
