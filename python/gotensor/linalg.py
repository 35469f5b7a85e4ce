"""Linear algebra."""

from gotensor import _C

LinAlgError: type[RuntimeError] = _C._LinAlgError

globals().update({name: f for name, f in vars(_C._linalg).items() if not name.startswith("_")})
