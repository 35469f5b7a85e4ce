"""The GPU's fused kernels give the CPU's float64 results, and those of its gradients."""

import copy
import functools

import pytest

import gotensor as torch
from gotensor import nn
from gotensor.nn import functional as F
from gotensor.utils.checkpoint import checkpoint
from support.launches import Counts, count_only, counted

# How far a result may be from the exact one, as a fraction of the largest element.
ERRORS = {torch.float64: 1e-12, torch.float32: 2e-5, torch.float16: 4e-3, torch.bfloat16: 3e-2}
each_dtype = pytest.mark.parametrize("dtype", ERRORS, ids=str)


def assert_near(actual, exact, dtype):
    bound = ERRORS[dtype] * max(exact.abs().max().item(), 1e-3)
    torch.testing.assert_close(actual.cpu().double(), exact, rtol=0, atol=bound)


def check(function, inputs, dtype, kernels, parameter_dtype=None):
    """Compares a result and its gradients, and demands that the named kernels made them."""
    dtypes = [dtype] + [parameter_dtype or dtype] * (len(inputs) - 1)
    rounded = [x.to(d) for x, d in zip(inputs, dtypes, strict=True)]
    exact = [x.double().requires_grad_() for x in rounded]
    expected = function(*exact)
    seed = torch.randn(expected.shape).to(dtype)
    ours = [x.detach().cuda().requires_grad_() for x in rounded]
    with counted() as counts:
        result = function(*ours)
        gradients = torch.autograd.grad(result, ours, seed.cuda())
    assert {*kernels.split()} <= counts.by_name.keys()
    assert result.dtype is dtype
    wanted = torch.autograd.grad(expected, exact, seed.double())
    for actual, reference in zip((result, *gradients), (expected, *wanted), strict=True):
        assert_near(actual.detach(), reference.detach(), dtype)


@each_dtype
@pytest.mark.parametrize(
    ("function", "shape", "size", "kernels"),
    [
        (lambda x, w, b: F.layer_norm(x, (37,), w, b), (3, 5, 37), 37, "sum_columns"),
        (lambda x, w, b: F.layer_norm(x, (6,), w, b), (1100, 6), 6, "sum_columns"),
        (lambda x, w, b: F.layer_norm(x, (9000,), w, b), (2, 9000), 9000, "measure_parts"),
        (lambda x, w, b: F.layer_norm(x, (20,)) * w + b, (7, 20), 20, "sum_channels"),
        (lambda x, w, b: F.rms_norm(x, (20,), w, 1e-5) + b, (7, 20), 20, "sum_columns"),
        (lambda x, w, b: F.group_norm(x, 2, w, b), (3, 6, 5, 3), 6, "sum_channels"),
        (lambda x, w, b: F.instance_norm(x, weight=w, bias=b), (2, 3, 17), 3, "sum_channels"),
        (lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (5, 2, 2001), 2, "measure_parts"),
        (lambda x, w, b: F.batch_norm(x, None, None, w, b, True), (300, 35), 35, "measure_parts"),
        (lambda x, w, b: F.batch_norm(x, None, None, None, b, True) * w, (9, 3), 3, "sum_channels"),
        (lambda x, w, b: F.batch_norm(x, None, None, training=True) * w + b, (9, 3), 3, ""),
    ],
)
def test_norms(cuda, function, shape, size, kernels, dtype):
    inputs = torch.randn(shape) * 3 + 5, torch.randn(size), torch.randn(size)
    check(function, inputs, dtype, f"normalize normalize_gradient {kernels}")


@each_dtype
@pytest.mark.parametrize("shape", [(3, 6, 5, 2), (1, 6, 1, 7), (4, 6, 1, 1), (2, 6, 2, 3, 2)])
def test_batch_norm_keeps_channels_last(cuda, shape, dtype):
    def function(x, w, b):
        inside = x.movedim(1, -1).contiguous().movedim(-1, 1)
        result = F.batch_norm(inside, None, None, w, b, True)
        assert result.movedim(1, -1).is_contiguous()
        return result

    inputs = torch.randn(shape) * 3 + 5, torch.randn(6), torch.randn(6)
    check(function, inputs, dtype, "normalize normalize_gradient")


