"""The training steps and the other programs that are timed. Each takes the library as `T`."""

from collections.abc import Callable
from typing import Any

Step = Callable[[], Any]


def _step(optimizer: Any, loss_of: Callable[..., Any], *batch: Any, trace: Any = None) -> Step:
    def step(*batch: Any) -> Any:
        optimizer.zero_grad()
        loss = loss_of(*batch)
        loss.backward()
        optimizer.step()
        return loss

    run = trace(step) if trace else step
    return lambda: run(*batch)


def _classifier(T: Any, model: Any, optimizer: Any, x: Any, classes: int, **options: Any) -> Step:
    def loss_of(x: Any, labels: Any) -> Any:
        return T.nn.functional.cross_entropy(model(x).flatten(0, -2), labels)

    count = x.numel() if x.dtype == T.int64 else len(x)
    device = next(model.parameters()).device
    return _step(
        optimizer, loss_of, x.to(device), T.randint(classes, (count,)).to(device), **options
    )


def mlp(T: Any, device: str, scale: int, traced: bool = False) -> Step:
    """Three small layers with Adam."""
    nn = T.nn
    layers = nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 10)
    model = nn.Sequential(*layers).to(device)
    optimizer, x = T.optim.Adam(model.parameters(), 1e-4), T.randn(32 * scale, 64)
    return _classifier(T, model, optimizer, x, 10, trace=T.trace(frozen=True) if traced else None)


def convolutional(T: Any, device: str, scale: int) -> Step:
    """Three blocks of convolution, batch norm and pooling on 32x32 images, with momentum."""
    nn, layers = T.nn, []
    for before, after in ((3, 32), (32, 64), (64, 128)):
        convolution = nn.Conv2d(before, after, 3, padding=1)
        layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 4 * 4, 10)).to(device)
    optimizer = T.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
    return _classifier(T, model, optimizer, T.randn(32 * scale, 3, 32, 32), 10)


def lstm(T: Any, device: str, scale: int) -> Step:
    """A two-layer word model on 35 steps."""
    nn = T.nn

    class Recurrent(nn.LSTM):  # type: ignore[misc]
        def forward(self, x: Any) -> Any:
            return super().forward(x)[0]

    layers = nn.Embedding(1000, 200), Recurrent(200, 200, 2, dropout=0.2), nn.Linear(200, 1000)
    model = nn.Sequential(*layers).to(device)
    optimizer = T.optim.SGD(model.parameters(), 0.1)
    return _classifier(T, model, optimizer, T.randint(1000, (35, 20 * scale)), 1000)


def transformer(T: Any, device: str, scale: int) -> Step:
    """Two encoder layers of width 128 on 64 tokens, with dropout and AdamW."""
    nn = T.nn
    blocks = [nn.TransformerEncoderLayer(128, 4, 512, 0.1, "gelu", batch_first=True) for _ in "ab"]
    model = nn.Sequential(nn.Embedding(500, 128), *blocks, nn.Linear(128, 500)).to(device)
    optimizer = T.optim.AdamW(model.parameters(), 1e-4)
    return _classifier(T, model, optimizer, T.randint(500, (16 * scale, 64)), 500)


def second_derivatives(T: Any, device: str, scale: int) -> Step:
    """A net trained to solve u'' = -sin x."""
    nn = T.nn
    hidden = [layer for _ in range(2) for layer in (nn.Linear(50, 50), nn.Tanh())]
    model = nn.Sequential(nn.Linear(1, 50), nn.Tanh(), *hidden, nn.Linear(50, 1)).to(device)

    def loss_of(x: Any) -> Any:
        x = x.detach().requires_grad_()
        derivative = model(x)
        for _ in range(2):
            (derivative,) = T.autograd.grad(derivative.sum(), x, create_graph=True)
        return (derivative + x.sin()).square().mean()

    optimizer = T.optim.Adam(model.parameters(), 1e-4)
    return _step(optimizer, loss_of, T.randn(256 * scale, 1).to(device))


def grow_by_cat(T: Any, row: Any, count: int) -> Any:
    """A table that is copied for each new row."""
    table = row[:0]
    for _ in range(count):
        table = T.cat([table, row])
    return table


def grow_by_append(T: Any, row: Any, count: int) -> Any:
    """A table with spare capacity."""
    table = row[:0].clone()
    for _ in range(count):
        table.append_(row)
    return table


def deep_backward(T: Any, device: str, drops: bool) -> Step:
    """The gradients of a 50-layer net, which may drop each activation once it has the next."""
    layers = [T.nn.Linear(128, 128).to(device) for _ in range(50)]
    x = T.randn(8192, 128).to(device)

    def step() -> Any:
        with T.recompute(drops):
            value = layers[0](x).tanh()
            for layer in layers[1:]:
                before, value = value, layer(value).tanh()
                if drops:
                    before.drop_()
        value.sum().backward()
        return layers[0].weight.grad

    return step


def per_sample_gradients(T: Any, device: str) -> Step:
    """The norm of each of 64 images' gradient, as differentially private training needs."""
    nn, func = T.nn, T.func
    first = nn.Conv2d(1, 16, 3), nn.ReLU(), nn.MaxPool2d(2)
    second = nn.Conv2d(16, 32, 3), nn.ReLU(), nn.MaxPool2d(2)
    head = nn.Flatten(), nn.Linear(32 * 5 * 5, 32), nn.ReLU(), nn.Linear(32, 10)
    model = nn.Sequential(*first, *second, *head).to(device)
    weights = {name: p.detach() for name, p in model.named_parameters()}
    images, labels = T.randn(64, 1, 28, 28).to(device), T.randint(10, (64,)).to(device)

    def loss(weights: Any, image: Any, label: Any) -> Any:
        scores = func.functional_call(model, weights, image[None])
        return nn.functional.cross_entropy(scores, label[None])

    each = func.vmap(func.grad(loss), (None, 0, 0))
    each(weights, images, labels)  # PyTorch's first call imports its compiler, which takes seconds.
    return lambda: T.stack(
        [g.flatten(1).norm(dim=1) for g in each(weights, images, labels).values()]
    )


def input_hessian(T: Any, device: str) -> Step:
    """The second derivatives of a tanh network's one output by its 100 inputs."""
    nn = T.nn
    layers = nn.Linear(100, 128), nn.Tanh(), nn.Linear(128, 128), nn.Tanh(), nn.Linear(128, 1)
    model, point = nn.Sequential(*layers).to(device).requires_grad_(False), T.randn(100).to(device)
    hessian = T.func.hessian(lambda x: model(x).sum())
    hessian(point)  # As above.
    return lambda: hessian(point)
