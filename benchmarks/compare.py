"""Runs the same code under gotensor, PyTorch and NumPy in turn. Start it with `make bench`.

Each sample is a new process. A ratio is the other library's time over gotensor's in one turn;
the tables give the median ratio and its range.
"""

import argparse
import dataclasses
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import cases
import programs
from cases import Case
from compiled import print_compiled
from programs import python
from sweep_report import print_sweep
from tables import duration, print_table

HERE = Path(__file__).resolve().parent
GROUPS = [*cases.GROUPS, "compiled", "models", "memory", "programs", "operators"]

# For each library, its sample of one case in each turn.
Samples = dict[str, list[dict[str, Any]]]


def measure(library: str, chosen: list[Case], device: str, *options: str) -> list[dict[str, Any]]:
    fields = json.dumps([dataclasses.asdict(case) for case in chosen])
    return json.loads(python(HERE / "measure.py", library, fields, "--device", device, *options))


def require_agreement(case: Case, ours: list[float], theirs: list[float]) -> None:
    scale = max(map(abs, theirs))
    worst = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    if not worst <= case.tolerance * scale:
        raise SystemExit(f"{case.name}: the results differ by {worst}, on a scale of {scale}")


def take_turns(
    chosen: list[Case], turns: int, run: Callable[[str, list[Case]], list[dict[str, Any]]]
) -> dict[Case, Samples]:
    found: dict[Case, Samples] = {case: {} for case in chosen}
    for turn in range(turns):
        for library in ("torch", "gotensor", "numpy", "onnx")[:: -1 if turn % 2 else 1]:
            if known := [case for case in chosen if case.runs_on(library)]:
                for case, sample in zip(known, run(library, known), strict=True):
                    found[case].setdefault(library, []).append(sample)
    for case, samples in found.items():
        for others in samples.values():
            require_agreement(case, samples["gotensor"][0]["result"], others[0]["result"])
    return found


def print_times(title: str, found: dict[Case, Samples], peaks: tuple[float, float] | None) -> None:
    rows, medians = [], []
    for case, samples in found.items():
        times = {name: [sample["seconds"] for sample in each] for name, each in samples.items()}
        ratios = {
            name: [theirs / ours for theirs, ours in zip(each, times["gotensor"], strict=True)]
            for name, each in times.items()
        }
        ours, share = median(times["gotensor"]), ""
        if peaks and case.flops:
            peak = peaks[0] / (2 if "double" in case.setup else 1)
            share = f"{case.flops / ours / peak:.0%} of FMA"
        elif peaks and case.moved:
            share = f"{case.moved / ours / peaks[1]:.0%} of copy"
        ratio = median(ratios["torch"])
        if "frozen" not in case.name:  # The means are for programs that run unedited.
            medians.append(ratio)
        rows.append(
            {
                "Case": case.name,
                "PyTorch": duration(median(times["torch"])),
                "gotensor": duration(ours),
                "Ratio": f"{ratio:.2f}",
                "Range": f"{min(ratios['torch']):.2f} to {max(ratios['torch']):.2f}",
                "NumPy's ratio": f"{median(ratios['numpy']):.2f}" if "numpy" in ratios else "",
                "ONNX Runtime's ratio": f"{median(ratios['onnx']):.2f}" if "onnx" in ratios else "",
                "Share of the peak": share,
            }
        )
    print_table(title, rows)
    if medians and title in ("small", "large", "training", "models"):
        print(f"\nGeometric mean {geometric_mean(medians):.2f}, worst {min(medians):.2f}.")


