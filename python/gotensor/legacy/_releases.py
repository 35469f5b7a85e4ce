"""Which releases each rule covers.

The table has the meanings that changed. What a later release merely refused is allowed under all.
"""

from __future__ import annotations

from typing import NamedTuple

# A name stands for the last release of its series. 0.4.0 differs enough from 0.4.1 to have its own.
VERSIONS = {
    "0.2": "0.2.0", "0.3": "0.3.1", "0.4.0": "0.4.0", "0.4": "0.4.1",
    "1.0": "1.0.1", "1.1": "1.1.0",
}  # fmt: skip
RELEASES = tuple(VERSIONS)

# The first and the last release of each.
RULES = {
    # Numbers
    "plain tensors give numbers": ("0.2", "0.3"),
    "volatile": ("0.2", "0.3"),
    "arange gives floats": ("0.2", "0.4.0"),
    "integers cut a float's fraction": ("0.4.0", "1.1"),
    "bools make bytes": ("0.4.0", "1.1"),
    "the last of equal extremes": ("1.0", "1.1"),
    # Random draws
    "a draw takes one word": ("0.2", "0.2"),
    "normals come one at a time": ("0.2", "0.3"),
    "gumbel noise from uniforms": ("0.2", "1.0"),
    # Layers and losses
    "resizing aligns corners": ("0.2", "0.3"),
    "distances are a column": ("0.2", "0.3"),
    "dropout is off by default": ("0.2", "0.4"),
    "convolutions start by in_channels": ("0.2", "0.4"),
    "losses pair elements": ("0.2", "0.4"),
    "cross entropy adds an epsilon": ("0.2", "0.4.0"),
    "multilabel loss by element": ("0.2", "0.4"),
    "a packed sequence is a pair": ("0.2", "1.0"),
    "circular padding is shared": ("1.1", "1.1"),
    # Optimizers, schedulers and loaders
    "schedules start at the first step": ("0.2", "1.0"),
    "workers keep the parent's seeds": ("0.2", "0.2"),
    "only workers take a seed": ("0.3", "0.4.0"),
    "splits keep a tensor of indices": ("0.2", "1.0"),
}

# Where the release is only a guess, these keep another release's figures from being spoilt.
_IF_GUESSED = {
    "volatile": True,
    "integers cut a float's fraction": False,
    "bools make bytes": False,
    "losses pair elements": True,
    "circular padding is shared": False,
}


class Choice(NamedTuple):
    release: str
    # Who chose it: the "user", the "program" by a sure sign, or a "guess".
    source: str


chosen = Choice(RELEASES[-1], "guess")


def holds(rule: str) -> bool:
    """Whether the chosen release has a rule of the table."""
    if chosen.source == "guess" and rule in _IF_GUESSED:
        return _IF_GUESSED[rule]
    first, last = map(RELEASES.index, RULES[rule])
    return first <= RELEASES.index(chosen.release) <= last


def named(version: str) -> str | None:
    """The release that a version such as "1.0.1" belongs to."""
    parts = version.split(".")
    if not all(part.isdecimal() for part in parts):
        return None
    return next((name for name in (".".join(parts[:n]) for n in (3, 2)) if name in RELEASES), None)
