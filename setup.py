"""Builds the Go package ./pytensor into gotensor/_C.abi3.so. The metadata is in pyproject.toml."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import ClassVar

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

ROOT = Path(__file__).resolve().parent
PYTHON_INCLUDE = Path(sysconfig.get_path("include"))


def go_env(name: str) -> str:
    answer = subprocess.run(["go", "env", name], cwd=ROOT, stdout=subprocess.PIPE, text=True)
    return answer.stdout.strip()


def release(version: str) -> tuple[int, ...]:
    """Reads the major and minor number out of a version such as "go1.26.8"."""
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def check_tools() -> None:
    needed = re.findall(r"^go (\S+)", (ROOT / "go.mod").read_text(), re.MULTILINE)[0]
    advice = f"Install Go {needed} or later from https://go.dev/dl/ and put `go` on PATH."
    if not shutil.which("go"):
        raise PlatformError(f"building gotensor needs Go, which was not found. {advice}")
    found = go_env("GOVERSION")
    if release(found) < release(needed):
        raise PlatformError(f"building gotensor needs a newer Go than {found or 'this'}. {advice}")
    compiler = shlex.split(go_env("CC"))[0]
    if not shutil.which(compiler):
        raise PlatformError(
            f"building gotensor needs a C compiler, and `{compiler}` was not found. Install gcc "
            "(build-essential on Debian and Ubuntu), or set CC to another compiler."
        )
    if not (PYTHON_INCLUDE / "Python.h").exists():
        raise PlatformError(
            f"building gotensor needs Python.h, which is not in {PYTHON_INCLUDE}. Install "
            "Python's headers (python3-dev on Debian and Ubuntu, python3-devel on Fedora)."
        )


def c_flags() -> str:
    # Go's build cache misses a change to another package's header, but not one to the flags.
    headers = b"".join(path.read_bytes() for path in sorted(ROOT.glob("internal/cpy/*.h")))
    digest = hashlib.sha256(headers).hexdigest()[:16]
    ours = shlex.join([f"-I{PYTHON_INCLUDE}", f"-DGOTENSOR_HEADERS={digest}"])
    return f"{go_env('CGO_CFLAGS')} {ours}"


class BuildWithGo(build_ext):
    def build_extension(self, ext: Extension) -> None:
        check_tools()
        # Go writes a C header beside the library, so it builds outside the package.
        library = Path(self.build_temp, "_C.so").resolve()
        flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s"]
        command = ["go", "build", *flags, "-o", str(library), "./pytensor"]
        environment = os.environ | {"CGO_ENABLED": "1", "CGO_CFLAGS": c_flags()}
        if subprocess.run(command, cwd=ROOT, env=environment).returncode != 0:
            raise CompileError("`go build` failed: its own message is above")
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, target)


class PrintCgoFlags(Command):
    user_options: ClassVar[list[tuple[str, str, str]]] = []
    description = "print the CGO_CFLAGS that Go's own tools need for this module"

    def initialize_options(self) -> None: ...

    def finalize_options(self) -> None: ...

    def run(self) -> None:
        print(c_flags())


setup(
    ext_modules=[Extension("gotensor._C", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithGo, "cgo_flags": PrintCgoFlags},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
