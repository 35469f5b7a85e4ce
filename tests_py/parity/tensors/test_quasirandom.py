"""SobolEngine gives PyTorch's points."""

import numpy as np
import pytest
import torch

import gotensor


def points(library, dimension, scramble, seed):
    library.manual_seed(5)
    engine = library.quasirandom.SobolEngine(dimension, scramble, seed)
    drawn = [engine.draw(), engine.draw(3), engine.draw_base2(2), engine.fast_forward(1000).draw(2)]
    drawn.append(engine.reset().draw(5, dtype=library.float64).float())
    return library.cat(drawn).numpy(), repr(engine), float(library.rand(1))


@pytest.mark.parametrize(("scramble", "seed"), [(False, None), (True, None), (True, 3)])
@pytest.mark.parametrize("dimension", [1, 40])
def test_the_points_are_the_same(dimension, scramble, seed):
    ours, theirs = (points(library, dimension, scramble, seed) for library in (gotensor, torch))
    np.testing.assert_array_equal(ours[0], theirs[0], strict=True)
    assert ours[1:] == theirs[1:]


def test_every_dimension_has_the_same_directions():
    ours, theirs = (each.quasirandom.SobolEngine(21201).sobolstate for each in (gotensor, torch))
    np.testing.assert_array_equal(ours.numpy(), theirs.numpy())


def test_what_the_sequence_lacks_is_refused():
    engine = gotensor.quasirandom.SobolEngine(2)
    assert engine.draw(3).tolist() == [[0, 0], [0.5, 0.5], [0.75, 0.25]]
    for call in (lambda: engine.draw_base2(2), lambda: engine.draw(2**30), lambda: type(engine)(0)):
        with pytest.raises(ValueError):
            call()
    assert engine.num_generated == 3
