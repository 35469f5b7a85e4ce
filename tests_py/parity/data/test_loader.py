"""The loader's orders and batches, beside PyTorch's."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.utils.data

import gotensor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def agree(program):
    """Both libraries give the same result, and leave their default generators at the same place."""

    def run(lib):
        lib.manual_seed(5)
        return program(lib, lib.utils.data), lib.rand(1).item()

    assert run(gotensor) == run(torch)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda data, g: data.RandomSampler(range(7), generator=g),
        lambda data, g: data.RandomSampler(range(7), num_samples=17, generator=g),
        lambda data, g: data.RandomSampler(range(7), True, 40, g),
        lambda data, g: data.SubsetRandomSampler([3, 5, 8, 9], g),
        lambda data, g: data.WeightedRandomSampler([1, 5, 2, 3], 9, True, g),
        lambda data, g: data.WeightedRandomSampler([1, 5, 2, 3], 3, False, g),
        lambda data, g: data.random_split(range(11), [0.5, 0.2, 0.3], g)[1],
        lambda data, g: data.DistributedSampler(range(7), 3, 2, seed=4),
        lambda data, g: data.DistributedSampler(range(7), 3, 1, drop_last=True),
        lambda data, g: data.DistributedSampler(range(2), 5, 4, shuffle=False),
    ],
)
def test_samplers_give_the_same_order(make, own):
    def program(lib, data):
        sampler = make(data, lib.Generator().manual_seed(1) if own else None)
        return len(sampler), list(sampler), list(sampler)

    agree(program)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 2},
        {"batch_size": None},
        {"batch_size": 2, "num_workers": 3, "drop_last": True},
        {"batch_size": 2, "num_workers": 2, "persistent_workers": True},
    ],
)
def test_loaders_draw_the_same_numbers(options, stream):
    # If a stream ends within an abandoned pass, PyTorch's persistent workers draw by a race.
    lengths = [7, 5 if options.get("persistent_workers") else 1, 12]

    def program(lib, data):
        class Noisy(data.Dataset):
            def __len__(self):
                return 11

            def __getitem__(self, index):
                return index + lib.rand(())

        class Uneven(data.IterableDataset):
            def __iter__(self):
                info = data.get_worker_info()
                return (lib.rand(()) for _ in range(lengths[info.id] if info else 5))

        loader = data.DataLoader(Uneven() if stream else Noisy(), shuffle=not stream, **options)
        first = next(iter(loader)).tolist()
        return first, [(batch.tolist(), lib.rand(1).item()) for _ in "ab" for batch in loader]

    agree(program)


@pytest.mark.parametrize(
    "batch",
    [
        [(1, 2.0, "a", True), (3, 4.0, "b", False)],
        [{"a": np.float32(1), "b": np.int16(2), "c": np.float64(3), "d": np.bool_(1)}] * 2,
        [[np.ones((1, 2), "u1"), np.array(1), range(2)]] * 2,
    ],
)
def test_collation_gives_the_same_types(batch):
    agree(lambda _, data: repr([data.default_collate(batch), data.default_convert(batch)]))


SPAWNING = """
import random, numpy, torch

def draws(index):
    return index, random.random(), numpy.random.rand(), torch.rand(1).item()

if __name__ == "__main__":
    torch.manual_seed(0)
    options = dict(num_workers=2, collate_fn=draws, multiprocessing_context="spawn")
    print(list(torch.utils.data.DataLoader(range(3), shuffle=True, **options)))
"""


def test_processes_seed_every_generator_alike(tmp_path):
    (script := tmp_path / "spawning.py").write_text(SPAWNING)
    got = subprocess.check_output([sys.executable, "-m", "gotensor", script])
    assert got == subprocess.check_output([sys.executable, script])
