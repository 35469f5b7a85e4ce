"""What a case runs on: one library, with inputs that are the same for each."""

from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np

Size = TypeVar("Size")


class Bench:
    """`T` is the library. An `exact` bench rounds inputs to the dtype, then uses float64."""

    def __init__(self, T: Any, dtype: str, *, small: bool, exact: bool = False) -> None:
        self.T, self.F, self.small, self.exact = T, T.nn.functional, small, exact
        # Beside the stand-in, PyTorch has only the CPU.
        self.device = "cuda" if T.cuda.is_available() else "cpu"
        self._rounding = getattr(T, dtype)
        self.dtype = T.float64 if exact and self._rounding.is_floating_point else self._rounding
        self._is_half = self.dtype in (T.float16, T.bfloat16)
        self._random = np.random.default_rng(0)

    def size(self, real: Size, small: Size) -> Size:
        return small if self.small else real

    def _normal(self, *shape: int) -> Any:
        return self.T.from_numpy(self._random.standard_normal(shape, dtype=np.float32))

    def randn(self, *shape: int) -> Any:
        return self._normal(*shape).to(self._rounding).to(self.device).to(self.dtype)

    def leaf(self, *shape: int) -> Any:
        return self.randn(*shape).requires_grad_()

    def integers(self, end: int, *shape: int) -> Any:
        return self.T.from_numpy(self._random.integers(end, size=shape)).to(self.device)

    def with_gradients(self, result: Any, *inputs: Any) -> list[Any]:
        upstream = self.randn(*result.shape).to(result.dtype)
        return [result, *self.T.autograd.grad(result, inputs, upstream)]

    def place(self, model: Any) -> Any:
        """Gives a model its weights. In half precision they are float32, for `autocast`."""
        with self.T.no_grad():
            for name, parameter in model.named_parameters():
                values = self._normal(*parameter.shape)
                if parameter.dim() > 1:
                    parameter.copy_(values * parameter[0].numel() ** -0.5)
                else:
                    parameter.copy_(values * 0.1 + name.endswith("weight"))
        return model.to(self.device, self.T.float32 if self._is_half else self.dtype)

    def autocast(self) -> AbstractContextManager[None]:
        dtype = self.dtype if self._is_half else None
        return self.T.autocast(self.device, dtype, enabled=self._is_half)

    def synchronize(self) -> None:
        if self.device == "cuda":
            self.T.cuda.synchronize()
