"""The real torchvision gives the same results on gotensor as on PyTorch."""

import pickle
import subprocess
import sys

import pytest
import torchvision

from parity.support import torchvision_jobs
from parity.support.side_by_side import assert_alike


@pytest.fixture(scope="module")
def launched(tmp_path_factory):
    """The jobs' results under the launcher, and the files of torchvision that it loaded."""
    path = tmp_path_factory.mktemp("torchvision") / "results"
    command = [sys.executable, "-m", "gotensor", torchvision_jobs.__file__, path]
    files = subprocess.check_output(command, text=True).split()
    return pickle.loads(path.read_bytes()), files


def test_its_python_is_loaded_and_its_compiled_libraries_are_not(launched):
    assert launched[1] == [torchvision.__file__]


@pytest.mark.parametrize("name", torchvision_jobs.JOBS)
def test_job(name, launched):
    ours, theirs = launched[0][name], torchvision_jobs.outcome(torchvision_jobs.JOBS[name])
    assert not isinstance(ours, str), ours
    assert_alike(ours, theirs, 1e-5)
