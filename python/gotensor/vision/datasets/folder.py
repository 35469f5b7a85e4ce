"""Datasets with a folder for each class."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from PIL import Image

from gotensor.vision.datasets.vision import VisionDataset, _Path, _Transform, _transformed

__all__ = [
    "IMG_EXTENSIONS",
    "DatasetFolder",
    "ImageFolder",
    "default_loader",
    "find_classes",
    "has_file_allowed_extension",
    "is_image_file",
    "make_dataset",
    "pil_loader",
]

IMG_EXTENSIONS = (".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp")

_Extensions = str | Sequence[str]
_Test = Callable[[str], bool] | None


def has_file_allowed_extension(filename: str, extensions: _Extensions) -> bool:
    """Whether a name ends in one of the extensions, in either case."""
    choices = [extensions] if isinstance(extensions, str) else extensions
    return filename.lower().endswith(tuple(choice.lower() for choice in choices))


def is_image_file(filename: str) -> bool:
    """Whether a name ends in one of IMG_EXTENSIONS."""
    return has_file_allowed_extension(filename, IMG_EXTENSIONS)


def pil_loader(path: _Path) -> Any:
    """Reads a file as an RGB PIL image."""
    with open(path, "rb") as file:
        try:
            return Image.open(file).convert("RGB")
        except OSError as error:
            raise type(error)(f"can't read the image {path}: {error}") from error


default_loader = pil_loader


def _is_stray(name: str) -> bool:
    """Whether a tool left this among the data, as macOS and Jupyter do."""
    return name.startswith(".") or name in ("__MACOSX", "__pycache__")


def find_classes(directory: _Path) -> tuple[list[str], dict[str, int]]:
    """The sorted names of the folders in a directory, and the label of each."""
    folders = (entry.name for entry in os.scandir(directory) if entry.is_dir())
    if not (classes := sorted(name for name in folders if not _is_stray(name))):
        raise FileNotFoundError(f"{directory} has no folders: put each class's files in one")
    return classes, {name: label for label, name in enumerate(classes)}


def _files_under(top: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            raise error

    found = []
    for folder, inner, names in os.walk(top, onerror=fail, followlinks=True):
        inner[:] = [name for name in inner if not _is_stray(name)]
        found += [(folder, name) for name in names if not _is_stray(name)]
    return (os.path.join(*parts) for parts in sorted(found))


def make_dataset(
    directory: _Path,
    class_to_idx: dict[str, int] | None = None,
    extensions: _Extensions | None = None,
    is_valid_file: _Test = None,
    allow_empty: bool = False,
) -> list[tuple[str, int]]:
    """The path and label of each file that has one of `extensions`, or passes `is_valid_file`."""
    if (extensions is None) == (is_valid_file is None):
        raise ValueError("give either extensions or is_valid_file")
    wanted = is_valid_file or (lambda path: has_file_allowed_extension(path, extensions or ()))
    root = os.path.expanduser(directory)
    samples = []
    for name, label in sorted((class_to_idx or find_classes(root)[1]).items()):
        paths = list(filter(wanted, _files_under(os.path.join(root, name))))
        if not paths and not allow_empty:
            rule = f"ends in {extensions}" if extensions else "passes is_valid_file"
            raise FileNotFoundError(
                f"no file in {os.path.join(root, name)} {rule}: remove it, or pass allow_empty=True"
            )
        samples += [(path, label) for path in paths]
    return samples


class DatasetFolder(VisionDataset):
    """What `loader` reads from each file under root/class/, with the class's label."""

    def __init__(
        self,
        root: _Path,
        loader: Callable[[str], Any],
        extensions: _Extensions | None = None,
        transform: _Transform = None,
        target_transform: _Transform = None,
        is_valid_file: _Test = None,
        allow_empty: bool = False,
    ) -> None:
        super().__init__(root, transform=transform, target_transform=target_transform)
        self.loader, self.extensions = loader, extensions
        self.classes, self.class_to_idx = self.find_classes(self.root)
        # An older subclass's make_dataset has no allow_empty.
        options = {"allow_empty": True} if allow_empty else {}
        self.samples = self.make_dataset(
            self.root, self.class_to_idx, extensions, is_valid_file, **options
        )
        self.targets = [label for _, label in self.samples]

    make_dataset = staticmethod(make_dataset)

    def find_classes(self, directory: _Path) -> tuple[list[str], dict[str, int]]:
        """The classes and their labels. A subclass may choose others."""
        return find_classes(directory)

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, Any]:
        path, label = self.samples[index]
        return _transformed(self, self.loader(path), label)


class ImageFolder(DatasetFolder):
    """The images under root/class/, as RGB PIL images with the class's label."""

    def __init__(
        self,
        root: _Path,
        transform: _Transform = None,
        target_transform: _Transform = None,
        loader: Callable[[str], Any] = default_loader,
        is_valid_file: _Test = None,
        allow_empty: bool = False,
    ) -> None:
        extensions = None if is_valid_file else IMG_EXTENSIONS
        super().__init__(
            root, loader, extensions, transform, target_transform, is_valid_file, allow_empty
        )
        self.imgs = self.samples
