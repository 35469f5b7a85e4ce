"""Times gotensor beside PyTorch on the CPU. Run it with `make bench`.

Each sample is a new process, and the two libraries take turns. A ratio is PyTorch's time over
gotensor's in one turn; the table gives the median ratio and its range.
"""

import argparse
import json
import math
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
LIBRARIES = ("torch", "gotensor")


@dataclass
class Sample:
    seconds: dict[str, float]
    """The time of each row of the table that the run measures."""
    result: list[float]
    """Numbers on which the two libraries must agree."""


def python(*arguments: str | Path) -> str:
    process = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if process.returncode != 0:
        raise SystemExit(process.stderr)
    return process.stdout


def time_import(library: str) -> Sample:
    code = f"from time import perf_counter as now; t = now(); import {library}; print(now() - t)"
    return Sample({"import": float(python("-c", code))}, [])


def time_digits(library: str) -> Sample:
    launcher = ["-m", "gotensor"] if library == "gotensor" else []
    start = time.perf_counter()
    printed = python(*launcher, HERE.parent / "examples/train_digits.py", "--no-cuda")
    whole = time.perf_counter() - start
    [loop] = re.findall(r"trained in (\S+) s", printed)
    [accuracy] = re.findall(r"accuracy (\S+)%", printed)
    if float(accuracy) < 97:
        raise SystemExit(f"{library} reached only {accuracy}% on the digits")
    # Rounding differences grow as training goes on, so only the first loss printed is compared.
    first_loss = re.findall(r"loss (\S+)", printed)[0]
    seconds = {"digits, whole program": whole, "digits, training loop": float(loop)}
    return Sample(seconds, [float(first_loss)])


def time_call(case: str, row: str, library: str) -> Sample:
    printed = python(HERE / "measure.py", library, case, os.environ["OMP_NUM_THREADS"])
    seconds, result = json.loads(printed)
    return Sample({row: seconds}, result)


# Each case has its way to take a sample, and the relative tolerance of its result.
CASES: dict[str, tuple[Callable[[str], Sample], float]] = {
    "import": (time_import, 0),
    "digits": (time_digits, 1e-2),
    "add": (partial(time_call, "add", "a + b, 16 floats"), 0),
    "isinstance": (partial(time_call, "isinstance", "isinstance(x, FloatTensor)"), 0),
    "gemm": (partial(time_call, "gemm", "float32 GEMM, n = 1024"), 1e-5),
}


def take_turn(case: str, turn: int) -> tuple[Sample, Sample]:
    sample, tolerance = CASES[case]
    order = LIBRARIES if turn % 2 else reversed(LIBRARIES)
    samples = {library: sample(library) for library in order}
    theirs, ours = samples["torch"], samples["gotensor"]
    for expected, actual in zip(theirs.result, ours.result, strict=True):
        if not math.isclose(expected, actual, rel_tol=tolerance):
            raise SystemExit(f"{case}: PyTorch gives {expected}, and gotensor {actual}")
    return theirs, ours


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.4g} {unit}"
    return f"{seconds / 1e-9:.0f} ns"


def print_rows(turns: list[tuple[Sample, Sample]]) -> None:
    for row in turns[0][0].seconds:
        pairs = [(theirs.seconds[row], ours.seconds[row]) for theirs, ours in turns]
        theirs, ours = (duration(median(times)) for times in zip(*pairs, strict=True))
        ratios = [their_time / our_time for their_time, our_time in pairs]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {row} | {theirs} | {ours} | {median(ratios):.2f} | {spread} |", flush=True)


def print_setting(args: argparse.Namespace) -> None:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    theirs, ours = (python("-c", f"import {name} as m; print(m.__version__)") for name in LIBRARIES)
    print(f"{models[0] if models else platform.machine()}, {len(os.sched_getaffinity(0))} cores")
    print(f"Python {platform.python_version()}, PyTorch {theirs.strip()}, gotensor {ours.strip()}")
    print(f"{args.threads} threads, {args.repeats} turns, load average {os.getloadavg()[0]:.2f}\n")
    print("| Case | PyTorch | gotensor | Times faster | Range |\n|---|---|---|---|---|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "GOMAXPROCS"):
        os.environ[variable] = str(args.threads)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    print_setting(args)
    for case in args.cases:
        # The first turn fills the file cache and writes bytecode, and is left out.
        print_rows([take_turn(case, turn) for turn in range(args.repeats + 1)][1:])


if __name__ == "__main__":
    main()
