"""Finds the backward step in which a NaN first appears."""

from __future__ import annotations

from gotensor._C import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from gotensor.utils.hooks import RemovableHandle

__all__ = ["detect_anomaly", "set_detect_anomaly"]

_enabled, _check_nan = False, True


def is_anomaly_enabled() -> bool:
    """Whether anomaly detection is on."""
    return _enabled


def is_anomaly_check_nan_enabled() -> bool:
    """Whether anomaly detection, when it is on, looks for NaN."""
    return _check_nan


def set_anomaly_enabled(enabled: bool, check_nan: bool = True) -> None:
    """Turn anomaly detection on or off, for all threads."""
    global _enabled, _check_nan
    _enabled, _check_nan = bool(enabled), bool(check_nan)


class set_detect_anomaly:
    """Set whether a backward step that returns NaN is an error: from now on, or within a block."""

    def __init__(self, mode: bool, check_nan: bool = True) -> None:
        self._before = _enabled, _check_nan
        set_anomaly_enabled(mode, check_nan)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        set_anomaly_enabled(*self._before)


class detect_anomaly:
    """Within a block, make a backward step that returns NaN an error that names its node."""

    def __init__(self, check_nan: bool = True) -> None:
        from warnings import warn

        self.check_nan = check_nan
        warn("anomaly detection checks every gradient, which is slow", stacklevel=2)

    def __enter__(self) -> None:
        self._setting = set_detect_anomaly(True, self.check_nan)

    def __exit__(self, *exception: object) -> None:
        self._setting.__exit__()


def _watch(outputs: tuple[Tensor, ...]) -> list[RemovableHandle]:
    """If detection is on, put a check on every node behind the outputs."""
    if not (_enabled and _check_nan):
        return []
    nodes = set()
    pending = [output.grad_fn for output in outputs if isinstance(output, Tensor)]
    while pending:
        if (node := pending.pop()) is not None and node not in nodes:
            nodes.add(node)
            pending.extend(source for source, _ in node.next_functions)
    return [node.register_hook(_check(node.name())) for node in nodes]


def _check(name: str) -> Callable[..., None]:
    def check(gradients: tuple[Any, ...], _: object) -> None:
        for i, gradient in enumerate(gradients):
            if gradient is not None:
                values = gradient._values() if gradient.is_sparse else gradient.to_dense()
                if values.isnan().any():
                    raise RuntimeError(f"{name} returned nan in the gradient of its input {i}")

    return check
