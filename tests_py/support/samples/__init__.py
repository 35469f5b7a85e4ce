"""A few small calls of every public operator, for the tests that hold for all of them.

A sample is an expression. `T` is the library, `F` its nn.functional, and the other names are the
operands below, which are made afresh for each run.
"""

import importlib
import math

import numpy as np

from support.samples.functional import FUNCTIONAL, FUNCTIONAL_RANDOM
from support.samples.linalg import LINALG, LINALG_DRAWS, MATRICES
from support.samples.rearranging import RARER_DRAWS, REARRANGING
from support.samples.statistics import STATISTICS


def _spread(seed, shape, low=-2.0, high=2.0):
    """Shuffled values that are well apart, so that a small step crosses no tie."""
    rng, count = np.random.default_rng(seed), math.prod(shape)
    places = (rng.permutation(count) + rng.uniform(0.2, 0.8, count)) / max(count, 1)
    return (low + (high - low) * places).reshape(shape)


OPERANDS = {
    "x": _spread(1, (2, 3)),
    "y": _spread(2, (2, 3)),
    "row": _spread(3, (3,)),
    "column": _spread(4, (2, 1)),
    "scalar": np.array(0.7),
    "empty": np.zeros((0, 3)),
    "positive": _spread(5, (2, 3), 0.5, 3),
    "unit": _spread(6, (2, 3), 0.1, 0.9),
    "chance": _spread(7, (2, 3), 0.1, 0.9),
    "matrix": _spread(8, (3, 3)),
    "cube": _spread(9, (2, 3, 2)),
    "batch": _spread(10, (2, 2, 3)),
    "signal": _spread(11, (1, 2, 5)),
    "taps": _spread(12, (2, 2, 2)),
    "image": _spread(13, (1, 2, 4, 3)),
    "kernel": _spread(14, (2, 2, 2, 2)),
    "volume": _spread(15, (1, 1, 3, 2, 3)),
    "block": _spread(16, (2, 1, 2, 2, 2)),
    **MATRICES,
    "pair": _spread(17, (2,)),
    "ints": np.array([[7, -3, 0], [12, 5, -8]]),
    "counts": np.array([[1, 2, 3], [3, 2, 5]]),
    "index": np.array([[2, 0, 1], [1, 2, 0]]),
    "picks": np.array([2, 0]),
    "repeats": np.array([1, 1, 0]),
    "mask": np.array([[True, False, True], [False, False, True]]),
}

_UNARY = {
    "x": "abs absolute neg negative sign square exp expm1 sin cos atan arctan sinh cosh tanh erf "
    "erfc sigmoid relu floor ceil trunc fix round frac",
    "positive": "reciprocal sqrt rsqrt log log2 log10 log1p",
    "unit": "tan asin arcsin acos arccos erfinv",
}
_BINARY = "add sub subtract mul multiply div divide true_divide floor_divide remainder fmod"
_COMPARISONS = "eq ne not_equal lt less le less_equal gt greater ge greater_equal"
_BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
_ACTIVATIONS = (
    "relu relu6 leaky_relu elu selu celu hardtanh hardsigmoid hardswish silu mish softplus "
    "softsign logsigmoid gelu"
)


def _each(names, *patterns):
    return [pattern.format(name) for name in names.split() for pattern in patterns]


def _listed(text):
    return [sample.strip() for line in text.strip().splitlines() for sample in line.split(";")]


