"""Epochs of a DataLoader with two workers, which each epoch starts anew. `T` is the library."""

import importlib
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image


def _epoch(T: Any, dataset: Any, batch_size: int) -> Callable[[], Any]:
    loader = T.utils.data.DataLoader(dataset, batch_size, shuffle=True, num_workers=2)
    return lambda: T.stack([inputs.mean() + labels[0] for inputs, labels in loader])


def photos(T: Any) -> Callable[[], Any]:
    """512 JPEG files of 500 x 375, with ImageNet's usual augmentation, in batches of 32."""
    vision = importlib.import_module("torchvision" if T.__name__ == "torch" else "gotensor.vision")
    folder, draws = tempfile.TemporaryDirectory(), np.random.default_rng(0)
    for number in range(512):
        path = Path(folder.name, str(number % 4), f"{number}.jpg")
        path.parent.mkdir(exist_ok=True)
        coarse = Image.fromarray(draws.integers(0, 256, (30, 40, 3), np.uint8))
        coarse.resize((500, 375), Image.Resampling.BICUBIC).save(path, quality=90)
    steps = vision.transforms
    augment = [steps.RandomResizedCrop(224), steps.RandomHorizontalFlip()]
    augment += [steps.ColorJitter(0.4, 0.4, 0.4), steps.ToTensor()]
    augment += [steps.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    dataset = vision.datasets.ImageFolder(folder.name, steps.Compose(augment))
    dataset.keeps_the_files = folder
    return _epoch(T, dataset, 32)


def small_tensors(T: Any) -> Callable[[], Any]:
    """20,000 vectors of 32 floats with their labels, in batches of 32."""
    return _epoch(T, T.utils.data.TensorDataset(T.randn(20_000, 32), T.arange(20_000)), 32)