def test_a_half_batch_norm_takes_float_parameters_and_moves_its_statistics(cuda):
    inputs = torch.randn(4, 3, 9), torch.randn(3), torch.randn(3)
    layers = {"cpu": nn.BatchNorm1d(3).double(), "cuda": nn.BatchNorm1d(3).cuda()}

    def function(x, w, b):
        layer = layers[x.device.type]
        return F.batch_norm(x, layer.running_mean, layer.running_var, w, b, True)

    check(function, inputs, torch.float16, "normalize", torch.float32)
    assert_near(layers["cuda"].running_mean, layers["cpu"].running_mean, torch.float32)
    assert_near(layers["cuda"].running_var, layers["cpu"].running_var, torch.float32)


@each_dtype
@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
def test_softmax(cuda, function, dtype):
    check(lambda x: function(x, -1), [torch.randn(5, 300)], dtype, "softmax_gradient")


@pytest.mark.parametrize("length", [7, 5000, 20_000])
@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
def test_softmax_of_rising_masked_and_broken_rows(cuda, function, length):
    x = torch.randn(6, length)
    x[0] = torch.linspace(-30, 30, length)
    x[1, :-2] = x[2] = -torch.inf
    x[3, -1], x[4, :-1], x[4, 1], x[5, 3] = torch.inf, -torch.inf, torch.nan, torch.nan
    expected = function(x.double(), 1).float()
    torch.testing.assert_close(function(x.cuda(), 1).cpu(), expected, equal_nan=True)


def test_a_norm_gives_the_same_bits_at_any_alignment(cuda):
    x, weight = torch.randn(3, 24, device=cuda), torch.randn(24, device=cuda)
    shifted = torch.cat([weight[:1], x.flatten()])[1:].view_as(x)
    assert F.layer_norm(shifted, (24,), weight).equal(F.layer_norm(x, (24,), weight))


@each_dtype
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_cross_entropy(cuda, reduction, dtype):
    labels, weights = torch.tensor([3, -100, 0, 49]), torch.rand(50).to(dtype)

    def loss(x):
        return F.cross_entropy(x, labels.to(x.device), weights.to(x), reduction=reduction)

    check(loss, [torch.randn(4, 50)], dtype, "likelihood_gradient")


def test_cross_entropy_has_a_second_gradient_and_leaves_the_scores_free(cuda):
    x = torch.randn(3, 4, dtype=torch.float64, device=cuda, requires_grad=True)
    labels = torch.tensor([0, 3, 1], device=cuda)
    assert torch.autograd.gradgradcheck(lambda x: F.cross_entropy(x, labels), x)
    scores = x * 1
    loss = F.cross_entropy(scores, labels)
    scores.detach().zero_()
    expected = (x.softmax(1) - F.one_hot(labels, 4)).detach().cpu() / 3
    assert_near(torch.autograd.grad(loss, x)[0], expected, torch.float64)


@each_dtype
@pytest.mark.parametrize(
    ("queries", "keys", "features", "values", "masking"),
    [
        (5, 7, 8, 3, None),
        (20, 70, 24, 24, "bias"),
        (19, 11, 16, 16, "blind"),
        (131, 140, 8, 8, "causal"),
        (3, 40, 32, 20, "causal"),
    ],
)
def test_attention(cuda, queries, keys, features, values, masking, dtype):
    heads = (1, 1) if queries > 100 else (2, 2)
    mask = {"bias": torch.randn(queries, keys).to(dtype), "blind": torch.rand(queries, keys) < 0.6}
    mask["blind"][2] = False

    def attend(q, k, v):
        given = mask[masking].to(q.device) if masking in mask else None
        given = given.to(q.dtype) if masking == "bias" else given
        return F.scaled_dot_product_attention(q, k, v, given, is_causal=masking == "causal")

    query = torch.randn(heads[0], queries, heads[1], features).transpose(1, 2)
    inputs = query, torch.randn(*heads, keys, features), torch.randn(*heads, keys, values)
    check(attend, inputs, dtype, "attend attend_to_query attend_to_keys")


