"""MNIST and its look-alike, from IDX files or from the tensors that old releases saved."""

from __future__ import annotations

import gzip
import math
import os
import struct
import zlib
from collections.abc import Sequence
from pickle import UnpicklingError
from typing import Any
from urllib.parse import urljoin

from PIL import Image

import gotensor
from gotensor import Tensor
from gotensor.vision.datasets._split import Split, damaged
from gotensor.vision.datasets.utils import download_and_extract_archive
from gotensor.vision.datasets.vision import _Path, _Transform, _transformed

__all__ = ["MNIST", "FashionMNIST", "read_image_file", "read_label_file"]

_DIGITS = "zero one two three four five six seven eight nine"

# Until 2019 the two datasets had the same file names in the same folders. The labels that their
# training and test splits start with tell them apart: here, by the MD5 of that file of labels.
_FIRST_LABELS = {
    (5, 0, 4, 1, 9, 2, 1, 3): "d53e105ee54ea40749a09fcbcd1e9432",
    (7, 2, 1, 0, 4, 1, 4, 9): "ec29112dd5afa0611ce80d1b7f02629c",
    (9, 0, 0, 3, 0, 2, 7, 2): "25c81989df183df01b3e8a0aad5dffbe",
    (9, 2, 1, 1, 6, 1, 4, 6): "bb300cfdad3c16e7a12a480ee83cd310",
}


def _read_idx(path: _Path, dims: int) -> Tensor:
    path = os.fspath(path)
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            data = bytearray(file.read())
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise damaged(path, error) from error
    start = 4 + 4 * dims
    if len(data) < start or data[:4] != bytes([0, 0, 8, dims]):
        raise damaged(path, f"it lacks the header of an IDX file of {dims}-dimensional bytes")
    shape = struct.unpack_from(f">{dims}I", data, 4)
    if len(data) != (size := start + math.prod(shape)):
        raise damaged(path, f"it has {len(data)} bytes, and its header promises {size}")
    return gotensor.frombuffer(data, dtype=gotensor.uint8)[start:].view(shape).clone()


def read_image_file(path: _Path) -> Tensor:
    """The images of an IDX file, as bytes of shape (N, H, W)."""
    return _read_idx(path, 3)


def read_label_file(path: _Path) -> Tensor:
    """The labels of an IDX file."""
    return _read_idx(path, 1).long()


def _find(folder: str, name: str) -> str | None:
    # Some unpackers restore the name from inside the archive, which has a dot before "idx".
    plain = name.removesuffix(".gz")
    # Others make a folder of the file's name, and put it in there.
    entries = *_files_in(os.path.join(folder, plain)), *_files_in(folder)
    files = {entry.name.lower(): entry.path for entry in entries}
    spellings = plain, plain.replace("-idx", ".idx"), name
    return next((files[s.lower()] for s in spellings if s.lower() in files), None)


def _files_in(folder: str) -> list[os.DirEntry[str]]:
    return (
        [entry for entry in os.scandir(folder) if entry.is_file()] if os.path.isdir(folder) else []
    )


def _fetch(urls: list[str], folder: str, md5: str | None) -> None:
    failures = []
    for url in urls:
        try:
            return download_and_extract_archive(url, folder, md5=md5)
        except (OSError, RuntimeError) as error:
            failures.append(f"\n  {url}: {error}")
    raise RuntimeError(f"no mirror gave the file for {folder}:{''.join(failures)}")


