"""What a loader's workers survive, what they share, and what they keep alive."""

import enum
import functools
import gc
import itertools
import multiprocessing
import queue
import random
import sys
import threading
import weakref
from collections import namedtuple
from multiprocessing.connection import Connection
from types import SimpleNamespace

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
    return {thread for thread in threading.enumerate() if thread.name.startswith("DataLoader")}


def assert_end(threads):
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()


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


@pytest.mark.parametrize("step", ["__next__", "restart"])
def test_an_interruption_at_any_point_gives_no_wrong_batch(step):
    before, outcomes = workers(), set()
    loader = DataLoader(range(8), None, num_workers=2, persistent_workers=True, timeout=60)
    for point in itertools.count():
        batches = iter(loader)
        assert next(batches) == 0
        if not is_interrupted(getattr(batches, step), point):
            break
        try:
            assert list(batches) == [*range(1, 8)]
            outcomes.add("went on")
        except RuntimeError as error:
            assert "lost its place" in str(error)
            outcomes.add("refused")
        assert list(loader) == [*range(8)]
    assert outcomes == {"went on", "refused"}
    del loader, batches
    assert_end(workers() - before)


def test_half_a_message_from_a_process_does_not_reach_the_next_pass(monkeypatch):
    def read_a_part(pipe):
        pipe._recv(6)
        raise KeyboardInterrupt

    spawned = {"num_workers": 1, "multiprocessing_context": "spawn", "timeout": 60}
    loader = DataLoader(range(4), None, persistent_workers=True, **spawned)
    batches = iter(loader)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Connection, "recv_bytes", read_a_part)
        next(batches)
    with pytest.raises(RuntimeError, match="lost its place"):
        next(batches)
    assert list(loader) == [0, 1, 2, 3]


def test_workers_that_replace_others_draw_other_numbers():
    draws = Holder(lambda *_: gotensor.rand(()).item())
    loader = DataLoader(draws, None, num_workers=2, persistent_workers=True)
    batches = iter(loader)
    first = list(batches)
    batches._shutdown_workers()
    assert len({*first, *loader}) == 4


def test_a_pass_goes_on_after_a_timeout():
    go = threading.Event()
    slow = Holder(lambda _, index: go.wait(60) and index)
    batches = iter(DataLoader(slow, None, num_workers=1, timeout=0.01))
    with pytest.raises(RuntimeError, match="no batch"):
        next(batches)
    go.set()
    got = []
    while len(got) < 2:
        try:
            got.append(next(batches))
        except RuntimeError as error:
            assert "no batch" in str(error)
    assert got == [0, 1]


class Reader:
    """Keeps a position, as an open file does. Two workers both seek before either reads."""

    def __init__(self):
        self.both_have_sought = threading.Barrier(2, timeout=60)

    def read(self, index):
        self.position = index
        self.both_have_sought.wait()
        return self.position


class SlottedReader:
    __slots__ = ("both_have_sought", "position")
    __init__, read = Reader.__init__, Reader.read


class CachingReader(Reader):
    def __init__(self):
        super().__init__()
        self.files = {}

    def read(self, index):
        self.files["position"] = index
        self.both_have_sought.wait()
        return self.files["position"]


