"""The older spelling of `gotensor.amp`, for CUDA."""

from gotensor.cuda.amp.autocast_mode import autocast, custom_bwd, custom_fwd
from gotensor.cuda.amp.grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]
