"""GPyTorch: exact, multitask, interpolated and variational models, and linear_operator's solves."""

import json

import gpytorch
import torch
from gpytorch import distributions, kernels, likelihoods, means, mlls, settings, variational
from linear_operator import operators


class Exact(gpytorch.models.ExactGP):
    def __init__(self, targets, likelihood, mean, kernel, normal=distributions.MultivariateNormal):
        super().__init__(x, targets, likelihood)
        self.mean, self.kernel, self.normal = mean, kernel, normal

    def forward(self, x):
        return self.normal(self.mean(x), self.kernel(x))


class Sparse(gpytorch.models.ApproximateGP):
    def __init__(self, points):
        posterior = variational.CholeskyVariationalDistribution(len(points))
        super().__init__(variational.VariationalStrategy(self, points, posterior))
        self.mean, self.kernel = means.ZeroMean(), kernels.ScaleKernel(kernels.MaternKernel())

    def forward(self, x):
        return distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def fit(model, objective, targets):
    optimizer, figures = torch.optim.Adam(objective.double().parameters(), 0.1), []
    for _ in range(4):
        optimizer.zero_grad()
        loss = -objective(model(x), targets)
        loss.backward()
        optimizer.step()
        figures.append(loss.item())
    objective.eval()
    with torch.no_grad(), settings.fast_pred_var():
        predicted = objective.likelihood(model(unseen))
        return figures + torch.cat([predicted.mean, predicted.variance]).flatten().tolist()


def fit_exactly(model):
    return fit(model, mlls.ExactMarginalLogLikelihood(model.likelihood, model), model.train_targets)


torch.manual_seed(0)
x, unseen = torch.rand(30, 1).double(), torch.rand(3, 1).double()
y, figures = (6 * x[:, 0]).sin() + torch.randn(30) / 10, {}
prior = gpytorch.priors.GammaPrior(3.0, 6.0)
for name, kernel in {
    "sum": kernels.ScaleKernel(kernels.RBFKernel(lengthscale_prior=prior)) + kernels.LinearKernel(),
    "spectral": kernels.SpectralMixtureKernel(2),
    "grid": kernels.GridInterpolationKernel(kernels.RBFKernel(), 16, 1),
}.items():
    model = Exact(y, likelihoods.GaussianLikelihood(), means.ConstantMean(), kernel)
    figures[name] = fit_exactly(model)

model = Exact(y, likelihoods.GaussianLikelihood(), means.ZeroMean(), kernels.MaternKernel())
with settings.max_cholesky_size(0), settings.cg_tolerance(1e-6):
    figures["iterative"] = fit_exactly(model)
figures["fantasy"] = model.get_fantasy_model(unseen, unseen[:, 0])(x[:3]).mean.tolist()

tasks = Exact(
    torch.stack([y, y.cos()], 1),
    likelihoods.MultitaskGaussianLikelihood(2),
    means.MultitaskMean(means.ConstantMean(), 2),
    kernels.MultitaskKernel(kernels.RBFKernel(), 2),
    distributions.MultitaskMultivariateNormal,
)
figures["multitask"] = fit_exactly(tasks)
model = Sparse(x[:6].clone())
bound = mlls.VariationalELBO(likelihoods.BernoulliLikelihood(), model, 30)
figures["classes"] = fit(model, bound, (y > 0).double())

toeplitz = operators.ToeplitzLinearOperator(torch.tensor([4.0, 1.0, 0.5]))
matrix = operators.KroneckerProductLinearOperator(toeplitz, toeplitz).add_jitter(0.1)
figures["solved"] = [*torch.linalg.solve(matrix, torch.ones(9)).tolist(), matrix.logdet().item()]
print(json.dumps(figures))