SAMPLES = [
    *(
        s
        for x, names in _UNARY.items()
        for s in _each(names, f"T.{{}}({x})", f"{x}.clone().{{}}_()")
    ),
    *_listed(REARRANGING),
    *_each(_BINARY, "T.{}(x, positive)", "column.{}(row)", "x.{}(1.3)", "x.clone().{}_(row)"),
    *_each("floor_divide remainder fmod div", "ints.{}(counts)", "ints.{}(-3)"),
    *_each("maximum minimum max min atan2 arctan2 hypot", "T.{}(x, y)", "column.{}(row)"),
    *_each(_COMPARISONS, "T.{}(x, row)", "ints.{}(5)", "counts.clone().{}_(index)"),
    *_each(_BITWISE, "T.{}(ints, counts)", "ints.{}(2)", "ints.clone().{}_(counts)"),
    *_each("logical_and logical_or logical_xor", "T.{}(mask, ints)", "mask.clone().{}_(index)"),
    *_each("logical_not bitwise_not", "T.{}(mask)", "ints.{}()", "mask.clone().{}_()"),
    *_each("isnan isinf isfinite", "T.{}(ints / index / index.flip(0) * index)", "ints.{}()"),
    *_listed(FUNCTIONAL),
    *_each(_ACTIVATIONS, "F.{}(x * 2)"),
    *_each("relu leaky_relu elu selu celu hardtanh hardswish silu mish", "F.{}(x*2, inplace=True)"),
    *_each("softmax log_softmax", "T.{}(x, 0)", "cube.{}(-1)", "scalar.{}(0)", "F.{}(x.t(), 1)"),
    *_each("sum mean prod", "T.{}(x)", "cube.{}(1)", "x.{}(-1, keepdim=True)", "scalar.{}(0)"),
    *_each("sum mean amax amin logsumexp var std", "cube.{}((0, 2))", "T.{}(x, 1, keepdim=True)"),
    *_each("sum prod all any", "empty.{}()", "empty.{}(0)", "ints.{}(1)", "mask.{}()"),
    *_each("max min argmax argmin", "T.{}(x)", "cube.{}(1)", "x.{}(0, True)", "scalar.{}(0)"),
    *_each("var std", "T.{}(x)", "x.{}(False)", "x.{}(1, False)", "x.{}(dim=1, correction=2)"),
    *_each("sort argsort", "T.{}(x)", "cube.{}(1, True)", "counts.{}(dim=0, stable=True)"),
    *_listed(STATISTICS),
    *_each("tril triu", "T.{}(matrix)", "batch.{}(1)", "matrix.clone().{}_(-1)"),
    *_listed(LINALG),
    *_each("cat concat concatenate stack", "T.{}([x, y])", "T.{}((x, y, x), dim=-1)"),
    *_each("transpose swapdims swapaxes movedim moveaxis", "T.{}(cube, 0, 1)", "x.{}(-1, 0)"),
    *_each("zeros ones", "T.{}_like(x.t())", "x.new_{}(2, 2)", "T.{}(2, 1, device=x.device)"),
    *_each("half bfloat16 long int short char byte bool", "positive.detach().{}()"),
    *_each(
        "mse_loss l1_loss smooth_l1_loss binary_cross_entropy binary_cross_entropy_with_logits",
        "F.{}(unit, chance)",
        "F.{}(unit, chance, reduction='none')",
        "F.{}(unit, chance, reduction='sum')",
    ),
    *_each(
        "nll_loss cross_entropy",
        "F.{}(x, picks)",
        "F.{}(x, picks, row.detach().abs(), ignore_index=0)",
        "F.{}(cube, index[:, :2], reduction='none')",
        "F.{}(row, picks[0], reduction='sum')",
    ),
    *_listed("""
        x + y; 2 - x; x * scalar; 2 / positive; x // 0.7; x % 0.7; 5 % positive; -x; abs(x)
        x.add(y, alpha=2); T.sub(x, row, alpha=0.5); T.rsub(x, y, alpha=3); x + ints; empty + row
        T.div(x, unit, rounding_mode='floor'); T.div(ints, counts, rounding_mode='trunc')
        ~mask & mask | mask ^ mask; ints << 1 >> counts; x < y; x == x
        T.pow(positive, y); x ** 2; x ** 3; positive ** -0.5; x ** 0; 2 ** x; ints ** counts
        positive.clone().pow_(y); x.clone().atan2_(y); x.clone().hypot_(y); x.round(decimals=1)
        T.addcmul(x, y, row, value=2); x.clone().addcmul_(y, row)
        T.addcdiv(x, y, positive, value=2); x.clone().addcdiv_(y, positive)
        T.lerp(x, y, 0.3); x.lerp(y, unit); x.clone().lerp_(y, unit)
        T.clamp(x, -1, 1); x.clamp(min=y); x.clamp(max=0.5); x.clamp(y, positive); T.clip(x, 1, -1)
        x.clone().clamp_(-1, 1); T.clamp_min(x, 0); T.clamp_max(x, y); ints.clamp(0, 6)
        T.where(mask, x, row); T.where(mask, 1.5, x); x.where(mask, y); T.where(mask)
        T.masked_fill(x, mask, 2); x.masked_fill(mask[0], scalar); x.clone().masked_fill_(mask, 0)
        T.isclose(x, y, atol=1.5); T.allclose(x, x); T.allclose(x, y); T.equal(x, x); x.equal(y)

        F.leaky_relu(x, 0.2); F.elu(x, 0.5); F.celu(x, 2.0); F.hardtanh(x, -0.5, 1.5)
        F.softplus(x, 2, 1); F.gelu(x, approximate='tanh'); F.softmin(x, 1)
        T.threshold(x, 0.5, 3); F.threshold_(x * 1, 0.5, 3); T.selu(x); T.celu(x)
        T.prelu(x, row); F.prelu(cube, scalar.view(1))

        T.clone(x); x.t().clone(); x.t().contiguous(); x.double(); x.to(x.dtype, copy=True)
        image.contiguous(memory_format=T.channels_last); x.clone().copy_(row)
        x.clone().fill_(2); x.clone().fill_(scalar); x.clone().zero_()
        T.cat([empty, x]); T.cat([x, ints]); x.repeat(2, 1, 2); scalar.repeat(2)
        T.flip(cube, (0, 2)); T.diag(row); T.diag(matrix, 1); row.diag(-1)
        T.constant_pad_nd(x, (1, 2), 3); T.constant_pad_nd(x, (-1, 1, 1, 0))

        T.full_like(x, 2); x.new_full((2,), 3); T.full((2,), 1.5, device=x.device)
        T.empty(2, 3).shape; T.empty_like(x.t()).stride(); x.new_empty(4).shape
        T.empty_strided((2, 3), (1, 2)).stride(); x.new_empty_strided((2,), (3,)).stride()
        T.arange(4, device=x.device); T.arange(1, 0, -0.25, device=x.device)
        T.linspace(-1, 2, 5, device=x.device); T.eye(2, 3, device=x.device)

        T.gather(x, 1, index); x.gather(1, index[:1, :2] // 2); T.scatter(x, 1, index, y)
        x.scatter(1, index[:, :1], 5.0); x.clone().scatter_(1, index, y)
        T.scatter_add(x, 1, index // 2, y); x.clone().scatter_add_(1, index, y)
        T.index_select(x, 1, picks); x.index_select(0, repeats)
        T.index_add(x, 1, repeats, y, alpha=2); x.clone().index_add_(1, repeats, y)
        T.index_copy(x, 1, picks, y[:, :2]); x.clone().index_copy_(1, picks, y[:, :2])
        T.index_fill(x, 1, picks, -1); x.clone().index_fill_(1, picks, scalar)
        T.index_put(matrix, (picks,), y); x.index_put((repeats,), matrix, accumulate=True)
        x.clone().index_put_((mask,), row); T.masked_select(x, mask); row.masked_select(mask)
        T.nonzero(ints); mask.nonzero(as_tuple=True); F.embedding(index, matrix); F.one_hot(picks)
        x[1]; x[:, 1:]; x[None, ..., ::2]; x[repeats]; x[:, picks]; x[mask]; cube[repeats, :, 1]

        F.smooth_l1_loss(x, y, beta=1.5); F.binary_cross_entropy(unit, chance, row.detach())
        F.binary_cross_entropy_with_logits(x, unit, pos_weight=row.detach().abs())
        F.cross_entropy(x, picks, label_smoothing=0.1); F.cross_entropy(x, unit)

        T.mm(x, matrix); x.t().mm(y); empty.t().mm(empty); T.bmm(cube, batch)
        T.addmm(row, x, matrix, beta=2, alpha=3); y.clone().addmm_(x, matrix)
        T.baddbmm(row, cube, batch, beta=0.5); taps.clone().baddbmm_(batch, cube)
        T.mv(x, row); T.dot(row, x[0]); T.outer(pair, row); T.ger(row, row)
        T.matmul(row, row); x @ row; pair @ x; batch @ matrix; x @ cube; cube @ pair
        matrix @ cube; matrix[None, None] @ cube; batch @ matrix[None]; x @ cube[..., :1]
        F.linear(x, matrix); F.linear(batch, x, pair); F.linear(row, x, pair)

        T.norm(x); x.norm(1); x.norm(3, 1); x.norm(float('inf'), 0, True); x.norm('fro')
        T.cumsum(x, 1); cube.cumsum(0); ints.cumsum(1); x.clone().cumsum_(0)
        T.topk(x, 2); cube.topk(1, 1, False); (x * mask).prod(1); (x * mask).prod()

        x.view(3, 2); x.view(-1); x.view_as(y.t()); ints.view(T.int32); T.reshape(x.t(), (6,))
        x.resize(6); x.resize_as(y.t())
        x.reshape_as(y.t()); T.flatten(cube); cube.flatten(1); T.unflatten(image, 2, (2, -1))
        T.squeeze(column); image.squeeze((0, 1)); T.unsqueeze(x, 1); T.permute(cube, (2, 0, 1))
        T.t(x); x.T; cube.mT; column.expand(2, 2, 3); row.expand_as(x); T.broadcast_to(row, (2, 3))
        x.clone().t_(); column.clone().squeeze_(); x.clone().unsqueeze_(0)
        cube.clone().transpose_(0, 1); T.broadcast_tensors(column, row); T.select(cube, 1, -1)
        T.narrow(x, 1, 1, 2); T.diagonal(matrix); cube.diagonal(-1, 1, 2); T.detach(ints)
        T.as_strided(x, (2, 2), (1, 2), 1); matrix.as_strided((3, 3), (1, 1))
        T.split(x, 2, 1); x.split([1, 2], -1); T.chunk(x, 2, 1); T.unbind(cube, 1)

        T.zero_(x.clone()); T.fill_(x.clone(), 2); matrix.clone().fill_diagonal_(3)

        T.angle(T.complex(x.double(), y.double())); T.sgn(x); T.isreal(x); T.conj(x); T.adjoint(x)
        T.view_as_real(T.polar(positive.double(), x.double()).sgn().conj_physical())
        T.view_as_complex(cube.double()).mH.imag; T.conj_physical(x); T.resolve_conj(x)
        T.resolve_neg(x)

        T.sparse_coo_tensor(index, row, (3, 3)).to_dense()
        T.sparse_csr_tensor([0, 1, 3], index[0], row, (2, 3)).to_dense()
        T.sparse_csc_tensor([0, 1, 3], index[0], row, (3, 2)).to_dense()
        T.spmm(x.to_sparse(), matrix); T.dsmm(x.to_sparse().t(), y)

        T.conv1d(signal, taps, pair); F.conv1d(signal[0], taps, None, 2, 1, 2)
        T.conv2d(image, kernel, pair); F.conv2d(image, kernel, stride=(2, 1), padding=1)
        F.conv2d(image, kernel[:, :1], groups=2); F.conv2d(image, kernel, None, 1, 'same', 2)
        T.conv3d(volume, block, pair); F.conv3d(volume, block, padding='valid')
        T.max_pool1d(signal, 2); F.max_pool1d(signal, 3, 1, 1, return_indices=True)
        T.max_pool2d(image, 2); F.max_pool2d(image, 2, ceil_mode=True, return_indices=True)
        F.max_pool2d(image[0], 2, 1, 1, 2); T.max_pool3d(volume, 2, 1)
    """),
]
SAMPLES = [sample for sample in dict.fromkeys(SAMPLES) if sample]

