"""Finds, describes and selects GPUs."""

from __future__ import annotations

from typing import Any, NamedTuple

from gotensor import _C

__all__ = [
    "current_device",
    "device",
    "device_count",
    "device_of",
    "get_arch_list",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "init",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_tf32_supported",
    "set_device",
    "synchronize",
]

# A device, its name or its index. None is the calling thread's current GPU.
Place = _C.device | str | int | None


def is_available() -> bool:
    """Whether a GPU can be used. If not, `init` says why."""
    return _C._cuda_count() > 0


def device_count() -> int:
    """The number of GPUs that can be used."""
    return _C._cuda_count()


def get_arch_list() -> list[str]:
    """The architectures that kernels were built for ahead of time: none, as all compile on use."""
    return []


def init() -> None:
    """Start the current GPU now, or raise an error that names what is missing."""
    synchronize()


def is_initialized() -> bool:
    """Whether any GPU has been used."""
    return _C._cuda_initialized()


def current_device() -> int:
    """The index of the calling thread's current GPU."""
    return _C._cuda_index(None)


def _is_no_gpu(device: Place) -> bool:
    return isinstance(device, int) and device < 0


def set_device(device: _C.device | str | int) -> None:
    """Make a GPU the calling thread's current one. A negative index changes nothing."""
    if not _is_no_gpu(device):
        _C._cuda_select(device)


class device:
    """Make a GPU the current one within a block. None or a negative index changes nothing."""

    def __init__(self, device: Place) -> None:
        self.idx = -1 if device is None or _is_no_gpu(device) else _C._cuda_index(device)
        self._outer: list[int] = []

    def __enter__(self) -> None:
        self._outer.append(current_device() if self.idx >= 0 else -1)
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self._outer.pop())


class device_of(device):
    """Make a tensor's or a storage's GPU, if it is on one, the current one within a block."""

    def __init__(self, obj: Any) -> None:
        super().__init__(obj.get_device())


def synchronize(device: Place = None) -> None:
    """Wait for all work on a GPU, and raise any error that its kernels met."""
    _C._cuda_synchronize(device)


class _Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def get_device_properties(device: Place = None) -> _Properties:
    """A GPU's name, compute capability, bytes of memory and number of multiprocessors."""
    return _Properties(*_C._cuda_properties(device))


def get_device_name(device: Place = None) -> str:
    """A GPU's name."""
    return get_device_properties(device).name


def get_device_capability(device: Place = None) -> tuple[int, int]:
    """A GPU's compute capability, major and minor."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Whether the current GPU computes in bfloat16. Before capability 8.0 that is emulated."""
    return is_available() and (including_emulation or get_device_capability() >= (8, 0))


def is_tf32_supported() -> bool:
    """Whether the current GPU's products can use TF32, where the program allows it."""
    return is_available() and get_device_capability() >= (8, 0)
