"""A loader's worker processes: what they keep to themselves, what they send, and how they end."""

import gc
import itertools
import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import threading
import time
import weakref
from functools import partial

import numpy as np
import pytest

import gotensor
from gotensor.utils import data
from gotensor.utils.data import DataLoader


class Holder(data.Dataset):
    """Its samples are a function of itself and the index."""

    def __init__(self, sample=None, length=2, **attributes):
        vars(self).update(attributes, sample=sample, length=length)

    def __getitem__(self, index):
        return self.sample(self, index)

    def __len__(self):
        return self.length


def unchanged(sample):
    return sample


def load(dataset, count=2, **options):
    return list(DataLoader(dataset, None, num_workers=count, collate_fn=unchanged, **options))


def workers():
    return {child for child in multiprocessing.active_children() if "DataLoader" in child.name}


def open_files():
    gc.collect()
    gotensor.empty(0)  # A call releases the small tensors that have died before it.
    return len(os.listdir("/proc/self/fd"))


def is_interrupted(action, point):
    """Runs an action with a KeyboardInterrupt at one of the calls and returns within it."""
    events, own = itertools.count(), is_interrupted.__code__

    def hook(frame, event, _):
        has_finished = frame.f_code is own or (event == "return" and frame.f_back.f_code is own)
        # What a generator raises as it is being freed is lost.
        if not has_finished and frame.f_code.co_name != "__iter__" and next(events) == point:
            raise KeyboardInterrupt

    gc.disable()  # So is what a finalizer raises.
    sys.setprofile(hook)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
        gc.enable()
    return False


@pytest.mark.parametrize("step", ["__next__", "_reset"])
def test_an_interruption_at_any_point_gives_no_wrong_batch(step):
    before, outcomes = workers(), set()
    loader = DataLoader(range(8), None, num_workers=2, persistent_workers=True, timeout=60)
    for point in itertools.count():
        batches = iter(loader)
        assert next(batches) == 0
        arguments = [loader] if step == "_reset" else []
        if not is_interrupted(partial(getattr(batches, step), *arguments), point):
            break
        try:
            assert list(batches) == [*range(1, 8)]
            outcomes.add("went on")
        except RuntimeError as error:
            assert "lost its place" in str(error)
            outcomes.add("refused")
        assert list(loader) == [*range(8)]
    assert outcomes == {"went on", "refused"}
    del loader, batches, arguments
    gc.collect()
    assert workers() <= before


def test_workers_that_replace_others_draw_other_numbers():
    draws = Holder(lambda *_: gotensor.rand(()).item())
    loader = DataLoader(draws, None, num_workers=2, persistent_workers=True)
    batches = iter(loader)
    first = list(batches)
    batches._shutdown_workers()
    assert len({*first, *loader}) == 4


def test_a_pass_goes_on_after_a_timeout():
    go = multiprocessing.Event()
    slow = Holder(lambda _, index: go.wait(60) and index)
    batches = iter(DataLoader(slow, None, num_workers=1, timeout=0.01))
    with pytest.raises(RuntimeError, match=r"timed out after 0\.01 seconds"):
        next(batches)
    go.set()
    got = []
    while len(got) < 2:
        try:
            got.append(next(batches))
        except RuntimeError as error:
            assert "timed out" in str(error)
    assert got == [0, 1]


@pytest.mark.parametrize("rows", [np.full((4, 2), 8.0), gotensor.full((4, 2), 8.0)])
def test_a_write_to_a_sample_stays_in_its_worker(rows):
    def halve(self, index):
        row = self.rows[index]
        row /= 2
        return row

    loader = DataLoader(Holder(halve, 4, rows=rows), 2, num_workers=2)
    assert [gotensor.cat(list(loader)).mean().item() for _ in range(3)] == [4, 4, 4]


def test_without_in_order_a_slow_batch_holds_up_no_other():
    go = multiprocessing.Event()
    dataset = Holder(lambda _, index: index or (go.wait(60) and 0), 8)
    batches = iter(DataLoader(dataset, None, num_workers=2, in_order=False, prefetch_factor=1))
    assert [next(batches) for _ in range(7)] == [*range(1, 8)]
    go.set()
    assert list(batches) == [0]


def test_a_batch_with_a_graph_is_refused():
    weight = gotensor.ones(1, requires_grad=True)
    with pytest.raises(RuntimeError, match="detach"):
        load(Holder(lambda *_: weight * 2))


