"""The ways of torchvision 0.2, for the built-in one and the real one alike.

Its transforms drew from Python's `random`, and so left the tensors' generator to the model.
"""

import math
import random
from importlib import import_module
from inspect import signature
from typing import Any

from gotensor._launcher.alias import own_name
from gotensor.legacy._rules import Function, renamed, rule


def install(package: str) -> None:
    if own_name(package) != package:  # It is a second name for the built-in one.
        return
    transforms = import_module(f"{package}.transforms")
    _draw_from_python(transforms, transforms.functional)

    @rule(transforms.functional, "normalize", own_calls=True)
    def normalize(modern: Function, tensor: Any, mean: Any, std: Any, inplace: bool = False) -> Any:
        if getattr(tensor, "ndim", 0) >= 3:
            mean, std = (x[: tensor.size(-3)] if _has_length(x) else x for x in (mean, std))
        return modern(tensor, mean, std, inplace)

    if package == "torchvision":
        _restore_spellings(transforms, *(import_module(f"{package}.{n}") for n in _PARTS))


_PARTS = ("datasets", "models", "utils")


def _has_length(value: Any) -> bool:
    return hasattr(value, "__len__") and getattr(value, "ndim", 1) > 0


def _draw_from_python(transforms: Any, functional: Any) -> None:
    def draws(name: str, method: str) -> Any:
        return rule(getattr(transforms, name), method, own_calls=True)

    def at_random(name: str, change: Function) -> None:
        draws(name, "forward")(
            lambda _, self, img: change(img) if random.random() < self.p else img
        )

    def grey(img: Any) -> Any:
        return functional.rgb_to_grayscale(img, functional.get_image_num_channels(img))

    at_random("RandomHorizontalFlip", functional.hflip)
    at_random("RandomVerticalFlip", functional.vflip)
    at_random("RandomGrayscale", grey)
    draws("RandomRotation", "get_params")(lambda _, degrees: random.uniform(*degrees))
    draws("RandomAffine", "get_params")(_affine)

    @draws("RandomApply", "forward")
    def apply(modern: Function, self: Any, img: Any) -> Any:
        return transforms.Compose(self.transforms)(img) if random.random() <= self.p else img

    @draws("RandomChoice", "__call__")
    def choose(modern: Function, self: Any, *args: Any) -> Any:
        return random.choice(self.transforms)(*args) if self.p is None else modern(self, *args)

    @draws("RandomCrop", "get_params")
    def crop(modern: Function, img: Any, output_size: Any) -> Any:
        (width, height), (rows, columns) = functional.get_image_size(img), output_size
        if rows > height or columns > width or (rows, columns) == (height, width):
            return modern(img, output_size)
        return random.randint(0, height - rows), random.randint(0, width - columns), rows, columns

    @draws("RandomResizedCrop", "get_params")
    def resized_crop(modern: Function, img: Any, scale: Any, ratio: Any) -> Any:
        return _rectangle(functional.get_image_size(img), scale, ratio)

    @draws("ColorJitter", "forward")
    def jitter(modern: Function, self: Any, img: Any) -> Any:
        bounds = {n: getattr(self, n) for n in ("brightness", "contrast", "saturation", "hue")}
        changes = [(name, random.uniform(*pair)) for name, pair in bounds.items() if pair]
        random.shuffle(changes)
        for name, factor in changes:
            img = getattr(functional, f"adjust_{name}")(img, factor)
        return img


def _rectangle(size: Any, scale: Any, ratio: Any) -> tuple[int, int, int, int]:
    width, height = size
    for _ in range(10):
        area, aspect = random.uniform(*scale) * width * height, random.uniform(*ratio)
        columns, rows = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if random.random() < 0.5 and columns and min(ratio) <= rows / columns <= max(ratio):
            columns, rows = rows, columns
        if 0 < columns <= width and 0 < rows <= height:
            top = random.randint(0, height - rows)
            return top, random.randint(0, width - columns), rows, columns
    side = min(width, height)
    return (height - side) // 2, (width - side) // 2, side, side


def _affine(
    modern: Function, degrees: Any, translate: Any, scale_ranges: Any, shears: Any, img_size: Any
) -> Any:
    angle = random.uniform(*degrees)
    reaches = [share * side for share, side in zip(translate or (), img_size, strict=False)]
    shift = tuple(round(random.uniform(-reach, reach)) for reach in reaches) or (0, 0)
    scale = random.uniform(*scale_ranges) if scale_ranges else 1.0
    bounds = list(shears or ())
    shear = tuple(random.uniform(*pair) if pair else 0.0 for pair in (bounds[:2], bounds[2:]))
    return angle, shift, scale, shear


def _restore_spellings(transforms: Any, datasets: Any, models: Any, utils: Any) -> None:
    """The built-in torchvision takes all of these without a flag."""
    from gotensor.vision.datasets._split import Split

    for home in (transforms, transforms.transforms):
        home.Scale, home.RandomSizedCrop = transforms.Resize, transforms.RandomResizedCrop
    transforms.functional.scale = transforms.functional.resize

    @rule((transforms.RandomRotation, transforms.RandomAffine), "__init__")
    @rule(transforms.functional, "rotate affine")
    def warp(modern: Function, *args: Any, **kwargs: Any) -> Any:
        kwargs = renamed(renamed(kwargs, "resample", "interpolation"), "fillcolor", "fill")
        return modern(*args, **kwargs)

    @rule(utils, "make_grid")
    def make_grid(modern: Function, *args: Any, **kwargs: Any) -> Any:
        return modern(*args, **renamed(kwargs, "range", "value_range"))

    @rule(utils, "save_image")
    def save_image(modern: Function, *args: Any, **kwargs: Any) -> Any:
        kwargs = renamed(renamed(kwargs, "range", "value_range"), "filename", "fp")
        if len(args) > 2 and isinstance(args[2], int):  # The grid's options came next.
            names = ("nrow", "padding", "normalize", "value_range", "scale_each", "pad_value")
            args, kwargs = args[:2], dict(zip(names, args[2:], strict=False)) | kwargs
        return modern(*args, **kwargs)

    for dataset in (datasets.MNIST, datasets.CIFAR10):
        for name in ("train_data", "test_data", "train_labels", "test_labels"):
            setattr(dataset, name, vars(Split)[name])

    @rule(models.ResNet, "_make_layer", own_calls=True)
    def make_layer(modern: Function, self: Any, block: Any, *args: Any, **kwargs: Any) -> Any:
        if "norm_layer" in signature(block).parameters or "kwargs" in signature(block).parameters:
            return modern(self, block, *args, **kwargs)

        def old_block(*args: Any, **newer: Any) -> Any:
            return block(*args[:4])

        vars(old_block)["expansion"] = block.expansion
        return modern(self, old_block, *args, **kwargs)

    for family in ("alexnet", "densenet", "inception", "resnet", "squeezenet", "vgg"):
        _list_weights(models, f"torchvision.models.{family}")


def _list_weights(models: Any, module: str) -> None:
    builders = {name: models.get_model_builder(name) for name in models.list_models(models)}
    vars(import_module(module))["model_urls"] = {
        name: models.get_model_weights(name)["IMAGENET1K_V1"].url
        for name, builder in builders.items()
        if builder.__module__ == module
    }
