"""Seeded jobs for the real torchvision. As a program, it pickles their results to the path given.

It imports `torch`, so it runs on PyTorch, or on gotensor under the launcher.
"""

import functools
import pickle
import sys
import tempfile
import traceback

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import io, models, ops, tv_tensors, utils
from torchvision.transforms import v2

JOBS = {}


def job(function):
    JOBS[function.__name__] = function
    return function


def plain(value):
    if isinstance(value, torch.Tensor):
        kind = f"{type(value).__name__} {value.dtype} {getattr(value, 'canvas_size', '')}"
        return kind, (value.float() if value.dtype is torch.bfloat16 else value).detach().numpy()
    if isinstance(value, Image.Image):
        return value.mode, np.array(value)
    if isinstance(value, dict):
        return [(key, plain(item)) for key, item in value.items()]
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def picture(*batch):
    return torch.randint(256, (*batch, 3, 24, 30), dtype=torch.uint8)


def sample(dtype=torch.uint8):
    size = {"canvas_size": (24, 30)}
    corners, rotated = [[2.0, 3, 20, 15], [9, 8, 28, 22]], [[12.0, 11, 9, 6, 30], [9, 9, 4, 8, -70]]
    return {
        "image": v2.functional.to_dtype(tv_tensors.Image(picture()), dtype, scale=True),
        "boxes": tv_tensors.BoundingBoxes(corners, format="XYXY", **size),
        "rotated": tv_tensors.BoundingBoxes(rotated, format="CXCYWHR", **size),
        "points": tv_tensors.KeyPoints([[4.0, 5], [20, 9]], **size),
        "masks": tv_tensors.Mask(picture()[:2] % 3),
        "labels": torch.tensor([1, 2]),
    }


TRANSFORMS = """
    Resize(13); Resize((40, 17), 3); Resize(13, antialias=False); Resize(37, 3, antialias=False)
    Resize(9, 0); RandomResizedCrop(16); RandomShortestSize([12, 40]); ScaleJitter((20, 20))
    RandomResize(10, 40); CenterCrop(27); RandomCrop(20, 3); Pad(2, 7)
    RandomHorizontalFlip(1); RandomVerticalFlip(1); RandomZoomOut(p=1)
    RandomRotation(40, 2, expand=True); RandomAffine(20, (0.1, 0.2), (0.8, 1.2), 9, 2)
    RandomRotation(40); RandomPerspective(p=1); ElasticTransform(9.0, 2.0)
    ColorJitter(0.4, 0.4, 0.4, 0.2); RandomEqualize(1)
    RandomPhotometricDistort(p=1); RandomChannelPermutation(); Grayscale(3); GaussianBlur(5)
    GaussianNoise(); RandomInvert(1); RandomPosterize(3, 1); RandomSolarize(0.5, 1)
    RandomAdjustSharpness(2, 1); RandomAutocontrast(1); ConvertBoundingBoxFormat("XYWH")
    ClampBoundingBoxes(); ClampKeyPoints(); ToPILImage(); ToPureTensor()
"""
ON_IMAGES = "AutoAugment(); RandAugment(6); TrivialAugmentWide(); AugMix(); TenCrop(9)"
ON_IMAGES += "; RandomErasing(1, value='random'); Pad(3, padding_mode='reflect')"


def transformed(text, dtype):
    inputs = sample(dtype)
    if text.startswith("Convert"):
        del inputs["rotated"]
    return eval(text, vars(v2))(inputs["image"] if text in ON_IMAGES else inputs)


for text in f"{TRANSFORMS}{ON_IMAGES}".strip().replace("\n", ";").split(";"):
    for dtype in (torch.uint8, torch.float32):
        JOBS[f"{text.strip()} of {dtype}"] = functools.partial(transformed, text.strip(), dtype)


@job
def mixing():
    batch = picture(4) / 255, torch.arange(4)
    return v2.CutMix(num_classes=4)(*batch), v2.MixUp(num_classes=4)(*batch), v2.JPEG(50)(picture())


