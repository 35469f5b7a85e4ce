"""The Go runtime is a good guest: forks, faults and exit."""

import pytest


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


def test_tensors_sent_to_a_forked_pool_raise_in_the_parent(run_python):
    process = run_python("""
        import multiprocessing, warnings, gotensor as g

        def use(value):
            return repr(value)

        warnings.simplefilter("ignore", DeprecationWarning)
        one, shared = g.ones(2), g.ones(2)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            values = [one, one.to_sparse(), one.storage(), one.device, g.nn.Linear(1, 1).weight]
            values += [g.Generator(), g.nn.LazyLinear(1).weight]
            values += [g.nn.utils.rnn.pack_sequence([one])]
            for value in [*values, shared.share_memory_()]:
                try:
                    pool.apply_async(use, [value]).get(30)
                except RuntimeError as error:
                    print("spawn" in str(error))
            try:
                pool.apply_async(list, [[one]]).get(30)
            except multiprocessing.pool.MaybeEncodingError as error:
                print("spawn" in str(error))
            print(pool.apply(use, [True]))
    """)
    assert process.stdout.split() == ["True"] * 11


def test_a_forked_worker_can_set_itself_up(run_python):
    process = run_python("""
        import multiprocessing, warnings, gotensor as g

        @g.no_grad()
        def set_up():
            g.set_num_threads(1), g.set_grad_enabled(False)
            g.manual_seed(1), g.cuda.manual_seed(1), g.cuda.manual_seed_all(1)

        warnings.simplefilter("ignore", DeprecationWarning)
        with multiprocessing.get_context("fork").Pool(1, set_up) as pool:
            print(pool.apply_async(g.cuda.is_available).get(30))
    """)
    assert (process.stdout, process.stderr) == ("False\n", "")


def test_a_second_interpreter_is_refused_and_harms_nothing(run_python):
    process = run_python("""
        import _testcapi, gotensor

        _testcapi.run_in_subinterp("import gotensor")
        print(gotensor.ones(1))
    """)
    assert "only one interpreter" in process.stderr
    assert process.stdout == "tensor([1.])\n"


def test_children_forked_while_the_parent_is_busy_fail_or_exit_at_once(run_python):
    process = run_python("""
        import gc, os, signal, sys, threading, warnings, gotensor

        warnings.simplefilter("ignore", DeprecationWarning)
        big = gotensor.ones(300, 300, requires_grad=True)

        def work():
            while True:
                (big @ big).sum().backward()

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        for uses_tensors in [True, False] * 4:
            if os.fork() == 0:
                signal.alarm(30)
                gc.collect()
                try:
                    sys.exit(len(big @ big) if uses_tensors else 0)
                except RuntimeError as error:
                    sys.exit(3 * ("spawn" in str(error)))
            print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    """)
    assert (process.stdout.split(), process.stderr) == (["3", "0"] * 4, "")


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


def test_a_loaders_workers_are_missed_in_a_forked_child(run_python):
    process = run_python("""
        import os, warnings
        from gotensor.utils.data import DataLoader

        warnings.simplefilter("ignore", DeprecationWarning)
        loader = DataLoader(range(4), num_workers=1, persistent_workers=True, collate_fn=list)
        list(loader)
        if os.fork() == 0:
            list(loader)
        os.wait()
    """)
    assert "'spawn'" in process.stderr
