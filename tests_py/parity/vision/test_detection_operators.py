"""The detection operators beside those of torchvision's compiled library."""

import itertools

import pytest
import torch
import torchvision

import gotensor
from gotensor._torchvision import schemas
from parity.support.side_by_side import compare

OURS = {schema.partition("(")[0]: function for schema, function in schemas.KERNELS.items()}


def operator(library, name):
    return OURS[name] if library is gotensor else getattr(torch.ops.torchvision, name)


def random_boxes(library, count, extent, dtype="float32"):
    corners = library.rand(count, 2, dtype=getattr(library, dtype)) * extent
    return library.cat([corners, corners + library.rand(count, 2) * extent / 2], 1)


def random_regions(library, dtype):
    """Some reach past each side of an image of 11 x 13 pixels, and some are empty or reversed."""
    odd = [[3, 3, 3, 3], [9, 8, 2, 1], [40, 40, 50, 50], [-90, -70, 80, 60], [0, 0, 13, 11]]
    boxes = library.cat([random_boxes(library, 20, 14) - 3, library.tensor(odd)])
    return library.cat([library.randint(2, (25, 1)), boxes], 1).to(getattr(library, dtype))


def test_the_schemas_are_torchvisions():
    assert torchvision.extension._has_ops()
    for schema in schemas.KERNELS:
        theirs = operator(torch, schema.partition("(")[0]).default._schema
        assert f"torchvision::{schema}" == str(theirs)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("threshold", [-0.1, 0, 0.2, 0.5, 0.9, 1])
@pytest.mark.parametrize("count", [0, 1, 40, 1500])
def test_nms(count, threshold, dtype):
    def run(library):
        boxes = random_boxes(library, count, 20, dtype)
        scores = library.rand(count, dtype=boxes.dtype)
        nms = operator(library, "nms")
        # Whole corners give overlaps that equal the threshold, and rounded scores give ties.
        return nms(boxes, scores, threshold), nms(
            boxes.round(), scores.round(decimals=1), threshold
        )

    compare(run)


def test_nms_of_reversed_and_unbounded_boxes():
    def run(library):
        boxes, scores = library.rand(300, 4) * 9, library.rand(300)
        boxes[::7, 2], boxes[::11, 1], scores[::13] = float("inf"), float("nan"), float("nan")
        return [operator(library, "nms")(boxes, scores, limit) for limit in (-1, 0, 0.3)]

    compare(run)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_box_iou_rotated(dtype):
    def run(library):
        boxes = library.rand(60, 5) * library.tensor([9, 9, 8, 8, 900]) - library.eye(5)[4] * 400
        boxes[:9, 4], boxes[9, 2], boxes[10, 3] = library.arange(9) * 45, 0, -1
        boxes = boxes.to(getattr(library, dtype))
        overlaps = operator(library, "box_iou_rotated")
        return overlaps(boxes[:40], boxes), overlaps(boxes[:0], boxes)

    compare(run)


POOLINGS = [
    *(("roi_align", more) for more in itertools.product([-1, 1, 3], [False, True])),
    *(("ps_roi_align", (samples,)) for samples in (0, 2)),
    ("roi_pool", ()),
    ("ps_roi_pool", ()),
]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("scale", [1, 0.6])
@pytest.mark.parametrize(("name", "more"), POOLINGS)
def test_pooling_and_its_gradient(name, more, scale, dtype, tolerance):
    def run(library):
        rois = random_regions(library, dtype)
        images = library.rand(2, 114, 13, 11, dtype=rois.dtype).mT.round(decimals=1)
        result = operator(library, name)(images, rois, scale, 3, 2, *more)
        backward, shape = operator(library, f"_{name}_backward"), images.shape
        if name == "roi_align":
            return result, backward(library.rand_like(result), rois, scale, 3, 2, *shape, *more)
        grad = library.rand_like(result[0])
        if name == "ps_roi_pool":  # torchvision's gradient is wrong at the last row and column.
            grad[(rois[:, 1:].amax(1) * scale).round() > 9] = 0
        return result, backward(grad, rois, result[1], scale, 3, 2, *more, *shape)

    compare(run, tolerance)


