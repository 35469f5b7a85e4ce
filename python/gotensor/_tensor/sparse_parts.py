"""The index tensors of each sparse layout."""

from gotensor import _C
from gotensor._C import Tensor


def stored_indices(tensor: Tensor) -> dict[str, Tensor]:
    """A sparse tensor's indices as they are stored, by name, in its constructor's order."""
    if tensor.layout is _C.sparse_coo:
        return {"indices": tensor._indices()}
    if tensor.layout is _C.sparse_csr:
        return {"crow_indices": tensor.crow_indices(), "col_indices": tensor.col_indices()}
    return {"ccol_indices": tensor.ccol_indices(), "row_indices": tensor.row_indices()}
