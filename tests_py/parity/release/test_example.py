"""The digits example, beside PyTorch."""

import re

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples" / "train_digits.py"


@pytest.mark.parametrize("seed", ["0", "1"])
def test_first_20_losses_match_pytorch(run_python, seed):
    def losses(*launcher):
        options = ["--no-cuda", "--epochs", "1", "--log-interval", "1", "--seed", seed]
        printed = run_python([*launcher, EXAMPLE, *options]).stdout
        return [float(loss) for loss in re.findall(r"loss (\S+)", printed)[:20]]

    expected = losses()
    assert len(expected) == 20
    assert losses("-m", "gotensor") == pytest.approx(expected, abs=1e-3)
