"""The CPU behind the interface of `cuda`, for programs that treat all devices alike."""

from types import ModuleType

from gotensor import _C
from gotensor._loading import lazy as _lazy

__all__ = ["current_device", "device_count", "is_available", "set_device", "synchronize"]


def is_available() -> bool:
    """Whether the CPU can be used."""
    return True


def device_count() -> int:
    """One, however many cores there are."""
    return 1


def current_device() -> str:
    """The name of the one device."""
    return "cpu"


def set_device(device: _C.device | str | int | None) -> None:
    """Do nothing, since there is one device."""


def synchronize(device: _C.device | str | int | None = None) -> None:
    """Do nothing, since work on the CPU is complete when its call returns."""


def __getattr__(name: str) -> ModuleType:
    return _lazy.attribute(__name__, name)
