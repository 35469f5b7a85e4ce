"""The table for `compile`, beside both libraries' eager code and PyTorch's own compiler."""

import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any
from unittest.mock import patch

import cases
from cases import Case
from tables import duration, print_table

# Takes a library, some cases and options of measure.py, and gives a sample of each case.
Measure = Callable[..., list[dict[str, Any]]]

# Each formula's operands, where R is the number of rows of 1,024 floats that the largest has.
OPERANDS = {
    "gelu": "R, 1024",
    "swiglu": "R, 1024; R, 1024",
    "rms_norm": "R, 1024; 1024",
    "layer_norm": "R, 1024; 1024; 1024",
    "masked_softmax": "R, 1024; 1024",
    "rotary": "4, R // 4, 16, 64; R // 4, 64; R // 4, 64",
    "huber": "R, 1024; R, 1024",
    "divergence": "R, 1024; R, 1024",
    "activated_product": "16 * R, 32; 32, 64; 64",
}
USUAL_MEGABYTES = 16


def formulas(megabytes: int, has_gradients: bool) -> list[Case]:
    """Only the formula is compiled, so the backward pass comes after the call, as is usual."""
    found = []
    for name, operands in OPERANDS.items():
        draws = ", ".join(f"T.randn({shape})" for shape in operands.split(";"))
        setup = f"import formulas; R = {256 * megabytes}; x = [t.to(device) for t in [{draws}]]\n"
        setup += f"f = wrap(formulas.{name}); step = lambda: f(T, *x)\n"
        if has_gradients:
            setup += f"step = formulas.with_gradients(T, f, formulas.{name}(T, *x), *x)"
        title = f"{name}, {megabytes} MB" + (", with gradients" if has_gradients else "")
        found.append(Case(title, "step()", setup=setup, tolerance=1e-3))
    return found


def parts() -> dict[str, list[Case]]:
    found = {
        f"{size} MB" + (", with gradients" if has_gradients else ""): formulas(size, has_gradients)
        for size in (USUAL_MEGABYTES, 4 * USUAL_MEGABYTES)
        for has_gradients in (False, True)
    }
    steps = [
        Case(case.name, "step()", setup=f"{case.setup}; step = wrap(step)", tolerance=1e-3)
        for case in cases.training(1)
    ]
    return found | {"training steps": steps}


def print_compiled(
    chosen: Callable[[Case], bool], turns: int, measure: Measure, agree: Callable[..., None]
) -> None:
    rows, everything, slowest = [], [], 0.0
    for title, part in parts().items():
        if not (part := list(filter(chosen, part))):
            continue
        sides = [("torch",), ("gotensor",), ("gotensor", "--compile")]
        samples = [[measure(side[0], part, *side[1:]) for side in sides] for _ in range(turns)]
        theirs = inductor(part, measure) if not title.startswith("64") else None
        ratios = []
        for i, case in enumerate(part):
            agree(case, samples[0][2][i]["result"], samples[0][0][i]["result"])
            times = [[side[i]["seconds"] for side in turn] for turn in samples]
            ratios.append(median(torch / compiled for torch, _, compiled in times))
            slowest = max(slowest, median(compiled / eager for _, eager, compiled in times))
            torch, eager, compiled = (duration(median(side)) for side in zip(*times, strict=True))
            rows.append(
                {"Case": case.name, "PyTorch": torch, "gotensor": eager, "Compiled": compiled}
                | {
                    "Ratio": f"{ratios[-1]:.2f}",
                    "First result": duration(samples[0][2][i]["first"]),
                }
                | {"PyTorch compiled": duration(theirs[i]["seconds"]) if theirs else ""}
                | {"Its first result": duration(theirs[i]["first"]) if theirs else ""}
            )
        everything += ratios
        print(f"\n{title}: geometric mean {geometric_mean(ratios):.2f}", end="", flush=True)
    if rows:
        print_table("compiled", rows)
        print(f"\nGeometric mean {geometric_mean(everything):.2f}, worst {min(everything):.2f}.")
        print(f"Compiled takes at most {slowest:.2f} times gotensor's eager time.")


def inductor(part: list[Case], measure: Measure) -> list[dict[str, Any]]:
    """One sample of PyTorch's compiler, which starts with an empty cache."""
    # conda-forge's build keeps its vector functions apart. Without them it compiles scalar loops.
    preload = " ".join(map(str, Path(sys.prefix).glob("lib/libsleef.so")))
    with (
        tempfile.TemporaryDirectory() as cache,
        patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=cache, LD_PRELOAD=preload),
    ):
        return measure("torch", part, "--compile")
