"""Builds the Go package ./pytensor into gotensor/_C.abi3.so. The metadata is in pyproject.toml."""

import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import ClassVar

from setuptools import Command, Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

ROOT = Path(__file__).resolve().parent
PYTHON_INCLUDE = Path(sysconfig.get_path("include"))
# The overlay uses private names of Go's runtime. These releases have passed the fork stress test.
GO_RELEASES = ("1.26", "1.27")
GO_TO_FETCH = "go1.26.8"


def go_env(name: str, **variables: str) -> str:
    answer = subprocess.run(
        ["go", "env", name], cwd=ROOT, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    )
    return answer.stdout.strip()


def find_go() -> Path:
    """The GOROOT of a Go that the overlay suits. The installed Go fetches one if it isn't one."""
    advice = f"Install Go {' or '.join(GO_RELEASES)} from https://go.dev/dl/ and put `go` on PATH."
    if not shutil.which("go"):
        raise PlatformError(f"building gotensor needs Go, which was not found. {advice}")
    for choice in ({}, {"GOTOOLCHAIN": GO_TO_FETCH}):
        if go_env("GOVERSION", **choice).startswith(tuple(f"go{r}." for r in GO_RELEASES)):
            return Path(go_env("GOROOT", **choice))
    found = go_env("GOVERSION", GOTOOLCHAIN="local") or "the installed Go"
    raise PlatformError(f"{found} can't build gotensor, and did not fetch {GO_TO_FETCH}. {advice}")


def check_c_tools() -> None:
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


def write_overlay(path: Path, goroot: Path) -> None:
    """Lists the files that `go build` is to see in package runtime and in package main."""
    ours = ROOT / "pytensor/_overlay"
    homes = {ours: ROOT / "pytensor", ours / "runtime": goroot / "src/runtime"}
    files = {str(homes[file.parent] / file.name): str(file) for file in ours.rglob("*.go")}
    # _overlay/runtime/callback.go says why. Go 1.27 has no such line, so its copy is unchanged.
    original, edited = goroot / "src/runtime/cgocall.go", path.with_name("cgocall.go")
    edited.write_bytes(original.read_bytes().replace(b"<-main_init_done", b"awaitPackages()"))
    files[str(original)] = str(edited)
    path.write_text(json.dumps({"Replace": files}))


class BuildWithGo(build_ext):
    def build_extension(self, ext: Extension) -> None:
        toolchain = find_go()
        check_c_tools()
        print("Compiling the Go engine, which takes about a minute the first time", flush=True)
        # Go writes a C header beside the library, so it builds outside the package.
        with tempfile.TemporaryDirectory() as folder:
            goroot, overlay, library = (Path(folder, name) for name in ("go", "overlay", "_C.so"))
            # Go won't overlay its module cache, where a fetched toolchain lies, except by a link.
            goroot.symlink_to(toolchain)
            write_overlay(overlay, goroot)
            flags = ["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s"]
            command = [goroot / "bin/go", "build", *flags, "-overlay", overlay, "-o", library]
            environment = os.environ | {"GOROOT": str(goroot), "GOTOOLCHAIN": "local"}
            environment |= {"CGO_ENABLED": "1", "CGO_CFLAGS": c_flags()}
            if subprocess.run([*command, "./pytensor"], cwd=ROOT, env=environment).returncode != 0:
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


if sysconfig.get_config_var("Py_GIL_DISABLED"):
    raise SystemExit("gotensor doesn't work in a free-threaded Python: use a build with the GIL")

setup(
    ext_modules=[Extension("gotensor._C", sources=[], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithGo, "cgo_flags": PrintCgoFlags},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
