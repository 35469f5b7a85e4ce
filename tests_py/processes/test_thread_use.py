"""Kernels use the threads that they are given, and nothing while they rest."""

import pytest

# Go's monitor thread (sysmon) runs no kernels, but on a busy machine its polling can be a quarter
# of the CPU time. Linux lists threads oldest first, and Go starts the monitor before any others.
PRELUDE = """
        import os, time, gotensor

        def seconds_by_thread():
            caller, go_main, monitor, *rest = map(int, os.listdir("/proc/self/task"))
            # This is how pthread_getcpuclockid makes a thread's clock from its id.
            return [time.clock_gettime(~thread << 3 | 6) for thread in (caller, go_main, *rest)]

        def share_of_other_threads():
            a = gotensor.ones(600, 600)
            before = seconds_by_thread()
            for _ in range(20):
                a @ a
            after = seconds_by_thread()
            return 1 - (after[0] - before[0]) / (sum(after) - sum(before))
"""


@pytest.mark.parametrize(("setting", "count"), [("1", 1), ("3,2", 3)])
def test_omp_num_threads_counts_even_if_the_program_sets_it(run_python, setting, count):
    process = run_python(f"""
        import os
        os.environ["OMP_NUM_THREADS"] = "{setting}"
        import gotensor
        print(gotensor.get_num_threads())
    """)
    assert int(process.stdout) == count


def test_workers_help_only_when_allowed_and_then_rest(run_python):
    process = run_python(f"""{PRELUDE}
        gotensor.set_num_threads(2)
        while share_of_other_threads() <= 0.1:  # On a busy machine, a worker may have to wait.
            pass
        time.sleep(0.05)
        before = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - before < 0.03)
        gotensor.set_num_threads(1)
        print(share_of_other_threads() < 0.1)
    """)
    assert process.stdout.split() == ["True"] * 2


def test_large_results_reuse_their_pages(run_python):
    process = run_python("""
        import resource, gotensor

        x, w = gotensor.ones(8, 16, 64, 64), gotensor.ones(16, 16, 3, 3)

        def faults_in(steps):
            before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
            for _ in range(steps):
                (gotensor.conv2d(x, w) + 1).sum(0)
            return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

        faults_in(3)
        print(faults_in(10), x.nbytes // resource.getpagesize())
    """)
    faults, pages_in_one_result = map(int, process.stdout.split())
    assert faults < pages_in_one_result
