"""Transforms of images. For a seed, the random ones make torchvision's choices."""

from gotensor.vision.transforms import functional as functional
from gotensor.vision.transforms.transforms import *  # noqa: F403
