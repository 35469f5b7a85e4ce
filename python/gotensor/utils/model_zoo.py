"""The older name of `hub.load_state_dict_from_url`, and the progress bar that torchvision takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from gotensor.hub import load_state_dict_from_url as load_url

__all__ = ["load_url", "tqdm"]


@contextmanager
def _no_bar(*args: Any, **options: Any) -> Iterator[Any]:
    yield SimpleNamespace(update=lambda n=1: None)


tqdm = import_module("tqdm").tqdm if find_spec("tqdm") else _no_bar
