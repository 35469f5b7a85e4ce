"""Each way of installing, on each Python, in a fresh environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support import ROOT


def run(*command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """What pip is given, by its kind, all made from the last commit."""
    folder = tmp_path_factory.mktemp("sources")
    run("git", "clone", "--quiet", ROOT, folder / "clone")
    for kind in ("sdist", "wheel"):
        hook = f"import setuptools.build_meta as backend; backend.build_{kind}('..')"
        run(sys.executable, "-c", hook, cwd=folder / "clone")
    [wheel], [sdist] = folder.glob("*.whl"), folder.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+file://{folder}/clone"}


def install_python(requirement, folder):
    options = ["--quiet", "--yes", "--prefix", folder / "prefix", "--channel", "conda-forge"]
    run("micromamba", "create", *options, requirement)
    return folder / "prefix/bin/python"


@pytest.fixture(scope="module", params=["3.11", "3.12", "3.13", "3.14"])
def python(request, tmp_path_factory):
    return install_python(f"python={request.param}", tmp_path_factory.mktemp("python"))


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_the_digits_example_runs(python, sources, kind, tmp_path):
    run(python, "-m", "venv", tmp_path / "fresh")
    fresh = tmp_path / "fresh/bin/python"
    run(fresh, "-m", "pip", "install", "--no-compile", sources[kind], "scikit-learn")
    shutil.copy(ROOT / "examples/train_digits.py", tmp_path)
    printed = run(fresh, "-m", "gotensor", "train_digits.py", "--no-cuda", cwd=tmp_path)
    assert float(re.findall(r"accuracy (\S+)%", printed)[0]) > 97


@pytest.mark.parametrize(
    ("installed", "used"),
    [("go1.25.7", "go1.26."), ("go1.27.3", "go1.27.3"), ("go1.28rc1", "go1.26.")],
)
def test_any_go_builds_an_extension_that_forks(sources, installed, used, tmp_path, monkeypatch):
    monkeypatch.setenv("GOTOOLCHAIN", installed)
    goroot = run("go", "env", "GOROOT", cwd=tmp_path).strip()
    monkeypatch.setenv("GOTOOLCHAIN", "local")
    monkeypatch.setenv("PATH", f"{goroot}/bin", prepend=os.pathsep)
    run(sys.executable, "-m", "venv", tmp_path / "fresh")
    fresh = tmp_path / "fresh/bin/python"
    run(fresh, "-m", "pip", "install", "--no-compile", "--no-cache-dir", sources["sdist"])
    assert f"30 forks on {used}" in run(fresh, ROOT / "tests_py/support/fork_stress.py", "30")


def test_the_launcher_does_as_this_python_does(python, sources, tmp_path):
    run(python, "-m", "venv", tmp_path / "fresh")
    fresh = tmp_path / "fresh/bin/python"
    run(fresh, "-m", "pip", "install", "--no-compile", sources["wheel"], "pytest")
    run(
        fresh, "-m", "pytest", "-p", "no:cacheprovider", ROOT / "tests_py/launcher/test_launcher.py"
    )


def test_a_free_threaded_python_gets_an_import_error(sources, tmp_path):
    python = install_python("python-freethreading=3.14", tmp_path)
    shutil.unpack_archive(sources["wheel"], tmp_path, "zip")
    program = "try: import gotensor\nexcept ImportError as error: print(error)"
    assert "free-threaded" in run(python, "-c", program, cwd=tmp_path)


def test_make_wheel_suits_glibc_2_28(sources, tmp_path):
    clone = sources["sdist"].with_name("clone")
    run("make", "wheel", cwd=clone)
    [wheel] = clone.glob("dist/*-manylinux_2_28_*.whl")
    shutil.unpack_archive(wheel, tmp_path, "zip")
    shutil.copy(ROOT / "tests_py/support/fork_stress.py", tmp_path)
    assert run(sys.executable, "fork_stress.py", "30", cwd=tmp_path).startswith("30 forks")