def test_attention_with_wide_heads(cuda):
    inputs = [torch.randn(1, 1, 9, 100) for _ in "qkv"]
    check(F.scaled_dot_product_attention, inputs, torch.bfloat16, "attend")


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("keys", "masking"), [(9, "blind"), (9, None), (270, "causal")])
def test_attention_by_blocks_of_queries(cuda, keys, masking, dtype):
    mask = torch.rand(280, keys) < 0.6
    mask[[2, 270]] = False

    def attend(q, k, v):
        given = mask.to(q.device) if masking == "blind" else None
        return F.scaled_dot_product_attention(q, k, v, given, is_causal=masking == "causal")

    inputs = torch.randn(1, 2, 280, 3), torch.randn(1, 2, keys, 3), torch.randn(1, 2, keys, 130)
    check(attend, inputs, dtype, "softmax softmax_gradient")


def test_float32_attention_takes_the_largest_float(cuda):
    q, k, v = torch.rand(3, 1, 1, 8, 16)
    v[0, 0, 2, 0] = torch.finfo().max
    result = F.scaled_dot_product_attention(q.cuda(), k.cuda(), v.cuda())
    torch.testing.assert_close(result.cpu(), F.scaled_dot_product_attention(q, k, v))


def dropping(q, k, v, causal=False):
    return F.scaled_dot_product_attention(q, k, v, dropout_p=0.25, is_causal=causal)


def heads(queries, keys, features, dtype=torch.float32):
    return [
        torch.randn(1, 2, rows, features, dtype=dtype).cuda().requires_grad_()
        for rows in (queries, keys, keys)
    ]


@pytest.mark.parametrize(
    ("queries", "keys", "features", "causal", "dtype"),
    [
        (6, 6, 4, False, torch.float32),
        (150, 141, 4, True, torch.float32),
        (70, 75, 4, False, torch.float16),
        (20, 35, 100, False, torch.float16),
        (270, 20, 70, True, torch.float32),
    ],
)
def test_attentions_dropout_is_the_same_in_both_passes(
    cuda, queries, keys, features, causal, dtype
):
    inputs = heads(queries, keys, features, dtype)
    result = dropping(*inputs, causal)
    seed = torch.randn_like(result)
    fused = torch.autograd.grad(result, inputs, seed, retain_graph=True)
    by_operators = torch.autograd.grad(result, inputs, seed, create_graph=True)
    for actual, expected in zip(fused, by_operators, strict=True):
        assert_near(actual, expected.detach().cpu().double(), dtype)
    # The result is linear in the values, so their gradient gives it back if the masks agree.
    forward = (result.double() * seed.double()).sum((2, 3))
    backward = (fused[2].double() * inputs[2].double()).sum((2, 3))
    torch.testing.assert_close(forward, backward, rtol=0, atol=ERRORS[dtype] * 20)


@pytest.mark.parametrize("keys", [40, 70], ids=["kernel", "blocks"])
def test_attentions_dropout_keeps_weights_independently(cuda, keys):
    query, identity = torch.zeros(1, 2, 300, 1).cuda(), torch.eye(keys).expand(1, 2, -1, -1).cuda()
    weights = dropping(query, query[:, :, :keys], identity).cpu() * keys * 0.75
    kept = weights.round()
    torch.testing.assert_close(weights, kept)
    assert kept.mean().item() == pytest.approx(0.75, abs=0.015)
    for dim, shift in [(1, 1), (2, 1), (2, 8), (2, 256), (3, 1), (3, 8)]:
        assert (kept * kept.roll(shift, dim)).mean().item() == pytest.approx(0.75**2, abs=0.02)