def print_memory(args: argparse.Namespace) -> None:
    def peak(library: str, case: Case) -> float:
        return measure(library, [case], args.device, "--memory")[0]["bytes"] / 2**20

    rows = []
    for case, larger in zip(cases.training(1), cases.training(10), strict=True):
        if re.search(args.only, case.name):
            usual, long = (s["seconds"] for s in measure("gotensor", [case, larger], args.device))
            row = {"Step": case.name}
            for size, each in (("", case), (", 10 times the batch", larger)):
                row[f"PyTorch{size}"] = f"{peak('torch', each):.1f} MiB"
                row[f"gotensor{size}"] = f"{peak('gotensor', each):.1f} MiB"
            rows.append(row | {"gotensor's time grows by": f"{long / usual:.1f}"})
    if rows:
        print_table("memory", rows)
    kept, dropped = (
        peak("gotensor", Case("", "step()", setup=f"step = models.deep_backward(T, device, {on})"))
        for on in (False, True)
    )
    print(f"\nA 50-layer net's backward: {kept:.0f} MiB, and with dropping {dropped:.0f} MiB.")


def machine_peaks() -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        program, options = f"{folder}/machine", ["-O2", "-march=native", "-fopenmp"]
        subprocess.run(["cc", *options, HERE / "machine.c", "-lm", "-o", program], check=True)
        flops, bandwidth = map(float, subprocess.check_output([program, str(cases.BYTES)]).split())
    print(
        f"\nThe peaks: {flops / 1e9:.0f} GFLOP/s in float32, {bandwidth / 1e9:.0f} GB/s in a copy."
    )
    return flops, bandwidth


def print_models(args: argparse.Namespace) -> None:
    def run(library: str, chosen: list[Case]) -> list[dict[str, Any]]:
        launcher = ["-m", "gotensor"] if library == "gotensor" else []
        options = ["--clock", args.clock, *(["--onnx"] if library == "onnx" else [])]
        command = [*launcher, HERE / "real_models.py", *(case.code for case in chosen), *options]
        return json.loads(python(*command, interpreter=args.models_python))

    if chosen := [case for case in cases.REAL_MODELS if re.search(args.only, case.name)]:
        print_times("models", take_turns(chosen, args.model_turns, run), None)


def print_group(group: str, args: argparse.Namespace) -> None:
    if group == "programs":
        programs.measure("gotensor")  # This writes the bytecode.
        rows = [Case(name, "", tolerance=1e-2) for name in programs.ROWS]
        print_times(group, take_turns(rows, args.turns, lambda n, _: programs.measure(n)), None)
        return
    chosen = [case for case in cases.GROUPS[group] if re.search(args.only, case.name)]
    if args.device != "cpu":
        # On a GPU, attention's dropout draws other numbers than PyTorch's, which shows in the loss.
        changes = {"numpy": ""} | ({"tolerance": 5e-2} if group == "training" else {})
        chosen = [dataclasses.replace(case, **changes) for case in chosen]
        chosen += cases.CUDA_ONLY if group == "large" else []
    if chosen:
        peaks = machine_peaks() if group == "large" and args.device == "cpu" else None
        budget = "--budget", "1" if group in ("training", "beyond") else "0.25"
        found = take_turns(chosen, args.turns, lambda n, c: measure(n, c, args.device, *budget))
        print_times(group, found, peaks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--only", default="", help="a pattern for the cases' names")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--model-turns", type=int, default=3)
    parser.add_argument("--models-python", default=sys.executable, help="one with transformers")
    parser.add_argument(
        "--clock",
        choices=["wall", "cpu"],
        default="wall",
        help="for operators and models; on a busy machine, use cpu with one thread",
    )
    args = parser.parse_args()
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ[variable] = str(args.threads)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{models[0] if models else platform.machine()}, {args.threads} threads, {args.device}")
    print(f"Python {platform.python_version()}, load average {os.getloadavg()[0]:.2f}")
    for name in ("torch", "gotensor", "numpy"):
        print(name, python("-c", f"import {name}; print({name}.__version__)"), end="")
    on_cpu_only = {"models": print_models, "operators": print_sweep}
    for group in args.groups:
        if group == "memory":
            print_memory(args)
        elif group == "compiled":
            print_compiled(
                lambda case: bool(re.search(args.only, case.name)),
                args.model_turns,
                lambda library, chosen, *options: measure(library, chosen, args.device, *options),
                require_agreement,
            )
        elif group not in on_cpu_only:
            print_group(group, args)
        elif args.device == "cpu":
            on_cpu_only[group](args)


if __name__ == "__main__":
    main()
