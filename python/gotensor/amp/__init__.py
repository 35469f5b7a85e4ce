"""Mixed precision: products in a half type, and losses scaled to keep their gradients in range."""

from gotensor.amp.autocast_mode import autocast, custom_bwd, custom_fwd, is_autocast_available
from gotensor.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]
