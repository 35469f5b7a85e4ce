"""Where PyTorch keeps the default timeout."""

from gotensor.distributed._groups import default_pg_timeout

__all__ = ["default_pg_timeout"]
