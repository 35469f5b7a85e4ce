"""On PyTorch's operator samples nothing is wrong, nothing crashes, and the score doesn't fall."""

import json
import os
from pathlib import Path

import pytest

# The fewest operators that must pass with each set of options. Raise these; never lower them.
FLOORS = {
    "--grad": 642,
    "--dtypes=float64": 626,
    "--dtypes=float16": 496,
    "--dtypes=bfloat16": 500,
    "--dtypes=uint8": 432,
    "--dtypes=int32": 430,
    "--dtypes=complex64": 369,
}


def is_pytorchs_fault(op):
    # Its gradient for what as_strided_scatter overwrites fails its own gradcheck.
    if op["name"] == "as_strided_scatter":
        return op["detail"].startswith("gradient of args[0] at")
    # At a pole of the trigamma function it gives a large number, and not infinity.
    return op["name"].startswith("polygamma.") and ", got inf (" in op["detail"]


@pytest.mark.parametrize("options", FLOORS)
def test_the_score_holds(options, run_python, tmp_path):
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    command = ["-m", "parity.support.opscore", options, "--json=score.json"]
    process = run_python(command, env={"PYTHONPATH": ":".join(paths)}, status=None, timeout=1800)
    assert (tmp_path / "score.json").exists(), process.stderr
    score = json.loads((tmp_path / "score.json").read_text())
    faults = [
        f"{op['outcome']} {op['name']}: {op['case']}: {op['detail']}"
        for op in score["ops"]
        if op["outcome"] in ("wrong", "crash") and not is_pytorchs_fault(op)
    ]
    assert not faults, "\n".join(faults)
    assert score["totals"]["pass"] >= FLOORS[options], process.stdout