def test_a_write_to_shared_memory_reaches_the_program():
    counts = gotensor.zeros(2).share_memory_()
    [first, _] = load(Holder(lambda _, index: counts[index].add_(1)))
    assert counts.tolist() == [1, 1]
    assert first.data_ptr() == counts.data_ptr()


def test_each_worker_seeds_its_own_global_generators():
    def draw(*_):
        return gotensor.rand(()).item(), random.random(), np.random.rand()

    def epoch(seed):
        gotensor.manual_seed(seed)
        return load(Holder(draw, 4))

    before = random.getstate(), np.random.get_state()[1].tolist()
    assert epoch(1) == epoch(1)
    assert len({*itertools.chain(*epoch(1), *epoch(2))}) == 24
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_a_forked_worker_makes_its_tensors_on_the_cpu(cuda):
    def kind(*_):
        return gotensor.Tensor(1).type(), gotensor.ones(1).type()

    gotensor.set_default_tensor_type(gotensor.cuda.DoubleTensor)
    gotensor.set_default_device(cuda)
    assert load(Holder(kind, 1)) == [("torch.DoubleTensor",) * 2]
    assert gotensor.ones(1).is_cuda


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_batches_of_every_kind_arrive_whole(method):
    base = gotensor.arange(100_000.0)
    samples = [
        [base, base[5:], base[::2]],
        [gotensor.full((1,), number) for number in range(300)],
        [gotensor.full((20_000,), number) for number in range(80)],
        [gotensor.ones(0), gotensor.eye(2).to_sparse(), gotensor.tensor(1).bfloat16()],
        ["text" * 100_000],
    ]
    got = list(DataLoader(samples, None, num_workers=1, multiprocessing_context=method))
    gotensor.testing.assert_close(got[:4], samples[:4], rtol=0, atol=0)
    assert got[4] == samples[4]
    whole, tail, _ = got[0]
    assert whole.is_shared() and tail.data_ptr() == whole[5:].data_ptr()


@pytest.mark.parametrize("size", [1, 20_000])
def test_a_program_may_keep_more_batches_than_it_may_open_files(size):
    before = open_files()
    kept = load(Holder(lambda _, index: gotensor.full((size,), float(index)), 1000))
    assert open_files() < before + 300
    assert [batch[-1].item() for batch in kept] == [*range(1000)]
    del kept
    assert open_files() == before


def test_many_long_tasks_and_results_do_not_block_each_other():
    loader = DataLoader(range(2_000_000), 4000, num_workers=1, collate_fn=list, prefetch_factor=400)
    assert sum(map(len, loader)) == 2_000_000


class NeedsTwo(Exception):
    def __init__(self, first, second):
        super().__init__(f"{first} and {second}")


def holding_a_lock():
    error = ValueError("locked")
    error.lock = threading.Lock()
    return error


@pytest.mark.parametrize(
    ("make", "cls", "text"),
    [
        (lambda: ZeroDivisionError("by zero"), ZeroDivisionError, "by zero"),
        (lambda: KeyError("name"), KeyError, "'name'"),
        (lambda: FileNotFoundError(2, "gone"), FileNotFoundError, "gone"),
        (holding_a_lock, ValueError, "locked"),
        (lambda: NeedsTwo(1, 2), RuntimeError, "NeedsTwo: 1 and 2"),
    ],
)
def test_an_exception_reaches_the_caller_and_the_pass_goes_on(make, cls, text):
    def sample(_, index):
        if index == 1:
            raise make()
        return index

    batches = iter(DataLoader(Holder(sample, 4), None, num_workers=2))
    assert next(batches) == 0
    with pytest.raises(cls, match=rf"(?s){text}.*DataLoader worker process 1.*in sample"):
        next(batches)
    assert list(batches) == [2, 3]


def test_a_failure_to_start_or_to_pickle_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        load(range(2), worker_init_fn=lambda number: 1 / number)
    with pytest.raises(TypeError, match="pickle"):
        load(Holder(lambda *_: threading.Lock()))


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (lambda: os._exit(3), "exit code is 3"),
        (lambda: sys.exit(4), "exit code is 4"),
        (lambda: signal.raise_signal(signal.SIGKILL), "killed by signal 9"),
        (lambda: signal.raise_signal(signal.SIGTERM), "killed by signal 15"),
    ],
)
def test_a_workers_death_is_an_error_and_the_next_pass_is_whole(end, cause):
    is_fatal = gotensor.ones(()).share_memory_()
    dataset = Holder(lambda _, index: end() if is_fatal else index)
    loader = DataLoader(dataset, None, num_workers=2, persistent_workers=True)
    with pytest.raises(RuntimeError, match=rf"exited unexpectedly.*{cause}"):
        list(loader)
    is_fatal.zero_()
    assert list(loader) == [0, 1]


