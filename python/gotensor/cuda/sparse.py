"""The legacy types of sparse tensors on a GPU."""

from typing import TYPE_CHECKING

from gotensor._tensor import legacy_types as _legacy_types

if TYPE_CHECKING:
    from gotensor._stubs.legacy_names import *  # noqa: F403

globals().update(_legacy_types.types_in(__name__))
