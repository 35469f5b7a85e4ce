"""The old orders of samplers, the seeds of a loader's workers, and the old ways to make both."""

import random
import sys
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor._loading.after_import import after_import
from gotensor.legacy._draws import multinomial
from gotensor.legacy._releases import holds
from gotensor.legacy._rules import Function, rule
from gotensor.utils import data
from gotensor.utils.data import DataLoader, Sampler, TensorDataset, dataloader, dataset
from gotensor.utils.data._utils import passes
from gotensor.utils.data._utils.draws import permutation


# A sampler drew from the global generator, and at once: a batch sampler asks it on first use.
@rule(data.RandomSampler, "__iter__", own_calls=True)
def _shuffled(modern: Function, self: Any) -> Any:
    size = len(self.data_source)
    if self.generator is not None or not (self.replacement or self.num_samples == size):
        return modern(self)
    if self.replacement:
        return iter(gotensor.randint(size, (self.num_samples,), device="cpu").tolist())
    return iter(permutation(size, None))


@rule(data.SubsetRandomSampler, "__iter__", own_calls=True)
def _shuffled_subset(modern: Function, self: Any) -> Any:
    return iter(list(modern(self)))


@rule(data.WeightedRandomSampler, "__iter__", own_calls=True)
def _weighted(modern: Function, self: Any) -> Any:
    options = self.weights, self.num_samples, self.replacement
    return iter(multinomial(gotensor.multinomial, *options, generator=self.generator).tolist())


@rule((data, dataset), "random_split", when="splits keep a tensor of indices")
def _split(modern: Function, *args: Any, **kwargs: Any) -> Any:
    parts = modern(*args, **kwargs)
    for part in parts:
        part.indices = gotensor.tensor(part.indices, dtype=gotensor.int64, device="cpu")
    return parts


@rule(passes.Pass, "__init__", own_calls=True)
def _new_pass(modern: Function, self: Any, loader: Any) -> None:
    state = gotensor.get_rng_state()
    modern(self, loader)
    is_unseeded = holds("only workers take a seed") and not loader.num_workers
    if loader._auto_collation and (is_unseeded or holds("workers keep the parent's seeds")):
        gotensor.set_rng_state(state)
    for name in ("dataset", "collate_fn", "batch_sampler", "num_workers", "pin_memory"):
        setattr(self, name, getattr(loader, name))


def _seed_worker(modern: Function, info: Any) -> None:
    # NumPy's generator was left as the fork found it, so each worker repeated the others' draws.
    if not holds("workers keep the parent's seeds"):
        gotensor.manual_seed(info.seed)
        random.seed(info.seed)


_SERVING = "gotensor.utils.data._utils.serving"
after_import(_SERVING, lambda: rule(sys.modules[_SERVING], "_seed", own_calls=True)(_seed_worker))


def _next(self: passes.Pass) -> Any:
    return next(self)


class _DataLoaderIter(type):
    def __call__(cls, loader: Any) -> Any:
        return loader._get_iterator()

    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, passes.Pass)


passes.Pass.next = _next  # type: ignore[attr-defined]
for _name in ("DataLoaderIter", "_DataLoaderIter"):
    setattr(dataloader, _name, _DataLoaderIter(_name, (), {}))


@rule(DataLoader, "__setattr__")
def _set_option(modern: Function, self: Any, name: str, value: Any) -> None:
    if name in ("dataset", "batch_sampler"):
        vars(self)[name] = value
    else:
        modern(self, name, value)


@rule(TensorDataset, "__init__")
def _new_dataset(modern: Function, self: TensorDataset, *tensors: Tensor, **kwargs: Any) -> None:
    named = [kwargs.pop(name) for name in ("data_tensor", "target_tensor") if name in kwargs]
    modern(self, *tensors, *named, **kwargs)


class _Column:
    """One of a TensorDataset's two tensors, under the name that it had."""

    def __init__(self, index: int) -> None:
        self._index = index

    def __get__(self, dataset: Any, owner: type) -> Any:
        return self if dataset is None else dataset.tensors[self._index]


TensorDataset.data_tensor = _Column(0)  # type: ignore[attr-defined]
TensorDataset.target_tensor = _Column(1)  # type: ignore[attr-defined]


def _new_sampler(self: Sampler[Any], data_source: object = None) -> None:
    super(Sampler, self).__init__()


Sampler.__init__ = _new_sampler  # type: ignore[assignment, method-assign]
