"""Results have PyTorch's strides, which decide what `view`, `reshape` and dropout do with them."""

import itertools

import pytest
import torch

import gotensor
from parity.support.side_by_side import compare, compare_quietly
from support.outcomes import class_raised, snippets

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def expressions(text):
    return [expression.strip() for line in snippets(text) for expression in line.split(";")]


# `F.Nd` stands for the function of that name over the image's number of dimensions.
WITH_GRADIENTS = expressions("""
    F.convNd(x, w, padding=1); F.convNd(x.contiguous(), last(w), padding=1)
    F.convNd(x, w[:, :1].contiguous(), padding=1, groups=len(w)); F.convNd(x[0], last(w), padding=1)
    F.conv_transposeNd(x, w, stride=2); F.conv_transposeNd(x.contiguous(), last(w))
    F.convNd(x.double(), w.double(), padding="same"); F.max_poolNd(x, 3, 2, 1)
    F.avg_poolNd(x, 3, 2, 1); F.avg_poolNd(x, x.shape[2:]); F.adaptive_avg_poolNd(x, 1)
    F.adaptive_avg_poolNd(x, 2); F.adaptive_avg_poolNd(x, 3); F.adaptive_max_poolNd(x, 2)
    F.adaptive_max_poolNd(x, 3); T.cat([x, x], 1); T.cat([x, x.contiguous()]); T.stack([x, x], 1)
    T.stack([x, x], -1); F.pad(x, (1, 2)); F.pad(x, (0, -1)); F.pad(x, (1, 1) * n, "reflect")
    F.pad(x, (1, 1) * n, "replicate"); F.pad(x, (1, 1) * n, "circular"); F.group_norm(x, 1)
    F.channel_shuffle(x, len(w) // 2 or 1); x.roll(1, 2); x.flip(0, 2); x.mean(0)
""")
VALUES_ONLY = expressions("""
    F.interpolate(x, scale_factor=2); F.interpolate(x, x.shape[2:])
    F.interpolate(x, 3, mode="area")
    F.batch_norm(x, None, None, training=True); F.instance_norm(x); F.layer_norm(x, x.shape[2:])
    F.max_poolNd(x, 2, return_indices=True)[1]; F.max_poolNd(x.detach(), 2); x.sort(1).indices
    x[[0, 0]]; x[:, [0, 0]]; x[..., [0, 1]]; (x > 0.5).nonzero(); F.threshold(x, 0.5, 0)
    x.index_fill(1, T.tensor([0]), 0); x.to(memory_format=T.contiguous_format)
    F.dropout(F.convNd(x / 2, w, padding=1)); T.cat([x.detach()] * 2, out=T.empty(0))
""")
IMAGES = expressions("""
    T.rand(2, 4, *size); last(T.rand(2, 4, *size)); last(T.rand(1, 4, *size))
    last(T.rand(2, 1, *size)); last(T.rand(2, 8, *size))[:, :4]; T.rand(2, 4, *size).mT
    T.rand(*size, 4).movedim(-1, 0)[None]
""")


def with_strides(tensor):
    return tensor, [
        step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if size > 1
    ]


def image_scope(library, image, n):
    def last(t):
        packed = t.movedim(1, -1).clone(memory_format=library.contiguous_format)
        return packed.movedim(-1, 1)

    scope = {"T": library, "F": library.nn.functional, "last": last, "n": n, "size": [4, 6, 4][:n]}
    x = eval(image, scope).requires_grad_()
    return scope | {"x": x, "w": library.rand(x.size(1), x.size(1), *[3] * n, requires_grad=True)}


@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("expression", WITH_GRADIENTS + VALUES_ONLY)
def test_images_keep_their_layout(expression, n):
    for image in IMAGES:

        def run(library, image=image):
            scope = image_scope(library, image, n)
            result = eval(expression.replace("Nd", f"{n}d"), scope)
            if expression in VALUES_ONLY:
                return with_strides(result)
            inputs, upstream = [scope["x"], scope["w"]], library.rand_like(result)
            gradients = library.autograd.grad(result, inputs, upstream, allow_unused=True)
            return [with_strides(t) for t in (result, *gradients) if t is not None]

        compare(run, 1e-4)


@pytest.mark.parametrize(
    "expression",
    expressions("""
        F.pixel_unshuffle(x, 2); F.pixel_shuffle(x.repeat_interleave(4, 1).contiguous(), 2)
        F.pixel_shuffle(T.cat([x] * 4, 1), 2); F.interpolate(x, 7, mode="bicubic")
        F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2); F.rms_norm(x, x.shape[3:])
    """),
)
def test_planar_operators_keep_the_layout(expression):
    for image in IMAGES:
        compare(lambda library, i=image: with_strides(eval(expression, image_scope(library, i, 2))))


