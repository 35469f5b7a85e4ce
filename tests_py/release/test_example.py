"""The digits example, as a user runs it."""

import re

from support import ROOT

EXAMPLE = ROOT / "examples" / "train_digits.py"


def test_digits_reach_97_percent_on_held_out_images(run_python):
    printed = run_python(["-m", "gotensor", EXAMPLE, "--no-cuda"]).stdout
    correct, total = re.search(r"held-out accuracy .* \((\d+)/(\d+)\)", printed).groups()
    assert int(correct) / int(total) >= 0.97