def recomputed(*inputs):
    with torch.recompute():
        result = dropping(*inputs)
    result.drop_()
    return result


@pytest.mark.parametrize("shape", [(9, 9, 4), (260, 5, 70)], ids=["kernel", "blocks"])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda: torch.trace(dropping, frozen=True),
        lambda: recomputed,
        lambda: functools.partial(checkpoint, dropping, use_reentrant=False),
        lambda: functools.partial(checkpoint, dropping, use_reentrant=True),
    ],
    ids=["trace", "recompute", "checkpoint", "reentrant"],
)
def test_a_replay_of_attention_drops_what_a_plain_call_does(cuda, wrap, shape):
    inputs = heads(*shape)

    def steps(function):
        torch.manual_seed(3)
        for _ in range(4):
            result = function(*inputs)
            result.square().sum().backward()
            yield [result.detach().cpu(), *(x.grad.cpu() for x in inputs)]
            for x in inputs:
                x.grad = None

    plain = list(steps(dropping))
    assert not plain[-1][0].allclose(plain[-2][0])
    torch.testing.assert_close(list(steps(wrap())), plain)


def peak_of_attention(length, features, dtype, dropout):
    x = torch.empty(1, 2, length, features, dtype=getattr(torch, dtype), device="cuda")
    x.requires_grad_()
    F.scaled_dot_product_attention(x, x, x, dropout_p=dropout).sum().backward()
    return Counts(bytes_by_name={"peak": torch.cuda.max_memory_allocated()})


@pytest.mark.parametrize(
    "kind",
    [(16, "float32", 0), (16, "bfloat16", 0.1), (256, "bfloat16", 0.1), (128, "float32", 0)],
    ids=str,
)
def test_attentions_memory_is_linear_in_the_length(cuda, kind):
    short, long = (count_only(peak_of_attention, n, *kind).bytes for n in (2048, 8192))
    assert long <= 4.1 * short


@each_dtype
@pytest.mark.parametrize(
    "layer",
    [
        lambda: nn.LSTM(3, 5, bidirectional=True),
        lambda: nn.GRU(3, 5, 2),
        lambda: nn.RNN(3, 5, bias=False),
        lambda: nn.RNN(3, 5, nonlinearity="relu"),
    ],
)
def test_recurrent_layers(cuda, layer, dtype):
    layer = layer()
    names = [name for name, _ in layer.named_parameters()]

    def run(x, *parameters):
        packed = nn.utils.rnn.pack_padded_sequence(x, [4, 2, 1])
        outputs, states = torch.func.functional_call(
            layer, dict(zip(names, parameters, strict=True)), (packed,)
        )
        return torch.cat([outputs.data.flatten(), *(state.flatten() for state in states)])

    inputs = torch.randn(4, 3, 3), *(parameter.detach() for parameter in layer.parameters())
    check(run, inputs, dtype, "cell_step cell_gradient")


@pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU, nn.LSTMCell, nn.RNNCell])
def test_autocast_lowers_a_recurrent_layers_states_too(cuda, kind):
    layer, x = kind(3, 5), torch.randn(4, 3)
    with counted() as counts, torch.autocast("cuda", torch.float16):
        result = copy.deepcopy(layer).cuda()(x.cuda())[0]
    assert result.dtype is torch.float16 and "cell_step" in counts.by_name
    assert_near(result.detach(), layer.double()(x.double())[0].detach(), torch.float16)


