"""Downloads of pretrained weights, into the cache that PyTorch uses."""

import hashlib
import os
import re
import sys
from typing import Any
from urllib.parse import urlparse
from urllib.request import Request, urlopen

from gotensor import serialization
from gotensor._errors import refusing
from gotensor.serialization._files import replacing

__all__ = ["download_url_to_file", "get_dir", "load", "load_state_dict_from_url", "set_dir"]

HASH_REGEX = re.compile(r"-([0-9a-f]+)\.")
_folder: str | None = None

_ADVICE = "gotensor runs no hubconf.py: clone the repository, and import the model from it"
load, list, help = (refusing(f"hub.{name}", _ADVICE) for name in ("load", "list", "help"))


def _get_torch_home() -> str:
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return os.path.expanduser(os.environ.get("TORCH_HOME", os.path.join(caches, "torch")))


def get_dir() -> str:
    """The cache: what `set_dir` chose, or `hub` in $TORCH_HOME, by default ~/.cache/torch."""
    return _folder or os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Choose the cache's folder."""
    global _folder
    _folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Download a file, which appears only if it is whole and its SHA-256 starts with hash_prefix.

    With `progress`, a terminal shows how much has arrived.
    """
    _download(url, os.path.expanduser(dst), "SHA-256", hash_prefix, progress)


def _download(url: str, path: str, algorithm: str, expected: str | None, progress: bool) -> None:
    digest = hashlib.new(algorithm.replace("-", "").lower(), usedforsecurity=False)
    shown = progress and sys.stderr.isatty()
    request = Request(url, headers={"User-Agent": "gotensor"})
    with urlopen(request) as response, replacing(path) as file:
        received, size = 0, int(response.headers.get("Content-Length", 0))
        while chunk := response.read(1 << 18):
            received += file.write(chunk)
            digest.update(chunk)
            if shown:
                print(f"\r{_progress_bar(received, size)}", end="", file=sys.stderr, flush=True)
        if shown:
            print(file=sys.stderr)
        # Reading in pieces doesn't notice a connection that closed early.
        if received < size:
            raise RuntimeError(f"the download of {url} ended after {received} of {size} bytes")
        if not (found := digest.hexdigest()).startswith(expected or ""):
            raise RuntimeError(
                f"the {algorithm} of {url} is {found}, but should start with {expected}"
            )


def _progress_bar(received: int, size: int) -> str:
    if not size:
        return f"{received / 1e6:.1f} MB"
    return f"[{'#' * (30 * received // size):30}] {received / size:4.0%} of {size / 1e6:.1f} MB"


_download_url_to_file = download_url_to_file


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = True,
) -> Any:
    """Load a checkpoint, after downloading it to `model_dir` or the cache if it isn't there.

    With `check_hash`, a name such as `resnet18-f37072fd.pth` gives the start of its SHA-256.
    """
    folder = os.path.expanduser(model_dir or os.path.join(get_dir(), "checkpoints"))
    name = file_name or os.path.basename(urlparse(url).path)
    if not name:
        raise ValueError(f"{url} doesn't end in a file's name: pass file_name")
    path = os.path.join(folder, name)
    if not os.path.exists(path):
        named_hash = HASH_REGEX.search(name) if check_hash else None
        os.makedirs(folder, exist_ok=True)
        print(f"Downloading {url} to {path}", file=sys.stderr)
        download_url_to_file(url, path, named_hash[1] if named_hash else None, progress)
    return serialization.load(path, map_location, weights_only=weights_only)
