"""Look-up tables."""

from typing import Any, Self

import gotensor
from gotensor._C import Tensor
from gotensor.nn import functional as F
from gotensor.nn import init
from gotensor.nn.functional._embedding import padding_row
from gotensor.nn.modules._printing import changed_settings
from gotensor.nn.modules.module import Module
from gotensor.nn.parameter import Parameter

__all__ = ["Embedding", "EmbeddingBag"]


class _Table(Module):
    """The learnt rows of an Embedding or an EmbeddingBag."""

    weight: Tensor
    num_embeddings: int
    embedding_dim: int
    padding_idx: int | None

    def reset_parameters(self) -> None:
        """Draws the table from the standard normal distribution."""
        init.normal_(self.weight)
        self._fill_padding_idx_with_zero()

    def _fill_padding_idx_with_zero(self) -> None:
        if self.padding_idx is not None:
            with gotensor.no_grad():
                self.weight[self.padding_idx].zero_()


def _set_table(layer: _Table, given: Tensor | None, learnt: bool, device: Any, dtype: Any) -> None:
    shape = (layer.num_embeddings, layer.embedding_dim)
    if given is None:
        layer.weight = Parameter(gotensor.empty(shape, device=device, dtype=dtype), learnt)
        layer.reset_parameters()
    elif given.shape == shape:
        layer.weight = Parameter(given, learnt)
    else:
        raise AssertionError(f"{layer._get_name()}: expected a table of {shape}, got {given.shape}")


class Embedding(_Table):
    """A table of learnt vectors, looked up by index.

    The row padding_idx starts as zeros and gets no gradient. The other options are those of
    functional.embedding.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, num_embeddings)
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        _set_table(self, _weight, not _freeze, device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
    ) -> Self:
        """Returns a layer over the rows of a matrix, which it shares, and learns unless freeze."""
        if embeddings.dim() != 2:
            raise AssertionError(f"from_pretrained: expected a matrix, got {embeddings.shape}")
        options = (padding_idx, max_norm, norm_type, scale_grad_by_freq, sparse)
        rows, columns = embeddings.shape
        return cls(rows, columns, *options, _weight=embeddings, _freeze=freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input,
            self.weight,
            self.padding_idx,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.sparse,
        )

    def extra_repr(self) -> str:
        defaults = {
            "padding_idx": None,
            "max_norm": None,
            "norm_type": 2,
            "scale_grad_by_freq": False,
            "sparse": False,
        }
        changed = changed_settings(self, defaults)
        return ", ".join([str(self.num_embeddings), str(self.embedding_dim), *changed])


class EmbeddingBag(_Table):
    """A table of learnt vectors that gives the "sum", "mean" or "max" of each bag of indices.

    The options are those of functional.embedding_bag.
    """

    # For models pickled before the arguments existed.
    include_last_offset = False
    padding_idx: int | None = None

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        _weight: Tensor | None = None,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.mode = mode
        self.sparse = sparse
        self.include_last_offset = include_last_offset
        self.padding_idx = None if padding_idx is None else padding_row(padding_idx, num_embeddings)
        _set_table(self, _weight, True, device, dtype)

    @classmethod
    def from_pretrained(
        cls,
        embeddings: Tensor,
        freeze: bool = True,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        mode: str = "mean",
        sparse: bool = False,
        include_last_offset: bool = False,
        padding_idx: int | None = None,
    ) -> Self:
        """Returns a layer over the rows of a matrix, which it shares, and learns unless freeze."""
        if embeddings.dim() != 2:
            raise AssertionError(f"from_pretrained: expected a matrix, got {embeddings.shape}")
        options = (max_norm, norm_type, scale_grad_by_freq, mode, sparse)
        rows, columns = embeddings.shape
        layer = cls(rows, columns, *options, embeddings, include_last_offset, padding_idx)
        return layer.requires_grad_(not freeze)

    def forward(
        self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None
    ) -> Tensor:
        """The bags are the rows of a matrix, or the parts of a vector that start at offsets."""
        return F.embedding_bag(
            input,
            self.weight,
            offsets,
            self.max_norm,
            self.norm_type,
            self.scale_grad_by_freq,
            self.mode,
            self.sparse,
            per_sample_weights,
            self.include_last_offset,
            self.padding_idx,
        )

    def extra_repr(self) -> str:
        defaults = {"max_norm": None, "norm_type": 2, "scale_grad_by_freq": False}
        parts = [
            f"{self.num_embeddings}, {self.embedding_dim}",
            *changed_settings(self, defaults),
            f"mode={self.mode!r}",
        ]
        return ", ".join(parts + changed_settings(self, {"padding_idx": None}))
