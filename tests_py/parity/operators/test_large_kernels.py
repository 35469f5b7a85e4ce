"""Shapes large enough for the CPU's specialised kernels give PyTorch's results."""

import pytest

from parity.support.side_by_side import compare, evaluate

CONVOLUTIONS = [
    ("Conv1d(9, 20, 5, padding=2, dilation=3)", (2, 9, 700)),
    ("Conv2d(16, 24, 1)", (3, 16, 7, 7)),
    ("Conv2d(16, 24, 1)", (3, 16, 1, 1)),
    ("Conv2d(16, 24, 1).to(memory_format=torch.channels_last)", (1, 16, 2, 3)),
    ("ConvTranspose2d(9, 20, 1)", (2, 9, 5, 4)),
    ("Conv2d(20, 40, 3, 2, 1).to(memory_format=torch.channels_last)", (2, 20, 15, 12)),
    ("ConvTranspose2d(10, 16, 4, 2, 1).to(memory_format=torch.channels_last)", (2, 10, 5, 6)),
    ("Conv2d(32, 48, 3, padding=1)", (4, 32, 15, 12)),
    ("Conv2d(3, 16, 7, 2, 3)", (2, 3, 40, 33)),
    ("Conv2d(16, 32, (3, 2), (2, 3), 1, groups=2)", (2, 16, 11, 12)),
    ("Conv2d(19, 19, 3, 2, 1, groups=19)", (2, 19, 9, 10)),
    ("Conv3d(8, 8, 3, padding=1, bias=False)", (8, 5, 6, 7)),
    ("ConvTranspose1d(12, 12, 4, 3, output_padding=2, groups=12)", (2, 12, 9)),
    ("ConvTranspose2d(10, 16, 4, 2, 1)", (2, 10, 5, 6)),
]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(("layer", "shape"), CONVOLUTIONS)
def test_convolutions_and_two_orders_of_their_gradients(layer, shape, dtype, tolerance):
    def run(T):
        module = evaluate(T, layer).to(getattr(T, dtype))
        x = T.rand(shape[::-1], dtype=getattr(T, dtype)).requires_grad_()
        leaves = [x, *module.parameters()]
        y = module(x.permute(*reversed(range(len(shape)))))
        first = T.autograd.grad(y.square().mean(), leaves, create_graph=True)
        second = T.autograd.grad(sum(g.square().sum() for g in first), leaves)
        return [t / t.abs().max() for t in (y, *first, *second)]

    compare(run, tolerance)


