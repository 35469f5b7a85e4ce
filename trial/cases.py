"""What is compared with PyTorch. A case returns tensors, and runs once in each of its dtypes.

The real sizes are odd on purpose, and need more threads than a grid has, so that kernels loop.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import models
from bench import Bench

Case = Callable[[Bench], list[Any]]
FAMILIES: dict[str, list[tuple[Case, tuple[str, ...]]]] = defaultdict(list)
SINGLE_AND_HALF = "float32", "bfloat16"


def case(family: str, *dtypes: str) -> Callable[[Case], Case]:
    def register(function: Case) -> Case:
        FAMILIES[family].append((function, dtypes or SINGLE_AND_HALF))
        return function

    return register


def loss_and_gradient(b: Bench, task: models.Task) -> list[Any]:
    model, loss_of = task
    (loss := loss_of()).backward()
    return [loss, b.T.cat([parameter.grad.flatten() for parameter in model.parameters()])]


# Rounding moves a deep net's gradients far, so only float64 shows a small fault in them.
@case("GPT-2", "bfloat16", "float64")
def gpt2_gradients(b: Bench) -> list[Any]:
    return loss_and_gradient(b, models.gpt2(b, 1))


@case("ResNet-50", "float32", "float64", "bfloat16")
def resnet50_gradients(b: Bench) -> list[Any]:
    return loss_and_gradient(b, models.resnet50(b, b.size(8, 2)))


@case("huge", "uint8")
def over_two_billion_elements(b: Bench) -> list[Any]:
    T, (rows, columns) = b.T, b.size((32771, 65539), (7, 11))
    x = b.integers(100, rows, 1).to(b.dtype) + b.integers(100, columns).to(b.dtype)
    flat = x.view(-1)
    flat[-2] = 255
    places = b.integers(len(flat) // 2, 100) + len(flat) // 2
    results = [flat[places], flat.argmax(), x.amax(0), x.amin(1), (x * 3)[-1].clone()]
    results.append(x.t().contiguous()[-1].clone())
    flat[places] = 0
    return [*results, x.sum(1, dtype=T.uint8)]


@case("huge", "bfloat16")
def rows_past_two_billion_elements(b: Bench) -> list[Any]:
    rows, columns = b.size((2**20 + 3, 2056), (5, 24))
    x = b.randn(columns).expand(rows, columns).contiguous() if not b.exact else b.randn(1, columns)
    x[-1] = b.randn(columns)
    layers = x.softmax(1), b.F.layer_norm(x, [columns]), x @ b.randn(columns, 8)
    return [result[-1].clone() for result in layers]


@case("pointwise", "float32", "bfloat16", "float16")
def dense_strided_and_broadcast(b: Bench) -> list[Any]:
    rows, columns = b.size((3001, 4099), (19, 23))
    x, y, row = b.randn(rows, columns), b.randn(columns, rows), b.randn(columns)
    flat, even = x.view(-1), x[:, 3:].contiguous()
    return [
        x * x,
        x + y.t(),
        x + row,
        even + row[3:].clone(),
        flat[1:] - flat[:-1],
        x.tanh(),
        x > 0,
    ]


@case("pointwise")
def fused_chain(b: Bench) -> list[Any]:
    def chain(x: Any, y: Any) -> Any:
        return ((x * y + x).relu() * 0.5 - y).sigmoid()

    run = b.T.trace(chain) if b.T.__name__ == "gotensor" else chain
    count = b.size(10_000_019, 301)
    return [run(b.randn(count), b.randn(step * count)[::step]) for step in (1, 1, 2, 2)]


@case("reductions")
def sums_extremes_and_scans(b: Bench) -> list[Any]:
    x = b.randn(*b.size((3001, 4099), (29, 300)))
    whole = (x * 4).long()
    return [x.abs().sum(), x.sum(0), x.mean(1), x.var(1), x.amax(0), x.argmax(1), whole.cumsum(1)]


@case("reductions", "float32")
def long_scan(b: Bench) -> list[Any]:
    return [b.randn(b.size(10_000_019, 9001)).abs().cumsum(0)]


@case("sorting", "float32")
def sorts(b: Bench) -> list[Any]:
    long, short = b.randn(b.size(20_000_003, 1100)), b.randn(b.size(100_003, 5), 37)
    return [*long.sort(stable=True), *short.sort(dim=1, stable=True), long.topk(50).values]


@case("indexing")
def gathers_and_their_sums(b: Bench) -> list[Any]:
    rows, width, picks = b.size((5003, 257, 40_009), (7, 5, 300))
    table, index = b.leaf(rows, width), b.integers(rows, picks)
    index[::2] = 3
    return [
        *b.with_gradients(b.F.embedding(index, table), table),
        *b.with_gradients(table.gather(1, b.integers(width, rows, 2 * width)), table),
        table[table > 1],
        index.new_zeros(rows).index_add_(0, index, index),
    ]


@case("random", "float32")
def draws_have_their_moments(b: Bench) -> list[Any]:
    T, count = b.T, b.size(10_000_019, 1500)
    T.manual_seed(0)
    normal, uniform = T.randn(count, device=b.device), T.rand(count, device=b.device)
    strays = T.stack([normal.mean(), normal.var() - 1, uniform.mean() - 0.5]).abs()
    shuffled = T.randperm(count, device=b.device)
    return [strays < 8 * count**-0.5, shuffled.sort().values, T.arange(count, device=b.device)]


@case("random", "float32")
def draws_are_pytorchs(b: Bench) -> list[Any]:
    T, results = b.T, []
    T.manual_seed(1)
    for dtype in (T.float32, T.bfloat16, T.float64):
        for count in b.size((1001, 1002, 4096, 3_000_001, 4_500_000), (9, 16)):
            x = T.ones(count, dtype=dtype, device=b.device)
            results += [b.F.dropout(x, 0.25), T.rand_like(x), T.randn_like(x) * 2]
            results += [x.clone().uniform_(-0.3, 2.7), x.clone().bernoulli_(0.3)]
            results += [T.randint(end, (count,), device=b.device) for end in (50257, 2**40)]
    # Small runs may have PyTorch on the CPU, whose numbers are others.
    return [result.isfinite() if b.small else result.double().view(T.int64) for result in results]


@case("products", "bfloat16", "float16", "float32")
def aligned_and_misaligned(b: Bench) -> list[Any]:
    m, k, n = b.size((1024, 768, 2304), (8, 16, 24))
    results = []
    for skew in (0, 1):
        # A skew leaves the operands aligned to only one element, and their rows of odd length.
        x, weight = b.randn(m, k + skew)[:, skew:], b.randn(n * k + skew)[skew:].view(n, k)
        results += [x @ weight.t(), b.F.linear(x, weight, b.randn(n + skew)[skew:])]
    words = b.leaf(b.size(5003, 5), k)
    x = b.leaf(m - 1, k)
    results += b.with_gradients(b.F.linear(x, words), x, words)
    batch = b.size(70_001, 3)
    return [*results, b.randn(batch, 3, 5) @ b.randn(batch, 5, 7)]


@case("windows")
def convolutions(b: Bench) -> list[Any]:
    (batch, wide, side), results = b.size((17, 64, 57), (2, 8, 5)), []
    kinds = (wide, 3, 1, 1), (wide, 1, 1, 1), (wide, 1, 2, 1), (wide, 3, 2, wide), (3, 5, 2, 1)
    for layout in (b.T.contiguous_format, b.T.channels_last):
        for channels, size, stride, groups in kinds:
            x = b.randn(batch, channels, side, side).contiguous(memory_format=layout)
            weight, bias = b.leaf(wide, channels // groups, size, size), b.leaf(wide)
            result = b.F.conv2d(x.requires_grad_(), weight, bias, stride, size // 2, groups=groups)
            results += b.with_gradients(result, x, weight, bias)
    return results


@case("windows", "float32")
def pooling_and_resizing(b: Bench) -> list[Any]:
    F, x = b.F, b.leaf(*b.size((16, 64, 57, 59), (1, 2, 7, 9)))
    layers = F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 3), F.interpolate(x, None, 2.0, "bilinear")
    return [tensor for result in layers for tensor in b.with_gradients(result, x)]


@case("norms")
def norms_of_odd_runs(b: Bench) -> list[Any]:
    return norms(b, b.size((32, 64, 57, 59), (3, 4, 5, 7)))


@case("norms")
def norms_of_whole_packs(b: Bench) -> list[Any]:
    return norms(b, b.size((33, 64, 57, 60), (3, 4, 5, 8)))


def norms(b: Bench, shape: tuple[int, ...]) -> list[Any]:
    F = b.F
    x, results = b.leaf(*shape), []
    last = x.contiguous(memory_format=b.T.channels_last)
    for count, norm in (
        (shape[1], lambda *affine: F.batch_norm(x, None, None, *affine, training=True)),
        (shape[1], lambda *affine: F.batch_norm(last, None, None, *affine, training=True)),
        (shape[1], lambda *affine: F.group_norm(x, 2, *affine)),
        (shape[3], lambda *affine: F.layer_norm(x, shape[3:], *affine)),
    ):
        weight, bias = b.leaf(count), b.leaf(count)
        results += b.with_gradients(norm(weight, bias), x, weight, bias)
    return results


@case("norms")
def softmax_and_cross_entropy(b: Bench) -> list[Any]:
    rows, classes = b.size((301, 50257), (5, 37))
    x = b.leaf(rows, classes)
    loss = b.F.cross_entropy(x, b.integers(classes, rows), reduction="none")
    return [t for y in (x.softmax(1), x.log_softmax(0), loss) for t in b.with_gradients(y, x)]


@case("attention", "bfloat16", "float16", "float32")
def attention(b: Bench) -> list[Any]:
    results = []
    for causal, shape in (
        (True, b.size((2, 12, 1024, 64), (1, 2, 19, 16))),
        (False, b.size((3, 5, 333, 40), (1, 1, 5, 8))),
        (True, b.size((1, 37, 777, 128), (1, 1, 3, 8))),
        (False, b.size((2, 3, 130, 21), (1, 1, 5, 3))),
    ):
        inputs = [b.leaf(*shape) for _ in "qkv"]
        bias = None if causal else b.randn(shape[2], shape[2])
        result = b.F.scaled_dot_product_attention(*inputs, bias, is_causal=causal)
        results += b.with_gradients(result, *inputs)
    return results


@case("recurrence", "float32")
def lstm_and_gru(b: Bench) -> list[Any]:
    length, batch, width = b.size((50, 33, 257), (3, 2, 5))
    x, results = b.leaf(length, batch, width), []
    for kind in (b.T.nn.LSTM, b.T.nn.GRU):
        layer = b.place(kind(width, width, 2))
        results += b.with_gradients(layer(x)[0], x, *layer.parameters())
    return results


@case("optimizers", "float32")
def clipped_steps(b: Bench) -> list[Any]:
    T, results = b.T, []
    sizes = b.size([5_000_011, *range(1, 20_000, 97)], [1, 7, 300])
    for kind, options in ((T.optim.AdamW, {"eps": 1e-4}), (T.optim.SGD, {"momentum": 0.9})):
        parameters = [b.leaf(size) for size in sizes]
        optimizer = kind(parameters, lr=0.1, **options)
        for _ in range(2):
            for parameter in parameters:
                parameter.grad = b.randn(len(parameter))
            results.append(T.nn.utils.clip_grad_norm_(parameters, 10.0))
            optimizer.step()
        results.append(T.cat(parameters))
    return results
