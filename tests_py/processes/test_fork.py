"""A forked child uses all that it inherited."""

import textwrap

import pytest

from support import SUPPORT

HEADER = """
import ctypes, multiprocessing, os, signal, subprocess, sys, threading, time, traceback
import gotensor as torch

def in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    wait_for(child)

def wait_for(child):
    assert os.waitpid(child, 0)[1] == 0

def threads():
    return len(os.listdir("/proc/self/task"))

def error_of(action):
    try:
        action()
    except RuntimeError as error:
        return str(error)
"""


@pytest.fixture
def run(run_python):
    """Runs a program after HEADER. It must succeed, and write no error."""

    def run(code, *flags, **options):
        quiet = ["-W", "ignore::DeprecationWarning", "-m", "gotensor"]
        process = run_python([*quiet, *flags, "-c", HEADER + textwrap.dedent(code)], **options)
        assert process.stderr == ""
        return process.stdout

    return run


def test_many_forks_beside_busy_threads(run_python, full_size):
    count = 5000 if full_size else 60
    program = [SUPPORT / "fork_stress.py", str(count)]
    printed = run_python(program, env={"GOGC": 5}, timeout=None).stdout
    assert printed.startswith(f"{count} forks")


def test_a_child_goes_on_as_its_parent_does(run):
    first, second = run("""
        model = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Dropout())
        optimizer, generator = torch.optim.Adam(model.parameters()), torch.Generator()
        scale = torch.trace(lambda x: x.exp() * 2, frozen=True)
        loss = model(scale(torch.ones(3))).sum()

        @in_child
        def go_on():
            loss.backward()
            optimizer.step()
            print(model(scale(torch.rand(3, generator=generator))).tolist(), flush=True)

        assert model[0].weight.grad is None
        loss.backward()
        optimizer.step()
        print(model(scale(torch.rand(3, generator=generator))).tolist())
    """).splitlines()
    assert first == second


def test_pools_see_the_model_as_it_is_now(run):
    run("""
        from concurrent.futures import ProcessPoolExecutor

        def predict(x):
            return model(x).detach()

        model, forking = torch.nn.Linear(1, 1, bias=False), multiprocessing.get_context("fork")
        model.load_state_dict({"weight": torch.tensor([[2.0]])})
        for make in (forking.Pool, lambda count: ProcessPoolExecutor(count, forking)):
            with make(2) as pool:
                assert torch.cat(list(pool.map(predict, torch.eye(3)[0, :, None]))).sum() == 2
    """)


@pytest.mark.parametrize(("device", "flags"), [("cpu", []), ("cuda", ["--cuda-on-cpu"])])
def test_hogwild_children_train_their_parents_model(run, device, flags):
    program = f"""
        def step(model):
            model(torch.ones(1, device="{device}")).backward()
            torch.optim.SGD(model.parameters(), 1).step()

        model = torch.nn.Linear(1, 1).to("{device}").share_memory()
        torch.nn.init.zeros_(model.bias)
        in_child(lambda: step(model))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            pool.apply(step, [model])
        assert model.bias.item() == -2
    """
    run(program, *flags)


def test_a_child_returns_from_a_hook_into_its_backward_pass(run):
    printed = run("""
        x, children = torch.ones(400, 400, requires_grad=True), []
        y = x @ x
        y.register_hook(lambda _: children.append(os.fork()))
        y.sum().backward()
        if children[0]:
            wait_for(children[0])
        print(x.grad[0, 0].item())
    """)
    assert printed == "800.0\n800.0\n"


def test_a_child_returns_from_a_signal_handler_into_its_kernel(run):
    printed = run("""
        x, children = torch.ones(1500, 1500, dtype=torch.int64), []
        signal.signal(signal.SIGALRM, lambda *_: children.append(os.fork()))
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        is_right = True
        while not children:
            is_right &= bool((x @ x == 1500).all())
        if children[0]:
            wait_for(children[0])
        print(is_right)
    """)
    assert printed == "True\nTrue\n"


def test_a_kernel_that_another_thread_is_in_writes_shared_memory_once(run):
    run("""
        total, rounds, is_done = torch.zeros(1 << 22, dtype=torch.int64).share_memory_(), 0, False

        def add():
            global rounds
            while not is_done:
                total.add_(1)
                rounds += 1

        (thread := threading.Thread(target=add)).start()
        for _ in range(30):
            in_child(lambda: torch.ones(1 << 20).sum())
        is_done = True
        thread.join()
        assert (total == rounds).all()
    """)


