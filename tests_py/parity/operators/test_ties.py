"""Among equal elements, topk picks those that PyTorch does."""

import numpy as np
import pytest
import torch

import gotensor


@pytest.mark.parametrize("length", [1, 2, 3, 4, 8, 17, 63, 64, 130, 700, 5000])
@pytest.mark.parametrize("kinds", [1, 2, 7, 300])
def test_topk_breaks_ties_alike(length, kinds):
    rows = np.random.default_rng(length).integers(kinds, size=(12, length)).astype("float32")
    rows[:2][rows[:2] == 0] = np.nan
    for k in {1, 2, 5, 20, length // 64 + 1, length // 2, length} & {*range(1, length + 1)}:
        for largest in (True, False):
            ours, theirs = (T.from_numpy(rows).topk(k, 1, largest) for T in (gotensor, torch))
            assert ours.indices.tolist() == theirs.indices.tolist(), (k, largest)
