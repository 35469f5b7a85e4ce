"""Serves as `torch._six`, which told Python 2 from Python 3."""

import builtins
import queue
from builtins import FileNotFoundError
from collections import abc as container_abcs
from io import StringIO
from math import inf, nan
from typing import Any, NoReturn

__all__ = [
    "PY2", "PY3", "PY37", "FileNotFoundError", "StringIO", "builtins", "container_abcs", "imap",
    "inf", "int_classes", "nan", "queue", "raise_from", "string_classes", "with_metaclass",
]  # fmt: skip

PY2, PY3, PY37 = False, True, True
string_classes = (str, bytes)
int_classes = int
imap = map


def raise_from(value: BaseException, from_value: BaseException | None) -> NoReturn:
    """Raise an exception with a cause."""
    raise value from from_value


def with_metaclass(meta: Any, *bases: type) -> Any:
    """A base class that gives its subclasses a metaclass."""
    return meta("Base", bases, {})
