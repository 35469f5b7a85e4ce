"""The ways that operators take only for long lanes, large tables or many pieces."""

import numpy as np
import pytest

import gotensor
from gotensor.nn import functional as F
from gotensor.testing import assert_close

REDUCTIONS = ["sum", "prod", "mean", "amax", "amin"]


@pytest.fixture(autouse=True)
def seeded():
    gotensor.manual_seed(0)


def long_lanes(length):
    rng = np.random.default_rng(0)
    normal, bounds = rng.normal(size=(3, length)), np.iinfo(np.int64)
    odd = normal.copy()
    for value in (np.nan, np.inf, -np.inf, 0.0, -0.0):
        odd[1:, rng.integers(length, size=length // 7)] = value
    odd[2] = np.nan
    clustered = 1 + rng.integers(50, size=(3, length)) * 2.0**-52
    clustered[:, 0] = 1e300
    return [
        *(normal, normal.astype("f4"), normal.astype("f2"), odd, odd.astype("f4"), clustered),
        *((normal * 3).astype("i1"), (normal * 1e4).astype("i4"), np.zeros((3, length), "i8")),
        rng.choice([bounds.min, bounds.max, bounds.max - 1, 0], (3, length)),
        rng.integers(bounds.min, bounds.max, (3, length)),
    ]


@pytest.mark.parametrize("length", [5, 1024, 4096, 4097, 30_001])
def test_sorting_and_picking_agree_with_a_stable_sort(length):
    for array in long_lanes(length):
        order, rows = array.argsort(1, kind="stable"), np.arange(3)
        numbers = (array == array).sum(1)
        middle = np.maximum(numbers - 1, 0) // 2
        for x, dim in ((gotensor.tensor(array), 1), (gotensor.tensor(array.T.copy()), 0)):
            assert np.array_equal(x.argsort(dim=dim, stable=True).movedim(dim, 1), order)
            for (values, indices), places in [
                (x.nanmedian(dim), middle),
                (x.median(dim), np.where(numbers < length, numbers, middle)),
                *((x.kthvalue(k, dim), k - 1) for k in (1, length // 3, length)),
            ]:
                assert indices.tolist() == order[rows, places].tolist()
                np.testing.assert_array_equal(values, array[rows, order[rows, places]])
        falling = length - 1 - array[:, ::-1].argsort(1, kind="stable")[:, ::-1]
        assert np.array_equal(gotensor.tensor(array).argsort(descending=True, stable=True), falling)


def combined_one_by_one(table, places, values, reduce, include_self):
    met, result = {}, table.copy()
    for place, value in zip(places, values, strict=True):
        met.setdefault(place, [table[place]] if include_self else []).append(value)
    for place, items in met.items():
        combined = getattr(np, reduce)(np.array(items, "f8"), axis=0)
        result[place] = np.floor(combined) if table.dtype.kind == "i" else combined
    return result


@pytest.mark.parametrize("dtype", ["f2", "f4", "i2", "i4"])
@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_few_items_are_combined_into_a_large_table(device, reduce, include_self, dtype):
    rng = np.random.default_rng(0)
    table = rng.integers(-3, 4, (8, 1000)).astype(dtype)
    index, source = rng.integers(4, size=(5, 6)) * 300, rng.integers(-3, 4, (8, 6)).astype(dtype)

    def on_device(array):
        return gotensor.tensor(array, device=device)

    scattered, rows = [(i, j) for i in range(5) for j in index[i]], on_device(index[0])
    by_elements = combined_one_by_one(table, scattered, source[:5].flat, reduce, include_self)
    by_slices = combined_one_by_one(table.T, index[0], source.T, reduce, include_self).T
    calls = [
        ("scatter_reduce", on_device(index), by_elements),
        ("scatter_reduce", rows.expand(8, 6), by_slices),
        *[("index_reduce", rows, by_slices)] * (reduce != "sum"),
    ]
    for name, places, expected in calls:
        arguments = (-1, places, on_device(source), reduce)
        x = on_device(table.T.copy()).T
        for method in (getattr(x, name), getattr(x, name + "_")):
            result = method(*arguments, include_self=include_self)
            assert_close(result, on_device(expected))
        assert result is x
        assert x._version == 1
        assert getattr(x.to("meta"), name + "_")(
            -1, places.to("meta"), arguments[2].to("meta"), reduce
        ).is_meta


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_a_bad_index_leaves_the_table_as_it_was(reduce):
    table = gotensor.ones(10_000)
    for bad in (-1, 10_000):
        with pytest.raises(RuntimeError, match=f"index {bad} is out of range"):
            table.scatter_reduce_(
                0, gotensor.tensor([0, bad]), gotensor.full((2,), 5.0), reduce, include_self=False
            )
    assert table.eq(1).all()


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_combining_in_place_can_be_traced_and_may_read_the_table(reduce):
    def update(table, index):
        return table.scatter_reduce_(0, index, table[:40], reduce)

    traced, table = gotensor.trace(update, frozen=True), gotensor.randn(10_000)
    for _ in range(3):
        index = gotensor.randint(50, (40,))
        expected = table.clone().requires_grad_().scatter_reduce(0, index, table[:40], reduce)
        assert_close(update(table.clone(), index), expected.detach())
        traced(table, index)
        assert_close(table, expected.detach())


def test_a_few_half_precision_terms_are_rounded_once():
    table = gotensor.full((3, 10_000), 2048, dtype=gotensor.float16)
    table.index_add_(1, gotensor.tensor([5, 9999, 5]), table.new_ones(3, 3))
    assert table.ne(2048).nonzero().tolist() == [[0, 5], [1, 5], [2, 5]]
    assert table[:, 5].tolist() == [2050] * 3


def test_take_and_put_reach_a_few_elements_of_a_permuted_tensor(device):
    x = gotensor.randn(10, 20, 30, device=device).permute(2, 0, 1)
    index = gotensor.tensor([[0, -1, 5999], [-6000, 777, 777]], device=device)
    packed, values = x.contiguous(), gotensor.randn(6, device=device)
    assert x.take(index).equal(packed.take(index))
    assert x.put_(index, values, True).equal(packed.put_(index, values, True))
    for bad in (-6001, 6000):
        with pytest.raises(IndexError, match=f"index {bad} is out of range"):
            x.cpu().take(gotensor.tensor([bad]))


def test_nonzero_of_a_long_mask(device):
    places = [3, (1 << 22) - 1, 1 << 22, (1 << 22) + 9]
    mask = gotensor.zeros((1 << 22) + 10, dtype=gotensor.bool, device=device)
    mask[places] = True
    assert mask.nonzero().flatten().tolist() == places


def test_the_first_greatest_row_of_a_bag_gets_the_gradient(device):
    weight = gotensor.randint(3, (40, 300), device=device).float().requires_grad_()
    indices = gotensor.randint(40, (30, 70 if device == "cpu" else 20), device=device)
    result = F.embedding_bag(indices, weight, mode="max")
    expected = weight[indices].max(1).values
    assert result.equal(expected)
    assert gotensor.autograd.grad(result.sum(), weight)[0].equal(
        gotensor.autograd.grad(expected.sum(), weight)[0]
    )


def test_many_rows_are_limited_once_and_scaled_by_their_whole_frequency():
    weight, indices = gotensor.randint(9, (9, 4096)).float(), gotensor.randint(8, (100, 10))
    expected = weight.clone()
    F.embedding(gotensor.arange(8), expected, max_norm=3.0)
    weight.requires_grad_()
    F.embedding_bag(indices, weight, None, 3.0, 2, True, "sum").sum().backward()
    assert weight.equal(expected)
    assert_close(weight.grad, (gotensor.arange(9) < 8).float()[:, None].expand(9, 4096))


def test_frequencies_of_a_few_rows_of_a_long_table(device):
    weight = gotensor.zeros(1000, 1, device=device, requires_grad=True)
    rows = F.embedding(gotensor.tensor([900, 7, 900], device=device), weight, None, None, 2, True)
    rows.backward(gotensor.tensor([[1.0], [2.0], [5.0]], device=device))
    assert weight.grad[[7, 900], 0].tolist() == [2, 3]


@pytest.mark.filterwarnings("ignore:.*has no CUDA kernel")
@pytest.mark.parametrize("dtype", [gotensor.float64, gotensor.complex128])
def test_a_sparse_product_has_the_dense_values_and_gradients(device, dtype):
    masks = [gotensor.rand(shape, device=device) < 0.1 for shape in [(30, 40), (40, 50)]]
    dense = [(gotensor.randn_like(mask, dtype=dtype) * mask).requires_grad_() for mask in masks]
    sparse = [matrix.detach().to_sparse().requires_grad_() for matrix in dense]
    product, expected = gotensor.sparse.mm(*sparse), dense[0] @ dense[1]
    assert product.indices().equal(expected.nonzero().T)
    assert_close(product.to_dense(), expected)
    weights = gotensor.randn_like(expected)
    product.to_dense().backward(weights)
    expected.backward(weights)
    for ours, theirs, mask in zip(sparse, dense, masks, strict=True):
        assert_close(ours.grad.to_dense(), theirs.grad * mask)


def test_a_sparse_product_with_millions_of_pairs(device):
    matrix = gotensor.randint(1, 5, (130, 130), device=device).float()
    assert (matrix.to_sparse() @ matrix.to_sparse()).to_dense().equal(matrix @ matrix)


def test_a_sparse_product_of_very_wide_matrices():
    far = 1 << 40
    a = gotensor.sparse_coo_tensor([[0, 0], [1, 1]], [2, 1], (1, 2))
    b = gotensor.sparse_coo_tensor([[1, 1], [far, 4]], [5, 7], (2, far + 1))
    product = a @ b
    assert product.indices().tolist() == [[0, 0], [4, far]]
    assert product.values().tolist() == [21, 15]


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_grid_gradients_in_pieces_are_those_of_each_row(mode):
    image = gotensor.randn(2, 3, 9, 8, dtype=gotensor.float64, requires_grad=True)
    grid = gotensor.randn(2, 8, 8000, 2, dtype=gotensor.float64, requires_grad=True)

    def loss(points):
        return F.grid_sample(image, points, mode, "reflection", False).square().sum()

    whole, by_rows = loss(grid), sum(map(loss, grid.split(1, 1)))
    assert_close(*(gotensor.autograd.grad(total, (image, grid)) for total in (whole, by_rows)))


def test_ctc_gradients_in_pieces_are_those_of_each_sample():
    scores = gotensor.randn(200, 16, 9, dtype=gotensor.float64, requires_grad=True)
    targets, frames, lengths = gotensor.randint(1, 9, (16, 60)), range(200, 120, -5), range(45, 61)

    def gradient(parts):
        losses = (
            F.ctc_loss(scores[:, i], targets[i], list(frames[i]), list(lengths[i]), 0, "sum")
            for i in parts
        )
        return gotensor.autograd.grad(sum(losses), scores)

    assert_close(gradient([slice(None)]), gradient(slice(i, i + 1) for i in range(16)))


@pytest.mark.parametrize("dtype", [gotensor.float64, gotensor.float16])
@pytest.mark.parametrize("mask", [None, "causal", (9,), (3, 9), (6, 1, 9), (2, 1, 3, 9)])
def test_groups_of_heads_share_long_keys(device, mask, dtype):
    shapes = [(2, 3, 6, 4), (2, 9, 2, 4), (2, 9, 2, 4)]
    inputs = [gotensor.randn(s, dtype=dtype, device=device).transpose(1, 2) for s in shapes]
    query, key, value = (t.requires_grad_() for t in inputs)
    options = {"is_causal": mask == "causal"}
    if isinstance(mask, tuple):
        options["attn_mask"] = gotensor.rand(mask, device=device) < 0.7
    result = F.scaled_dot_product_attention(query, key, value, enable_gqa=True, **options)
    repeated = (t.repeat_interleave(3, 1) for t in (key, value))
    expected = F.scaled_dot_product_attention(query, *repeated, **options)
    assert result.stride() == expected.stride()
    tolerance = {"atol": 4e-3, "rtol": 4e-3} if dtype == gotensor.float16 else {}
    ours, theirs = ((t, *gotensor.autograd.grad(t.sum(), inputs)) for t in (result, expected))
    assert_close(ours, theirs, **tolerance)


def test_an_image_too_large_to_unfold_is_convolved_in_bands():
    image, weight = gotensor.randint(2, (1, 2, 1500, 130)), gotensor.randint(-1, 2, (2, 2, 9, 9))
    upstream, results = gotensor.randint(-1, 2, (1, 2, 2042, 124)), []
    # The CPU unfolds only for dtypes that it has no direct kernel for.
    for dtype in (gotensor.float32, gotensor.complex64):
        x, w = (t.to(dtype).requires_grad_() for t in (image, weight))
        y = F.conv2d(x, w, None, 1, (279, 1), (2, 1))
        results.append([t.real for t in (y, *gotensor.autograd.grad(y, (x, w), upstream.to(y)))])
    assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize("shape", [(1 << 21,), (41, 50_000)])
def test_long_transforms_and_batches(shape):
    x = gotensor.randn(shape).double()
    exact = gotensor.from_numpy(np.fft.fft(x.numpy()))
    half = exact[..., : shape[-1] // 2 + 1]
    for name, given, expected in [("fft", x, exact), ("rfft", x, half), ("irfft", half, x)]:
        transform = getattr(gotensor.fft, name)
        assert_close(transform(given), expected)
        # In single precision, each element's error goes by the size of the whole signal.
        single = transform(given.cfloat() if given.is_complex() else given.float())
        assert (single - expected).abs().max() < 2e-6 * expected.abs().square().mean().sqrt()


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8", "c8", "c16"])
def test_large_flips(dtype):
    array = np.random.default_rng(0).integers(200, size=(11, 130, 101)).astype(dtype)
    for order in [(0, 1, 2), (2, 0, 1)]:
        for dims in [(2,), (0, 2), (0, 1), (0, 1, 2)]:
            flipped = gotensor.tensor(array).permute(order).flip(dims)
            assert np.array_equal(flipped, np.flip(array.transpose(order), dims))
    assert gotensor.tensor(array).conj().flip(2).equal(gotensor.tensor(array).flip(2).conj())


@pytest.mark.parametrize(
    ("mode", "name"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")]
)
def test_large_images_are_padded_at_their_edges(mode, name):
    x = gotensor.randn(2, 3, 9, 30, 40)
    expected = np.pad(x.numpy(), [(0, 0), (0, 0), (8, 1), (0, 3), (2, 5)], name)
    assert np.array_equal(F.pad(x, (2, 5, 0, 3, 8, 1), mode), expected)


@pytest.mark.parametrize("dtype", ["i1", "i4", "i8"])
@pytest.mark.parametrize("bits", [7, 23, 24, 31, 63])
def test_large_integer_products_are_exact_and_wrap(dtype, bits):
    a, b, c = np.random.default_rng(0).integers(-(1 << bits), 1 << bits, (3, 40, 40)).astype(dtype)
    x, y, z = map(gotensor.tensor, (a, b, c))
    assert np.array_equal(x @ y.T, a @ b.T)
    assert np.array_equal(z.addmm_(x, y), c + a @ b)


def test_wide_uneven_windows(device):
    x = gotensor.randn(2, 211, 15, device=device, requires_grad=True)
    rows, columns = [(0, 71), (70, 141), (140, 211)], [(0, 8), (7, 15)]
    windows = [x[:, a:b, c:d].flatten(1) for a, b in rows for c, d in columns]
    for pool, reduce in [(F.adaptive_avg_pool2d, "mean"), (F.adaptive_max_pool2d, "amax")]:
        expected = gotensor.stack([getattr(w, reduce)(1) for w in windows], 1).view(2, 3, 2)
        ours, theirs = (
            (y, gotensor.autograd.grad(y.square().sum(), x, retain_graph=True))
            for y in (pool(x, (3, 2)), expected)
        )
        assert_close(ours, theirs)


@pytest.mark.parametrize("dtype", [gotensor.float32, gotensor.float64])
def test_a_product_survives_factors_that_would_overflow_a_vectors_lane(dtype):
    factors = gotensor.tensor([2.0**100, 2.0**-100], dtype=dtype).repeat(3, 2500)
    factors[1, 4000], factors[2, 77] = -0.0, -3
    products = factors.prod(1)
    assert products.tolist() == [1, 0, -3 * 2.0**100]
    assert products.signbit().tolist() == [False, True, True]


@pytest.mark.parametrize("dtype", [gotensor.float32, gotensor.float64])
@pytest.mark.parametrize("width", [2, 3, 16])
@pytest.mark.parametrize("pairs", [400, 40_000])
def test_so_does_the_product_of_a_narrow_matrixs_columns(dtype, width, pairs):
    factors = gotensor.tensor([[2.0**100], [2.0**-100]], dtype=dtype).repeat(pairs, width)
    factors[500, 1] = 0
    assert factors.prod(0).tolist() == [1, 0] + [1] * (width - 2)


@pytest.mark.parametrize("dtype", [gotensor.float32, gotensor.bfloat16])
def test_scatters_ignore_the_number_of_threads(dtype):
    def results(threads):
        gotensor.set_num_threads(threads)
        gotensor.manual_seed(0)
        found = []
        for shape in [(4000, 48), (200, 1100)]:
            x, y = gotensor.randn(2, *shape).to(dtype)
            rows, places = gotensor.randint(99, shape[:1]), gotensor.randint(99, shape)
            found += [
                x.index_add(0, rows, y),
                x.index_copy(0, rows, y),
                x.scatter_add(0, places, y),
            ]
        return found

    before = gotensor.get_num_threads()
    try:
        assert_close(results(3), results(1), rtol=0, atol=0)
    finally:
        gotensor.set_num_threads(before)


@pytest.mark.parametrize("dim", [0, 1, 2])
def test_the_gradient_of_a_product_with_zeros_multiplies_the_others(dim):
    values = np.random.default_rng(0).choice([-2, -1, 0.5, 1, 2], (6, 7, 45))
    values[::2, 3, ::11] = 0
    x = gotensor.tensor(values, dtype=gotensor.float32, requires_grad=True)
    x.prod(dim).sum().backward()
    others = [np.delete(values, i, dim).prod(dim) for i in range(values.shape[dim])]
    np.testing.assert_array_equal(x.grad.numpy(), np.stack(others, dim))


@pytest.mark.parametrize("dtype", [gotensor.float16, gotensor.bfloat16])
@pytest.mark.parametrize("window", [(2,), (3, 2, 1), (3, 1, 1, 2), (3, 2, 0, 1, True)])
def test_half_images_with_channels_last_pool_as_float32_ones_do(window, dtype):
    gotensor.manual_seed(0)
    x = gotensor.randn(2, 9, 8, 19).to(dtype).permute(0, 3, 1, 2)
    values, places = F.max_pool2d(x, *window, return_indices=True)
    expected = F.max_pool2d(x.float().contiguous(), *window, return_indices=True)
    assert values.dtype == dtype
    assert [values.tolist(), places.tolist()] == [t.tolist() for t in expected]


@pytest.mark.parametrize("dtype", [gotensor.bfloat16, gotensor.float16])
@pytest.mark.parametrize("channels", [7, 8, 13, 16, 24, 72, 131])
@pytest.mark.parametrize(("side", "stride", "padding"), [(3, 1, 1), (5, 2, 2), (2, 3, 3)])
def test_depthwise_halves_round_the_float32_result_once(side, stride, padding, channels, dtype):
    image = gotensor.randn(2, channels, 11, 23).to(dtype, memory_format=gotensor.channels_last)
    image[0, 0, 0, 0], image[1, -1, -1, -1] = np.inf, np.nan
    weight, bias = (
        gotensor.randn(shape).to(dtype) for shape in [(channels, 1, side, side), channels]
    )

    def run(wide):
        x = image.to(wide).detach().requires_grad_()
        y = F.conv2d(x, weight.to(wide), bias.to(wide), stride, padding, groups=channels)
        (gradient,) = gotensor.autograd.grad(y, x, y.detach().to(dtype).to(wide))
        return y.to(dtype), gradient.to(dtype)

    assert_close(run(dtype), run(gotensor.float32), rtol=0, atol=0, equal_nan=True)


def test_a_long_signal_is_resized_at_float64_positions():
    # One position is 1062.99995, which float32 would round to the next element.
    signal = np.random.default_rng(0).random(2503)
    places = (np.arange(9100) + 0.5) * 2503 / 9100 - 0.5
    resized = F.interpolate(gotensor.tensor(signal)[None, None], 9100, mode="linear")
    np.testing.assert_allclose(
        resized[0, 0], np.interp(places, range(2503), signal), atol=1e-11, rtol=0
    )


def test_nansum_of_expanded_opposite_infinities_is_nan():
    column = gotensor.tensor([[np.inf], [-np.inf], [np.nan]]).expand(3, 10000)
    assert column.nansum().isnan()
    assert column.nansum(1).tolist() == [np.inf, -np.inf, 0]
