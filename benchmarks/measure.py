"""Measures cases on one library, and prints JSON.

compare.py starts it afresh for each sample, so that the libraries' threads never compete.
"""

import argparse
import importlib
import json
import re
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cases
import models

CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


def scope_for(case: cases.Case, name: str, device: str, compiles: bool = False) -> dict[str, Any]:
    """The case's names. NumPy gets the values that the others draw."""
    library = importlib.import_module("gotensor" if name == "numpy" else name)
    library.manual_seed(0)
    if device != "cpu":  # Results must agree, so PyTorch keeps float32's precision too.
        library.backends.cudnn.allow_tf32 = False
    scope = {"T": library, "F": library.nn.functional, "models": models, "device": device}
    scope |= {"legacy": library if device == "cpu" else library.cuda, "is_ours": name == "gotensor"}
    scope["wrap"] = library.compile if compiles else lambda fn: fn
    for operand, shape in re.findall(r"(\w+)=(\S+)", case.shapes):
        scope[operand] = library.randn(*map(int, shape.split("x"))).to(device)
    exec(case.setup, scope)
    if name == "numpy":
        np = scope["np"] = importlib.import_module("numpy")
        scope |= {key: np.array(x.numpy()) for key, x in scope.items() if library.is_tensor(x)}
    return scope


def sample_of(result: Any) -> list[float]:
    """A few hundred of a result's values, from all over it."""
    if isinstance(result, int):
        return [result]
    if isinstance(result, tuple):
        return list(result)
    flat = result.reshape(-1)
    return flat[:: len(flat) // 331 + 1].tolist()


def best_time(run: Callable[[], Any], budget: float, clock: Callable[[], float]) -> float:
    """The shortest of at least two calls, for something long enough to time call by call."""
    times: list[float] = []
    while len(times) < 2 or sum(times) < budget:
        start = clock()
        run()
        times.append(clock() - start)
    return min(times)


def time_case(
    case: cases.Case, name: str, device: str, budget: float, compiles: bool
) -> dict[str, Any]:
    scope = scope_for(case, name, device, compiles)
    code = {"numpy": case.numpy, "gotensor": case.ours or case.code}.get(name, case.code)
    start = time.perf_counter()
    result = sample_of(eval(code, scope))
    first, timer = time.perf_counter() - start, timeit.Timer(code, globals=scope)
    # A long first call may have been importing, so only the second tells. Either may be compiling.
    if first > 1 and device == "cpu" and not compiles and (second := timer.timeit(1)) > 1:
        return {"seconds": second, "first": first, "result": result}

    def seconds_each(calls: int) -> float:
        start = time.perf_counter()
        timer.timeit(calls)
        if device != "cpu":
            scope["T"].cuda.synchronize()
        return (time.perf_counter() - start) / calls

    seconds_each(2)
    # Other load on the machine comes in bursts, so the best of many short runs is the steadiest.
    calls = 1
    while seconds_each(calls) * calls < 2e-3:
        calls *= 2
    deadline, times = time.perf_counter() + budget, []
    while len(times) < 3 or time.perf_counter() < deadline:
        times.append(seconds_each(calls))
    return {"seconds": min(times), "first": first, "result": result}


def resident_bytes(field: str) -> int:
    [size] = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(size)


def peak_memory(case: cases.Case, name: str, device: str) -> dict[str, Any]:
    """How far some steps take the process's peak above what it held before the first."""
    scope = scope_for(case, name, device)
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = resident_bytes("VmRSS")
    for _ in range(5):
        result = eval(case.code, scope)
    grown = resident_bytes("VmHWM") - before
    if device != "cpu":
        grown = scope["T"].cuda.max_memory_allocated()
    return {"bytes": grown, "result": sample_of(result)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["torch", "gotensor", "numpy"])
    parser.add_argument("cases", type=json.loads, help="a list of Case's fields")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--budget", type=float, default=0.25, help="seconds for each case")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--compile", action="store_true", help="make the cases' `wrap` compile")
    args = parser.parse_args()
    chosen = [cases.Case(**fields) for fields in args.cases]
    if args.memory:
        found = [peak_memory(case, args.library, args.device) for case in chosen]
    else:
        found = [
            time_case(case, args.library, args.device, args.budget, args.compile) for case in chosen
        ]
    print(json.dumps(found))


if __name__ == "__main__":
    main()