@pytest.mark.parametrize(
    "expression",
    [
        "rand(700, 901) @ rand(901)",
        "rand(1301) @ rand(1301, 700)",
        "torch.addmv(rand(1), rand(50, 30), rand(30))",
        "torch.addmm(rand(40, 1), rand(40, 30), rand(30, 21))",
        "torch.baddbmm(rand(37), rand(60, 50, 70), rand(60, 70, 37))",
        "F.linear(rand(20, 600), rand(70, 600), rand(70))",
        "rand(50, 3001).sum(1), rand(300, 5000).sum(0), rand(200003).sum()",
        "rand(70001, 3).sum(0), randn(9001, 20).amax(0), rand(3, 90) @ rand(4, 90).T",
        "(rand(7, 3001) / 50 + 0.99).prod(1), (rand(301, 70) / 50 + 0.99).prod(0)",
        "randn(9, 3000).topk(7), randn(3000, 9).topk(40, 0, largest=False)",
        "randint(9, (5, 3000)).float().sort(stable=True, descending=True)",
        "randint(50, (3000, 5)).cummax(0), randn(5, 3000).cummin(-1)",
        "torch.cdist(rand(2, 9, 150), rand(300, 150), 1), F.pdist(rand(300, 70).double())",
        "randint(1 << 30, (2, 999)).int() * 77 - 5, 3 - randint(256, (999,)).byte()",
    ],
)
def test_products_sums_and_orders(expression):
    compare(lambda T: evaluate(T, expression))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize(
    ("expression", "shapes"),
    [
        *[
            (f"F.pdist(T.cat([x, y, x[:2], x.round()]), {p})", [(50, n), (90, n)])
            for p in (0, 1, 2, "T.inf")
            for n in (3, 77)
        ],
        *[(f"T.cdist(x, y.mT, {p})", [(2, 70, 133), (133, 67)]) for p in (0, 1, "T.inf")],
        ("T.linalg.vecdot(x, y)", [(5, 1, 3001), (7, 3001)]),
        ("T.linalg.vecdot(x.mT, y.mT, dim=0)", [(300, 21), (300, 21)]),
        ("F.cosine_similarity(x, y, -1)", [(40, 1, 130), (9, 130)]),
        ("F.cosine_similarity(x, y)", [(400, 1), (400, 30)]),
        ("T.linalg.cross(x, y, dim=1)", [(501, 3, 70), (1, 3, 70)]),
        ("T.kron(x, y)", [(2, 9, 13), (12, 11)]),
        ("T.addr(x, y, x[0], beta=0.5, alpha=3)", [(90, 70), (90,)]),
        ("T.addr(x[0], y, x[1]) + T.addr(x[:, :1], y, x[1])", [(70, 70), (70,)]),
        ("T.dot(x, y[::2]) + T.dot(x, y[:50001])", [(50001,), (100002,)]),
        ("T.baddbmm(x[:, :, :1].expand(-1, -1, 17), x, y)", [(900, 5, 3), (900, 3, 17)]),
        ("T.mv((x + 1j * x.cos()).conj(), y + 1j).abs()", [(20, 5000), (5000,)]),
        ("T.addmv(x[0] * 1j, (x + 1j * x.cos()).mT, y + 1j).abs()", [(300, 41), (300,)]),
        ("T.sparse.mm((x * (x > 1.5)).to_sparse(), y)", [(300, 70), (70, 45)]),
        ("T.sparse.mm((x * (x > 1.5)).to_sparse().t(), y)", [(70, 300), (70, 1)]),
    ],
)
def test_products_and_distances_with_their_gradients(expression, shapes, dtype, tolerance):
    def run(T):
        x, y = (T.randn(shape, dtype=getattr(T, dtype)).requires_grad_() for shape in shapes)
        result = eval(expression, {"T": T, "F": T.nn.functional, "x": x, "y": y})
        gradients = T.autograd.grad(result, (x, y), T.randn(result.shape, dtype=result.dtype))
        return [t / t.abs().max().clamp(min=1) for t in (result, *gradients)]

    compare(run, tolerance)


def test_the_gradient_of_euclidean_distances_between_near_points():
    def run(T):
        a = (T.randn(2, 40, 9) * 1e-4 + 100).requires_grad_()
        b = T.cat([a.detach()[:, :3], T.randn(2, 70, 9) * 1e-4 + 100], 1).requires_grad_()
        distances = T.cdist(a, b, compute_mode="donot_use_mm_for_euclid_dist")
        return T.autograd.grad(distances, (a, b), T.randn(2, 40, 73))

    compare(run)