@pytest.mark.parametrize(("name", "more"), POOLINGS)
def test_pooling_of_nothing_and_of_halves(name, more):
    def run(library):
        pool, rois = operator(library, name), library.tensor([[0, 1, 2, 5, 6.0]])
        images = library.rand(1, 8, 9, 9)
        return [
            pool(images, rois[:0], 1, 2, 2, *more),
            pool(images[:, :0], rois, 1, 2, 2, *more),
            pool(images.half(), rois.half(), 1, 2, 2, *more),
        ]

    compare(run, 2e-3)


def convolution(library, count=3, masked=True, spread=2, dtype="float64"):
    def draw(*shape):
        return library.randn(shape).to(getattr(library, dtype))

    mask = draw(count, 18, 4, 6) if masked else draw(count, 1)
    tensors = draw(count, 6, 9, 8), draw(4, 3, 3, 2), draw(count, 36, 4, 6) * spread, mask, draw(4)
    return [*tensors, 2, 1, 1, 0, 2, 2, 2, 3, masked]


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-12)])
@pytest.mark.parametrize("spread", [0, 2])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("count", [0, 3])
def test_deform_conv2d_and_its_gradients(count, masked, spread, dtype, tolerance):
    def run(library):
        arguments = convolution(library, count, masked, spread, dtype)
        result = operator(library, "deform_conv2d")(*arguments)
        backward = operator(library, "_deform_conv2d_backward")
        return result, backward(library.rand_like(result), *arguments)

    compare(run, tolerance)


def changed(arguments, place, change):
    return [change(x) if i == place else x for i, x in enumerate(arguments)]


BAD_CALLS = """
    nms(boxes[0], scores, 0.5); nms(boxes[:, :3], scores, 0.5); nms(boxes, scores[:1], 0.5)
    nms(boxes, scores[None], 0.5); nms(boxes, scores.double(), 0.5)
    nms(boxes.half(), scores.half(), 0.5); nms(boxes.long(), scores.long(), 0.5)
    box_iou_rotated(boxes, rois); box_iou_rotated(rois, rois.double())
    box_iou_rotated(rois.half(), rois.half()); box_iou_rotated(rois[0], rois)
    roi_align(x, rois[0], 1, 1, 1, 2, False); roi_align(x[0], rois, 1, 1, 1, 2, False)
    roi_align(x, boxes, 1, 1, 1, 2, False); roi_align(x, rois.double(), 1, 1, 1, 2, False)
    roi_align(x, rois, 1, -1, 1, 2, False); roi_align(x.long(), rois.long(), 1, 1, 1, 2, False)
    roi_pool(x.bfloat16(), rois.bfloat16(), 1, 1, 1); roi_pool(x.double(), rois, 1, 1, 1)
    ps_roi_align(x, rois, 1, 3, 1, 2); ps_roi_pool(x, rois, 1, 3, 1); ps_roi_pool(x, boxes, 1, 1, 1)
    deform_conv2d(*changed(args, 0, lambda x: x[0]))
    deform_conv2d(*changed(args, 1, lambda x: x[:, :2]))
    deform_conv2d(*changed(args, 7, int.__neg__))
    deform_conv2d(*changed(args, 2, lambda x: x[:2])); deform_conv2d(*changed(args, 9, lambda _: 9))
    deform_conv2d(*changed(args, 3, lambda x: x[:, :9]))
    deform_conv2d(*changed(args, 4, lambda x: x[:3]))
    deform_conv2d(*changed(args, 2, lambda x: x.float()))
    deform_conv2d(*convolution(library, dtype="bfloat16"))
"""


@pytest.mark.parametrize("call", BAD_CALLS.strip().replace("\n", ";").split(";"))
def test_bad_input_raises_the_same_class(call):
    def error(library):
        scope = {name: operator(library, name) for name in OURS} | {"library": library}
        scope |= {
            "boxes": library.ones(2, 4),
            "scores": library.ones(2),
            "x": library.ones(1, 4, 4, 4),
        }
        scope |= {"rois": library.zeros(2, 5), "args": convolution(library)}
        with pytest.raises((RuntimeError, IndexError)) as caught:
            eval(call.strip(), globals() | scope)
        return caught.type

    assert error(gotensor) is error(torch)