# These follow the seed, and a GPU has a stream of its own.
RANDOM_SAMPLES = _listed("""
    T.rand(5); T.rand(2, 9, dtype=T.float64); T.rand_like(x); x.clone().uniform_(-1, 3)
    T.randn(3); T.randn(37); T.randn(17, dtype=T.float64); T.randn_like(x); x.clone().normal_(1, 2)
    T.normal(x, positive); T.normal(x, 2.0); T.normal(1.0, positive); T.normal(1.0, 2.0, (4,))
    T.randint(10, (5,)); T.randint(-2**40, 2**40, (3,)); T.randperm(7); ints.clone().random_(3, 9)
    T.bernoulli(unit); x.clone().bernoulli_(0.3); x.clone().bernoulli_(unit.detach())
    x.clone().exponential_(2); T.multinomial(unit, 2); unit.multinomial(5, True)
    T.dropout(x, 0.4, True); F.dropout(x * 1, 0.4, inplace=True); F.dropout(x, 0.4, False)
    T.feature_dropout(image, 0.5, True); F.dropout1d(cube); F.dropout2d(kernel); F.dropout3d(block)
""") + _listed(RARER_DRAWS)
RANDOM_SAMPLES += _listed(FUNCTIONAL_RANDOM)
RANDOM_SAMPLES += _listed(LINALG_DRAWS)