@pytest.mark.parametrize("layout", ["contiguous_format", "channels_last"])
@pytest.mark.parametrize("channels", [1, 3, 37])
@pytest.mark.parametrize(
    "expression",
    [
        "F.interpolate(x, (50, 9), mode='bilinear')",
        "F.interpolate(x, (1, 70), mode='bicubic', align_corners=True)",
        "F.interpolate(x, (7, 11), mode='bicubic', antialias=True)",
        "F.adaptive_avg_pool2d(x, (5, 31))",
        "F.avg_pool2d(x, 3, 2, 1, count_include_pad=False)",
        "F.max_pool2d(x, 3, 2, 1, ceil_mode=True)",
        "F.max_pool1d(x.flatten(2), 3, 2, dilation=2)",
        "F.grid_sample(x, rand(5, 6, 7, 2).double() * 2.4 - 1.2, 'bicubic', align_corners=False)",
        "F.pad(x.repeat(1, 1, 5, 3), (2, 3, 1, 4), 'reflect')",
        "F.conv2d(x, rand(x.size(1), 1, 5, 5).double(), None, 1, 2, 1, x.size(1))",
        "F.conv2d(x, rand(20, x.size(1), 1, 1).double(), rand(20).double())",
        "x.repeat(1, 1, 5, 3).norm(dim=(2, 3)) + x.repeat(1, 9, 1, 1).norm()",
    ],
)
def test_images_in_either_layout(expression, channels, layout):
    def run(T):
        x = T.randn(5, channels, 23, 29, dtype=T.float64).to(memory_format=getattr(T, layout))
        function = evaluate(T, f"lambda x: {expression}")
        plain, tracked = function(x), function(x.requires_grad_())
        return plain, tracked, T.autograd.grad(tracked.square().sum(), x)

    compare(run)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(
    ("shape", "mode"),
    [
        (shape, mode)
        for shape in [(1, 3, 9, 17), (3, 29, 5, 1), (2, 2, 1, 1), (2, 3, 4, 5, 6), (1, 21, 3, 1, 4)]
        for mode in ["bilinear", "nearest", "bicubic"]
        if mode != "bicubic" or len(shape) == 4
    ],
)
def test_grids_of_several_blocks_and_their_gradients(shape, mode, padding, aligned):
    def run(T):
        images = T.randn(shape, dtype=T.float64, requires_grad=True)
        points = (40, 37, 2) if len(shape) == 4 else (10, 11, 13, 3)
        grid = T.randn(shape[0], *points, dtype=T.float64) * 1.5
        grid[:, ::2] = (grid[:, ::2] * 4).round() / 4  # These lie on edges and between pixels.
        values = T.nn.functional.grid_sample(images, grid.requires_grad_(), mode, padding, aligned)
        return values, T.autograd.grad(values, (images, grid), T.randn_like(values))

    compare(run)


@pytest.mark.parametrize(
    "expression",
    [
        "F.pad(rand(3, 300, 200), (1, 2, 0, 3, 2, 0), value=7)",
        "F.pad(rand(900, 200), (-5, 2, 3, -4), value=7)",
        "F.pad(rand(2, 9, 70, 130).to(memory_format=torch.channels_last), (2, 1, 0, 1, 1, 0))",
        "[torch.triu_indices(r, c, k) for r, c in [(700, 400), (3, 900)] for k in (-600, 0, 399)]",
        "[torch.tril_indices(r, c, k) for r, c in [(700, 400), (900, 3)] for k in (-600, 0, 399)]",
        "(rand(300001) * 255).byte().sort(stable=True, descending=True)",
        "rand(600002).half()[::2].sort(stable=True)",
    ],
)
def test_results_that_threads_write_in_parts(expression):
    compare(lambda T: evaluate(T, expression))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        *CONVOLUTIONS,
        ("Conv2d(70, 330, (4, 3), (3, 4), 1)", (1, 70, 14, 2)),
        ("ConvTranspose2d(200, 2, 3)", (1, 200, 3, 3)),
    ],
)
def test_half_convolutions_round_their_sums_once(layer, shape, dtype):
    def run(T):
        half = getattr(T, dtype)
        # Sums of small integers are exact in float32, in any order.
        compute = half if T.__name__ == "gotensor" else T.float32
        module = evaluate(T, layer).to(compute)
        for parameter in module.parameters():
            parameter.detach().copy_(T.randint(-1, 5, parameter.shape))
        x = T.randint(-1, 5, shape).to(compute).requires_grad_()
        y = module(x)
        grads = T.autograd.grad(y, [x, module.weight], T.randint(-1, 5, y.shape).to(compute))
        return [each.detach().to(half).float() for each in (y, *grads)]

    compare(run)


@pytest.mark.parametrize("loss", ["mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss"])
def test_a_broadcast_target_counts_in_the_dtype(loss):
    compare(lambda T: getattr(T.nn.functional, loss)(T.ones(3).half(), T.tensor(0.25)))
