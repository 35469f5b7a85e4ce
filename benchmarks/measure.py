"""Times one small case on one library, and prints the seconds and the result as JSON.

compare.py starts it afresh for each sample, so that the two libraries' threads never compete.
"""

import importlib
import json
import sys
import time
import timeit
from types import ModuleType

Measurement = tuple[float, list[float]]


def per_call(statement: str, **names: object) -> float:
    timer = timeit.Timer(statement, globals=names)
    calls, _ = timer.autorange()  # About 0.2 s of them. This is also the warm-up.
    # Other load on the machine comes in bursts, so the best of many short runs is the steadiest.
    calls = max(calls // 100, 1)
    deadline, best = time.perf_counter() + 1.5, timer.timeit(calls)
    while time.perf_counter() < deadline:
        best = min(best, timer.timeit(calls))
    return best / calls


def add(library: ModuleType) -> Measurement:
    a, b = library.rand(16), library.rand(16)
    return per_call("a + b", a=a, b=b), (a + b).tolist()


def check_type(library: ModuleType) -> Measurement:
    x, kind = library.rand(16), library.FloatTensor
    answers = [isinstance(x, kind), isinstance(x.double(), kind)]
    return per_call("isinstance(x, kind)", x=x, kind=kind), [float(answer) for answer in answers]


def gemm(library: ModuleType) -> Measurement:
    a, b = library.rand(1024, 1024), library.rand(1024, 1024)
    product = a @ b
    return per_call("a @ b", a=a, b=b), product.sum(0).tolist() + product[:, -1].tolist()


def main() -> None:
    name, case, threads = sys.argv[1:]
    library = importlib.import_module(name)
    if library.get_num_threads() != int(threads):
        raise SystemExit(f"{name} runs {library.get_num_threads()} threads, not {threads}")
    library.manual_seed(0)
    cases = {"add": add, "isinstance": check_type, "gemm": gemm}
    print(json.dumps(cases[case](library)))


if __name__ == "__main__":
    main()
