"""Real models take no more launches and bytes than docs/cuda.md says."""

import pytest

import gotensor as torch
from gotensor import nn
from gotensor.nn import functional as F
from gotensor.vision.models.resnet import BasicBlock
from support.launches import count_only, counted


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.LayerNorm(768), nn.LayerNorm(768)
        self.split, self.join = nn.Linear(768, 3 * 768), nn.Linear(768, 768)
        self.mlp = nn.Sequential(nn.Linear(768, 3072), nn.GELU("tanh"), nn.Linear(3072, 768))

    def forward(self, x):
        parts = self.split(self.first(x)).split(768, 2)
        heads = (part.unflatten(2, (12, 64)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(*heads, is_causal=True)
        x = x + self.join(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.second(x))


def forward_and_backward(layer, x, autocast=False):
    seed = torch.ones_like(x.requires_grad_())
    with counted() as counts:
        with torch.autocast("cuda", torch.bfloat16, enabled=autocast):
            result = layer(x)
        result.backward(seed)
    return counts


def second_step(optimizer, loss, most_norm=None):
    for _ in range(2):
        with counted() as counts:
            optimizer.zero_grad()
            loss().backward()
            if most_norm:
                nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], most_norm)
            optimizer.step()
    return counts


def resnet_block():
    with torch.device("cuda"):
        return forward_and_backward(BasicBlock(64, 64), torch.empty(4, 64, 56, 56))


def gpt2_layer():
    with torch.device("cuda"):
        return forward_and_backward(Block(), torch.empty(1, 1024, 768), autocast=True)


def gpt2_step():
    with torch.device("cuda"):
        words, places = nn.Embedding(50257, 768), nn.Embedding(1024, 768)
        layers = nn.Sequential(*(Block() for _ in range(12)), nn.LayerNorm(768))
        tokens, positions = torch.zeros(1, 1024, dtype=torch.int64), torch.arange(1024)

    def loss():
        with torch.autocast("cuda", torch.bfloat16):
            scores = F.linear(layers(words(tokens) + places(positions)), words.weight)
            return F.cross_entropy(scores[0], tokens[0])

    optimizer = torch.optim.AdamW([words.weight, places.weight, *layers.parameters()])
    return second_step(optimizer, loss, most_norm=1)


def lstm_step(autocast=False):
    with torch.device("cuda"):
        layer, x = nn.LSTM(256, 256, 2), torch.empty(100, 32, 256)

    def loss():
        with torch.autocast("cuda", enabled=autocast):
            return layer(x)[0].square().mean()

    return second_step(torch.optim.Adam(layer.parameters()), loss)


def lstm_step_under_autocast():
    return lstm_step(autocast=True)


@pytest.mark.parametrize(
    ("work", "launches", "megabytes"),
    [
        (resnet_block, 40, None),
        (gpt2_layer, 70, 700),
        (gpt2_step, 1000, None),
        (lstm_step, 1500, None),
        (lstm_step_under_autocast, 1500, None),
    ],
)
def test_the_counts_hold(cuda, work, launches, megabytes):
    counts = count_only(work)
    print(counts.launches, "launches,", counts.bytes // 10**6, "MB:", dict(counts.by_name))
    assert counts.launches <= launches
    assert megabytes is None or counts.bytes <= megabytes * 10**6
