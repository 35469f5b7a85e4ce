"""Apple's GPUs, for which there is no back end. Programs ask before they fall back."""

from gotensor._loading import lazy as _lazy


def is_available() -> bool:
    """Whether an Apple GPU can be used."""
    return False


def device_count() -> int:
    """The number of Apple GPUs that can be used."""
    return 0


def empty_cache() -> None:
    """Do nothing, since there is no memory to free."""


def manual_seed(seed: int) -> None:
    """Do nothing, as seeding does wherever the device is missing."""


__getattr__ = _lazy.getter(__name__)