Pair = namedtuple("Pair", "name reader")
PLACES = {
    "attribute": (unchanged, lambda held: held.read),
    "list": (lambda reader: [None, reader], lambda held: held[1].read),
    "dict": (lambda reader: {"a": 1, "b": (reader,)}, lambda held: held["b"][0].read),
    "key": (lambda reader: [reader, {reader: reader}], lambda held: held[1][held[0]].read),
    "named tuple": (lambda reader: Pair("a", reader), lambda held: held.reader.read),
    "namespace": (lambda reader: SimpleNamespace(reader=reader), lambda held: held.reader.read),
    "method": (lambda reader: reader.read, unchanged),
    "partial": (lambda reader: functools.partial(type(reader).read, reader), unchanged),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("cls", [Reader, SlottedReader, CachingReader])
def test_each_worker_has_its_own_helpers(cls, place):
    wrap, find = PLACES[place]
    assert load(Holder(lambda self, index: find(self.held)(index), held=wrap(cls()))) == [0, 1]


class Lazy:
    @functools.cached_property
    def opener(self):
        return data.get_worker_info().id


LAZY = Lazy()


def test_a_helper_with_a_global_name_is_copied_too():
    assert load(Holder(lambda self, _: self.lazy.opener, lazy=LAZY)) == [0, 1]


def test_a_datasets_methods_as_loader_arguments_act_on_the_workers_copy():
    class Numbered(Holder):
        def set_up(self, number):
            self.number = number

        def collate(self, sample):
            return sample, self.number

    dataset = Numbered(lambda self, _: self.number)
    options = {"worker_init_fn": dataset.set_up, "collate_fn": dataset.collate}
    assert list(DataLoader(dataset, None, num_workers=2, **options)) == [(0, 0), (1, 1)]


def test_copies_refer_to_each_other_as_the_originals_do():
    dataset = Holder(lambda self, _: self, reader=Reader(), cache={})
    dataset.reader.owner, dataset.same, dataset.get = dataset, [dataset.reader], dataset.cache.get
    for twin in load(dataset):
        assert twin.reader is twin.same[0] is not dataset.reader
        assert twin.reader.owner is twin
        assert twin.get.__self__ is twin.cache is not dataset.cache


def test_much_data_stays_shared_while_helpers_are_copied():
    records = [SimpleNamespace(label=0)] * 1_000_000
    chain = last = SimpleNamespace()
    for _ in range(30_000):
        chain = SimpleNamespace(next=chain)
    parts = [
        Holder(lambda self, _: self, 1, records=records, chain=chain, rows=[0] * 999, to=Reader())
        for _ in range(1500)
    ]
    twins = load(data.ConcatDataset(parts), 1)
    assert all(twin.records is records for twin in twins)
    assert not any(twin.to is part.to for twin, part in zip(twins, parts, strict=True))
    assert load(records, 1, sampler=[0])[0] is records[0]
    link = twins[0].chain
    while hasattr(link, "next"):
        link = link.next
    assert link is last


class Marker:
    pass


class Guarded:
    def __init__(self):
        self.lock = threading.Lock()


TRAINING = Marker()


def test_what_is_meant_to_be_shared_stays_shared():
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager:
        shared = [
            *(context.Lock(), context.Value("i"), context.Array("i", 2), context.Queue()),
            *(manager, manager.dict(), manager.Namespace()),
            *(threading.Lock(), threading.Event(), queue.Queue(), Guarded()),
            *(sys, Reader, TRAINING, enum.Enum("Split", "train").train),
            *(random.random, random.choice, np.random.rand, gotensor.default_generator),
            *(gotensor.ones(1), np.ones(1)),
        ]
        helper = SimpleNamespace(shared=shared)
        for twin in load(Holder(lambda self, _: self.helper, helper=helper)):
            assert twin is not helper
            assert list(map(id, twin.shared)) == list(map(id, shared))


def halve(self, index):
    return self.rows[index].div_(2)


@pytest.mark.parametrize("place", ["object", "class", "list"])
def test_a_write_to_the_datasets_tensor_gets_one_warning(place):
    rows = gotensor.ones(4, 2)
    if place == "class":
        dataset = type("Rows", (Holder,), {"rows": rows})(halve, 4)
    else:
        dataset = Holder(halve, 4, rows=list(rows) if place == "list" else rows)
    loader = DataLoader(dataset, num_workers=1, persistent_workers=True)
    with pytest.warns(UserWarning, match=r"written in place.*clone\(\).*spawn") as caught:
        assert len([*loader, *loader]) == 8
    assert [warning.filename for warning in caught] == [__file__]


def test_a_write_for_the_last_sample_alone_gets_the_warning():
    dataset = Holder(lambda self, index: index == 10 and halve(self, 0), 11, rows=gotensor.ones(1))
    with pytest.warns(UserWarning, match="written in place"):
        load(dataset, 1)


def test_a_write_to_one_of_very_many_records_gets_the_warning():
    records = [(gotensor.ones(1), 0)] * 100_000
    dataset = Holder(lambda self, index: self.records[index][0].div_(2), records=records)
    with pytest.warns(UserWarning, match="written in place"):
        load(dataset, 1)


@pytest.mark.filterwarnings("error")
def test_writes_that_are_sound_get_no_warning():
    shared = Holder(halve, rows=gotensor.ones(2).share_memory_())
    load(shared)
    assert shared.rows.tolist() == [0.5, 0.5]
    cloning = Holder(lambda self, index: self.rows[index].clone().div_(2), rows=gotensor.ones(2))
    loader = DataLoader(cloning, None, num_workers=1, persistent_workers=True)
    assert list(loader) == [0.5, 0.5]
    cloning.rows += 1
    assert list(loader) == [1, 1]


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
            "batch": {"collate_fn": lambda _: owner},
            "error": {"collate_fn": owner.fail},
        }.get(way, {way: owner.collate})
        options = {"dataset": range(9), "persistent_workers": persistent, **options}
        owner.loader = DataLoader(batch_size=None, num_workers=2, **options)
        owner.batches = iter(owner.loader)
        next(owner.batches)
        return weakref.ref(owner)

    before = workers()
    owner = start(Owner())
    threads = workers() - before
    for _ in range(600):  # The workers hold it while they finish their tasks.
        gc.collect()
        if owner() is None:
            break
        threading.Event().wait(0.05)
    assert owner() is None
    assert_end(threads)


def test_a_stream_that_is_left_is_closed_in_its_worker():
    closers = queue.SimpleQueue()

    class Stream(data.IterableDataset):
        def __iter__(self):
            try:
                yield from itertools.count()
            finally:
                closers.put(threading.current_thread().name)

    assert next(iter(DataLoader(Stream(), None, num_workers=1))) == 0
    assert closers.get(timeout=60) == "DataLoader worker 0"
