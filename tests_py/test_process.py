"""The Go runtime is a good guest: forks, threads, signals and exit."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import gotensor


def test_a_forked_child_gets_an_error_and_the_parent_goes_on(run_python):
    process = run_python("""
        import gc, os, gotensor

        small, large = gotensor.ones(2, requires_grad=True), gotensor.ones(300, 300)
        small.register_hook(print)
        large @ large
        if os.fork() == 0:
            for use in (lambda: large @ large, lambda: gotensor.FloatTensor(1), small.tolist):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error))
            print(isinstance(small, gotensor.FloatTensor))
            del small, large, use
            gc.collect()
        else:
            print(os.wait()[1], (large @ large)[0, 0].item())
    """)
    assert process.stdout.split() == ["True"] * 4 + ["0", "300.0"]


def test_a_spawned_child_takes_and_returns_tensors(run_python):
    process = run_python("""
        import multiprocessing, operator, gotensor

        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(operator.neg, [gotensor.ones(2)]))
    """)
    assert process.stdout == "tensor([-1., -1.])\n"


def test_each_thread_has_its_own_grad_mode():
    with ThreadPoolExecutor(1) as thread:
        with gotensor.no_grad():
            assert thread.submit(gotensor.is_grad_enabled).result()
        thread.submit(gotensor.set_grad_enabled, False).result()
        assert gotensor.is_grad_enabled()
        assert not thread.submit(gotensor.is_grad_enabled).result()


def test_threads_calculate_side_by_side():
    def work(n):
        matrix = gotensor.full((200, 200), float(n))
        return {(matrix @ matrix).max().item() for _ in range(20)}

    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, range(8))) == [{200.0 * n * n} for n in range(8)]


def test_threads_add_to_one_gradient():
    w = gotensor.ones(300_000, requires_grad=True)
    w.register_hook(lambda g: g * 2)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: (w * 1).sum().backward(), range(60)))
    assert w.grad.min().item() == w.grad.max().item() == 120


def test_threads_share_the_random_stream_without_repeats():
    expected = gotensor.rand(8 * 100_000).sort().values
    gotensor.manual_seed(0)
    with ThreadPoolExecutor(4) as threads:
        drawn = gotensor.cat(list(threads.map(gotensor.rand, [100_000] * 8)))
    assert drawn.sort().values.equal(expected)


def test_a_hook_runs_on_the_thread_that_called_backward():
    w, seen = gotensor.ones(1, requires_grad=True), []
    w.register_hook(lambda g: seen.append(threading.current_thread()))
    thread = threading.Thread(target=w.backward)
    thread.start()
    thread.join()
    assert seen == [thread]


def test_replacing_data_that_another_thread_reads_is_safe(run_python):
    run_python("""
        import threading, gotensor

        shared, sums = gotensor.ones(1 << 20), set()
        reader = threading.Thread(target=sums.update, args=[(shared.sum() for _ in range(300))])
        reader.start()
        while reader.is_alive():
            shared.data = gotensor.ones(1 << 20)
            gotensor.zeros(1 << 20)
        assert {total.item() for total in sums} == {1 << 20}
    """)


@pytest.mark.parametrize("work", ["huge @ huge.t()", "huge.expand(9999, -1, -1).sum()"])
def test_ctrl_c_stops_work_that_would_take_minutes(run_python, work):
    process = run_python(
        f"""
        import os, signal, threading, gotensor

        signal.signal(signal.SIGINT, signal.default_int_handler)
        huge = gotensor.ones(2000, 1).expand(2000, 4_000_000)
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {work}
        except KeyboardInterrupt:
            print(gotensor.ones(500, 500).sum().item())
        """,
        timeout=30,
    )
    assert process.stdout == "250000.0\n"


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
