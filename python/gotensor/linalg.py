"""Linear algebra."""

from gotensor import _C

globals().update({name: f for name, f in vars(_C._linalg).items() if not name.startswith("_")})
