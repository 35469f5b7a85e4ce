"""The text of a tensor. Programs and doctests compare it, so it is PyTorch's to the character."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from gotensor import _C
from gotensor._C import Tensor
from gotensor._tensor.sparse_parts import stored_indices
from gotensor._transforms import levels


class _Options(NamedTuple):
    precision: int = 4
    threshold: float = 1000
    edgeitems: int = 3
    linewidth: int = 80
    sci_mode: bool | None = None


_PROFILES = {
    "default": _Options(),
    "short": _Options(precision=2, edgeitems=2),
    "full": _Options(threshold=math.inf),
}

_options = _Options()

# Nested lists of the numbers to show, with Ellipsis where a stretch is left out.
_Shown = Any
# The function that writes one number, and the width that it usually takes.
_Cells = tuple[Callable[[Any], str], int]


def set_printoptions(
    precision: int | None = None,
    threshold: float | None = None,
    edgeitems: int | None = None,
    linewidth: int | None = None,
    profile: str | None = None,
    sci_mode: bool | None = None,
) -> None:
    """Sets how tensors print.

    Args:
        precision: Digits after the decimal point.
        threshold: The most elements that print in full.
        edgeitems: Entries shown at each end of a dimension of a larger tensor.
        linewidth: The column near which rows wrap.
        profile: "default", "short" or "full": a preset, which the other arguments adjust.
        sci_mode: Whether to use scientific notation. Every call without it makes that automatic.
    """
    global _options
    base = _PROFILES.get(profile or "", _options)
    _options = _Options(
        base.precision if precision is None else precision,
        base.threshold if threshold is None else threshold,
        base.edgeitems if edgeitems is None else edgeitems,
        base.linewidth if linewidth is None else linewidth,
        sci_mode,
    )


def format_tensor(tensor: Tensor, plain_type: type[Tensor] = Tensor) -> str:
    """Returns the tensor's repr, which opens with its class's name unless that is plain_type."""
    if level := levels.top((tensor,)):
        return _format_wrapper(level, tensor)
    options = _options
    opening = "tensor(" if type(tensor) is plain_type else f"{type(tensor).__name__}("
    indent = len(opening)
    write = _format_elements if tensor.layout is _C.strided else _format_entries
    if tensor.is_meta:
        text = f"{opening}..."
    elif tensor._is_lazy() and tensor.numel():
        text = f"{opening}<not allocated>, size={tuple(tensor.shape)}"
    else:
        text = opening + write(tensor.detach(), indent, options)

    # PyTorch's first line of suffixes breaks two columns earlier than the following ones.
    column = len(text.rpartition("\n")[2]) + 2
    if tensor.is_sparse:
        column = options.linewidth
    for suffix in _suffixes(tensor, options):
        column += len(suffix) + 2
        if column > options.linewidth:
            text += ",\n" + " " * indent + suffix
            column = indent + len(suffix)
        else:
            text += ", " + suffix
    return text + ")"


def _format_wrapper(level: levels.Level, tensor: Tensor) -> str:
    value = format_tensor(level.unwrap(tensor))
    if level.kind == levels.DUAL:
        tangent = level.tangent(tensor)
        return value if tangent is None else f"{value[:-1]}, tangent={format_tensor(tangent)})"
    depth = sum(outer.height <= level.height for outer in levels.stack())
    opening = (
        "BatchedTensor(lvl={}, bdim=0" if level.kind == levels.VMAP else "GradTrackingTensor(lvl={}"
    )
    lines = "".join(f"    {line}\n" for line in value.splitlines())
    return f"{opening.format(depth)}, value=\n{lines})"


def _suffixes(tensor: Tensor, options: _Options) -> Iterator[str]:
    """Yields what a reader couldn't tell from the elements and the defaults."""
    if not _is_on_default_device(tensor):
        yield f"device='{tensor.device}'"

    sparse = tensor.layout is not _C.strided
    empty = tensor.numel() == 0 and not sparse
    if sparse or tensor.is_meta or (tensor.dim() != 1 if empty else options.edgeitems == 0):
        yield f"size={tuple(tensor.shape)}"
    if sparse:
        yield f"nnz={tensor._nnz()}"

    implied_dtypes = [_C.get_default_dtype()]
    if not empty and not tensor._is_lazy() and not tensor.is_meta:
        implied_dtypes += [_C.int64, _C.bool, _C.get_default_dtype().to_complex()]
    if tensor.dtype not in implied_dtypes:
        yield f"dtype={tensor.dtype}"
    if sparse:
        yield f"layout={tensor.layout}"

    node = tensor.grad_fn
    if node is not None:
        yield f"grad_fn=<{type(node).__name__}>"
    elif tensor.requires_grad:
        yield "requires_grad=True"


