"""The old GAN example, beside PyTorch."""

from support import ROOT

EXAMPLE = ROOT / "examples" / "old_gan.py"


def test_pytorch_stops_on_the_old_gan(run_python):
    failed = run_python([EXAMPLE], status=1)
    assert "transform(image)" in failed.stderr and "gotensor" not in failed.stderr.splitlines()[-1]
