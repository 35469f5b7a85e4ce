"""Loading a pretrained model takes no more memory than under PyTorch."""

PROGRAM = """
import resource
from transformers import AutoModelForCausalLM
model = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", dtype=DTYPE)
total = sum(parameter.sum().item() for parameter in model.parameters())
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def test_from_pretrained_peaks_no_higher(on_both):
    for dtype in ("float32", "bfloat16"):
        theirs, ours = on_both("-c", f"DTYPE = {dtype!r}{PROGRAM}")
        print(f"{dtype}: {ours >> 10} MiB, against PyTorch's {theirs >> 10}")
        assert ours <= theirs