def _is_on_default_device(tensor: Tensor) -> bool:
    # The legacy constructor follows the default tensor type, and not set_default_device.
    return tensor.device == Tensor().device


def _format_entries(tensor: Tensor, indent: int, options: _Options) -> str:
    parts = stored_indices(tensor)
    lines = []
    for name, part in (parts | {"values": tensor._values()}).items():
        opening = f"{name}=tensor("
        size = "" if part.numel() else f", size={tuple(part.shape)}"
        lines.append(f"{opening}{_format_elements(part, indent + len(opening), options)}{size})")
    return (",\n" + " " * indent).join(lines)


def _format_elements(tensor: Tensor, indent: int, options: _Options) -> str:
    if tensor.numel() == 0:
        return "[]"
    if tensor.numel() > options.threshold:
        shown = _edges(tensor, options.edgeitems)
    else:
        shown = tensor.tolist()

    numbers = list(_numbers(shown))
    if tensor.is_complex():
        spell, width = _complex_cells(numbers, options)
    else:
        spell, width = _real_cells(numbers, tensor.is_floating_point(), options)

    def block(entries: _Shown, rank: int, column: int) -> str:
        if rank == 0:
            return spell(entries)
        if rank == 1:
            gap = " ..." if len(entries) > 1 else "..."
            cells = [gap if entry is ... else spell(entry) for entry in entries]
            per_line = max(1, int((options.linewidth - column) // (width + 2)))
            parts = [", ".join(cells[i : i + per_line]) for i in range(0, len(cells), per_line)]
        else:
            parts = ["..." if row is ... else block(row, rank - 1, column + 1) for row in entries]
        separator = "," + "\n" * max(1, rank - 1) + " " * (column + 1)
        return f"[{separator.join(parts)}]"

    return block(shown, tensor.dim(), indent)


def _real_cells(numbers: list[Any], floating: bool, options: _Options) -> _Cells:
    spell: Callable[[Any], str] = str
    if floating:
        numbers = [number for number in numbers if number != 0 and math.isfinite(number)]
        spell = _float_notation(numbers, options)
    width = max((len(spell(number)) for number in numbers), default=1)
    return (lambda number: spell(number).rjust(width)), width


def _complex_cells(numbers: list[complex], options: _Options) -> _Cells:
    real, real_width = _real_cells([z.real for z in numbers], True, options)
    imag, imag_width = _real_cells([z.imag for z in numbers], True, options)

    def spell(z: complex) -> str:
        tail = imag(z.imag).lstrip()
        return f"{real(z.real)}{'' if tail[0] == '-' else '+'}{tail}j"

    return spell, real_width + imag_width + 1


def _edges(tensor: Tensor, count: int) -> _Shown:
    """Reads count entries at each end of every dimension, and no other element."""
    if tensor.dim() == 0:
        return tensor.item()

    def read(part: Tensor) -> _Shown:
        return part.tolist() if part.dim() == 1 else [_edges(row, count) for row in part.unbind()]

    length = tensor.size(0)
    if length <= 2 * count:
        return read(tensor)
    return [*read(tensor.narrow(0, 0, count)), ..., *read(tensor.narrow(0, length - count, count))]


def _numbers(shown: _Shown) -> Iterator[Any]:
    if isinstance(shown, list):
        for entry in shown:
            yield from _numbers(entry)
    elif shown is not ...:
        yield shown


def _float_notation(numbers: list[float], options: _Options) -> Callable[[float], str]:
    """Picks the one notation that suits these numbers, which are finite and not zero."""
    scientific = options.sci_mode if numbers else False
    if scientific is None:
        least, most = min(map(abs, numbers)), max(map(abs, numbers))
        scientific = most / least > 1000 or most > 1e8 or least < 1e-4
    if scientific:
        return f"{{:.{options.precision}e}}".format
    if all(number.is_integer() for number in numbers):
        return "{:#.0f}".format
    return f"{{:.{options.precision}f}}".format
