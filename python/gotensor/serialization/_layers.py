"""The attributes that PyTorch's layers keep and gotensor's work out, for whole pickled models."""

from __future__ import annotations

from typing import Any

from gotensor.nn.modules.conv import _ConvNd
from gotensor.nn.modules.rnn import RNNBase

_DERIVED = {
    RNNBase: ("_flat_weights_names", "_flat_weights", "proj_size"),
    _ConvNd: ("_reversed_padding_repeated_twice", "padding_mode"),
}


def derived_attributes(module: object) -> dict[str, Any]:
    kinds = (names for cls, names in _DERIVED.items() if isinstance(module, cls))
    return {name: getattr(module, name) for names in kinds for name in names}
