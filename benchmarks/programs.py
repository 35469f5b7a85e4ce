"""Times whole programs: the import, and the digits example."""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/train_digits.py"
ROWS = ("import", "digits, whole program", "digits, training loop")


def python(*arguments: str | Path, interpreter: str = sys.executable) -> str:
    """Runs a new interpreter, and returns what it prints."""
    process = subprocess.run([interpreter, *arguments], capture_output=True, text=True)
    if process.returncode != 0:
        raise SystemExit(process.stderr)
    return process.stdout


def measure(library: str) -> list[dict[str, Any]]:
    """A sample for each of ROWS."""
    code = f"from time import perf_counter as now; t = now(); import {library}; print(now() - t)"
    importing = float(python("-c", code))
    start = time.perf_counter()
    printed = python(*(["-m", "gotensor"] if library == "gotensor" else []), EXAMPLE, "--no-cuda")
    whole = time.perf_counter() - start
    [loop] = re.findall(r"trained in (\S+) s", printed)
    [accuracy] = re.findall(r"accuracy (\S+)%", printed)
    if float(accuracy) < 97:
        raise SystemExit(f"{library} reached only {accuracy}% on the digits")
    # Rounding differences grow as training goes on, so only the first loss printed is compared.
    result = [float(re.findall(r"loss (\S+)", printed)[0])]
    return [{"seconds": float(seconds), "result": result} for seconds in (importing, whole, loop)]
