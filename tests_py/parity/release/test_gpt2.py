"""The GPT-2 example, beside PyTorch."""

import numpy as np

from support import ROOT

EXAMPLE = ROOT / "examples" / "gpt2.py"

# One process generates, and then saves the logits for all that it wrote.
DRIVER = """
import runpy, sys, numpy, torch

example = runpy.run_path(sys.argv[1])
model, tokenizer = example["load"]("distilbert/distilgpt2")
tokens = tokenizer.encode("The capital of France is").ids
tokens += example["generate"](model, tokens, 16)
with torch.no_grad():
    logits, _ = model(torch.tensor([tokens]))
numpy.savez(sys.argv[2], tokens=tokens, logits=logits[0].numpy())
"""


def test_greedy_tokens_and_logits_match_pytorch(run_python, tmp_path):
    (tmp_path / "driver.py").write_text(DRIVER)
    run_python(["driver.py", EXAMPLE, "theirs.npz"], timeout=600)
    run_python(["-m", "gotensor", "driver.py", EXAMPLE, "ours.npz"])
    ours, theirs = (np.load(tmp_path / name) for name in ("ours.npz", "theirs.npz"))
    assert ours["tokens"].tolist() == theirs["tokens"].tolist()
    np.testing.assert_allclose(ours["logits"], theirs["logits"], rtol=0, atol=1e-3)
    # What came from cached keys and values is what one pass over the whole text predicts.
    assert ours["logits"].argmax(1)[-17:-1].tolist() == ours["tokens"][-16:].tolist()


def test_the_command_continues_a_prompt(run_python):
    options = ["--no-cuda", "--tokens", "2", "One, two, three,"]
    printed = run_python(["-m", "gotensor", EXAMPLE, *options], timeout=600).stdout
    assert printed == "One, two, three, four,\n"
