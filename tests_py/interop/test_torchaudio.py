"""torchaudio's compiled libraries, loaded as its import loads them."""

import pytest

import gotensor as T


@pytest.fixture(scope="module", autouse=True)
def _loaded():
    for name in ("_torchaudio", "libtorchaudio"):
        T.ops.load_library(f"/site/torchaudio/lib/{name}.abi3.so")


def test_the_import_finds_no_cuda_version_to_compare():
    assert T.ops._torchaudio.cuda_version() is None
    assert T.ops._torchaudio.is_align_available() is True


def test_a_filter_feeds_each_channels_outputs_back():
    impulses = T.tensor([1.0, 0, 0, 0]).repeat(3, 2, 1)
    flipped, padded = T.tensor([[0, -0.5, 1], [-1, -1, 1]]), T.zeros(3, 2, 6)
    T.ops.torchaudio._lfilter_core_loop(impulses, flipped, padded)
    assert padded.tolist() == [[[0, 0, 1, 0.5, 0.25, 0.125], [0, 0, 1, 1, 2, 3]]] * 3
    assert impulses.sum() == 6


def test_overdrive_lets_a_constant_fade():
    dry, clipped, output = T.full((2, 3), 4.0), T.ones(2, 3), T.zeros(2, 3)
    T.ops.torchaudio._overdrive_core_loop(dry, clipped, T.zeros(2), T.zeros(2), output)
    assert output.tolist() == [pytest.approx([2 + 0.75 * 0.995**i for i in range(3)])] * 2


def test_what_gotensor_lacks_raises_when_it_is_called():
    tensors = [T.zeros(1)] * 4
    with pytest.raises(NotImplementedError, match="torchaudio's forced_align"):
        T.ops.torchaudio.forced_align(*tensors, 0)
    with pytest.raises(NotImplementedError, match="torchaudio's rnnt_loss"):
        T.ops.torchaudio.rnnt_loss_forward(*tensors, 0, -1.0, True)
    with pytest.raises(OSError, match="torchaudio_prefixctc"):
        T.ops.load_library("/site/torchaudio/lib/torchaudio_prefixctc.abi3.so")
