"""The text that a module prints as."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gotensor.nn.modules.module import Module


def settings(owner: Module, *names: str) -> str:
    """Returns name=value for each of those attributes."""
    return ", ".join(f"{name}={getattr(owner, name)}" for name in names)


def changed_settings(owner: Module, defaults: dict[str, Any]) -> list[str]:
    """Returns name=value for each attribute that differs from its default."""
    values = {name: getattr(owner, name) for name in defaults}
    return [f"{name}={value}" for name, value in values.items() if value != defaults[name]]


def outline(owner: Module, extra: str, children: Iterable[tuple[str, str]]) -> str:
    """Returns the class's name around its own settings and a line for each child."""
    entries = [f"({label}): {text}" for label, text in children]
    if not entries and "\n" not in extra:
        return f"{owner._get_name()}({extra})"
    body = "\n".join([extra, *entries] if extra else entries)
    return f"{owner._get_name()}(\n{body}".replace("\n", "\n  ") + "\n)"
