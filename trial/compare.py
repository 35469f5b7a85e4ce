"""Runs cases on gotensor and on PyTorch, and measures both against PyTorch in float64."""

import argparse
import sys
import traceback
from typing import Any

import numpy as np

import gotensor
from bench import Bench
from cases import FAMILIES, Case

# An error is the greatest difference from the exact result, over that result's greatest size.
# gotensor's may be this many times PyTorch's, or else the floor for its dtype.
FACTOR = 8
FLOORS = {"float64": 1e-9, "float32": 1e-5, "float16": 2**-9, "bfloat16": 2**-6}


def results_of(case: Case, bench: Bench) -> list[np.ndarray]:
    def array(tensor: Any) -> np.ndarray:
        tensor = tensor.detach().cpu()
        return (tensor.float() if tensor.dtype == bench.T.bfloat16 else tensor).numpy()

    try:
        return [array(tensor) for tensor in case(bench)]
    finally:
        bench.T.cuda.empty_cache()


def error_of(result: np.ndarray, exact: np.ndarray) -> float:
    if result.shape != exact.shape:
        return np.inf
    if exact.dtype.kind != "f":
        return 0 if np.array_equal(result, exact) else np.inf
    return float(np.abs(result - exact).max() / np.abs(exact).max())


def compare(torch: Any, case: Case, dtype: str, small: bool) -> tuple[str, str]:
    """Returns a verdict, and the figures behind it."""
    try:
        exact = theirs = results_of(case, Bench(torch, dtype, small=small, exact=True))
        if dtype in FLOORS and dtype != "float64":
            theirs = results_of(case, Bench(torch, dtype, small=small))
    except torch.OutOfMemoryError:
        return "skipped", "PyTorch ran out of memory"
    ours = results_of(case, Bench(gotensor, dtype, small=small))

    faults, errors = [], []
    for number, (our, their, wanted) in enumerate(zip(ours, theirs, exact, strict=True)):
        errors.append((error := error_of(our, wanted), usual := error_of(their, wanted)))
        bound = max(FACTOR * usual, FLOORS.get(dtype, 0)) if wanted.dtype.kind == "f" else 0
        if not error <= bound < np.inf:
            faults.append(f"result {number} has error {error:.1e}, and PyTorch's {usual:.1e}")
    if faults:
        return "FAILED", "; ".join(faults)
    return "ok", "error {:.1e}, and PyTorch's {:.1e}".format(*np.max(errors, axis=0))


def run_alone(case: Case, dtype: str) -> tuple[str, str]:
    results = results_of(case, Bench(gotensor, dtype, small=True))
    finite = all(np.isfinite(result).all() for result in results)
    return ("ok", "finite") if finite else ("FAILED", "a result is not finite")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="+", choices=list(FAMILIES))
    parser.add_argument("--small", action="store_true", help="tiny sizes, in one dtype each")
    parser.add_argument("--alone", action="store_true", help="tiny sizes, and without PyTorch")
    options, failed = parser.parse_args(), False
    gotensor.cuda.init()
    gotensor.backends.cudnn.allow_tf32 = False
    if not options.alone:
        import torch

        torch.backends.cudnn.allow_tf32 = False
        print(
            f"PyTorch {torch.__version__}, on the {'GPU' if torch.cuda.is_available() else 'CPU'}"
        )
    for case, dtypes in (entry for family in options.families for entry in FAMILIES[family]):
        for dtype in dtypes[:1] if options.small else dtypes:
            try:
                if options.alone:
                    verdict, figures = run_alone(case, dtype)
                else:
                    verdict, figures = compare(torch, case, dtype, options.small)
            except Exception:
                verdict, figures = "FAILED", traceback.format_exc()
            print(f"{verdict:7} {case.__name__}, {dtype}: {figures}")
            failed |= verdict == "FAILED"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
