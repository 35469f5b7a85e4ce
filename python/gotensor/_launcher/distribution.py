"""The distribution `torch` that stands for gotensor: in memory for the launcher, or installed."""

import base64
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

VERSION = "2.13.0+gotensor"
# pip would fetch PyTorch to suit a newer torchvision, unless a matching one is there already.
# Libraries take the others for granted, since PyTorch brings them.
_COMPANIONS = ("torchvision==0.28.*", "filelock", "fsspec", "jinja2", "typing-extensions")

_METADATA = {
    "METADATA": f"""\
Metadata-Version: 2.1
Name: torch
Version: {VERSION}
Summary: Not PyTorch: makes `import torch` give gotensor. Uninstall it to undo that.
Requires-Dist: gotensor
""",
    "WHEEL": "Wheel-Version: 1.0\nGenerator: gotensor\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "entry_points.txt": "[console_scripts]\ntorchrun = torch.distributed.run:main\n",
    "top_level.txt": "torch\n",
}
_PACKAGE = '''\
"""Not PyTorch: this makes `torch` a name for gotensor. `pip uninstall torch` undoes that."""

from gotensor._launcher.alias import become_torch

become_torch()
'''


class InMemory(metadata.Distribution):
    """What `importlib.metadata` finds under the launcher."""

    def read_text(self, filename: str) -> str | None:
        return _METADATA.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Path:
        return Path(__file__).parents[2] / path


def write_wheel(folder: Path) -> Path:
    info = f"torch-{VERSION}.dist-info"
    files = {"torch/__init__.py": _PACKAGE} | {f"{info}/{k}": v for k, v in _METADATA.items()}
    record = ""
    for name, text in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
        record += f"{name},sha256={digest.decode()},{len(text)}\n"
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n"
    path = folder / f"torch-{VERSION}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return path


def _real_pytorch() -> str | None:
    """Where this interpreter would find a `torch` that isn't ours."""
    installed = [d for d in metadata.distributions(name="torch") if not isinstance(d, InMemory)]
    for distribution in installed:
        if not distribution.version.endswith("+gotensor"):
            return f"{distribution.version}, in {distribution.locate_file('')}"
    spec = None if installed else PathFinder.find_spec("torch")
    return spec.origin if spec else None


def _installer() -> list[str]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):  # Its environments have no pip.
        return [uv, "pip", "install", "--python", sys.executable]
    sys.exit("--install-as-torch needs pip or uv: run `python -m ensurepip` first")


def install() -> None:
    """Make gotensor this environment's `torch`, or exit with the reason why not."""
    if place := _real_pytorch():
        sys.exit(
            f"Nothing was changed, since PyTorch is installed here ({place}). Use another "
            f"environment, uninstall it, or run programs with `python -m gotensor script.py`."
        )
    installer = _installer()
    with tempfile.TemporaryDirectory() as folder:
        wheel = write_wheel(Path(folder))
        if subprocess.call(
            [*installer, "--no-deps", "--force-reinstall", "--no-index", str(wheel)]
        ):
            sys.exit("The distribution `torch` could not be installed, for the reason above.")
    # Naming torch keeps the installer from replacing it.
    if subprocess.call([*installer, f"torch=={VERSION}", *_COMPANIONS]):
        sys.exit(
            f"`torch` is now gotensor, but {', '.join(_COMPANIONS)} could not be installed. Run "
            f"this again before installing a library that needs torchvision."
        )
    print(
        "`import torch` now gives gotensor in this environment. `pip uninstall torch` undoes that."
    )