@job
def subclasses():
    boxes = sample()["boxes"]
    with tv_tensors.set_return_type("TVTensor"):
        wrapped = boxes + 1
    copied = pickle.loads(pickle.dumps(boxes))
    return boxes + 1, wrapped, boxes[0], boxes.clone(), boxes.double(), copied, repr(boxes)


class Samples(torch.utils.data.Dataset):
    steps = v2.Compose([v2.RandomIoUCrop(), v2.SanitizeBoundingBoxes(), v2.Resize((12, 12), 0)])

    def __len__(self):
        return 4

    def __getitem__(self, index):
        return self.steps({key: sample()[key] for key in ("image", "boxes", "masks", "labels")})


@job
def loading_with_workers():
    loader = functools.partial(torch.utils.data.DataLoader, batch_size=2, num_workers=2)
    images = [tv_tensors.Image(picture()) for _ in range(4)]
    return list(loader(Samples(), collate_fn=list)), list(loader(images))


@job
def files_and_drawing():
    image, boxes = picture(), sample()["boxes"]
    with tempfile.TemporaryDirectory() as folder:
        io.write_png(image, f"{folder}/a.png")
        io.write_jpeg(image, f"{folder}/a.jpg")
        read = io.decode_image(f"{folder}/a.png", "GRAY"), io.read_image(f"{folder}/a.jpg")
    masked = utils.draw_segmentation_masks(image, image > 99, 0.5)
    framed = utils.draw_bounding_boxes(image, boxes, fill=True)
    return read, framed, masked, utils.make_grid(picture(3))


def layers(device="cpu"):
    images = torch.rand(1, 8, 9, 9, device=device, requires_grad=True)
    offset = torch.randn(1, 18, 7, 7, device=device, requires_grad=True)
    regions = [torch.tensor([[1.0, 0, 6, 7], [2, 2, 4, 5]], device=device)]
    poolings = ops.roi_align, ops.roi_pool, ops.ps_roi_align, ops.ps_roi_pool
    results = [pool(images, regions, 2) for pool in poolings]
    return [*results, ops.DeformConv2d(8, 2, 3).to(device)(images, offset)], [images, offset]


@job
def gradients_of_operators():
    results, inputs = layers()
    return results, torch.autograd.grad(sum(x.square().sum() for x in results), inputs)


@job
def operators_on_meta():
    results, inputs = layers("meta")
    gradients = torch.autograd.grad(sum(x.sum() for x in results), inputs)
    return [(str(x.device), *x.shape) for x in (*results, *gradients)]


@job
def operators_under_autocast():
    boxes, images = sample()["boxes"].bfloat16(), picture(1).bfloat16()
    with torch.autocast("cpu"):
        return ops.nms(boxes, boxes[:, 0], 0.1), ops.roi_align(images, [boxes], 2)


@job
def detection():
    # In float64, so that rounding doesn't change which boxes are chosen.
    backbone = models.resnet18(norm_layer=ops.FrozenBatchNorm2d)
    backbone = models.detection.backbone_utils._resnet_fpn_extractor(backbone, 3)
    sizes = {"min_size": 64, "rpn_post_nms_top_n_test": 9, "box_batch_size_per_image": 8}
    model = models.detection.MaskRCNN(backbone, 3, box_detections_per_img=2, **sizes).double()
    targets = sample(torch.float64)
    images = [targets["image"]]
    losses = model(images, [targets])
    sum(losses.values()).backward()
    return losses, model.backbone.fpn.inner_blocks[0][0].bias.grad, model.eval()(images)


def outcome(function):
    torch.manual_seed(0)
    try:
        return plain(function())
    except Exception:
        return traceback.format_exc()


if __name__ == "__main__":
    with open(sys.argv[1], "wb") as file:
        pickle.dump({name: outcome(function) for name, function in JOBS.items()}, file)
    with open("/proc/self/maps") as maps:
        print(torchvision.__file__, *{line.split()[-1] for line in maps if "torchvision" in line})
