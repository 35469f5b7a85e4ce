"""torchinfo: the totals and the whole printed table, for several kinds of model."""

import json
import zlib

import torch
from torch import nn
from torch.nn.utils import parametrizations, prune
from torchinfo import summary

COLUMNS = ("input_size", "output_size", "num_params", "kernel_size", "mult_adds", "trainable")
shared = nn.Linear(8, 8)
MODELS = {
    "convolutions": (
        nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.MaxPool2d(2), nn.Flatten(), nn.LazyLinear(4)
        ),
        torch.ones(2, 3, 12, 12),
    ),
    "recurrent": (
        nn.Sequential(nn.Embedding(30, 8).requires_grad_(False), nn.LSTM(8, 6, 2)),
        torch.ones(5, 2, dtype=torch.long),
    ),
    "transformer": (nn.Transformer(8, 2, 1, 1, 16), [torch.ones(5, 2, 8), torch.ones(4, 2, 8)]),
    "shared": (nn.Sequential(shared, nn.ReLU(), shared), torch.ones(2, 8)),
    "pruned": (prune.l1_unstructured(nn.Linear(8, 4), "weight", 0.5), torch.ones(2, 8)),
    "normalised": (parametrizations.weight_norm(nn.Linear(8, 4)), torch.ones(2, 8)),
}

figures = {}
for name, (model, data) in MODELS.items():
    found = summary(model, input_data=data, col_names=COLUMNS, depth=5, verbose=0)
    figures[name] = [found.total_params, found.trainable_params, found.total_mult_adds]
    figures[name] += [found.total_param_bytes, found.total_output_bytes]
    figures[f"{name} table"] = list(zlib.crc32(str(found).encode()).to_bytes(4))
print(json.dumps(figures))