class MNIST(Split):
    """Handwritten digits, as 28x28 grey PIL images and their labels."""

    mirrors: Sequence[str] = ["https://ossci-datasets.s3.amazonaws.com/mnist/"]
    resources: Sequence[tuple[str, str]] = [
        ("train-images-idx3-ubyte.gz", "f68b3c2dcbeaaa9fbdd348bbdeb94873"),
        ("train-labels-idx1-ubyte.gz", "d53e105ee54ea40749a09fcbcd1e9432"),
        ("t10k-images-idx3-ubyte.gz", "9fb629c4189551a2d022fa330f9573f3"),
        ("t10k-labels-idx1-ubyte.gz", "ec29112dd5afa0611ce80d1b7f02629c"),
    ]
    training_file, test_file = "training.pt", "test.pt"
    classes: Sequence[str] = [f"{digit} - {word}" for digit, word in enumerate(_DIGITS.split())]
    # Old programs give whole addresses here, which then replace `resources`.
    urls: Sequence[str] = ()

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
        found = self._load()
        if found is None and download:
            self.download()
            found = self._load()
        if found is None:
            raise RuntimeError(
                f"{self.raw_folder} lacks {' or '.join(self._file_names())}, packed or unpacked: "
                f"put the files there, or pass download=True"
            )
        self.data, self.targets = found

    @property
    def raw_folder(self) -> str:
        """Where downloads go."""
        return os.path.join(self.root, type(self).__name__, "raw")

    @property
    def processed_folder(self) -> str:
        """Where old releases saved the tensors."""
        return os.path.join(self.root, type(self).__name__, "processed")

    @property
    def class_to_idx(self) -> dict[str, int]:
        """Each class's label."""
        return {name: label for label, name in enumerate(self.classes)}

    def download(self) -> None:
        """Fetch the files that are missing, each from the first mirror that has it whole."""
        for source, md5 in self._sources():
            if not _find(self.raw_folder, os.path.basename(source)):
                _fetch([urljoin(mirror, source) for mirror in self.mirrors], self.raw_folder, md5)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        image = Image.fromarray(self.data[index].numpy())
        return _transformed(self, image, int(self.targets[index]))

    def _sources(self) -> Sequence[tuple[str, str | None]]:
        return [(url, None) for url in self.urls] or self.resources

    def _file_names(self) -> tuple[str, str]:
        split = "train" if self.train else "t10k"
        return f"{split}-images-idx3-ubyte.gz", f"{split}-labels-idx1-ubyte.gz"

    def _load(self) -> tuple[Tensor, Tensor] | None:
        own = self.processed_folder, self.raw_folder, os.path.dirname(self.raw_folder)
        shared = os.path.join(self.root, "processed"), os.path.join(self.root, "raw"), self.root
        for folder in (*own, *shared):
            if (found := self._read_saved(folder) or self._read_raw(folder)) is None:
                continue
            images, labels = found
            if len(images) != len(labels):
                raise damaged(folder, f"it has {len(images)} images and {len(labels)} labels")
            known = _FIRST_LABELS.get(tuple(labels[:8].tolist()))
            if folder in own or known is None or known in dict(self._sources()).values():
                return found
        return None

    def _read_raw(self, folder: str) -> tuple[Tensor, Tensor] | None:
        images, labels = (_find(folder, name) for name in self._file_names())
        return (read_image_file(images), read_label_file(labels)) if images and labels else None

    def _read_saved(self, folder: str) -> tuple[Tensor, Tensor] | None:
        path = os.path.join(folder, self.training_file if self.train else self.test_file)
        if os.path.basename(folder) != "processed" or not os.path.isfile(path):
            return None
        try:
            images, labels = gotensor.load(path, "cpu", weights_only=True)
        except (RuntimeError, UnpicklingError, EOFError, ValueError) as error:
            raise damaged(path, error) from error
        return images, labels


class FashionMNIST(MNIST):
    """Clothes, in the form of MNIST."""

    mirrors: Sequence[str] = ["http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"]
    resources: Sequence[tuple[str, str]] = [
        ("train-images-idx3-ubyte.gz", "8d4fb7e6c68d591d4c3dfef9ec88bf0d"),
        ("train-labels-idx1-ubyte.gz", "25c81989df183df01b3e8a0aad5dffbe"),
        ("t10k-images-idx3-ubyte.gz", "bef4ecab320f06d8554ea6380940ec79"),
        ("t10k-labels-idx1-ubyte.gz", "bb300cfdad3c16e7a12a480ee83cd310"),
    ]
    classes: Sequence[str] = [
        "T-shirt/top", "Trouser", "Pullover", "Dress", "Coat",
        "Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot",
    ]  # fmt: skip
    urls: Sequence[str] = ()
