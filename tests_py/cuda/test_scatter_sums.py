"""Sums into indexed places: kept in float32, and the same in every run."""

import pytest

import gotensor
from gotensor.nn import functional as F

COUNT = 3000


def gradient(read):
    def total(table, index):
        read(table.requires_grad_(), index).sum().backward()
        return table.grad

    return total


def spread(index):
    return index[:, None].expand(-1, 2)


SUMS = {
    "embedding": gradient(lambda table, index: F.embedding(index, table)),
    "embedding_bag": gradient(lambda table, index: F.embedding_bag(index[None], table, mode="sum")),
    "subscript": gradient(lambda table, index: table[index]),
    "index_select": gradient(lambda table, index: table.index_select(0, index)),
    "gather": gradient(lambda table, index: table.gather(0, spread(index))),
    "take": gradient(lambda table, index: table.take(gotensor.cat([2 * index, 2 * index + 1]))),
    "index_add": lambda table, index: table.index_add_(0, index, table.new_ones(COUNT, 2)),
    "index_put": lambda table, index: table.index_put_((index,), table.new_ones(()), True),
    "scatter_add": lambda table, index: table.scatter_add(
        0, spread(index), table.new_ones(COUNT, 2)
    ),
}


@pytest.mark.parametrize("dtype", [gotensor.float16, gotensor.bfloat16])
@pytest.mark.parametrize("name", SUMS)
def test_a_half_precision_sum_rounds_once(device, name, dtype):
    table = gotensor.zeros(3, 2, dtype=dtype, device=device)
    total = SUMS[name](table, gotensor.ones(COUNT, dtype=gotensor.int64, device=device))
    assert total.tolist() == gotensor.tensor([[0, 0], [COUNT] * 2, [0, 0]], dtype=dtype).tolist()


LAYERS = {
    "embedding": lambda x: F.embedding(gotensor.arange(400, device=x.device) % 7, x[0, 0]),
    "max_pool": lambda x: F.max_pool2d(x, 5, 1, 2),
    "adaptive_max_pool": lambda x: F.adaptive_max_pool2d(x, 20),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, 31),
    "nearest": lambda x: F.interpolate(x, scale_factor=3),
    "bicubic": lambda x: F.interpolate(x, size=20, mode="bicubic"),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_gradient_is_the_same_in_every_run(cuda, name):
    layer, image = LAYERS[name], gotensor.randn(1, 2, 9, 9)
    upstream = gotensor.randn_like(layer(image))

    def gradient_on(device):
        x = image.to(device).requires_grad_()
        return gotensor.autograd.grad(layer(x), x, upstream.to(device))[0].cpu()

    first = gradient_on(cuda)
    assert first.equal(gradient_on(cuda))
    gotensor.testing.assert_close(first, gradient_on("cpu"))
