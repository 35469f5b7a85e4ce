"""Under a cap on writable memory, tensors leave the Go runtime its share."""

from test_limits import GREEDY


def test_go_never_runs_out_under_a_cap_on_data(run_python):
    process = run_python(f"""
        import functools, resource, gotensor as g

        one, forever = g.ones(1), range(1 << 60)
        status = dict(line.split(":") for line in open("/proc/self/status"))
        used = int(status["VmData"].split()[0]) << 10
        resource.setrlimit(resource.RLIMIT_DATA, (used + (250 << 20),) * 2)
        for code in {GREEDY}:
            try:
                eval(code)
            except RuntimeError as error:
                print("not enough memory" in str(error), (one + 1).item())
    """)
    assert process.stdout.splitlines() == ["True 2.0"] * len(GREEDY)
