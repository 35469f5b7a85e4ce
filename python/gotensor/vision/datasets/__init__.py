"""Datasets of labelled images, read from the folders that torchvision uses."""

from gotensor._errors import refusing as _refusing
from gotensor.vision.datasets import utils
from gotensor.vision.datasets.cifar import CIFAR10, CIFAR100
from gotensor.vision.datasets.fakedata import FakeData
from gotensor.vision.datasets.folder import DatasetFolder, ImageFolder
from gotensor.vision.datasets.mnist import MNIST, FashionMNIST
from gotensor.vision.datasets.vision import VisionDataset

__all__ = [
    "CIFAR10",
    "CIFAR100",
    "LSUN",
    "MNIST",
    "DatasetFolder",
    "FakeData",
    "FashionMNIST",
    "ImageFolder",
    "VisionDataset",
    "utils",
]

LSUN = _refusing("datasets.LSUN", "gotensor reads no LMDB: export the images, and use ImageFolder")
