"""What `pip install` builds, and what it says when it can't."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

import gotensor
from support import ROOT


def build(kind, source, output, **variables):
    """Calls the build back end as pip does."""
    hook = f"import sys, setuptools.build_meta as backend; backend.build_{kind}(sys.argv[1])"
    return subprocess.run(
        [sys.executable, "-c", hook, output],
        cwd=source,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The unpacked sdist, so that a file which it lacks fails the wheel's tests."""
    folder = tmp_path_factory.mktemp("sdist")
    # The back end works in its source folder, so it gets a copy.
    shutil.copytree(ROOT, folder / "copy", ignore=shutil.ignore_patterns(".*", "build", "dist"))
    result = build("sdist", folder / "copy", folder)
    assert result.returncode == 0, result.stderr
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return folder / f"gotensor-{gotensor.__version__}"


@pytest.fixture(scope="module")
def wheel(source):
    result = build("wheel", source, source.parent)
    assert result.returncode == 0, result.stderr
    with zipfile.ZipFile(next(source.parent.glob("*.whl"))) as archive:
        yield archive


def test_wheel_is_one_small_abi3_file(wheel):
    path = Path(wheel.filename)
    assert path.name.startswith(f"gotensor-{gotensor.__version__}-cp311-abi3-linux_")
    assert path.stat().st_size <= 15_000_000


def test_wheel_holds_the_package_and_nothing_else(wheel):
    sources = [*ROOT.glob("python/gotensor/**/*.py"), *ROOT.glob("python/gotensor/**/*.pyi")]
    expected = {str(path.relative_to(ROOT / "python")) for path in sources}
    shipped = {name for name in wheel.namelist() if ".dist-info/" not in name}
    others = {"_C.abi3.so", "py.typed", "quasirandom/joe_kuo.bin"}
    assert shipped == expected | {f"gotensor/{name}" for name in others}


def test_numpy_is_the_only_requirement(wheel):
    metadata = message_from_bytes(wheel.read(f"gotensor-{gotensor.__version__}.dist-info/METADATA"))
    [required] = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    assert required.startswith("numpy")


def test_wheel_runs_by_itself(wheel, run_python, tmp_path):
    wheel.extractall(tmp_path / "installed")
    program = "import torch; print(torch.FloatTensor([1, 2]).sum().item(), torch.__file__)"
    alone = {"PYTHONPATH": tmp_path / "installed", "PATH": ""}
    printed = run_python(["-S", "-m", "gotensor", "-c", program], env=alone).stdout
    assert printed == f"3.0 {tmp_path}/installed/gotensor/__init__.py\n"


def test_wheel_keeps_to_the_stable_abi(wheel, run_python):
    run_python(["-m", "abi3audit", "--strict", wheel.filename])


def test_wheel_gets_a_manylinux_tag_with_no_library_added(wheel, run_python, tmp_path):
    tools = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    run_python(["-m", "auditwheel", "repair", "--wheel-dir", tmp_path, wheel.filename], env=tools)
    [tagged] = tmp_path.glob("*-cp311-abi3-manylinux*.whl")
    with zipfile.ZipFile(tagged) as archive:
        assert {name for name in archive.namelist() if name[-1] != "/"} == set(wheel.namelist())


def test_the_stubs_accept_the_examples(wheel, run_python, tmp_path):
    wheel.extractall(tmp_path / "installed")
    # The one in the style of 2017 relies on --legacy, which the stubs don't describe.
    names = ["gpt2.py", "train_digits.py"]
    for name in names:
        text = (ROOT / "examples" / name).read_text()
        text = re.sub(r"(?m)^import torch$", "import gotensor as torch", text)
        (tmp_path / name).write_text(re.sub(r"(?m)^(from|import) torch\b", r"\1 gotensor", text))
    (tmp_path / "wrong.py").write_text("import gotensor\ngotensor.ones(2).sum(dims=0)\n")
    options = ["--check-untyped-defs", "--ignore-missing-imports", "--no-error-summary"]
    installed = {"PYTHONPATH": tmp_path / "installed"}
    printed = run_python(["-m", "mypy", *options, *names, "wrong.py"], env=installed, status=1)
    assert {line.partition(":")[0] for line in printed.stdout.splitlines()} == {"wrong.py"}


def refusal(source, output, **variables):
    result = build("wheel", source, output, **variables)
    assert result.returncode != 0
    return result.stderr.splitlines()[-1]


def test_missing_go_is_named(source, tmp_path):
    assert "needs Go, which was not found. Install Go 1." in refusal(source, tmp_path, PATH="")


def test_a_go_that_fetches_no_other_is_named(source, tmp_path):
    (tmp_path / "go").write_text("#!/bin/sh\necho go1.19.8\n")
    (tmp_path / "go").chmod(0o755)
    message = refusal(source, tmp_path, PATH=str(tmp_path))
    assert "go1.19.8 can't build gotensor, and did not fetch go1." in message


def test_missing_c_compiler_is_named(source, tmp_path):
    assert "`absent-cc` was not found. Install gcc" in refusal(source, tmp_path, CC="absent-cc -O1")
