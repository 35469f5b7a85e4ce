"""Puts back the names that PyTorch has removed."""

import sys
from functools import wraps
from types import ModuleType
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.legacy import _fourier, _linalg, _six
from gotensor.legacy._rules import BOTH, Function, rule


def _with_out(function: Function) -> Function:
    @wraps(function)
    def call(*args: Any, out: Any = None, **kwargs: Any) -> Any:
        results = function(*args, **kwargs)
        if out is None:
            return results
        pairs = [(out, results)] if isinstance(out, Tensor) else zip(out, results, strict=True)
        for place, result in pairs:
            place.resize_(result.shape).copy_(result)
        return out

    return call


class _CallableTransforms(ModuleType):
    """`torch.fft` was a function before it was a module."""

    __call__ = staticmethod(_fourier.fft)


for _module in (_linalg, _fourier):
    for _name in _module.__all__:
        _function = _with_out(getattr(_module, _name))
        setattr(Tensor, _name, _function)
        if _name != "fft":
            setattr(gotensor, _name, _function)
gotensor.fft.__class__ = _CallableTransforms

Tensor.masked_copy = Tensor.masked_scatter  # type: ignore[attr-defined]
Tensor.masked_copy_ = Tensor.masked_scatter_  # type: ignore[attr-defined]
vars(gotensor)["_six"] = sys.modules["gotensor._six"] = _six


@rule(BOTH, "stft")
def _stft(modern: Function, input: Tensor, *args: Any, **kwargs: Any) -> Any:
    return modern(input, *args, **{"return_complex": input.is_complex()} | kwargs)
