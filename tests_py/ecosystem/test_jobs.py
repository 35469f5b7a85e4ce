"""Each library's job gives PyTorch's figures.

A job is an ordinary program. Its last line of output is a JSON object of lists of numbers.
"""

from pathlib import Path

import pytest

QUICK = {"transformers_trainer", "lightning_fit", "torchvision_models", "gpytorch_regression"}
JOBS = [
    pytest.param(path, id=path.stem, marks=[pytest.mark.quick] * (path.stem in QUICK))
    for path in sorted(Path(__file__).with_name("jobs").glob("*.py"))
]


def assert_agree(theirs, ours):
    assert theirs and ours.keys() == theirs.keys()
    for name, figures in theirs.items():
        assert ours[name] == pytest.approx(figures, rel=1e-3, abs=1e-4), name


@pytest.mark.parametrize("job", JOBS)
def test_a_job_gives_pytorchs_figures(job, on_both):
    assert_agree(*on_both(job))


# The job's whole program is the compiled function.
COMPILED = """if True:
    import runpy, sys, torch
    sys.argv = sys.argv[1:]
    wrap = torch.compile if torch.__spec__.name == "gotensor" else lambda fn: fn
    wrap(runpy.run_path)(sys.argv[0], run_name="__main__")
"""


@pytest.mark.parametrize("job", [job.values[0] for job in JOBS], ids=lambda path: path.stem)
def test_a_job_gives_them_under_compile_too(job, on_both, tmp_path):
    (program := tmp_path / "compiled.py").write_text(COMPILED)
    assert_agree(*on_both(program, job))
