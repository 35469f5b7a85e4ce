"""The bases of convolution layers: their settings and parameters, without a forward method."""

import warnings
from collections.abc import Sequence
from functools import cached_property
from itertools import zip_longest
from typing import Any

import gotensor
from gotensor._C import Tensor
from gotensor.nn import init
from gotensor.nn.modules._printing import changed_settings
from gotensor.nn.modules.module import Module
from gotensor.nn.modules.utils import _expand, _reverse_repeat_tuple
from gotensor.nn.parameter import Parameter


class _ConvNd(Module):
    """A convolution's settings and parameters. Other people's layers subclass it."""

    __module__ = "gotensor.nn.modules.conv"  # Where pickles look for it.

    weight: Tensor
    bias: Tensor | Any  # Or None, which programs that use it have ruled out.
    # For models pickled before the argument existed.
    padding_mode = "zeros"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_channels = in_channels
        self.out_channels = out_channels
        self.kernel_size = kernel_size
        self.stride = stride
        self.padding = padding
        self.dilation = dilation
        self.transposed = transposed
        self.output_padding = output_padding
        self.groups = groups
        self.padding_mode = padding_mode
        self.__check_groups()
        self.__check_padding()
        self._reversed_padding_repeated_twice = self.__margins()

        first, second = (
            (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        )
        shape = (first, second // groups, *self.kernel_size)
        weight = gotensor.empty(shape, device=device, dtype=dtype)
        self.weight = Parameter(weight)
        self.register_parameter("bias", Parameter(weight.new_empty(out_channels)) if bias else None)
        self.reset_parameters()

    def __check_groups(self) -> None:
        if self.groups < 1 or self.in_channels % self.groups or self.out_channels % self.groups:
            raise ValueError(
                f"{self._get_name()}: groups must be positive and divide both {self.in_channels} "
                f"input and {self.out_channels} output channels, got {self.groups}"
            )

    def __check_padding(self) -> None:
        name, mode = self._get_name(), self.padding_mode
        if isinstance(self.padding, str) and self.padding not in ("same", "valid"):
            raise ValueError(f"{name}: padding is sizes, 'same' or 'valid', got {self.padding!r}")
        if self.padding == "same" and set(self.stride) != {1}:
            raise ValueError(f"{name}: padding='same' needs a stride of 1, got {self.stride}")
        if mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"{name}: {mode!r} is not a padding_mode")

    def __margins(self) -> Sequence[int]:
        """Returns the padding as F.pad takes it."""
        if not isinstance(self.padding, str):
            return _reverse_repeat_tuple(_expand(self.padding, len(self.kernel_size)), 2)
        if self.padding == "valid":
            return [0, 0] * len(self.kernel_size)
        totals = [d * (k - 1) for d, k in zip_longest(self.dilation, self.kernel_size, fillvalue=0)]
        return [side for total in reversed(totals) for side in (total // 2, total - total // 2)]

    # Programs assign this to pad otherwise. It is worked out here for older pickles, which lack it.
    _reversed_padding_repeated_twice = cached_property(__margins)

    def reset_parameters(self) -> None:
        """Draws weight and bias evenly from within 1 / sqrt(a filter's elements) of zero."""
        init._reset_affine(self.weight, self.bias)

    def extra_repr(self) -> str:
        usual = {"padding": _expand(0, len(self.padding)), "dilation": (1,) * len(self.dilation)}
        parts = [
            f"{self.in_channels}, {self.out_channels}",
            f"kernel_size={self.kernel_size}, stride={self.stride}",
            *changed_settings(
                self, {**usual, "output_padding": (0,) * len(self.kernel_size), "groups": 1}
            ),
        ]
        if self.bias is None:
            parts.append("bias=False")
        return ", ".join(parts + changed_settings(self, {"padding_mode": "zeros"}))


class _ConvTransposeNd(_ConvNd):
    """A transposed convolution's settings and parameters. Other people's layers subclass it."""

    __module__ = "gotensor.nn.modules.conv"

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: tuple[int, ...],
        stride: tuple[int, ...],
        padding: tuple[int, ...] | str,
        dilation: tuple[int, ...],
        transposed: bool,
        output_padding: tuple[int, ...],
        groups: int,
        bias: bool,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros" or isinstance(padding, str):
            raise ValueError(
                f"{type(self).__name__}: pads only with zeros and by sizes, "
                f"got {padding=} and {padding_mode=}"
            )
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation
        super().__init__(
            *sizes, transposed, output_padding, groups, bias, padding_mode, device, dtype
        )

    def _output_padding(
        self,
        input: Tensor,
        output_size: Sequence[int] | None,
        stride: Sequence[int],
        padding: Sequence[Any],
        kernel_size: Sequence[int],
        num_spatial_dims: int | Sequence[int] | None = None,
        dilation: Sequence[int] | None = None,
    ) -> Sequence[int]:
        """Returns the output padding that gives output_size. Subclasses call it."""
        if output_size is None:
            return self.output_padding
        name, count = self._get_name(), len(kernel_size)
        if len(output_size) not in (count, input.dim()):
            raise ValueError(f"{name}: expected {count} or {input.dim()} sizes, got {output_size}")
        if isinstance(num_spatial_dims, Sequence):  # Older programs pass dilation here.
            dilation = num_spatial_dims
        extra = []
        for d in range(-count, 0):
            reach = (dilation[d] if dilation else 1) * (kernel_size[d] - 1)
            least = (input.size(d) - 1) * stride[d] + reach + 1 - 2 * padding[d]
            if not least <= output_size[d] < least + stride[d]:
                raise ValueError(
                    f"{name}: dimension {d} of the output can have {least} to "
                    f"{least + stride[d] - 1} elements, not {output_size[d]}"
                )
            extra.append(output_size[d] - least)
        return extra


class _ConvTransposeMixin(_ConvTransposeNd):
    """The older name, which programs list before _ConvNd among their bases."""

    __module__ = "gotensor.nn.modules.conv"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        message = "_ConvTransposeMixin is deprecated: subclass _ConvTransposeNd"
        warnings.warn(message, FutureWarning, stacklevel=2)
        super().__init__(*args, **kwargs)
