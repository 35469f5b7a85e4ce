"""A call fails if an argument's layout changes behind its back, whoever makes the change."""

import warnings

import pytest

import gotensor

# With so long an interval, the other thread runs only while cat has let go of the GIL. Its call is
# older than cat, and it makes no new one: ending a trace puts a captured tensor's data back.
UNDER_WAY = """
    import sys, threading, gotensor as g

    sys.setswitchinterval(1000)
    large, shared, longer = g.ones(COUNT, 1 << 22), g.ones(1), g.ones(1000)
    parts, ready, resume = [*large, shared], threading.Event(), threading.Event()

    def traced(_):
        shared.data = longer
        ready.set()
        resume.wait()
        return ()

    (thread := threading.Thread(target=g._C._trace, args=(traced, []))).start()
    ready.wait()
    resume.set()
    try:
        g.cat(parts)
    except RuntimeError as error:
        assert "another thread changed" in str(error), error
    else:
        assert len(shared) == 1000, "cat missed the change"
    thread.join()
"""


@pytest.mark.parametrize("count", [7, 12])
def test_a_change_by_a_call_that_was_under_way(run_python, count):
    run_python(UNDER_WAY.replace("COUNT", str(count)))


def test_a_change_while_a_warning_is_shown(cuda):
    x = gotensor.ones(1000, device="cuda")

    def shorten(*_):
        x.data = gotensor.ones(1, device="cuda")

    with warnings.catch_warnings(action="always"):
        warnings.showwarning = shorten
        gotensor.cuda.set_sync_debug_mode("warn")
        try:
            with pytest.raises(RuntimeError, match="changed an argument's shape"):
                x.cpu()
        finally:
            gotensor.cuda.set_sync_debug_mode("default")
