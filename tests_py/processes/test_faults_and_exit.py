"""The Go runtime is a good guest: faults and exit."""

import pytest


def test_a_second_interpreter_is_refused_and_harms_nothing(run_python):
    process = run_python("""
        import _testcapi, gotensor

        _testcapi.run_in_subinterp("import gotensor")
        print(gotensor.ones(1))
    """)
    assert "only one interpreter" in process.stderr
    assert process.stdout == "tensor([1.])\n"


def test_a_spawned_child_takes_and_returns_tensors(run_python):
    process = run_python("""
        import multiprocessing, operator, gotensor

        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(operator.neg, [gotensor.ones(2)]))
    """)
    assert process.stdout == "tensor([-1., -1.])\n"


@pytest.mark.parametrize("work", ["big @ big", "small + 1", "(small * 2).backward()"])
def test_exit_is_clean_while_daemon_threads_work(run_python, work):
    process = run_python(f"""
        import threading, time, gotensor

        big, small = gotensor.ones(300, 300), gotensor.ones(1, requires_grad=True)
        small.register_hook(lambda g: time.sleep(0.001))

        def work():
            while True:
                {work}

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
    """)
    assert process.stderr == ""


def test_errors_stay_exceptions_with_faulthandler_on(run_python):
    process = run_python("""
        import faulthandler, gotensor

        faulthandler.enable()
        x, freed = gotensor.ones(3), gotensor.ones(3)
        freed.untyped_storage().resize_(0)
        for code in (
            "x[gotensor.tensor([2**40])]", "x.long() // 0", "gotensor.empty(2**60)", "freed + 1",
            "gotensor.empty(2**40, 2**40)", "x.as_strided([2], [2**62])", "x.repeat(2**62)",
            "x.expand(2**40, 3).tolist()", "x.expand(2**40, 3).unbind()", "gotensor.cat([x, None])",
            "gotensor.arange(2**62)", "gotensor.randperm(2**50)", "x.expand(2**40, 3).sort(0)",
        ):
            try:
                print(code, "gave", type(eval(code)))
            except (RuntimeError, IndexError, TypeError, MemoryError):
                pass
    """)
    assert process.stdout + process.stderr == ""


def test_endless_recursion_through_a_hook_is_a_recursion_error(run_python):
    process = run_python("""
        import gotensor

        w = gotensor.ones(1, requires_grad=True)
        w.register_hook(lambda g: w.backward())
        try:
            w.backward()
        except RecursionError:
            print(w * 2)
    """)
    assert process.stdout.startswith("tensor([2.]")


def test_a_program_that_runs_out_of_descriptors_goes_on(run_python):
    run_python("""
        import os, resource, gotensor

        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        try:
            while True:
                os.dup(1)
        except OSError:
            for _ in range(200_000):
                gotensor.ones(1, requires_grad=True) * 2
        try:
            gotensor.ones(2)[5]
        except IndexError:
            pass
    """)


def test_a_program_may_close_every_descriptor(run_python):
    run_python("""
        import os, gotensor

        os.closerange(3, 1 << 16)
        for _ in range(200_000):
            gotensor.ones(1, requires_grad=True) * 2
    """)
