import argparse
import sys
from collections import Counter

from support import fuzz
from support.fuzz.supervisor import WRITERS, Plan, Run

parser = argparse.ArgumentParser("support.fuzz", description=fuzz.__doc__)
parser.add_argument("--calls", type=int, default=100_000)
parser.add_argument("--seed", type=int, default=Plan.seed)
parser.add_argument("--only", default="", help=f"{', '.join(WRITERS)}, or a pattern of names")
parser.add_argument("--huge", type=float, default=Plan.huge, help="the share of huge shapes")
parser.add_argument("--threads", type=int, default=Plan.threads)
run, counts = Run(Plan(**vars(parser.parse_args()))), Counter()
for finding in run:
    counts[finding.kind] += 1
    print(finding, flush=True)
print(f"{run.plan.calls} calls, of which {run.returned} returned; findings: {dict(counts)}")
sys.exit(any(kind != "interrupted" for kind in counts))