def test_a_child_has_one_thread_until_its_kernels_use_several(run):
    run(
        """
        def busy_threads():
            stats = (open(f"{task.path}/stat").read() for task in os.scandir("/proc/self/task"))
            return sum(int(stat.rpartition(")")[2].split()[11]) >= 5 for stat in stats)

        torch.set_num_threads(2)
        x = torch.ones(500, 500)
        threading.Thread(target=lambda: [x @ x is None for _ in iter(int, 1)], daemon=True).start()

        @in_child
        def count():
            assert threads() == 1
            while busy_threads() < 2:
                x @ x
    """,
        env={"GOMAXPROCS": 2},
    )


def test_preexec_fn_and_a_daemon_may_use_tensors_and_close_every_descriptor(run):
    run(
        """
        def churn():
            for _ in range(5000):
                torch.ones(1, requires_grad=True) * 2

        for _ in range(20):
            subprocess.run(["true"], preexec_fn=churn, check=True)
        in_child(lambda: (churn(), os.closerange(3, 1 << 16), churn()))
    """,
        env={"GOGC": 5},
    )


def test_a_threads_child_ends_with_its_last_thread(run):
    printed = run("""
        def late():
            time.sleep(0.1)
            print(torch.ones(2).sum().item(), flush=True)

        def fork():
            if child := os.fork():
                return wait_for(child)
            signal.alarm(60)
            torch.ones(1 << 20).sum()
            threading.Thread(target=late).start()

        threading.Thread(target=fork).start()
    """)
    assert printed == "2.0\n"


def test_a_child_frees_memory_that_its_parents_threads_were_holding_up(run):
    run("""
        x = torch.ones(600, 600)
        threading.Thread(target=lambda: [x @ x is None for _ in iter(int, 1)], daemon=True).start()

        def shrink():
            before = torch._C._host_bytes_in_use()
            torch.ones(1 << 20).untyped_storage().resize_(0)
            assert torch._C._host_bytes_in_use() == before

        for _ in range(10):
            in_child(shrink)
    """)


def test_a_child_uses_what_another_thread_was_importing(run):
    run("""
        class Slow:
            def find_spec(self, name, *_):
                if name == "gotensor._tensor.printing":
                    has_begun.set()
                    time.sleep(0.1)

        has_begun = threading.Event()
        sys.meta_path.insert(0, Slow())
        threading.Thread(target=repr, args=[torch.ones(1)]).start()
        assert has_begun.wait(60)
        in_child(lambda: repr(torch.ones(1)))
    """)


def test_a_child_uses_what_another_thread_imports_at_any_moment(run):
    run("""
        def import_again():
            while True:
                sys.modules.pop("gotensor.utils.hooks", None)
                sys.modules.pop("gotensor.utils", None)
                import gotensor.utils.hooks
                time.sleep(2e-3)

        sys.setswitchinterval(2e-5)
        threading.Thread(target=import_again, daemon=True).start()
        for _ in range(300):
            in_child(lambda: torch.ones(1, requires_grad=True).register_hook(print))
    """)


def test_a_child_uses_a_module_that_gotensor_was_importing_in_a_function(run):
    run("""
        class Slow:
            def find_spec(self, name, *_):
                if name == "inspect":
                    has_begun.set()
                    time.sleep(0.1)
                    logging.getLogger("takes the lock that a fork takes")

        import logging

        has_begun = threading.Event()
        sys.modules.pop("inspect", None)
        sys.meta_path.insert(0, Slow())
        threading.Thread(target=torch.no_grad(), args=[wait_for]).start()
        assert has_begun.wait(60)
        in_child(lambda: torch.no_grad()(wait_for))
    """)


def test_the_child_of_a_fork_in_c_gets_an_error(run):
    run("""
        x = torch.ones(300, 300, requires_grad=True)
        if (child := ctypes.PyDLL(None).fork()) == 0:
            message = error_of(lambda: x @ x)
            del x
            os._exit("os.fork" not in message)
        wait_for(child)
        assert (x @ x)[0, 0] == 300
    """)


def test_a_child_may_start_cuda_only_if_its_parent_has_not(run, cuda):
    run("""
        in_child(lambda: torch.ones(2).cuda().sum().item())
        x, stream, event = torch.ones(2).cuda(), torch.cuda.Stream(), torch.cuda.Event()
        x.record_stream(stream), event.record(), torch.ones(2).pin_memory()
        doomed = [x.clone(), torch.ones(2).pin_memory()]

        @in_child
        def use():
            for action in (
                x.cpu, x.zero_, lambda: x + 1, lambda: torch.empty(1, device="cuda"), event.query,
                stream.synchronize, torch.cuda.synchronize, torch.ones(2).pin_memory,
            ):
                assert "'spawn'" in error_of(action)
            doomed.clear()
            torch.manual_seed(1)
            assert torch.ones(2).sum() == 2

        assert (x + 1).tolist() == [2, 2]
    """)
