"""Ctrl-C stops long work of every family, and leaves the process usable."""

import pytest

# The signal comes from a timer of processor time, which a busy machine doesn't stretch.
PROGRAM = """
    import operator, signal, time, gotensor as g
    from functools import partial
    from gotensor.nn import functional as F

    def wide(*shape):
        return g.ones(1).expand(shape)

    def chain(value):
        for _ in range(STEPS):
            value = value @ square
        return value

    def recomputation():
        with g.recompute():
            value = square @ square
            for _ in range(STEPS):
                before, value = value, value @ square
                before.drop_()
        return value.drop_().sum

    def traced():
        graph = g.trace(chain, frozen=True)
        graph(square)
        return lambda: graph(square)

    STEPS, square, noise = 300, g.eye(400), g.rand(1 << 24, dtype=g.float64)
    g.set_num_threads(2)
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    for text in WORK:
        work, results = eval(text), []
        start = time.process_time()
        signal.setitimer(signal.ITIMER_PROF, 0.02)
        try:
            # No bytecode runs between the work's end and the storing of its result.
            results.extend(map(operator.call, [work]))
        except KeyboardInterrupt:
            assert not results, f"{text} ran to its end"
            print(f"{time.process_time() - start:.2f} {text}")
    assert g.ones(500, 500).sum().item() == 250_000
"""
ENDLESS = [
    "lambda: wide(2000, 4_000_000) @ wide(4_000_000, 2000)",
    "lambda: wide(1 << 40) @ wide(1 << 40)",
    "lambda: g.tensor(1).expand(2000, 1 << 20) @ g.tensor(1).expand(1 << 20, 2000)",
    "lambda: F.conv2d(wide(1, 8, 1000, 1000), wide(64, 8, 101, 101))",
    "lambda: F.max_pool2d(wide(1, 1, 4000, 4000), 2000, stride=1)",
    "g.ones(1 << 23).unfold(0, 1 << 22, 8).sum",
    "wide(1 << 45).argmax",
    "g.tensor(1j).expand(1 << 45).prod",
    "lambda: g.ones(3, 1).scatter_add(1, g.tensor(0).expand(3, 1 << 40), wide(3, 1 << 40))",
    "lambda: g.svd_lowrank(g.eye(3), 2, 1 << 40)",
    "lambda: g.trace(lambda x: g.svd_lowrank(x, 2, 1 << 40), frozen=True)(g.eye(3))",
]
LONG = [
    "noise.sort",
    "partial(g.special.zeta, noise + 1, noise)",
    "partial(g.tensor, [g.ones(2)] * 3_000_000)",
    "partial(g.fft.fft, noise[: (1 << 22) + 1])",
    "partial(g.fft.fft, noise[: 4099 * 4000].view(-1, 4099))",
    *(
        f"partial(g.linalg.{name}, noise[: 3000 * 3000].view(3000, -1))"
        for name in ["inv", "qr", "eigh", "svd", "eig", "ldl_factor"]
    ),
    "g.empty(1 << 27, dtype=g.float16).exponential_",
    "partial(g.poisson, noise)",
    "partial(g.randperm, 1 << 26)",
    "traced()",
    "recomputation()",
    "chain(square.clone().requires_grad_()).sum().backward",
]


@pytest.mark.parametrize("work", [ENDLESS, LONG], ids=["endless", "long"])
def test_ctrl_c_stops_each_family(run_python, work):
    process = run_python(PROGRAM.replace("WORK", repr(work)))
    print(process.stdout)
    assert [line.partition(" ")[2] for line in process.stdout.splitlines()] == work


def test_ctrl_c_is_not_lost_while_an_error_is_being_raised(run_python):
    run_python("""
        import signal, gotensor as g

        one = g.ones(1)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for _ in range(50):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002)
                for _ in range(1_000_000):
                    try:
                        one.view(2)
                    except RuntimeError:
                        pass
                raise AssertionError("the interruption was lost")
            except KeyboardInterrupt:
                pass
    """)


def test_ctrl_c_leaves_a_tensor_that_was_moving_as_it_was(run_python):
    run_python("""
        import _thread, ctypes, mmap, operator, signal, gotensor as g
        from functools import partial

        def after_ctrl_c(work):
            # No bytecode runs between the two, so the signal is pending when the work begins.
            return list(map(operator.call, [_thread.interrupt_main, work]))

        # With small pages and one thread, the copy outlasts the first poll on any machine.
        PR_SET_THP_DISABLE, SIZE = 41, 1 << 30
        ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, *map(ctypes.c_ulong, [1, 0, 0, 0]))
        g.set_num_threads(1)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        own = g.empty(SIZE, dtype=g.uint8)
        read_only = g.frombuffer(mmap.mmap(-1, SIZE, prot=mmap.PROT_READ), dtype=g.uint8)
        for tensor, work in [
            (own, partial(own.resize_, SIZE + 1)),
            (own, partial(own.append_, own[:1].clone())),
            (read_only, read_only[:1].zero_),
        ]:
            before = tensor.shape, tensor.data_ptr(), g._C._host_bytes_in_use()
            try:
                after_ctrl_c(work)
            except KeyboardInterrupt:
                assert (tensor.shape, tensor.data_ptr(), g._C._host_bytes_in_use()) == before
            else:
                raise AssertionError("the interruption was lost")

        seen = []
        signal.signal(signal.SIGINT, lambda *_: seen.append(len(own)))
        after_ctrl_c(partial(own.resize_, SIZE + 1))
        assert seen == [SIZE + 1]
    """)


def test_ctrl_c_stops_the_reading_and_making_of_long_lists(run_python):
    run_python("""
        import _thread, operator, signal, gotensor as g
        from functools import partial

        signal.signal(signal.SIGINT, signal.default_int_handler)
        for work in [g.zeros(1 << 20).tolist, partial(g.tensor, [[0.5] * 1024] * 1024)]:
            results = []
            try:
                results.extend(map(operator.call, [_thread.interrupt_main, work]))
            except KeyboardInterrupt:
                pass
            assert results == [None]
    """)


def test_ctrl_c_leaves_the_grad_mode_as_it_was(run_python):
    run_python("""
        import signal, gotensor as g

        class Same(g.autograd.Function):
            forward = staticmethod(lambda ctx, x: x)

        w = g.ones(1, requires_grad=True)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        step = g.optim.SGD([w]).step
        for work in [Same.apply, g.no_grad()(abs), lambda _: step()] * 300:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.0005)
                while True:
                    work(w)
            except KeyboardInterrupt:
                assert g.is_grad_enabled()
    """)
