"""Recurrent layers and Transformers keep the properties that define them, on each device."""

import pickle

import pytest

import gotensor
from gotensor import nn
from gotensor.nn.utils import rnn


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_packed_batch_gives_what_each_sequence_gives_alone(kind, device):
    gotensor.manual_seed(0)
    layer = kind(2, 3, 2, bidirectional=True, device=device)
    sequences = [gotensor.randn(length, 2, device=device) for length in (2, 3, 1)]
    packed, _ = layer(rnn.pack_sequence(sequences, enforce_sorted=False))
    for together, sequence in zip(rnn.unpack_sequence(packed), sequences, strict=True):
        assert together.allclose(layer(sequence)[0], atol=1e-6)


def test_a_length_beyond_the_padding_is_refused():
    with pytest.raises(RuntimeError, match="from 1 to 2"):
        rnn.pack_padded_sequence(gotensor.ones(2, 1), [3])


def test_a_masked_decoder_does_not_see_the_future(device):
    gotensor.manual_seed(0)
    model = nn.Transformer(4, 2, 1, 1, 4, dropout=0, device=device)
    source, target = gotensor.randn(2, 3, 4, device=device)
    mask = model.generate_square_subsequent_mask(3, device)
    early = model(source, target[:2], tgt_mask=mask[:2, :2])
    assert model(source, target, tgt_mask=mask)[:2].allclose(early, atol=1e-5)


def test_attention_pickles_under_the_path_that_pytorch_gives_it():
    assert b"nn.modules.activation" in pickle.dumps(nn.MultiheadAttention)
