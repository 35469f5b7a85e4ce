"""The operators that stand in for torchvision's: their values and gradients, on each device."""

import math

import pytest

import gotensor
from gotensor import tensor
from gotensor._torchvision import boxes, deformable, regions
from gotensor.autograd import Function, gradcheck
from gotensor.nn import functional
from gotensor.testing import assert_close

pytestmark = pytest.mark.filterwarnings("ignore:.* has no CUDA kernel")

POOLINGS = {
    "roi_align": lambda x, rois: regions.roi_align(x, rois, 0.5, 2, 3, -1, True),
    "roi_pool": lambda x, rois: regions.roi_pool(x, rois, 0.5, 2, 3)[0],
    "ps_roi_align": lambda x, rois: regions.ps_roi_align(x, rois, 0.5, 2, 3, 2)[0],
    "ps_roi_pool": lambda x, rois: regions.ps_roi_pool(x, rois, 0.5, 2, 3)[0],
}
each_pooling = pytest.mark.parametrize("pool", POOLINGS.values(), ids=POOLINGS)


def ramp(device, channels=1):
    """The pixel at (y, x) of channel c is 100 c + 10 y + x."""
    steps = gotensor.arange(6.0, device=device)
    return (100 * steps[:channels, None, None] + 10 * steps[:, None] + steps)[None]


def test_nms_keeps_boxes_by_falling_score_and_ties_in_order(device):
    rows = [[0, 0, 4, 4], [0, 0, 4, 2], [0, 0, 4, 3], [9, 9, 10, 10], [0, 0, 4, 4]]
    dets, scores = tensor(rows, device=device).float(), tensor([2.0, 1, 0, 3, 2], device=device)
    kept = boxes.nms(dets, scores, 0.5)
    assert (kept.tolist(), kept.dtype, kept.device) == ([3, 0, 1], gotensor.int64, dets.device)
    assert dets.tolist() == rows


def test_a_suppressed_box_suppresses_no_other():
    starts = gotensor.arange(1000.0)[:, None]
    chain = starts * tensor([1, 0, 1, 0]) + tensor([0, 0, 2, 1])
    assert boxes.nms(chain, -starts[:, 0], 0.3).tolist() == list(range(0, 1000, 2))


def test_nms_takes_half_boxes_on_cuda(cuda):
    dets = tensor([[0, 0, 300, 300], [0, 0, 300, 290]], device=cuda).half()
    assert boxes.nms(dets, tensor([1.0, 2], device=cuda), 0.9).tolist() == [1]


def test_overlaps_of_rotated_boxes(device):
    squares = tensor([[0, 0, 2, 2, 45.0], [1, 0, 2, 2, 90], [5, 5, 2, 2, 0]], device=device)
    overlaps = boxes.box_iou_rotated(tensor([[0, 0, 2, 2, 0.0]], device=device), squares)
    assert_close(overlaps, tensor([[1 / math.sqrt(2), 1 / 3, 0]], device=device))


def test_pooling_a_ramp(device):
    rois = tensor([[0, 1, 0, 5, 4.0]], device=device)
    assert regions.roi_align(ramp(device), rois, 1, 1, 2, 2, False).tolist() == [[[[22, 24]]]]
    assert regions.roi_align(ramp(device), rois, 1, 1, 2, -1, True).tolist() == [[[[16.5, 18.5]]]]
    values, places = regions.roi_pool(ramp(device), rois, 1, 1, 2)
    assert (values.tolist(), places.tolist()) == ([[[[43, 45]]]], [[[[27, 29]]]])
    for values, channels in (
        regions.ps_roi_align(ramp(device, 2), rois, 1, 1, 2, 2),
        regions.ps_roi_pool(ramp(device, 2), rois, 1, 1, 2),
    ):
        assert (values.tolist(), channels.tolist()) == ([[[[16.5, 118.5]]]], [[[[0, 1]]]])
        assert values.device == channels.device == rois.device


@each_pooling
def test_gradients_of_pooling(pool, device):
    images = gotensor.rand(2, 6, 3, 4, dtype=gotensor.float64, device=device, requires_grad=True)
    rois = tensor([[0, 0, 0, 8, 6], [1, -3, 1.3, 4.4, 9], [0, 2, 2, 3, 3]]).to(images.detach())
    assert gradcheck(lambda x: pool(x, rois), images)


