"""Linear algebra."""

from typing import TYPE_CHECKING

from gotensor import _C

if TYPE_CHECKING:
    from gotensor._stubs.linalg import *  # noqa: F403

LinAlgError: type[RuntimeError] = _C._LinAlgError

globals().update({name: f for name, f in vars(_C._linalg).items() if not name.startswith("_")})
