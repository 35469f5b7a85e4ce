"""Compiles source that uses `async` as a name, as `x.cuda(async=True)` did until Python 3.7.

Child interpreters load this file before the package, so it imports nothing from gotensor.
"""

from __future__ import annotations

import io
import runpy
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


# The parser doesn't take this for the keyword, and then normalises the name to `async` (PEP 3131).
_DISGUISED = "\N{FEMININE ORDINAL INDICATOR}sync"


def _disguised(source: str | bytes) -> str | None:
    """The source with another spelling of each `async` that is a name, if it has any."""
    import tokenize
    from importlib.util import decode_source

    try:
        text = source if isinstance(source, str) else decode_source(source)
        tokens = tokenize.generate_tokens(io.StringIO(text).readline)
        words = [token for token in tokens if token.type not in (tokenize.NL, tokenize.COMMENT)]
    except (SyntaxError, UnicodeError, tokenize.TokenError):
        return None
    places = [
        word.start
        for i, word in enumerate(words)
        if word[:2] == (tokenize.NAME, "async")
        and (words[i - 1].string == "." or words[i + 1].string not in ("def", "for", "with"))
    ]
    lines = text.split("\n")
    for row, column in places:
        line = lines[row - 1]
        lines[row - 1] = line[:column] + _DISGUISED + line[column + len("async") :]
    return "\n".join(lines) if places else None


def compile_old(source: str | bytes, filename: str, mode: str = "exec", flags: int = 0) -> Any:
    """Like `compile`, for source that may be old."""
    try:
        return compile(source, filename, mode, flags, dont_inherit=True)
    except SyntaxError:
        if (text := _disguised(source)) is None:
            raise
    return compile(text, filename, mode, flags, dont_inherit=True)


def parse_old(source: str | bytes) -> Any:
    """Like `ast.parse`. Warnings are left for when the source is compiled."""
    import ast
    import warnings

    with warnings.catch_warnings(action="ignore"):
        return compile_old(source, "<unknown>", flags=ast.PyCF_ONLY_AST)


def _get_code(self: SourceFileLoader, fullname: str) -> Any:
    try:
        return super(SourceFileLoader, self).get_code(fullname)
    except SyntaxError:
        pass
    # This is never cached, so the module means the same afterwards without the flag.
    return compile_old(self.get_data(self.path), self.path)


def install() -> None:
    """Have imports accept old source, and runpy, which reads a spawned process's main script."""
    SourceFileLoader.get_code = _get_code  # type: ignore[assignment, method-assign]
    vars(runpy)["compile"] = compile_old