@each_pooling
def test_pooling_does_not_depend_on_the_threads(pool):
    images = gotensor.randn(2, 120, 20, 20, requires_grad=True)
    corners = gotensor.rand(300, 2) * 30
    rois = gotensor.cat([gotensor.randint(2, (300, 1)), corners, corners + 14], 1)
    outcomes, threads = [], gotensor.get_num_threads()
    try:
        for count in (1, 3):
            gotensor.set_num_threads(count)
            pooled = pool(images, rois)
            outcomes.append([pooled, *gotensor.autograd.grad(pooled, images, pooled)])
    finally:
        gotensor.set_num_threads(threads)
    assert_close(*outcomes, rtol=0, atol=0)


@each_pooling
@pytest.mark.parametrize("image", [-1, 2, math.nan])
def test_a_region_of_an_image_outside_the_batch_is_refused(pool, image):
    with pytest.raises(RuntimeError, match=r"region 1 is of image .* the batch has 2"):
        pool(gotensor.ones(2, 6, 4, 4), tensor([[0, 0, 0, 2, 2], [image, 0, 0, 2, 2.0]]))


@each_pooling
@pytest.mark.parametrize("far", [1e9, 1e30, math.inf, math.nan])
def test_a_boundless_region_reads_only_the_image(pool, far):
    rois = tensor([[0, -far, -far, far, far], [0, 0, 0, far, far], [0, far, far, 0, 0]])
    pooled = pool(gotensor.ones(1, 6, 4, 4), rois)
    assert ((pooled >= 0) & (pooled <= 1)).all()


@each_pooling
def test_an_image_without_pixels_pools_to_zeros(pool):
    assert not pool(gotensor.ones(1, 6, 0, 4), tensor([[0, 0, 0, 2, 2.0]])).any()


def test_a_place_outside_the_image_is_refused():
    grad, places = gotensor.ones(1, 1, 1, 1), gotensor.full((1, 1, 1, 1), 4, dtype=gotensor.int32)
    with pytest.raises(RuntimeError, match="has no pixel 4"):
        regions.roi_pool_backward(grad, gotensor.zeros(1, 5), places, 1, 1, 1, 1, 1, 2, 2)


class DeformableConvolution(Function):
    SETTINGS = (2, 1, 1, 0, 1, 2, 2, 2, True)

    @staticmethod
    def forward(ctx, *tensors):
        ctx.save_for_backward(*tensors)
        return deformable.deform_conv2d(*tensors, *DeformableConvolution.SETTINGS)

    @staticmethod
    def backward(ctx, grad):
        settings = DeformableConvolution.SETTINGS
        return deformable.deform_conv2d_backward(grad, *ctx.saved_tensors, *settings)


def test_gradients_of_a_deformable_convolution(monkeypatch):
    monkeypatch.setattr(deformable, "_SAMPLES_AT_ONCE", 1)
    shapes = (2, 4, 3, 4), (2, 2, 2, 2), (2, 16, 2, 2), (2, 8, 2, 2), (2,)
    tensors = [gotensor.randn(x, dtype=gotensor.float64, requires_grad=True) for x in shapes]
    assert gradcheck(DeformableConvolution.apply, tensors)


@pytest.mark.parametrize("autocast", [False, True])
def test_whole_offsets_convolve_a_shifted_image(device, autocast):
    shapes = (2, 40, 20, 21), (6, 20, 3, 3), (6,)
    images, weight, bias = (gotensor.randn(x, device=device).round() for x in shapes)
    offset = tensor([1.0, -2], device=device).repeat(9)[:, None, None].expand(2, -1, 18, 19)
    mask = gotensor.full((2, 9, 18, 19), 33.0, device=device)
    settings = 1, 1, 0, 0, 1, 1, 2, 1, True
    with gotensor.autocast(device, enabled=autocast):
        result = deformable.deform_conv2d(images, weight, offset, mask, bias, *settings)
    shifted = functional.pad(images, (2, -2, -1, 1))
    assert_close(result, functional.conv2d(33 * shifted, weight, bias, groups=2))


@pytest.mark.parametrize("place", [0, 1, 4, 5, 6, 7])
def test_a_deformable_convolutions_settings_must_be_positive(place):
    settings, one = [1, 1, 0, 0, 1, 1, 1, 1, False], gotensor.ones(1, 1, 1, 1)
    settings[place] = 0
    with pytest.raises(RuntimeError, match="expected a positive"):
        deformable.deform_conv2d(one, one, one.repeat(1, 2, 1, 1), one, one[0, 0, 0], *settings)
