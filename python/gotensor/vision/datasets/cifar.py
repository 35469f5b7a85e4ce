"""CIFAR-10 and CIFAR-100, from the pickles of their "Python version"."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from pickle import UnpicklingError
from typing import Any

import numpy as np
from PIL import Image

from gotensor.serialization._unpickling import _Wary
from gotensor.vision.datasets._split import Split, damaged
from gotensor.vision.datasets.utils import check_integrity, download_and_extract_archive
from gotensor.vision.datasets.vision import _Path, _Transform, _transformed

__all__ = ["CIFAR10", "CIFAR100"]


def _read(path: str, md5: str | None) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            entries = dict(_Wary(file, encoding="latin1").load())
    except Exception as error:  # Unpickling damaged bytes can raise anything.
        if isinstance(error, OSError):
            raise
        cause = error if isinstance(error, UnpicklingError) else "it is cut short, or no pickle"
        raise damaged(path, cause) from error
    if not check_integrity(path, md5):
        warnings.warn(f"{path} isn't the published file: its MD5 differs", stacklevel=2)
    return {key.decode() if isinstance(key, bytes) else key: v for key, v in entries.items()}


class CIFAR10(Split):
    """Photographs in 10 classes, as 32x32 RGB PIL images and their labels."""

    base_folder = "cifar-10-batches-py"
    url = "https://www.cs.toronto.edu/~kriz/cifar-10-python.tar.gz"
    filename = "cifar-10-python.tar.gz"
    tgz_md5 = "c58f30108f718f92721af3b95e74349a"
    train_list: Sequence[Sequence[str]] = [
        ["data_batch_1", "c99cafc152244af753f735de768cd75f"],
        ["data_batch_2", "d4bba439e000b95fd0a9bffe97cbabec"],
        ["data_batch_3", "54ebc095f3ab1f0389bbae665268c751"],
        ["data_batch_4", "634d18415352ddfa80567beed471001a"],
        ["data_batch_5", "482c414d41f54cd18b22e5b47cb7c3cb"],
    ]
    test_list: Sequence[Sequence[str]] = [["test_batch", "40351d587109b95175f43aff81a1287e"]]
    meta: Mapping[str, str] = {
        "filename": "batches.meta",
        "key": "label_names",
        "md5": "5ff9c542aee3614f3951f8cda6e48888",
    }

    def __init__(
        self,
        root: _Path,
        train: bool = True,
        transform: _Transform = None,
        target_transform: _Transform = None,
        download: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.train = train
        archive = os.path.join(self.root, self.filename)
        if download or (self._missing() and check_integrity(archive, self.tgz_md5)):
            self.download()
        if missing := self._missing():
            raise RuntimeError(
                f"{missing[0]} is missing: unpack a whole {self.filename} in {self.root}, "
                f"or pass download=True"
            )
        batches = [self._read_batch(self._path(name), md5) for name, md5 in self._batch_files()]
        self.data = np.concatenate([images for images, _ in batches]).transpose(0, 2, 3, 1)
        self.targets = [label for _, labels in batches for label in labels]
        self.classes = _read(self._path(self.meta["filename"]), self.meta["md5"])[self.meta["key"]]
        self.class_to_idx = {name: label for label, name in enumerate(self.classes)}

    def download(self) -> None:
        """Fetch and unpack the archive, if a file is missing."""
        if self._missing():
            download_and_extract_archive(self.url, self.root, None, self.filename, self.tgz_md5)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        return _transformed(self, Image.fromarray(self.data[index]), self.targets[index])

    def _path(self, name: str) -> str:
        return os.path.join(self.root, self.base_folder, name)

    def _batch_files(self) -> Sequence[Sequence[str]]:
        return self.train_list if self.train else self.test_list

    def _missing(self) -> list[str]:
        names = [*(name for name, _ in self._batch_files()), self.meta["filename"]]
        return [path for path in map(self._path, names) if not os.path.isfile(path)]

    @staticmethod
    def _read_batch(path: str, md5: str) -> tuple[Any, Any]:
        batch = _read(path, md5)
        images, labels = batch.get("data"), batch.get("labels", batch.get("fine_labels"))
        if labels is None or getattr(images, "shape", None) != (len(labels), 3 * 32 * 32):
            raise damaged(path, "it doesn't hold a row of 3072 bytes for each label")
        return np.reshape(batch["data"], (-1, 3, 32, 32)), labels


class CIFAR100(CIFAR10):
    """Photographs in 100 classes, in the form of CIFAR10."""

    base_folder = "cifar-100-python"
    url = "https://www.cs.toronto.edu/~kriz/cifar-100-python.tar.gz"
    filename = "cifar-100-python.tar.gz"
    tgz_md5 = "eb9058c3a382ffc7106e4002c42a8d85"
    train_list: Sequence[Sequence[str]] = [["train", "16019d7e3df5f24257cddd939b257f8d"]]
    test_list: Sequence[Sequence[str]] = [["test", "f0ef6b0ae62326f3e7ffdfab6717acfc"]]
    meta: Mapping[str, str] = {
        "filename": "meta",
        "key": "fine_label_names",
        "md5": "7973b15100ade9c7d40fb424638fde48",
    }
