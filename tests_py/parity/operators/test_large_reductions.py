"""Reductions, scans, indexing and sorting that are large enough for vectors and threads."""

import pytest

from parity.support.side_by_side import compare_quietly

# A shape, the dimension to work along, and whether the input is transposed.
LAYOUTS = [
    ((301, 523), 0, False),
    ((301, 523), 1, False),
    ((301, 523), 1, True),
    ((9001, 7), 1, False),
    ((9001, 3), 1, False),
    ((9001, 19), 0, False),
    ((150, 117, 3), 1, False),
    ((40, 5, 333), 1, False),
]
FLOATS = ["float32", "float64", "bfloat16", "float16"]
INTEGERS = ["int64", "int32", "int16", "int8", "uint8"]

FOR_ALL = """
x.sum(d); x.amax(d); x.amin(d); x.max(d); x.aminmax(); x.any(d); x.all(d); x.count_nonzero(d)
x.nonzero(); x.cummax(d); x.cummin(d); x.sort(dim=d, stable=True); x.topk(2, d); x.unique()
x.flatten().sort(stable=True, descending=True); x.unique(return_inverse=True, return_counts=True)
x.unique_consecutive(); x.masked_select(y > 0); x.masked_select(y >= 0); x[..., ::2].sum(d)
signs.prod(d); signs.cumprod(d); x.cumsum(d); x.gather(d, i); x.index_select(d, j)
x.scatter(d, i, y); x.scatter_add(d, i, y); x.index_add(d, j, y); x.index_fill(d, j, 1)
x.scatter_reduce(d, i, y, "amax"); x.scatter_reduce(d, i, y, "amin", include_self=False)
x.index_reduce(d, j, y, "amin"); x.index_reduce(d, j, signs, "prod", include_self=False)
x.scatter_reduce(d, i, y, "mean"); x.index_reduce(d, j, y, "mean", include_self=False)
"""
WITH_GRADIENTS = """
x.masked_fill(i == 1, T.nan).nansum(d); x.norm(dim=d); x.norm(3, d); x.var(d); x.renorm(2, d, 9)
T.trapezoid(x, dx=0.3, dim=d); T.gradient(x, spacing=0.3, dim=d)[0]; x.cumsum(d) / 99
(x / 99 + 1).cumprod(d); (x / 99 + 1).masked_fill(i == 1, 0).cumprod(d); (x / 99 + 1).prod(d)
x.scatter_reduce(d, i, y, "amax"); x.index_reduce(d, j, y, "amin", include_self=False)
x.scatter_reduce(d, i, y, "mean", include_self=False); x.index_reduce(d, j, y, "mean")
"""


def calls(table):
    return [call for line in table.strip().splitlines() for call in line.split("; ")]


def operands(T, dtype, shape, d, transposed):
    """Has small integers, so that sums are exact in any order."""

    def draw(low, high):
        values = T.randint(0 if dtype == "uint8" else low, high, shape).to(getattr(T, dtype))
        return values.mT.contiguous().mT if transposed else values

    signs = draw(0, 2) * 2 - 1 if dtype != "uint8" else draw(0, 1) + 1
    indices = {"i": T.randint(shape[d], shape), "j": T.randint(shape[d], (shape[d],))}
    return {"T": T, "d": d, "x": draw(-3, 4), "y": draw(-3, 4), "signs": signs, **indices}


def comparable(result):
    if isinstance(result, tuple):
        return [comparable(each) for each in result]
    return str(result.dtype), result.double() if result.is_floating_point() else result


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_every_dtype_in_every_layout(dtype, layout):
    def run(T):
        scope = operands(T, dtype, *layout)
        return {call: comparable(eval(call, scope)) for call in calls(FOR_ALL)}

    compare_quietly(run, {"bfloat16": 8e-3, "float16": 1e-3}.get(dtype, 1e-6))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-5), ("float64", 1e-11)])
@pytest.mark.parametrize("call", calls(WITH_GRADIENTS))
def test_values_and_gradients(call, dtype, tolerance, layout):
    def run(T):
        scope = operands(T, dtype, *layout)
        untracked = eval(call, scope)
        leaves = [
            scope[name].requires_grad_() for name in "xy" if f"{name}," in call or name == "x"
        ]
        result = eval(call, scope)
        gradients = T.autograd.grad(result, leaves, T.randint(-2, 3, result.shape).to(result.dtype))
        return [t / t.abs().max().clamp_min(1) for t in (untracked, result, *gradients)]

    compare_quietly(run, tolerance)


@pytest.mark.parametrize("width", [3, 8, 77])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "options",
    [
        "mode='sum', per_sample_weights=factors, padding_idx=2",
        "mode='sum', include_last_offset=True",
        "mode='mean', padding_idx=-1",
        "mode='max'",
    ],
)
def test_bags_and_their_gradients(options, dtype, width):
    def run(T):
        table = T.randint(-2, 3, (40, width)).to(getattr(T, dtype)).requires_grad_()
        factors = T.randint(-1, 2, (900,)).to(table.dtype).requires_grad_()
        ids, offsets = T.randint(40, (900,)), T.tensor([0, 0, 1, 9, 300, 320, 320, 900])
        scope = {"F": T.nn.functional, **locals()}
        bags = eval(f"F.embedding_bag(ids, table, offsets, {options})", scope)
        leaves = [table, factors] if "factors" in options else [table]
        upstream = T.randint(-1, 2, bags.shape).to(table.dtype)
        # PyTorch rounds each step of a half type's gradient.
        gradients = T.autograd.grad(bags, leaves, upstream) if table.itemsize > 2 else ()
        return comparable((bags, *gradients))

    compare_quietly(run, {"bfloat16": 8e-3, "float16": 1e-3}.get(dtype, 1e-5))


@pytest.mark.parametrize("dtype", ["uint8", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("mode", ["reflect", "replicate", "circular"])
@pytest.mark.parametrize("pad", [(2, 3), (0, 4, 3, 1), (-2, 3, 1, -1), (1, 2, 0, 3, 2, 2)])
def test_padding(pad, mode, dtype):
    def run(T):
        image = T.randint(99, (3, 5, 41, 23, 9)[: 2 + len(pad) // 2]).to(getattr(T, dtype))
        images = [image, image[0], image.movedim(1, -1).contiguous().movedim(-1, 1)]
        padded = [T.nn.functional.pad(each, pad, mode) for each in images]
        return [(comparable(each), each.stride()) for each in padded]

    compare_quietly(run)
