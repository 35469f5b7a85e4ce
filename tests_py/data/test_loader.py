"""Datasets, samplers, and the loader with its workers."""

import collections
import multiprocessing
import pickle
import random

import numpy as np
import pytest

import gotensor
from gotensor.utils import data
from gotensor.utils.data import DataLoader

Pair = collections.namedtuple("Pair", "left right")


class Span(data.IterableDataset):
    start, stop = 0, 6

    def __iter__(self):
        return iter(range(self.start, self.stop))


class Computed(data.Dataset):
    def __init__(self, sample, length=4):
        self.sample, self.length = sample, length

    def __getitem__(self, index):
        return self.sample(index)

    def __len__(self):
        return self.length


def lists(loader):
    return [batch.tolist() for batch in loader]


def workers():
    return [child for child in multiprocessing.active_children() if "DataLoader" in child.name]


def test_collation_keeps_the_containers():
    samples = [{"a": Pair(i, 0.5), "b": (np.full(2, i, "f4"), "text")} for i in range(2)]
    batch = data.default_collate(samples)
    assert (batch["a"].left.tolist(), batch["a"].right.dtype) == ([0, 1], gotensor.float64)
    assert (batch["b"][0].tolist(), batch["b"][1]) == ([[0, 0], [1, 1]], ("text", "text"))
    assert samples[0]["a"] == (0, 0.5)
    with pytest.raises(RuntimeError, match="one length"):
        data.default_collate([[1], [1, 2]])
    with pytest.raises(TypeError, match="NoneType"):
        data.default_collate([None])


def test_datasets_join_and_split():
    joined = data.TensorDataset(gotensor.arange(2)) + data.StackDataset([5, 6, 7])
    assert [int(joined[index][0]) for index in (0, 1, 2, -1)] == [0, 1, 5, 7]
    assert list(Span() + Span()) == [*range(6)] * 2
    assert next(iter(DataLoader(data.StackDataset(a=[1, 2]), 2)))["a"].tolist() == [1, 2]
    parts = data.random_split(range(11), [0.3, 0.3, 0.4])
    assert list(map(len, parts)) == [4, 3, 4]
    assert sorted(sample for part in parts for sample in part) == [*range(11)]


def test_a_subclass_of_subset_is_asked_for_its_samples():
    class Doubled(data.Subset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)

    assert lists(DataLoader(Doubled(range(9), [3, 4]), 2)) == [[6, 8]]


@pytest.mark.parametrize("count", [0, 3])
def test_batches_come_in_order(count):
    before = set(workers())
    assert lists(DataLoader(range(5), 2, num_workers=count)) == [[0, 1], [2, 3], [4]]
    assert len(DataLoader(range(5), 2, drop_last=True, num_workers=count)) == 2
    assert set(workers()) <= before


def test_each_worker_has_its_own_dataset_and_generator():
    def shard(number):
        info = data.get_worker_info()
        assert gotensor.initial_seed() == info.seed
        gotensor.manual_seed(1)
        span = info.dataset.datasets[0]
        span.start, span.stop = [(0, 1), (1, 6)][number]

    gotensor.manual_seed(7)
    loader = DataLoader(data.ChainDataset([Span()]), 2, num_workers=2, worker_init_fn=shard)
    assert lists(loader) == [[0], [1, 2], [3, 4], [5]]
    assert list(loader.dataset) == [*range(6)]
    assert (gotensor.initial_seed(), data.get_worker_info()) == (7, None)


def test_leaving_a_pass_stops_its_workers():
    before = set(workers())
    assert next(iter(DataLoader(range(99), num_workers=2))) == 0
    assert set(workers()) <= before


