"""Runs one program on PyTorch and on gotensor, side by side."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def on_both(tmp_path):
    """Gives the JSON on the last line of a program's output: PyTorch's, and then gotensor's."""

    def run(side, launcher, arguments):
        folder = tmp_path / side
        folder.mkdir(exist_ok=True)
        process = subprocess.run(
            [sys.executable, *launcher, *arguments],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, f"on {side}:\n{process.stderr[-6000:]}"
        return json.loads(process.stdout.splitlines()[-1])

    def run_both(*arguments):
        with ThreadPoolExecutor() as threads:
            theirs = threads.submit(run, "PyTorch", [], arguments)
            ours = threads.submit(run, "gotensor", ["-m", "gotensor"], arguments)
        return theirs.result(), ours.result()

    return run_both