@each_dtype
@pytest.mark.parametrize(
    ("function", "image", "weight", "options", "kernels"),
    [
        (F.conv2d, (3, 4, 5, 5), (6, 4, 1, 1), {}, ""),
        (F.conv2d, (2, 2, 15, 15), (6, 2, 3, 3), {"padding": 1}, "unfold fold"),
        (F.conv2d, (2, 3, 9, 8), (6, 1, 3, 2), {"groups": 3, "stride": 2}, "depthwise_output"),
        (F.conv1d, (3, 6, 900), (6, 1, 3), {"groups": 6, "dilation": 2}, "depthwise_weight"),
        (F.conv_transpose2d, (2, 6, 4, 4), (6, 1, 3, 3), {"groups": 6}, "depthwise_image"),
        (F.conv_transpose3d, (1, 2, 3, 3, 3), (2, 6, 2, 2, 2), {"stride": 2}, "fold"),
    ],
)
def test_convolutions(cuda, function, image, weight, options, kernels, dtype):
    inputs = torch.randn(image), torch.randn(weight), torch.randn(6)
    check(lambda *x: function(*x, **options), inputs, dtype, kernels)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize(
    ("function", "image", "weight", "options", "kernels"),
    [
        (F.conv2d, (2, 4, 5, 3), (6, 4, 1, 1), {}, ""),
        (F.conv2d, (2, 8, 5, 6), (6, 8, 3, 2), {"padding": 1}, "unfold_rows fold_rows"),
        (F.conv2d, (2, 3, 9, 8), (6, 3, 3, 3), {"stride": 2}, "unfold_rows fold_rows"),
        (F.conv2d, (2, 3, 9, 8), (6, 1, 3, 2), {"groups": 3, "stride": 2}, "depthwise_weight"),
        (F.conv2d, (2, 4, 5, 5), (6, 2, 3, 3), {"groups": 2}, "unfold fold"),
        (F.conv_transpose2d, (2, 4, 3, 3), (4, 6, 3, 3), {"stride": 2}, "fold_rows"),
        (F.conv3d, (2, 2, 3, 4, 5), (6, 2, 2, 2, 2), {"dilation": 2}, "unfold_rows"),
    ],
)
def test_convolutions_keep_channels_last(cuda, function, image, weight, options, kernels, dtype):
    def convolve(x, *parameters):
        result = function(x.movedim(1, -1).contiguous().movedim(-1, 1), *parameters, **options)
        assert result.is_cpu or result.movedim(1, -1).is_contiguous()
        return result

    check(convolve, (torch.randn(image), torch.randn(weight), torch.randn(6)), dtype, kernels)


@pytest.mark.parametrize("options", [{"kernel_size": 1}, {"kernel_size": 3, "groups": 4}])
def test_pointwise_and_depthwise_convolutions_dont_unfold(cuda, options):
    x = torch.randn(2, 4, 6, 6, device=cuda, requires_grad=True)
    with counted() as counts:
        nn.Conv2d(4, 4, **options, device=cuda)(x).sum().backward()
    assert not {"unfold", "fold"} & counts.by_name.keys()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_a_bias_is_added_in_the_product_unless_it_is_misaligned(cuda, dtype):
    x, weight, biases = (torch.randn(shape).to(cuda, dtype) for shape in ((5, 7), (3, 7), (4,)))
    for bias, launches in ((biases[:3], 1), (biases[1:], 2)):
        with counted() as counts:
            result = F.linear(x, weight, bias)
        assert counts.launches == launches
        assert_near(result, F.linear(*(t.cpu().double() for t in (x, weight, bias))), dtype)


def test_tf32_is_used_only_where_it_is_asked_for(cuda):
    x, identity = torch.full((64, 64), 1 + 2**-16, device=cuda), torch.eye(64, device=cuda)
    assert (x @ identity).equal(x)
    torch.backends.cuda.matmul.allow_tf32 = True
    try:
        rounded = x @ identity
    finally:
        torch.set_float32_matmul_precision("highest")
    assert rounded.eq(1).all() == torch.cuda.is_tf32_supported()
    assert (x @ identity).equal(x)


