"""Max pooling with random steps."""

from typing import Any, ClassVar

from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _expand, _Size


class _FractionalMaxPoolNd(Module):
    """Shrinks to output_size, or by output_ratio, with steps that each call draws anew."""

    _dimensions_: ClassVar[int]
    _function_: ClassVar[str]

    def __init__(
        self,
        kernel_size: _Size,
        output_size: _Size | None = None,
        output_ratio: Any = None,
        return_indices: bool = False,
        _random_samples: Tensor | None = None,
    ) -> None:
        super().__init__()
        name, count = self._get_name(), self._dimensions_
        if (output_size is None) == (output_ratio is None):
            raise ValueError(f"{name}: give either output_size or output_ratio")
        self.kernel_size = _expand(kernel_size, count)
        self.output_size = None if output_size is None else _expand(output_size, count)
        self.output_ratio = None if output_ratio is None else _expand(output_ratio, count)
        if not all(0 < ratio < 1 for ratio in self.output_ratio or ()):
            raise ValueError(f"{name}: output_ratio must be in (0, 1), got {output_ratio}")
        self.return_indices = return_indices
        self.register_buffer("_random_samples", _random_samples)

    def forward(self, input: Tensor) -> Any:
        sizes = self.kernel_size, self.output_size, self.output_ratio
        pool = getattr(F, self._function_)
        return pool(input, *sizes, self.return_indices, _random_samples=self._random_samples)


class FractionalMaxPool2d(_FractionalMaxPoolNd):
    """Fractional max pooling over the last two dimensions."""

    _dimensions_ = 2
    _function_ = "fractional_max_pool2d"


class FractionalMaxPool3d(_FractionalMaxPoolNd):
    """Fractional max pooling over the last three dimensions."""

    _dimensions_ = 3
    _function_ = "fractional_max_pool3d"