def operand_names(sample):
    """The operands that a sample reads."""
    return [name for name in compile(sample, sample, "eval").co_names if name in OPERANDS]


def make_operands(library, sample, dtype="float64", device="cpu"):
    """A sample's operands by name. The real-valued ones have the given dtype."""
    operands = {}
    for name in operand_names(sample):
        tensor = library.tensor(OPERANDS[name])
        if tensor.is_floating_point():
            tensor = tensor.to(getattr(library, dtype))
        operands[name] = tensor.to(device)
    return operands


def evaluate(library, sample, operands):
    """A sample's results, as a list."""
    functional = importlib.import_module(f"{library.__name__}.nn.functional")
    result = eval(sample, {"T": library, "F": functional, **operands})
    return list(result) if isinstance(result, tuple | list) else [result]


def track(operands):
    """Makes the real-valued operands require grad, and returns them."""
    return [tensor.requires_grad_() for tensor in operands.values() if tensor.is_floating_point()]


def gradients(library, results, leaves, create_graph=False):
    """The gradients of a fixed mix of the results, or nothing if none of them has a history."""
    tracked = [result for result in results if getattr(result, "requires_grad", False)]
    if not tracked:
        return []
    seeds = [weights_for(library, result, i) for i, result in enumerate(tracked)]
    options = {"retain_graph": True, "create_graph": create_graph, "materialize_grads": True}
    return list(library.autograd.grad(tracked, leaves, seeds, **options))


def weights_for(library, result, number):
    """Fixed weights, all different, for the elements of one of a sample's results."""
    values = _spread(100 + number, tuple(result.shape), 0.5, 1.5)
    return library.tensor(values).to(result.dtype).to(result.device)


def as_array(tensor):
    """Any tensor's values on the host. bfloat16 is widened."""
    tensor = tensor.detach().cpu().clone()
    return (tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor).numpy()
