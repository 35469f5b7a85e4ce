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


@pytest.mark.parametrize("job", JOBS)
def test_a_job_gives_pytorchs_figures(job, on_both):
    theirs, ours = on_both(job)
    assert theirs and ours.keys() == theirs.keys()
    for name, figures in theirs.items():
        assert ours[name] == pytest.approx(figures, rel=1e-3, abs=1e-4), name
