"""Memory and reference counts stay flat in long runs. `--full-size` runs them at full length."""

import pytest

FLAT = """
    import gc, resource, sys, gotensor as g

    model = g.nn.Sequential(g.nn.Linear(8, 16), g.nn.ReLU(), g.nn.Linear(16, 3))
    optimizer = g.optim.Adam(model.parameters())
    x, labels, sizes = g.randn(4, 8), g.tensor([0, 1, 2, 1]), [5, 7]
    failing = g.ones(2, requires_grad=True)
    failing.register_hook(lambda grad: 1 / 0)
    MISTAKES = [
        lambda: x.view(sizes), lambda: x[9], lambda: x.add("a"), lambda: model(x.t()),
        lambda: x[labels + 9], lambda: g.tensor([[1], sizes]), lambda: x.sum(dims=0),
        lambda: (failing * 2).sum().backward(), lambda: g.empty(2**50), lambda: g.cat([x, None]),
    ]

    def train(number):
        optimizer.zero_grad()
        g.nn.functional.cross_entropy(model(x), labels).backward()
        optimizer.step()

    def fail(number):
        try:
            MISTAKES[number % len(MISTAKES)]()
        except (RuntimeError, IndexError, TypeError, ValueError, ZeroDivisionError):
            return
        raise AssertionError(number)

    def after(count):
        for number in range(count):
            STEP(number)
        gc.collect()
        watched = x, labels, sizes, failing, model[0].weight, g.Tensor, g.float32, RuntimeError
        resident = int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
        exact = [*map(sys.getrefcount, watched), g._C._host_bytes_in_use()]
        return resident, sys.getallocatedblocks(), exact

    # By then Go's heap has reached the size at which it is collected.
    first, second = after(WARM_UP), after(COUNT)
    print(first, second)
    assert first[2] == second[2]
    assert second[1] - first[1] < 200
    assert second[0] - first[0] < 4 << 20
"""


@pytest.mark.parametrize(("step", "warm_up"), [("train", 3_000), ("fail", 20_000)])
def test_memory_and_reference_counts_stay_flat(run_python, full_size, step, warm_up):
    program = FLAT.replace("STEP", step).replace("WARM_UP", str(warm_up))
    count = 100_000 if full_size else warm_up
    print(run_python(program.replace("COUNT", str(count)), timeout=600).stdout)
