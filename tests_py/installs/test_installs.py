"""Each way of installing, on each Python, in a fresh environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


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


@pytest.fixture(scope="module", params=["3.11", "3.12", "3.13"])
def python(request, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("python") / "prefix"
    options = ["--quiet", "--yes", "--prefix", prefix, "--channel", "conda-forge"]
    run("micromamba", "create", *options, f"python={request.param}")
    return prefix / "bin/python"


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
    assert f"30 forks on {used}" in run(fresh, ROOT / "tests_py/fork_stress.py", "30")
