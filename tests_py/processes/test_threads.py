"""Threads share tensors: sums are right, and a change of layout is at worst an error."""

import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gotensor
from gotensor import nn
from gotensor.utils.checkpoint import checkpoint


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


def test_threads_add_to_one_retained_gradient():
    shared = gotensor.zeros(1 << 18, requires_grad=True) + 1
    shared.retain_grad()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: shared.sum().backward(retain_graph=True), range(200)))
    assert shared.grad.unique().tolist() == [200]


def test_threads_go_through_one_checkpoint():
    layers = nn.Sequential(nn.Linear(256, 256), nn.LayerNorm(256), nn.GELU(), nn.Linear(256, 256))
    loss = checkpoint(layers, gotensor.randn(256, 256), use_reentrant=False).square().sum()

    def gradient(_):
        return gotensor.autograd.grad(loss, layers[0].weight, retain_graph=True)[0]

    with ThreadPoolExecutor(8) as threads:
        assert all(map(gradient(None).equal, threads.map(gradient, range(80))))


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


@pytest.mark.parametrize("width", [3, 128])
def test_eight_threads_train_shared_parameters(width):
    first, second = (gotensor.ones(width, width, requires_grad=True) for _ in range(2))

    def train(_):
        for _ in range(10):
            ((gotensor.ones(512, width) @ first).relu() @ second).sum().backward()

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(train, range(8)))
    assert first.grad.unique().tolist() == second.grad.unique().tolist() == [80 * 512 * width]


# Freed memory is unmapped, or filled with sevens. Every live element is 1.
RACE = """
    import sys, threading, time, gotensor as g

    sys.setswitchinterval(1e-4)
    ROWS, WIDTH = 2048, 256
    shared, weight = g.ones(ROWS, WIDTH), g.ones(WIDTH, 1, requires_grad=True)
    places, problems, passes = g.arange(ROWS), [], []
    traced = g.trace(lambda weight: shared @ ((shared @ weight).mean(0) / WIDTH), frozen=True)
    READS = [
        lambda: shared.max(),
        lambda: (shared * shared * shared).max(),
        lambda: shared.index_select(0, places).max(),
        lambda: g.zeros(ROWS, WIDTH).index_add_(0, places, shared).max(),
        lambda: (shared.half() @ weight.half()).max() / WIDTH,
        lambda: g.addcmul(g.zeros(ROWS, WIDTH).double(), shared, shared).max(),
        lambda: traced(weight).max() / WIDTH,
        lambda: g.cat([g.ones(ROWS, WIDTH), shared]).max(),
        lambda: g.autograd.grad((shared @ weight).mean(), weight)[0].max().round(),
    ]

    def read(once):
        while time.monotonic() < deadline or passes.count(once) < 3:
            try:
                if (value := once().item()) != 1:
                    problems.append((READS.index(once), value))
            except (RuntimeError, IndexError) as error:
                if "internal error" in str(error):
                    problems.append(error)
            passes.append(once)

    def shorten_and_move():
        shared.resize_(ROWS // 2, WIDTH).untyped_storage().resize_(shared.nbytes)
        time.sleep(0.001)
        shared.set_(g.ones(ROWS, WIDTH))

    deadline = time.monotonic() + SECONDS
    readers = [threading.Thread(target=read, args=[once]) for once in READS]
    for reader in readers:
        reader.start()
    while any(reader.is_alive() for reader in readers):
        for change in CHANGES:
            exec(change)
            g.full((ROWS, WIDTH), 7.0)
    assert not problems and len(set(passes)) == len(READS), problems[:5]
"""
CHANGES = {
    "resize_": ["shorten_and_move()"],
    "set_": ["shared.set_(g.ones(1, 1).expand(ROWS, WIDTH))", "shared.set_(g.ones(ROWS, WIDTH))"],
    "append_": ["shared.append_(g.ones(WIDTH))", "shared.set_(g.ones(ROWS, WIDTH))"],
    "free_memory_": ["shared.free_memory_()", "shared.data = g.ones(ROWS, WIDTH)"],
    "data": ["shared.data = g.ones(WIDTH).double()[:1]", "shared.data = g.ones(ROWS, WIDTH)"],
}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_tensor_changes_while_nine_threads_read_it(run_python, kind, full_size):
    program = RACE.replace("CHANGES", str(CHANGES[kind]))
    run_python(program.replace("SECONDS", "10" if full_size else "0.6"))


@pytest.mark.parametrize(
    ("layer", "shape"), [("Conv2d(32, 32, 3)", (4, 32, 20, 20)), ("LSTM(64, 128)", (30, 16, 64))]
)
def test_a_layer_is_converted_while_other_threads_train_it(run_python, layer, shape, full_size):
    run_python(f"""
        import time, gotensor as g
        from concurrent.futures import ThreadPoolExecutor

        layer, x = g.nn.{layer}, g.randn({shape}, requires_grad=True)
        expected = g.autograd.grad(layer.half().float()(x)[0].sum(), x)[0]
        deadline = time.monotonic() + {10 if full_size else 1.5}

        def train():
            while time.monotonic() < deadline:
                try:
                    assert g.autograd.grad(layer(x)[0].sum(), x)[0].allclose(expected, 0.02, 0.02)
                except RuntimeError as error:
                    assert "internal error" not in str(error)
                except ValueError as error:
                    assert "the input must have the weights' dtype" in str(error)

        with ThreadPoolExecutor() as threads:
            training = [threads.submit(train) for _ in range(4)]
            while time.monotonic() < deadline:
                for convert in (layer.half, layer.float, layer.float):
                    convert()
                    time.sleep(0.002)
            for thread in training:
                thread.result()
    """)


def test_a_gradient_that_a_hook_let_out_is_converted_by_another_thread(run_python):
    run_python("""
        import threading, time, gotensor as g

        layer, x = g.nn.Conv2d(32, 32, 3), g.randn(4, 32, 20, 20, requires_grad=True)
        seen, deadline = [g.ones(1)], time.monotonic() + 1

        def convert():
            while time.monotonic() < deadline:
                seen[0].data = g.ones(1)
                time.sleep(0)

        threading.Thread(target=convert).start()
        while time.monotonic() < deadline:
            result = layer(x)
            result.register_hook(lambda grad: seen.__setitem__(0, grad))
            try:
                (result * 2).sum().backward()
            except RuntimeError as error:
                assert "internal error" not in str(error)
    """)


def test_a_trace_leaves_alone_the_history_that_another_thread_makes_meanwhile():
    weight = gotensor.ones(1, requires_grad=True)
    with ThreadPoolExecutor(1) as thread:
        doubled = functools.cache(lambda: thread.submit(weight.mul, 2).result())
        gotensor.trace(lambda x: x * doubled(), frozen=True)(gotensor.full((1,), 3.0)).backward(
            retain_graph=True
        )
    doubled().backward()
    assert weight.grad.item() == 8


def test_an_array_taken_while_another_thread_resizes_shares_the_memory():
    x, started = gotensor.ones(1 << 23), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        # If the array comes first, the resize is refused.
        thread.submit(lambda: started.set() or x.resize_(1 << 24))
        started.wait()
        array = x.numpy()
    assert array.ctypes.data == x.data_ptr()


def test_no_first_write_to_a_read_only_array_is_lost():
    source = np.zeros((8, 1 << 20), np.float32)
    source.flags.writeable = False
    x = gotensor.from_numpy(source)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda row: row[0].fill_(1), x))
    assert x[:, 0].tolist() == [1] * 8
