"""Batch normalisation stays in range where it can't look at the values: on a GPU and in a trace."""

import pytest

import gotensor as T
from gotensor.nn import functional as F

SCALES = [(1, 3), (1e20, 0), (1e30, 0), (1e38, 0), (1e37, 2e38)]
LAYOUTS = {
    "contiguous": lambda x: x,
    "channels_last": lambda x: x.contiguous(memory_format=T.channels_last),
    "rows": lambda x: x.view(-1, 4),
}


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("variance", [None, 1e4, 1e38])
@pytest.mark.parametrize(("spread", "mean"), SCALES)
def test_results_and_gradients(device, traced, layout, variance, spread, mean):
    T.manual_seed(0)
    x = LAYOUTS[layout](((T.rand(2, 4, 4, 4).double() * 4 - 2) * spread + mean).float())
    w, upstream = T.rand(4) + 0.5, T.randn(x.shape)

    def layer(x, w):
        if variance is None:
            return F.batch_norm(x, None, None, w, training=True)
        return F.batch_norm(x, T.full_like(w, -mean), T.full_like(w, variance), w)

    def outcome(layer, *place):
        inputs = [t.to(*place, copy=True).requires_grad_() for t in (x, w)]
        y = layer(*inputs)
        return y, *T.autograd.grad(y, inputs, upstream.to(*place))

    ours = outcome(T.trace(layer, frozen=True) if traced else layer, device)
    for found, exact in zip(ours, outcome(layer, T.float64), strict=True):
        assert (found.cpu().double() - exact).abs().max() <= 1e-4 * exact.abs().max()


def test_a_second_derivative_and_the_running_statistics(device):
    def outcome(wrap, *place):
        T.manual_seed(0)
        layer = T.nn.BatchNorm2d(2).to(*place)
        x = T.randn(3, 2, 2, 3).to(*place).requires_grad_()
        (slope,) = T.autograd.grad(wrap(layer)(x).sin().sum(), x, create_graph=True)
        curves = T.autograd.grad(slope.square().sum(), (x, layer.weight))
        return [t.cpu().float() for t in (*curves, layer.running_mean, layer.running_var)]

    exact = outcome(lambda layer: layer, T.float64)
    T.testing.assert_close(outcome(T.trace, device), exact, rtol=1e-3, atol=1e-4)
