"""A quick run of the fuzzer, and proof that it sees each kind of fault."""

import pytest

from support.fuzz.supervisor import Plan, Run


@pytest.mark.parametrize(
    "plan",
    [
        Plan(15_000),
        Plan(2_000, seed=1, huge=1, threads=2),
        Plan(1_000, only="load"),
        Plan(1_000, only="programs"),
        Plan(150, only="threads", threads=2),
    ],
    ids=["calls", "huge shapes", "checkpoints", "programs", "threads"],
)
def test_no_call_crashes_hangs_or_gives_a_raw_error(plan):
    run = Run(plan)
    assert [str(finding) for finding in run if finding.kind != "interrupted"] == []
    assert run.returned > plan.calls / 10


def test_faults_are_found_and_the_run_goes_on():
    calls = [
        "__import__('os').abort()",
        "sum(range(2**60))",
        "exec('raise RuntimeError(\"internal error\")')",
        "t([1], 'float32', 'one').expand(2**50).argmax()",
        "run_program(['g.__dict__.setdefault(\"kept\", []).append(g.ones(1))'])",
        "1 / 0",
        "1",
    ]
    run = Run(Plan(len(calls), given=calls))
    kinds = [finding.kind for finding in run]
    assert kinds == ["crash", "hang", "raw error", "interrupted", "fault"]
    assert run.returned == 1
