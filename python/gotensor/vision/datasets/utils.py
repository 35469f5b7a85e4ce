"""Downloads, checksums and archives."""

from __future__ import annotations

import gzip
import hashlib
import os
import shutil
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path
from urllib.parse import urlparse

from gotensor import hub
from gotensor.serialization._files import replacing
from gotensor.vision.datasets.vision import _Path

__all__ = [
    "calculate_md5",
    "check_integrity",
    "check_md5",
    "download_and_extract_archive",
    "download_url",
    "extract_archive",
    "list_dir",
    "list_files",
]


def calculate_md5(fpath: _Path, chunk_size: int = 1 << 20) -> str:
    """A file's MD5, in hexadecimal."""
    digest = hashlib.md5(usedforsecurity=False)
    with open(fpath, "rb") as file:
        while chunk := file.read(chunk_size):
            digest.update(chunk)
    return digest.hexdigest()


def check_md5(fpath: _Path, md5: str, **kwargs: int) -> bool:
    """Whether a file has this MD5."""
    return calculate_md5(fpath, **kwargs) == md5


def check_integrity(fpath: _Path, md5: str | None = None) -> bool:
    """Whether a file exists, and has this MD5 if one is given."""
    return os.path.isfile(fpath) and (md5 is None or check_md5(fpath, md5))


def _destination(url: str, root: _Path, filename: _Path | None) -> str:
    if not (name := filename or os.path.basename(urlparse(url).path)):
        raise ValueError(f"{url} doesn't end in a file's name: pass filename")
    return os.path.join(os.path.expanduser(root), name)


def download_url(
    url: str, root: _Path, filename: _Path | None = None, md5: str | None = None
) -> None:
    """Download a file into a folder, unless it is there. It appears only if it has this MD5."""
    path = _destination(url, root, filename)
    if check_integrity(path, md5):
        return
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    print(f"Downloading {url} to {path}", file=sys.stderr)
    hub._download(url, path, "MD5", md5, progress=True)


def _refuse_links_out(names: list[str], folder: str) -> None:
    """zipfile drops `..` and makes no links, but follows those that the folder already has."""
    top = Path(folder).resolve()
    for name in names:
        path = top.joinpath(*(part for part in name.split("/") if part != "..")).resolve()
        if not path.is_relative_to(top):
            raise zipfile.BadZipFile(f"a link would put {name!r} at {path}, outside {folder}")


def extract_archive(
    from_path: _Path, to_path: _Path | None = None, remove_finished: bool = False
) -> str:
    """Unpack a tar, zip or gz file, by default beside itself. Nothing lands outside the folder.

    Returns the folder, or for a gz file the file that it held.
    """
    source = os.fspath(from_path)
    result = folder = os.fspath(to_path or os.path.dirname(source) or ".")
    name = os.path.basename(source)
    os.makedirs(folder, exist_ok=True)
    try:
        if name.lower().endswith(".zip"):
            with zipfile.ZipFile(source) as zipped:
                _refuse_links_out(zipped.namelist(), folder)
                zipped.extractall(folder)
        elif name.lower().endswith(".gz") and not name.lower().endswith(".tar.gz"):
            result = os.path.join(folder, name[:-3])
            with gzip.open(source) as packed, replacing(result) as file:
                shutil.copyfileobj(packed, file)
        else:
            with tarfile.open(source) as archive:
                archive.extractall(folder, filter="data")
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise RuntimeError(f"can't unpack {source}: {error}") from error
    if remove_finished:
        os.remove(source)
    return result


def download_and_extract_archive(
    url: str,
    download_root: _Path,
    extract_root: _Path | None = None,
    filename: _Path | None = None,
    md5: str | None = None,
    remove_finished: bool = False,
) -> None:
    """`download_url`, then `extract_archive`."""
    download_url(url, download_root, filename, md5)
    extract_archive(_destination(url, download_root, filename), extract_root, remove_finished)


def list_dir(root: _Path, prefix: bool = False) -> list[str]:
    """The names of the folders in root, or with `prefix` their paths."""
    entries = os.scandir(os.path.expanduser(root))
    return [entry.path if prefix else entry.name for entry in entries if entry.is_dir()]


def list_files(root: _Path, suffix: str | tuple[str, ...], prefix: bool = False) -> list[str]:
    """The names of the files in root that end in a suffix, or with `prefix` their paths."""
    files = (entry for entry in os.scandir(os.path.expanduser(root)) if entry.is_file())
    return [file.path if prefix else file.name for file in files if file.name.endswith(suffix)]