@pytest.mark.parametrize(
    "expression",
    expressions("""
        L.cholesky(a); L.cholesky(a, upper=True); L.inv(a); L.solve(a, b); L.solve(a, b, left=False)
        L.lu_factor(a)[0]; L.qr(a)[0]; L.qr(a)[1]; L.svd(a)[0]; L.svd(a)[2]; T.svd(a)[2]
        L.eigh(a)[1]
        L.eig(a)[1]; L.lstsq(a, b)[0]; L.solve_triangular(a, b, upper=True); L.pinv(a); L.lu(a)[1]
        T.cholesky_solve(b, a); T.cholesky_inverse(a); L.householder_product(*T.geqrf(a))
    """),
)
def test_decompositions_are_laid_out_by_columns(expression):
    def strides(library):
        b = library.rand(2, 3, 3)
        scope = {"T": library, "L": library.linalg, "a": b @ b.mT + library.eye(3), "b": b}
        return eval(expression, scope).stride()

    assert strides(gotensor) == strides(torch)


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("n", [1, 2, 3])
def test_padding_may_crop_to_nothing(mode, n):
    for pairs in itertools.product([(1, 0), (0, -3), (-1, -2), (-2, -2)], repeat=n):
        sizes = [3 + sum(pair) for pair in pairs]
        is_refused = min(sizes) < 0 or (mode in ("reflect", "replicate") and not any(sizes))

        def run(library, pairs=pairs, is_refused=is_refused):
            x = library.rand(1, 2, *[3] * n, requires_grad=True)
            if is_refused:
                return class_raised(library.nn.functional.pad, x, sum(pairs, ()), mode)
            padded = library.nn.functional.pad(x, sum(pairs, ()), mode)
            if library is torch and not padded.numel():
                # Its gradient is then uninitialised memory, for volumes.
                return padded, [torch.zeros_like(x)]
            return padded, library.autograd.grad(padded.sum(), x)

        compare(run)


def test_a_mean_gives_a_gradient_that_can_be_written():
    x = gotensor.ones(4, requires_grad=True)
    [gradient] = gotensor.autograd.grad(x.mean(), x)
    gradient[0] = 0
    assert gradient.tolist() == [0, 0.25, 0.25, 0.25]


def test_nearest_sampling_at_nan_reads_outside_the_image():
    def run(library):
        grid = library.tensor([[[[library.nan, 0], [0, 0]]]])
        return library.nn.functional.grid_sample(
            library.rand(1, 1, 3, 3), grid, "nearest", "zeros", True
        )

    compare(run)


TRANSFORMS = [
    f"T.fft.{name}(x{arguments})"
    for names, choices in [
        ("fft rfft irfft hfft ihfft", ["", ", dim=0", ", 8, 0", ", 2, 1"]),
        ("fft2 rfft2 irfft2 hfft2 ihfft2 fftn rfftn", ["", ", dim=(1, 0)", ", (8, 8)"]),
    ]
    for name in names.split()
    for arguments in choices
]


@pytest.mark.parametrize(
    "expression",
    TRANSFORMS
    + expressions("""
        x.quantile(T.tensor([0.2, 0.7]), 1); x.nanquantile(T.tensor([0.2, 0.7]), 0, True)
        x.unique(dim=1); x.unique_consecutive(dim=-1); T.complex(x, x.contiguous()); 2**x
        T.polar(x[0], x); T.ldexp(x[0], x); T.ldexp(x[0], x.long())
    """),
)
def test_results_follow_the_order_of_the_input(expression):
    for order in itertools.permutations(range(4)):

        def run(library, order=order):
            x = library.rand(3, 4, 5, 6).permute(order)
            scope = {"T": library, "F": library.nn.functional, "x": x}
            return with_strides(eval(expression, scope).resolve_conj())

        compare_quietly(run, 1e-4)


def test_an_unbatched_volume_keeps_its_channels_last():
    def run(library):
        x = library.rand(4, 4, 4, 3).movedim(-1, 0)
        results = library.nn.functional.max_pool3d(x, 2, return_indices=True)
        return [with_strides(result) for result in results]

    compare(run)


@pytest.mark.parametrize(
    "expression",
    expressions("""
        F.relu6(x); F.hardtanh(x); T.where(x > 0.5, x, 0); T.where(x > 0.5, 1.0, 0.0); x > 0.5
        x % 2; x // 2; x * 2; x**2; 2**x; x.clamp(0, 1); x.clamp(min=0); x.lerp(x, 0.5); x.relu()
        (x > 0.5) & True; F.prelu(x, T.ones(1)); F.threshold(x, 0.5, 0); x.masked_fill(x > 0.5, 0)
    """),
)
def test_a_pointwise_result_leads_to_the_same_convolution(expression):
    shapes = [(2, 1, 4, 4), (2, 3, 1, 1), (1, 3, 4, 4), (2, 3, 1, 4), (1, 1, 4, 4)]
    images = [f"T.rand{shape}.to(memory_format=T.channels_last)" for shape in shapes]
    for image in [*images, "T.rand(4, 4, 3).permute(2, 0, 1)[None]"]:

        def run(library, image=image):
            scope = image_scope(library, image, 2)
            result, weight = eval(expression, scope), library.rand(2, scope["x"].size(1), 3, 3)
            return with_strides(library.conv2d(result.float(), weight, padding=2))

        compare(run)
