"""What Python and other packages have removed."""

import collections
import time

import numpy as np
import pytest
from PIL import Image


def test_python_has_its_old_names():
    from collections.abc import Iterable

    assert Iterable is collections.abc.Iterable and time.clock() > 0


def test_numpy_has_its_old_names_and_habits():
    assert (np.int, np.float, np.object, np.Inf) == (int, float, object, np.inf)
    assert np.sum(i for i in range(3)) == 3 and np.sum([[1, 2]], axis=1).tolist() == [3]
    assert np.vstack(map(np.ones, [2, 2])).shape == (2, 2)
    assert np.array([[1], [2, 3]]).tolist() == np.asarray([[1], [2, 3]]).tolist() == [[1], [2, 3]]
    assert np.array([1], copy=False).tolist() == [1]
    with pytest.raises(ValueError):
        np.array([[1], [2, 3]], dtype=float)


def test_libraries_keep_numpys_own_functions():
    from scipy.stats import zscore

    with pytest.raises(ValueError):
        zscore([[1], [2, 3]])


def test_pillow_has_its_old_filter():
    assert Image.ANTIALIAS == Image.LANCZOS


def test_scipy_reads_writes_and_resizes_images(tmp_path):
    import scipy.ndimage
    from scipy.misc import imread, imresize, imrotate, imsave

    ramp = np.array([[0.0, 0.5], [1.0, 2.0]])
    imsave(tmp_path / "grey.png", ramp)
    assert imread(tmp_path / "grey.png").tolist() == [[0, 64], [128, 255]]
    assert scipy.ndimage.imread(tmp_path / "grey.png", mode="RGB").shape == (2, 2, 3)
    assert imread(tmp_path / "grey.png", flatten=True).dtype == np.float32
    assert [imresize(ramp, size).shape for size in (200, 1.5, (1, 5))] == [(4, 4), (3, 3), (1, 5)]
    assert imresize(np.ones((3, 5, 6)), 100).shape == (5, 6, 3)
    assert imrotate(ramp, 90).tolist() == [[64, 255], [0, 128]]


def test_yaml_loads_safely_without_a_loader():
    yaml = pytest.importorskip("yaml")
    assert yaml.load("rate: 0.5") == {"rate": 0.5}
    with pytest.raises(yaml.YAMLError):
        yaml.load("!!python/object/apply:os.getpid []")
