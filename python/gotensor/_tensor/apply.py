"""Calls an operator by its name."""

from __future__ import annotations

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from inspect import isroutine
from typing import Any

from gotensor import _C, fft, functional, linalg, special
from gotensor._interop import asarray
from gotensor.nn import functional as nn_functional

_PRIVATE_OR_SETTING = re.compile(r"_|[gs]et_(?!device$).|is_\w+_enabled")


def _operators_in(home: object) -> dict[str, Callable[..., Any]]:
    members = {name: getattr(home, name) for name in getattr(home, "__all__", dir(home))}
    return {
        name: member
        for name, member in members.items()
        if isroutine(member) and not _PRIVATE_OR_SETTING.match(name)
    }


@cache
def _operators() -> dict[str, Callable[..., Any]]:
    """Each operator under its full names. A bare name goes to the first home that has it."""
    homes = [
        (functional, []),
        (asarray, []),
        (_C, []),
        (nn_functional, ["nn.functional.", "functional."]),
        (_C.Tensor, ["Tensor."]),
        (linalg, ["linalg.", "linalg_"]),
        (fft, ["fft.", "fft_"]),
        (special, ["special.", "special_"]),
    ]
    table: dict[str, Callable[..., Any]] = {}
    for home, prefixes in homes:
        for name, operator in _operators_in(home).items():
            for prefix in ["", *prefixes]:
                table.setdefault(prefix + name, operator)
    return table


def apply(name: str, /, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """Calls the operator with a name such as "add", "add_" or "linalg.svd".

    Its results come as a plain tuple, even if there is only one.
    """
    if not isinstance(name, str):
        raise TypeError(f"an operator's name is a str, got {type(name).__name__}")
    operator = _operators().get(name)
    if operator is None:
        near = get_close_matches(name, _operators(), n=1)
        hint = f": did you mean {near[0]!r}?" if near else ""
        raise ValueError(f"there is no operator named {name!r}{hint}")
    results = operator(*args, **kwargs)
    return tuple(results) if isinstance(results, (tuple, list)) else (results,)
