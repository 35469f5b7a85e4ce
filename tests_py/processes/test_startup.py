"""Starting the Go runtime leaves the process as it was, and importing stays light."""

import re

import pytest


def test_open_file_limit_is_kept(run_python):
    run_python("""
        import resource
        limits = 200, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        import gotensor
        gotensor.ones(3).sum()
        assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
    """)


def test_signal_mask_is_kept(run_python):
    run_python("""
        import signal
        signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR2])
        import gotensor
        gotensor.ones(3).sum()
        assert signal.pthread_sigmask(signal.SIG_BLOCK, []) == {signal.SIGUSR2}
    """)


@pytest.mark.parametrize("name", ["SIGUSR1", "SIGTERM", "SIGINT"])
def test_runtime_threads_leave_signals_to_sigwait(run_python, name):
    run_python(f"""
        import os, signal, time
        import gotensor
        gotensor.ones(300, 300) @ gotensor.ones(300, 300)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.{name}])
        os.kill(os.getpid(), signal.{name})
        time.sleep(0.05)
        assert signal.sigtimedwait([signal.{name}], 5).si_signo == signal.{name}
    """)


@pytest.mark.parametrize("cores", [2, 128])
@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_too_low_a_memory_limit_is_an_import_error_that_says_how_much(run_python, limit, cores):
    program = """
        import resource
        resource.setrlimit(resource.{}, [{} << 20] * 2)
        import gotensor
        print((gotensor.ones(300, 300) @ gotensor.ones(300, 300))[0, 0].item())
    """
    error = run_python(program.format(limit, 50), status=1).stderr
    assert f"{limit} allows 50 MiB" in error
    needed = int(re.search(r"ImportError: gotensor needs (\d+) MiB", error)[1])
    enough = run_python(program.format(limit, needed + 2), env={"GOMAXPROCS": cores})
    assert enough.stdout == "300.0\n"


def test_threads_have_room_for_many_thread_local_variables_under_a_limit(run_python):
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, [1 << 40] * 2)
        import gotensor
        print((gotensor.ones(300, 300) @ gotensor.ones(300, 300))[0, 0].item())
    """
    tuned = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=2000000"}
    assert run_python(program, env=tuned).stdout == "300.0\n"


def test_import_loads_nothing_heavy(run_python):
    listing = run_python("""
        import sys
        heavy = {"numpy", "typing", "re", "enum", "inspect", "threading", "gotensor.nn"}
        for name in heavy:
            sys.modules.pop(name, None)
        import gotensor
        print(sorted(heavy & sys.modules.keys()))
    """)
    assert listing.stdout == "[]\n"


def test_import_and_isinstance_load_neither_cuda_nor_a_second_python(run_python):
    run_python("""
        def libraries():
            with open("/proc/self/maps") as maps:
                return {line.split()[-1] for line in maps if ".so" in line}
        before = libraries()
        import gotensor, gotensor.version
        assert not isinstance(gotensor.ones(1), gotensor.cuda.FloatTensor)
        for path in libraries() - before:
            assert not any(name in path for name in ("libcu", "nvrtc", "standin", "libpy")), path
    """)


def test_cuda_version_is_none_without_a_gpu(run_python):
    program = "import gotensor; print(gotensor.version.cuda, gotensor.version.hip)"
    hidden = {"GOTENSOR_CUDA_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""}
    assert run_python(program, env=hidden).stdout == "None None\n"


def test_cuda_version_names_the_compiler(run_python, cuda):
    printed = run_python("import gotensor; print(gotensor.version.cuda)").stdout
    assert re.fullmatch(r"1[23]\.\d+\n", printed)


def test_info_says_why_there_is_no_gpu(run_python):
    hidden = {"GOTENSOR_CUDA_LIBRARY_PATH": None, "CUDA_VISIBLE_DEVICES": ""}
    printed = run_python(["-m", "gotensor", "--info"], env=hidden).stdout
    version, cpu, gpu = printed.splitlines()[:3]
    assert version.startswith("gotensor 0.") and "extensions in use: " in cpu
    assert gpu.startswith("GPU: none, because ") and "NVIDIA" in gpu


def test_info_describes_a_gpu(run_python, cuda):
    printed = run_python(["-m", "gotensor", "--info"]).stdout
    assert "\nGPU 0: " in printed and "compute capability" in printed