@pytest.mark.parametrize("count", [0, 1])
@pytest.mark.filterwarnings("ignore:pin_memory")
def test_shuffling_and_pinning_work_under_any_default_type(device, count):
    dataset = data.TensorDataset(
        gotensor.arange(4), gotensor.arange(4, device="cpu" if count else device)
    )
    gotensor.manual_seed(0)
    [want] = lists(DataLoader(range(4), 4, shuffle=True))
    gotensor.set_default_tensor_type(gotensor.ones(1, device=device).type())
    try:
        gotensor.manual_seed(0)
        [(first, second)] = DataLoader(dataset, 4, True, pin_memory=True, num_workers=count)
        assert len(list(data.WeightedRandomSampler([1, 2], 3))) == 3
    finally:
        gotensor.set_default_tensor_type(gotensor.FloatTensor)
    assert first.tolist() == second.tolist() == want
    assert first.is_pinned() == gotensor.cuda.is_available()


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"num_workers": -1},
        {"persistent_workers": True},
        {"shuffle": True, "sampler": [0]},
        {"batch_size": 2, "batch_sampler": [[0]]},
        {"batch_size": None, "drop_last": True},
        {"num_workers": 1, "multiprocessing_context": "other"},
    ],
)
def test_contradictory_options_are_named(options):
    with pytest.raises(ValueError, match="|".join(options)):
        DataLoader(range(2), **options)


def test_workers_have_their_own_copies_of_a_datasets_generators():
    class Draws(data.IterableDataset):
        def __init__(self):
            self.python, self.numpy = random.Random(1), np.random.default_rng(1)
            self.own = gotensor.Generator().manual_seed(1)

        def __iter__(self):
            for _ in range(2):
                own = gotensor.rand((), generator=self.own).item()
                yield self.python.random(), self.numpy.random(), own

    drawn = [tuple(each) for each in DataLoader(Draws(), None, num_workers=2)]
    assert drawn[::2] == drawn[1::2] == list(Draws())


def test_seeding_in_a_worker_leaves_the_callers_draws_alone(device):
    def draw(batch):
        gotensor.cuda.manual_seed(5)
        gotensor.cuda.manual_seed_all(5)
        assert gotensor.manual_seed(5) is gotensor.default_generator
        return gotensor.rand(2, generator=gotensor.default_generator).tolist()

    def after(loader):
        gotensor.manual_seed(1)
        return list(loader), gotensor.rand(2, device=device).tolist()

    batches, drawn = after(DataLoader(range(2), num_workers=2, collate_fn=draw))
    assert batches == [gotensor.rand(2, generator=gotensor.manual_seed(5)).tolist()] * 2
    assert drawn == after(DataLoader(range(2)))[1]


def test_a_subclass_may_unlock_the_sampler_and_stop_the_workers():
    loader = DataLoader(range(5), num_workers=1)
    loader._DataLoader__initialized = False
    loader.batch_sampler = [[4, 2], [1]]
    batches = iter(loader)
    assert next(batches).tolist() == [4, 2]
    batches._shutdown_workers()
    assert list(batches) == []


def test_workers_have_their_own_transforms():
    both_have_written = multiprocessing.Barrier(2, timeout=60)

    class Remembers:
        def __call__(self, value):
            self.value = value
            both_have_written.wait()
            return self.value

    class Transformed(data.Dataset):
        def __init__(self):
            self.steps = [abs, int, lambda x: x, gotensor.tensor, gotensor.nn.ReLU(), Remembers()]

        def __getitem__(self, value):
            for step in self.steps:
                value = step(value)
            return value

    assert list(DataLoader(Transformed(), None, sampler=[-1, 2], num_workers=2)) == [1, 2]


def test_a_worker_leaves_the_programs_thread_count_alone():
    before = gotensor.get_num_threads()
    list(DataLoader(range(2), num_workers=1, worker_init_fn=lambda _: gotensor.set_num_threads(99)))
    assert gotensor.get_num_threads() == before


def test_a_pass_refuses_to_be_pickled():
    with pytest.raises(NotImplementedError):
        pickle.dumps(iter(DataLoader([1])))


def test_a_loader_can_warn_of_more_workers_than_cores():
    with pytest.warns(UserWarning, match="cores"):
        DataLoader([1], num_workers=100_000).check_worker_number_rationality()
