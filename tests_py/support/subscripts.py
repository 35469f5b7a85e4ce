"""Random subscripts and views, for property tests."""

import math

import numpy as np


def random_slice(rng, size):
    def bound():
        return None if rng.random() < 0.6 else rng.randint(-size - 1, size + 1)

    return slice(bound(), bound(), rng.choice([None, None, 1, 2, 3]))


def basic_subscript(rng, shape):
    """Ints, slices, None and an ellipsis."""
    items = [
        rng.randrange(-size, size) if size and rng.random() < 0.25 else random_slice(rng, size)
        for size in shape
    ]
    start = rng.randint(0, len(items))
    items[start : rng.randint(start, len(items))] = [...]
    if rng.random() < 0.3:
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def advanced_subscript(rng, shape):
    """Slices with arrays of positions, or with one mask. It names no element twice."""
    items = [random_slice(rng, size) for size in shape]
    if rng.random() < 0.35:
        start = rng.randrange(len(shape))
        covered = shape[start : rng.randint(start + 1, len(shape))]
        mask = np.array([rng.random() < 0.6 for _ in range(math.prod(covered))], bool)
        items[start : start + len(covered)] = [mask.reshape(covered)]
        return tuple(items)
    dims = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
    crossed = rng.random() < 0.5
    count = rng.randint(1, 3) if crossed else min(3, *(shape[dim] for dim in dims))
    for n, dim in enumerate(dims):
        positions = np.array(rng.sample(range(shape[dim]), min(count, shape[dim])), np.int64)
        positions -= shape[dim] * rng.randint(0, 1)
        items[dim] = positions.reshape(len(positions), *[1] * (n * crossed))
    return tuple(items)


def with_tensors(library, subscript, device="cpu"):
    """The subscript with each array as a tensor."""
    return tuple(
        library.tensor(item, device=device) if isinstance(item, np.ndarray) else item
        for item in subscript
    )


def random_view(rng, shape):
    """A function that takes a view of an array or a tensor, in which no two elements overlap."""
    kind = rng.choice(["index", "index", "swap", "diagonal"]) if len(shape) > 1 else "index"
    if kind == "index":
        subscript = basic_subscript(rng, shape)
        return lambda values: values[subscript]
    first, second = rng.sample(range(len(shape)), 2)
    if kind == "swap":
        return lambda values: values.swapaxes(first, second)
    offset = rng.randint(-1, 1)
    return lambda values: values.diagonal(offset, first, second)
