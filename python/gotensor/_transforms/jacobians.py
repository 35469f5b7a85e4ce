"""Whole Jacobians: `vmap` of a product with the rows of the identity matrix."""

from collections.abc import Sequence
from typing import Any

from gotensor import _C
from gotensor._C import Tensor
from gotensor._transforms.batching import named_like, require_randomness, vmap
from gotensor._transforms.derivatives import Argnums, Func, Pullback, jvp, only_of
from gotensor.utils._pytree import TreeSpec, tree_flatten


def basis(tensors: Sequence[Tensor], start: int = 0, count: int | None = None) -> list[Tensor]:
    """Some rows of the identity matrix over all the tensors' elements, cut and shaped like them."""
    rows = sum(t.numel() for t in tensors) - start if count is None else count
    parts, offset = [], start
    for t in tensors:
        part = _C.zeros(rows, t.numel(), dtype=t.dtype, device=t.device)
        part.diagonal(offset).fill_(1)
        parts.append(part.view(rows, *t.shape))
        offset -= t.numel()
    return parts


def _require_real(who: str, tensors: Sequence[Any]) -> None:
    for t in tensors:
        if isinstance(t, Tensor) and not t.is_floating_point():
            raise RuntimeError(f"{who}: the inputs and results must be real, got {t.dtype}")


def _nested(blocks: Any, results: TreeSpec, inputs: TreeSpec, argnums: Argnums) -> Any:
    """The blocks, a row for each result, in the results' structure and then the inputs'."""
    rows = [inputs.unflatten(row) for row in blocks]
    return results.unflatten(row[0] if isinstance(argnums, int) else row for row in rows)


def jacrev(
    func: Func,
    argnums: Argnums = 0,
    *,
    has_aux: bool = False,
    chunk_size: int | None = None,
    _preallocate_and_copy: bool = False,
) -> Func:
    """Return a function that gives the Jacobian of `func`, by reverse mode.

    Each block has a result's shape and then an input's. `argnums` and `has_aux` are as in `grad`.
    With `chunk_size`, so many rows are made at a time, and with 1 that needs no `vmap`.
    """
    if chunk_size is not None and chunk_size <= 0:
        raise ValueError(f"jacrev: chunk_size must be positive or None, got {chunk_size}")

    @named_like(func)
    def jacobian(*args: Any) -> Any:
        at = Pullback("jacrev", *only_of(func, args, argnums), has_aux)
        _require_real("jacrev", at.inputs + at.results)
        sizes, create = [y.numel() for y in at.results], _C.is_grad_enabled()

        def rows(start: int, count: int) -> list[Tensor]:
            seeds = basis(at.results, start, count)
            if chunk_size == 1 and count:
                return [row[None] for row in at.pull([seed[0] for seed in seeds], True, create)]
            return vmap(at.pull, (0, None, None))(seeds, True, create)

        total = sum(sizes)
        each = chunk_size or total or 1
        chunks = [rows(start, min(each, total - start)) for start in range(0, total or 1, each)]
        whole = [_C.cat(parts) for parts in zip(*chunks, strict=True)] if chunks[1:] else chunks[0]
        by_input = [(matrix,) if len(sizes) == 1 else matrix.split(sizes) for matrix in whole]
        blocks = [
            [
                parts[i].reshape(y.shape + x.shape)
                for parts, x in zip(by_input, at.inputs, strict=True)
            ]
            for i, y in enumerate(at.results)
        ]
        found = _nested(blocks, at.result_spec, at.input_spec, argnums)
        return (found, at.aux) if has_aux else found

    return jacobian


def jacfwd(
    func: Func, argnums: Argnums = 0, has_aux: bool = False, *, randomness: str = "error"
) -> Func:
    """Like `jacrev`, by forward mode. That is quicker if there are fewer inputs than results."""
    require_randomness(randomness)

    @named_like(func)
    def jacobian(*args: Any) -> Any:
        narrowed, primals = only_of(func, args, argnums)
        inputs, input_spec = tree_flatten(primals)
        if not all(isinstance(x, Tensor) for x in inputs):
            raise RuntimeError("jacfwd: can differentiate only by tensors")
        _require_real("jacfwd", inputs)

        def column(tangents: Any) -> Any:
            return jvp(narrowed, primals, tangents, has_aux=has_aux)[1:]

        found = vmap(column, randomness=randomness)(input_spec.unflatten(basis(inputs)))
        columns, result_spec = tree_flatten(found[0])
        if any(column.is_complex() for column in columns):
            raise RuntimeError("jacfwd: the results must be real")
        blocks = [split_columns(matrix, inputs) for matrix in columns]
        nested = _nested(blocks, result_spec, input_spec, argnums)
        if not has_aux:
            return nested
        copies, aux_spec = tree_flatten(found[1])
        return nested, aux_spec.unflatten(copy[0] for copy in copies)

    return jacobian


def split_columns(columns: Tensor, inputs: Sequence[Tensor]) -> list[Tensor]:
    """A result's Jacobian by each input, from its tangents along the rows of `basis`."""
    matrix = columns.movedim(0, -1)
    parts = matrix.split([x.numel() for x in inputs], -1) if len(inputs) > 1 else (matrix,)
    return [p.reshape(matrix.shape[:-1] + x.shape) for p, x in zip(parts, inputs, strict=True)]


def hessian(func: Func, argnums: Argnums = 0) -> Func:
    """Return a function that gives the second derivatives of `func`: `jacfwd` of `jacrev`."""
    return jacfwd(jacrev(func, argnums), argnums)
