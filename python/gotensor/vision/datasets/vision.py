"""The base of the datasets."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from gotensor.utils.data import Dataset

__all__ = ["StandardTransform", "VisionDataset"]

_Path = str | os.PathLike[str]
_Transform = Callable[..., Any] | None


class StandardTransform:
    """Applies one transform to an image, and another to its target."""

    def __init__(self, transform: _Transform = None, target_transform: _Transform = None) -> None:
        self.transform, self.target_transform = transform, target_transform

    def __call__(self, input: Any, target: Any) -> tuple[Any, Any]:
        return _transformed(self, input, target)

    def __repr__(self) -> str:
        parts = {"Transform": self.transform, "Target transform": self.target_transform}
        lines = [f"{label}: {part!r}" for label, part in parts.items() if part is not None]
        return "\n".join([type(self).__name__, *lines])


def _transformed(owner: Any, image: Any, target: Any) -> tuple[Any, Any]:
    if owner.transform is not None:
        image = owner.transform(image)
    return image, target if owner.target_transform is None else owner.target_transform(target)


class VisionDataset(Dataset):
    """A dataset with a folder, and with `transforms` of whole samples or one for each half."""

    def __init__(
        self,
        root: _Path | None = None,
        transforms: _Transform = None,
        transform: _Transform = None,
        target_transform: _Transform = None,
    ) -> None:
        if transform is not None or target_transform is not None:
            if transforms is not None:
                raise ValueError("give either transforms, or transform and target_transform")
            transforms = StandardTransform(transform, target_transform)
        self.root: Any = None if root is None else os.path.expanduser(root)
        self.transforms, self.transform = transforms, transform
        self.target_transform = target_transform

    def __len__(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} has no __len__ method")

    def extra_repr(self) -> str:
        """Lines for a subclass to add to its printed form."""
        return ""

    def __repr__(self) -> str:
        lines = [f"Dataset {type(self).__name__}", f"Number of datapoints: {len(self)}"]
        if self.root is not None:
            lines.append(f"Root location: {self.root}")
        lines += self.extra_repr().splitlines()
        if getattr(self, "transforms", None) is not None:
            lines.append(repr(self.transforms))
        return "\n    ".join(lines)