def test_many_small_tensors_join_in_few_launches(cuda):
    parts = [torch.randn(2, size % 4, 3).transpose(0, 2) for size in range(40)] + [torch.ones(0)]
    moved = [part.cuda() for part in parts]
    with counted() as counts:
        result = torch.cat(moved, 1)
    assert counts.by_name == {"join": 2} and result.cpu().equal(torch.cat(parts, 1))


def test_broadcasts_move_whole_packs_where_rows_are_aligned(cuda):
    x = torch.randn(3, 5, 12)
    for part, kernel in (
        (lambda t: t[..., :8], "map_rows"),
        (lambda t: t[..., 1:9], "map_strided"),
    ):
        for other in (torch.randn(8), torch.randn(5, 1), torch.randn(3, 1, 8).half()):
            left, right = part(x.cuda()), other.cuda()
            with counted() as counts:
                result = left - right
            assert counts.by_name == {kernel: 1} and result.cpu().equal(part(x) - other)


@pytest.mark.parametrize(
    "optimizer",
    [
        lambda p: torch.optim.AdamW(p, 0.1),
        lambda p: torch.optim.Adam(p, 0.1, weight_decay=0.1, amsgrad=True),
        lambda p: torch.optim.SGD(p, 0.1, 0.9, weight_decay=0.1, nesterov=True),
        lambda p: torch.optim.RMSprop(p, momentum=0.5, centered=True),
    ],
)
def test_clipping_and_a_step_take_few_launches_for_many_tensors(cuda, optimizer):
    first = nn.ParameterList(torch.randn(size) for size in [1, 5000, *range(2, 100)])
    models = first, copy.deepcopy(first).cuda()
    optimizers = [optimizer(model.parameters()) for model in models]
    for _ in range(2):
        for parameter, twin in zip(*models, strict=True):
            parameter.grad = torch.randn_like(parameter)
            twin.grad = parameter.grad.cuda()
        with counted() as counts:
            lengths = [nn.utils.clip_grad_norm_(model.parameters(), 10) for model in models]
            for each in optimizers:
                each.step()
        assert counts.launches < 50
        torch.testing.assert_close(lengths[1].cpu(), lengths[0])
    torch.testing.assert_close([p.cpu() for p in models[1]], [*models[0]], rtol=1e-4, atol=1e-5)


def test_gradients_are_zeroed_in_one_launch(cuda):
    model = nn.ParameterList(torch.ones(size) for size in range(1, 20)).cuda()
    for parameter in model:
        parameter.grad = torch.ones_like(parameter)
    with counted() as counts:
        model.zero_grad(set_to_none=False)
    assert counts.launches == 1 and not any(parameter.grad.any() for parameter in model)


@pytest.mark.parametrize("order", [1, 2, torch.inf])
def test_norms_of_many_tensors(cuda, order):
    tensors = [torch.randn(9000) * 1e25, torch.tensor([1, torch.nan]), torch.randn(3, 4).t()]
    expected = [tensor.double().norm(order).float() for tensor in tensors]
    found = torch._foreach_norm([tensor.cuda() for tensor in tensors], order)
    torch.testing.assert_close([norm.cpu() for norm in found], expected, equal_nan=True)


@pytest.mark.parametrize("seed", range(20))
def test_launches_in_a_batch_keep_their_order_where_it_matters(cuda, seed):
    """A random program writes through views that overlap wholly, in part or not at all."""

    def program(memory):
        torch.manual_seed(seed)
        views = [memory[start : start + 8] for start in (0, 8, 16, 24, 28, 40)]
        for choices in torch.randint(len(views), (30, 4)).tolist():
            target, first, second = (views[at] for at in choices[:3])
            temporary = first * 0.5 + second[choices[3]]
            target.copy_(temporary) if choices[3] % 2 else target.sub_(temporary)
            if choices == sorted(choices):
                target.add_(memory.max())
        return memory

    start = torch.arange(48.0)
    assert torch._C._in_batches(lambda: program(start.cuda())).cpu().equal(program(start.clone()))
