"""Image transforms, datasets and models, which the launcher serves as `torchvision`."""

try:
    import PIL  # noqa: F401
except ImportError as error:
    raise ImportError(
        "gotensor's torchvision needs Pillow: install gotensor with its extra `vision`", name="PIL"
    ) from error

from gotensor.vision import datasets, models, transforms, utils

__all__ = ["datasets", "get_image_backend", "models", "transforms", "utils"]

# The release whose behaviour this follows.
__version__ = "0.28.0"


def get_image_backend() -> str:
    """The library that decodes images."""
    return "PIL"
