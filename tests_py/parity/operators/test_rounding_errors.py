"""Work in single precision is about as near to the exact result as PyTorch's."""

import numpy as np
import pytest
import torch

import gotensor


def assert_as_accurate(function, *arrays, slack):
    """Compares the errors' norms. The exact result is PyTorch's in double precision."""
    wide = [torch.from_numpy(a.astype(np.result_type(a, "f8"))) for a in arrays]
    exact = function(torch, *wide).numpy()
    theirs, ours = (
        np.linalg.norm(function(lib, *map(lib.from_numpy, arrays)).numpy() - exact)
        for lib in (torch, gotensor)
    )
    assert ours <= slack * theirs


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype="f4")


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "fftn", "irfftn"])
@pytest.mark.parametrize("shape", [(64, 64), (50, 400), (30, 1009), (20, 472), (50_000,), (10_007,)])
def test_transforms(name, shape):
    signal = noise(*shape) if name == "rfft" else noise(*shape) + 1j * noise(*shape, seed=1)
    assert_as_accurate(lambda lib, x: getattr(lib.fft, name)(x), signal, slack=1.5)
