"""Runs the sweep on both libraries, and prints its ratios, the worst first."""

import argparse
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import operators
from operators import Call
from programs import python
from tables import duration, print_table

LIBRARIES = ("torch", "gotensor")
# The libraries take turns after so many calls, so that a slow minute of the machine's hits both.
CALLS_IN_A_TURN = 120
# A burst of other load can spoil a short measurement, so the worst calls are timed again.
TIMED_AGAIN = 40
TOLERANCES = {"bfloat16": 2e-2, "float16": 2e-3, "float32": 1e-3, "complex64": 1e-3}


@dataclass
class Row:
    """One direction of a call, with each library's best time."""

    place: int
    name: str
    theirs: float = math.inf
    ours: float = math.inf

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def agree(call: Call, theirs: list[float], ours: list[float]) -> bool:
    scale = max((abs(x) for x in theirs if math.isfinite(x)), default=0)
    slack = TOLERANCES.get(call.dtype, 1e-9) * scale
    return len(theirs) == len(ours) and all(
        a == b or abs(a - b) <= slack or (math.isnan(a) and math.isnan(b))
        for a, b in zip(theirs, ours, strict=True)
    )


def measure(places: list[int], clock: str, rows: dict[str, Row], faults: set[str]) -> None:
    def run(library: str) -> list[dict[str, Any]]:
        script = Path(__file__).with_name("sweep.py")
        return json.loads(python(script, library, *map(str, places), "--clock", clock))

    calls = operators.calls()
    for place, theirs, ours in zip(places, *map(run, LIBRARIES), strict=True):
        call = calls[place]
        if "forward" not in theirs:
            faults.add(f"{call}: PyTorch raised {theirs['error']}")
        for direction in sorted(theirs.keys() - {"error"}):
            name = f"`{call.code}`, {call.dtype}" + (", backward" if direction != "forward" else "")
            if direction not in ours:
                faults.add(f"{name}: {ours.get('error', 'gotensor has no gradient')}")
                continue
            a, b = theirs[direction], ours[direction]
            if call.compared and not agree(call, a["result"], b["result"]):
                faults.add(f"{name}: the results differ")
            row = rows.setdefault(name, Row(place, name))
            row.theirs, row.ours = min(row.theirs, a["seconds"]), min(row.ours, b["seconds"])


def print_sweep(args: argparse.Namespace) -> None:
    places = [i for i, call in enumerate(operators.calls()) if re.search(args.only, str(call))]
    if not places:
        return
    rows: dict[str, Row] = {}
    faults: set[str] = set()
    for start in range(0, len(places), CALLS_IN_A_TURN):
        measure(places[start : start + CALLS_IN_A_TURN], args.clock, rows, faults)
    if len(places) > CALLS_IN_A_TURN:
        worst = sorted(rows.values(), key=lambda row: row.ratio)[:TIMED_AGAIN]
        measure(sorted({row.place for row in worst}), args.clock, rows, faults)
    ranked = sorted(rows.values(), key=lambda row: row.ratio)
    table = [
        {
            "Call": row.name,
            "PyTorch": duration(row.theirs),
            "gotensor": duration(row.ours),
            "Ratio": f"{row.ratio:.2f}",
        }
        for row in ranked
    ]
    print_table("operators", table)
    ratios = [row.ratio for row in ranked]
    slower, far = (sum(ratio < bound for ratio in ratios) for bound in (1, 0.7))
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}, worst {ratios[0]:.2f}.")
    print(f"Of {len(ratios)} ratios, {slower} are below 1 and {far} below 0.7.")
    if faults:
        raise SystemExit("\n".join(sorted(faults)))
