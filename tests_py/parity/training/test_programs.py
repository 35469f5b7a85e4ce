"""Whole training programs, beside PyTorch."""

from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[1] / "support" / "training"


@pytest.mark.parametrize("name", ["convnet", "lstm", "transformer", "gan", "graphnet"])
def test_first_20_losses_match_pytorch(run_python, name):
    def losses(*launcher):
        printed = run_python([*launcher, PROGRAMS / f"{name}.py"]).stdout
        return [[float(loss) for loss in line.split()[1:]] for line in printed.splitlines()]

    expected = losses()
    assert len(expected) == 20
    assert losses("-m", "gotensor") == [pytest.approx(step, abs=1e-3) for step in expected]