def test_a_death_is_noticed_behind_a_stuck_worker_which_is_then_killed():
    dataset = Holder(lambda _, index: os._exit(1) if index else time.sleep(600))
    batches = iter(DataLoader(dataset, None, num_workers=2))
    with pytest.raises(RuntimeError, match="exited unexpectedly"):
        next(batches)
    stuck, _ = batches._workers
    batches._shutdown_workers()
    assert stuck.exitcode == -signal.SIGKILL


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_no_worker_outlives_a_killed_parent(tmp_path, method):
    (tmp_path / "parent.py").write_text(f"""if True:
        import ctypes, os
        from gotensor.utils.data import DataLoader

        def hang_with_the_gil(sample):
            os.write(1, b"!")
            ctypes.PyDLL(None).sleep(600)

        if __name__ == "__main__":
            options = dict(collate_fn=hang_with_the_gil, multiprocessing_context="{method}")
            list(DataLoader(range(2), num_workers=2, **options))
    """)
    command = [sys.executable, tmp_path / "parent.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b"!!"
        parent.kill()
        # The pipe ends when the last process that has it does.
        assert select.select([parent.stdout], [], [], 60)[0]
        assert parent.stdout.read() == b""


def test_a_program_that_ignores_sigchld_leaks_no_worker():
    load(range(2))
    before, files, handler = workers(), open_files(), signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert load(range(2)) == [0, 1]
    finally:
        signal.signal(signal.SIGCHLD, handler)
    assert workers() <= before and open_files() <= files


def test_workers_outlive_the_thread_that_started_them():
    loader = DataLoader(range(3), None, num_workers=1, persistent_workers=True)
    thread = threading.Thread(target=list, args=[loader])
    thread.start()
    thread.join()
    [worker] = loader._iterator._workers
    assert list(loader) == [0, 1, 2] and loader._iterator._workers == [worker]


def test_a_forked_child_starts_its_own_workers_and_leaves_its_parents_alone(run_python):
    process = run_python("""
        import os, sys
        from gotensor.utils.data import DataLoader

        loader = DataLoader(range(4), None, num_workers=2, persistent_workers=True)
        batches = iter(loader)
        next(batches)
        if os.fork() == 0:
            try:
                next(batches)
            except RuntimeError as error:
                print("parent process" in str(error), list(loader), flush=True)
                os._exit(0)
        os.wait()
        print(list(batches))
    """)
    assert process.stdout == "True [0, 1, 2, 3]\n[1, 2, 3]\n"


class Owner:
    def collate(self, sample):
        return sample

    def fail(self, sample):
        return 1 // (sample == 0)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("way", ["collate_fn", "worker_init_fn", "dataset", "batch", "error"])
def test_workers_do_not_keep_the_loaders_owner(way, persistent):
    def start(owner):
        options = {
            "dataset": {"dataset": Holder(lambda *_: id(owner), 9)},
            "batch": {"collate_fn": lambda _: id(owner)},
            "error": {"collate_fn": owner.fail},
        }.get(way, {way: owner.collate})
        options = {"dataset": range(9), "persistent_workers": persistent, **options}
        owner.loader = DataLoader(batch_size=None, num_workers=2, **options)
        owner.batches = iter(owner.loader)
        next(owner.batches)
        return weakref.ref(owner)

    before = workers()
    owner = start(Owner())
    gc.collect()
    assert owner() is None
    assert workers() <= before


def test_a_stream_that_is_left_is_closed_in_its_worker():
    closers = multiprocessing.SimpleQueue()

    class Stream(data.IterableDataset):
        def __iter__(self):
            try:
                yield from itertools.count()
            finally:
                closers.put(multiprocessing.current_process().name)

    assert next(iter(DataLoader(Stream(), None, num_workers=1))) == 0
    assert not closers.empty() and closers.get() == "DataLoader worker 0"


def test_persistent_workers_run_inside_a_subclass_iterator():
    class Negated:
        def __init__(self, inner):
            self.inner, self._reset = inner, inner._reset

        def __next__(self):
            return -next(self.inner)

    class Loader(DataLoader):
        def _get_iterator(self):
            return Negated(super()._get_iterator())

    before = workers()
    loader = Loader([1, 2], None, num_workers=1, persistent_workers=True)
    assert [list(loader), list(loader)] == [[-1, -2]] * 2
    iter(loader).inner.__del__()
    assert workers() <= before
