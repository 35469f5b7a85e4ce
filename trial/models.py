"""Whole models. Each function returns one, with a function that gives its loss on a fixed batch."""

from collections.abc import Callable
from typing import Any

from bench import Bench

Task = tuple[Any, Callable[[], Any]]


def _classifying(b: Bench, model: Any, x: Any, labels: Any) -> Task:
    def loss() -> Any:
        with b.autocast():
            return b.F.cross_entropy(model(x).flatten(0, -2), labels.flatten())

    return b.place(model), loss


def resnet50(b: Bench, batch: int) -> Task:
    nn = b.T.nn
    depths, width, side, classes = b.size(((3, 4, 6, 3), 64, 224, 1000), ((1, 1), 2, 20, 5))

    def normed(inputs: int, outputs: int, size: int, stride: int = 1) -> list[Any]:
        convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        return [convolution, nn.BatchNorm2d(outputs)]

    class Bottleneck(nn.Module):
        def __init__(self, inputs: int, inner: int, stride: int) -> None:
            super().__init__()
            self.path = nn.Sequential(
                *normed(inputs, inner, 1),
                nn.ReLU(True),
                *normed(inner, inner, 3, stride),
                nn.ReLU(True),
                *normed(inner, 4 * inner, 1),
            )
            projection = normed(inputs, 4 * inner, 1, stride) if inputs != 4 * inner else []
            self.shortcut = nn.Sequential(*projection)

        def forward(self, x: Any) -> Any:
            return (self.path(x) + self.shortcut(x)).relu()

    layers, channels = [*normed(3, width, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], width
    for stage, depth in enumerate(depths):
        for block in range(depth):
            layers.append(Bottleneck(channels, width << stage, 2 if stage and not block else 1))
            channels = 4 * width << stage
    model = nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    )
    return _classifying(b, model, b.randn(batch, 3, side, side), b.integers(classes, batch))


def gpt2(b: Bench, batch: int) -> Task:
    nn, F = b.T.nn, b.F
    depth, heads, width, length, words = b.size((12, 12, 768, 1024, 50257), (1, 2, 32, 9, 21))

    class Block(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
            self.merge = nn.Linear(width, width)
            self.mlp = nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, 4 * width),
                nn.GELU("tanh"),
                nn.Linear(4 * width, width),
            )

        def forward(self, x: Any) -> Any:
            parts = self.project(x).split(width, 2)
            q, k, v = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in parts)
            attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
            x = x + self.merge(attended.transpose(1, 2).flatten(2))
            return x + self.mlp(x)

    class GPT2(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.words, self.places = nn.Embedding(words, width), nn.Embedding(length, width)
            self.blocks = nn.Sequential(*(Block() for _ in range(depth)), nn.LayerNorm(width))

        def forward(self, tokens: Any) -> Any:
            x = self.words(tokens) + self.places(b.T.arange(length, device=tokens.device))
            return F.linear(self.blocks(x), self.words.weight)

    return _classifying(b, GPT2(), *b.integers(words, 2, batch, length))


def lstm(b: Bench, batch: int) -> Task:
    nn = b.T.nn
    width, length, words = b.size((512, 100, 10000), (6, 3, 11))

    class Recurrent(nn.LSTM):
        def forward(self, x: Any) -> Any:
            return super().forward(x)[0]

    layers = nn.Embedding(words, width), Recurrent(width, width, 2), nn.Linear(width, words)
    return _classifying(b, nn.Sequential(*layers), *b.integers(words, 2, length, batch))
