"""On PyTorch's operator samples nothing is wrong, nothing crashes, and the same operators pass."""

import json
import os
from pathlib import Path

import pytest

OTHER_DTYPES = ["float64", "float16", "bfloat16", "uint8", "int32", "complex64"]
OPTIONS = ["--grad", *(f"--dtypes={dtype}" for dtype in OTHER_DTYPES)]

# For each set of options: how many operators are scored, and which of them don't pass.
RECORD = Path(__file__).with_name("opscore.json")
REWRITE = 'make parity ARGS="-k test_opscore --record-opscore"'


def is_pytorchs_fault(op):
    # Its gradient for what as_strided_scatter overwrites fails its own gradcheck.
    if op["name"] == "as_strided_scatter":
        return op["detail"].startswith("gradient of args[0] at")
    # At a pole of the trigamma function it gives a large number, and not infinity.
    return op["name"].startswith("polygamma.") and ", got inf (" in op["detail"]


@pytest.mark.parametrize("options", OPTIONS)
def test_only_the_recorded_operators_fail(options, run_python, tmp_path, pytestconfig):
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

    failing = {op["name"]: op["detail"] for op in score["ops"] if op["outcome"] != "pass"}
    record = json.loads(RECORD.read_text())
    if pytestconfig.getoption("--record-opscore"):
        record[options] = {"scored": len(score["ops"]), "failing": sorted(failing)}
        RECORD.write_text(json.dumps(record, indent=1) + "\n")
    known = set(record[options]["failing"])
    regressions = [f"{name}: {detail}" for name, detail in failing.items() if name not in known]
    assert not regressions, "\n".join(regressions)
    gains = sorted(known - failing.keys())
    assert not gains, f"{gains} now pass. Record that with: {REWRITE}"
    assert len(score["ops"]) == record[options]["scored"], process.stdout
