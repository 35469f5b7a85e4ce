"""The command line and its report."""

import argparse
import json
import re
import signal
import sys
from collections import Counter
from pathlib import Path

import torch

from . import __doc__ as summary
from .scoring import EXCLUDED, OUTCOMES, Result, supervise


def report(results: list[Result], opts: argparse.Namespace) -> bool:
    """Print the score, write --json, and say whether the score is acceptable."""
    for r in results:
        if opts.verbose and r.outcome != "pass":
            print(f"{r.outcome} {r.name}\n    {r.case}\n    {' '.join(r.detail.split())[:300]}")
    groups: dict[str, list[Result]] = {}
    for r in sorted(results, key=lambda r: (r.compared == "shape only", r.namespace)):
        group = "random/empty (shape only)" if r.compared == "shape only" else r.namespace
        groups.setdefault(group, []).append(r)
    print(f"{'':26}" + "".join(f"{title:>8}" for title in ("ops", *OUTCOMES)))
    for group, members in groups.items():
        row = [len(members), *(sum(r.outcome == o for r in members) for o in OUTCOMES)]
        print(f"{group:26}" + "".join(f"{n:8}" for n in row))
    for outcome in ("wrong", "crash"):
        if names := [r.name for r in results if r.outcome == outcome]:
            print(f"{outcome}: {', '.join(names)}")
    if mixed := sum(r.compared == "mixed" for r in results):
        print(f"ops with some random samples (those compare shape and dtype only): {mixed}")
    same, errors = sum(r.same_exception for r in results), sum(r.error_inputs for r in results)
    print(f"error inputs raising the same exception class: {same}/{errors}")
    n = Counter(r.outcome for r in results)
    if opts.json:
        settings = vars(opts) | {"only": opts.only.pattern, "torch": torch.__version__}
        totals = {"ops": len(results)} | {outcome: n[outcome] for outcome in OUTCOMES}
        document = {"settings": settings, "totals": totals, "ops": [vars(r) for r in results]}
        opts.json.write_text(json.dumps(document, indent=1, default=str) + "\n")
    failures = ", ".join(f"{n[outcome]} {outcome}" for outcome in OUTCOMES[1:])
    print(f"opscore: {n['pass']}/{len(results)} pass, {failures}")
    return n["wrong"] == 0 and n["crash"] == 0 and n["pass"] >= opts.min_pass


def main() -> int:
    excluded = "".join(f"\n  {pattern:48}{why}" for pattern, why in EXCLUDED.items())
    parser = argparse.ArgumentParser(
        description=f"{summary}\nNot scored:{excluded}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--module", default="gotensor", help="the candidate (default: %(default)s)")
    add("--device", default="cpu", choices=("cpu", "cuda"), help="for the candidate's tensors")
    add("--dtypes", default="float32,int64,bool", help="default: %(default)s")
    add("--grad", action="store_true", help="also compare gradients, in float64")
    add("--only", default="", metavar="REGEX", help="score the ops whose name matches")
    add("--seed", type=int, default=0, help="changes the samples' values and selection")
    add("--max-samples", type=int, default=100, help="per op and dtype; 0: all (%(default)s)")
    add("--timeout", type=float, default=30, help="seconds for one call (%(default)s)")
    add("--min-pass", type=int, default=0, help="fail if fewer ops pass")
    add("--json", type=Path, metavar="FILE", help="write every op's result here")
    add("--verbose", action="store_true", help="show each failing op's first failing sample")
    opts = parser.parse_args()
    opts.dtypes = [getattr(torch, name, None) for name in opts.dtypes.split(",")]
    if not all(isinstance(dtype, torch.dtype) for dtype in opts.dtypes):
        parser.error("--dtypes takes names such as float32,int64")
    if opts.max_samples < 0 or opts.timeout <= 0:
        parser.error("--max-samples cannot be negative and --timeout must be positive")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the worker is ended too
    try:
        opts.only = re.compile(opts.only)
        if not (results := supervise(opts)):
            parser.exit(2, "opscore: no op matches --only and --dtypes\n")
    except (re.error, ChildProcessError) as error:
        parser.exit(2, f"opscore: no score: {error}\n")
    return 0 if report(results, opts) else 1


if __name__ == "__main__":
    sys.exit(main())
