"""The base of the datasets that hold a training or a test split in memory."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gotensor.vision.datasets.vision import VisionDataset


def _old_name(split: str, suffix: str, attribute: str) -> Any:
    """`train_data` and its kin. Assigning to the other split's name leaves this split alone."""
    name = f"{split}_{suffix}"

    def read(self: Split) -> Any:
        return vars(self)[name] if name in vars(self) else getattr(self, attribute)

    def write(self: Split, value: Any) -> None:
        own = hasattr(self, "train") and bool(self.train) == (split == "train")
        vars(self)[attribute if own else name] = value

    return property(read, write, doc=f"The old name of `{attribute}`.")


class Split(VisionDataset):
    train: bool
    data: Any
    targets: Any
    classes: Sequence[str]

    train_data, test_data = (_old_name(split, "data", "data") for split in ("train", "test"))
    train_labels, test_labels = (_old_name(s, "labels", "targets") for s in ("train", "test"))

    def __len__(self) -> int:
        return len(self.data)

    def extra_repr(self) -> str:
        return f"Split: {'Train' if self.train else 'Test'}"


def damaged(path: str, cause: object) -> RuntimeError:
    return RuntimeError(f"{path} is damaged ({cause}): delete it, and pass download=True")
