"""Saves whole layers with their inputs and results, or loads them and prints their errors."""

import sys

import torch
from torch import nn

torch.manual_seed(0)
image, rows, classes = torch.randn(2, 4, 6, 6), torch.randn(2, 4), torch.tensor([1, 3])


def result(layer, inputs):
    output = layer(*inputs)
    return output[0] if isinstance(output, tuple) else output


def layers():
    for_images = [
        nn.Conv2d(4, 2, 3), nn.ConvTranspose2d(4, 2, 3), nn.BatchNorm2d(4), nn.GroupNorm(2, 4),
        nn.InstanceNorm2d(4, affine=True), nn.LayerNorm(6), nn.AvgPool2d(2), nn.MaxPool2d(2),
        nn.AdaptiveAvgPool2d(2), nn.Upsample(scale_factor=2, mode="bilinear"), nn.PixelShuffle(2),
        nn.UpsamplingBilinear2d(scale_factor=2), nn.ReflectionPad2d(1), nn.ZeroPad2d(1),
        nn.Dropout2d(), nn.ReLU(), nn.ReLU6(), nn.PReLU(), nn.LeakyReLU(), nn.ELU(), nn.Softmax(1),
        nn.LocalResponseNorm(2), nn.DataParallel(nn.Linear(6, 2)),
        nn.utils.weight_norm(nn.Conv2d(4, 2, 1)), nn.utils.spectral_norm(nn.Conv2d(4, 2, 1)),
    ]  # fmt: skip
    recurrent = [nn.LSTM(4, 3, 2, bidirectional=True), nn.GRU(4, 3), nn.RNN(4, 3)]
    yield from ((layer, [image]) for layer in for_images)
    yield from ((layer, [rows[None]]) for layer in recurrent)
    yield from ((layer, [rows]) for layer in (nn.LSTMCell(4, 3), nn.GRUCell(4, 3)))
    yield from ((loss, [rows, classes]) for loss in (nn.CrossEntropyLoss(), nn.NLLLoss()))
    for pairwise in (nn.MSELoss(size_average=False), nn.SmoothL1Loss(), nn.PairwiseDistance()):
        yield pairwise, [rows, rows * 3]
    yield from ((table, [classes[None]]) for table in (nn.Embedding(4, 2), nn.EmbeddingBag(4, 2)))


if sys.argv[1] == "save":
    torch.save([(m, inputs, result(m.eval(), inputs).data) for m, inputs in layers()], "models.pt")
else:
    for layer, inputs, expected in torch.load("models.pt"):
        print(
            type(layer).__name__,
            repr(layer) and (result(layer, inputs) - expected).abs().max().item(),
        )
