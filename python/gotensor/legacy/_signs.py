"""Tells a program's release from its pinned requirements, or else from its idioms."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gotensor.legacy._async import parse_old
from gotensor.legacy._neighbours import is_installed
from gotensor.legacy._releases import RELEASES, Choice, named

_OLDEST, _LATEST = RELEASES[0], RELEASES[-1]
_REQUIREMENTS = re.compile(
    r".*requirements.*\.(txt|in)|(environment|env|conda).*\.ya?ml|setup\.(py|cfg)|pipfile"
    r"|pyproject\.toml|dockerfile",
    re.IGNORECASE,
)
_NAME = r"(?<![A-Za-z0-9_.-])(?:py)?torch(?:-cpu)?"
_VERSION = r"v?(\d+\.\d+(?:\.\d+)?)"
# As pip, conda, Pipenv and Poetry write it, in a wheel's name, or as an image's tag.
_PIN = re.compile(rf"""{_NAME}(?:\s*(?:=\s*["'])?(?:=+|~=)?\s*|[-:]){_VERSION}""", re.IGNORECASE)
_CEILING = re.compile(rf"{_NAME}\s*(?:>=?\s*[\d.]+\s*,\s*)?(<=?)\s*{_VERSION}", re.IGNORECASE)
# An item of a list such as "* PyTorch 0.3.1". A sentence may as well say what doesn't work.
_LISTED = re.compile(
    rf"(?:^[^A-Za-z0-9]*(?:install )?|,\s*){_NAME}(?:\]\(\S*\))?[\s=:*`(]*"
    rf"{_VERSION}[*`)]*\s*(?:$|[,(]|\.$|or \d)",
    re.IGNORECASE,
)

# What only the releases up to one had, or had a use for. Each pattern is for one call or subscript.
_UNTIL = {
    "0.2": r".*\.reinforce\(.*|.*\bretain_variables=.*|.*\.cuda\(device_id=.*",
    "0.3": r".*\bvolatile=.*|.*\.multinomial\(\)|.*\bdata_tensor=.*|.*\._backend\.Embedding\b.*"
    r"|.*((?i:loss|err|cost)\w*(\[\.\.\.\])?|\.(mean|sum)\(\))(\.cpu\(\))?\.data(\.cpu\(\))?(\.numpy\(\))?\[0\]",
    "0.4": r".*\basync=.*|.*reduction='elementwise_mean'.*",
}
# What came with a release.
_SINCE = {
    "0.4": r".*\.item\(\)|.*\.requires_grad_\(.*|.*\.to\([\w.]*device\)"
    r"|.*\.new_(zeros|ones|full)\(.*"
    r"|torch\.(no_grad|set_grad_enabled|device|tensor|as_tensor|randint|where|full)\(.*"
    r"|.*\b(clip_grad_norm_|init\.\w+_|F\.interpolate|nn\.(LayerNorm|GroupNorm|ModuleDict))\(.*",
    "1.0": r".*\b(nn\.CTCLoss|F\.ctc_loss|torch\.jit\.script|torch\.hub\.load)\(.*",
    "1.1": r".*\b(F\.one_hot|nn\.(MultiheadAttention|Identity|SyncBatchNorm))\(.*|.*\.bool\(\)"
    r"|.*\benforce_sorted=.*",
}


class _Sign(NamedTuple):
    release: str
    evidence: str


def choose(script: str | None, code: str | bytes | None) -> tuple[Choice, str]:
    """The release for a program, and the reason."""
    path = Path(script).resolve() if script and not is_installed(script) else None
    if path is None and code is None:
        return Choice(_LATEST, "guess"), "the program has no sign of its release"
    folder = path.parent if path else Path.cwd()
    files = [file for each in _project_folders(folder) for file in _files_in(each)]
    if pinned := next(_pins(files), None):
        return pinned
    until, since = _idioms(_sources(path, code, folder))
    low, high = RELEASES.index(since.release if since else _OLDEST), until and until.release
    for listed in _listed(files):
        # A README can be older than the code beside it.
        if low <= RELEASES.index(listed.release.replace("0.4.0", "0.4")):
            return Choice(listed.release, "program"), listed.evidence
    if until and high and low <= RELEASES.index(high):
        return Choice(high, "guess" if high == "0.4" else "program"), until.evidence
    if until and since:
        return Choice(since.release, "guess"), f"{until.evidence}, but {since.evidence}"
    if since:
        return Choice(_LATEST, "guess"), f"{since.evidence}, and nothing points to an earlier one"
    return Choice(_LATEST, "guess"), "the program has no sign of its release"


def _project_folders(start: Path) -> Iterator[Path]:
    """A script's folder, and those above it that belong to its project."""
    line = [start, *start.parents]
    tops = (i for i, folder in enumerate(line) if (folder / ".git").exists())
    top = next(tops, line.index(Path.cwd()) if Path.cwd() in line else 0)
    if top == 0 and not (start / ".git").exists():  # Unpacked from an archive, and run from within.
        top = 1
    return (each for each in line[: top + 1] if each == start or each != Path.home())


def _files_in(folder: Path) -> list[Path]:
    try:
        files = [path for path in folder.iterdir() if path.is_file()]
    except OSError:
        return []
    # requirements.txt comes before requirements-docs.txt.
    return sorted(files, key=lambda path: ("requirements" not in path.name, len(path.name), path))


def _lines(file: Path) -> list[str]:
    """All that matters is ASCII, which in UTF-16 has zeros between its letters."""
    try:
        data = file.read_bytes().replace(b"\0", b"")
    except OSError:
        return []
    return [re.sub(r"[^ -~]", " ", line.decode("latin-1")).strip() for line in data.splitlines()]


def _numbers(version: str) -> tuple[int, ...]:
    return (*map(int, version.split(".")), 0)[:3]


def _pins(files: list[Path]) -> Iterator[tuple[Choice, str]]:
    for file in (file for file in files if _REQUIREMENTS.fullmatch(file.name)):
        for line in (line.partition("#")[0] for line in _lines(file)):
            if pin := _PIN.search(line):
                # pip reads 0.4 as 0.4.0.
                version = f"{pin[1]}.0" if re.search(r"==\s*0\.4(?![.\d])", line) else pin[1]
                reason = f"{file.name} pins {pin[1]}"
                if release := named(version):
                    yield Choice(release, "program"), reason
                else:
                    release = _OLDEST if _numbers(version) < (0, 2) else _LATEST
                    source = "program" if release == _OLDEST else "guess"
                    yield Choice(release, source), f"{reason}, and this is the nearest with rules"
            elif ceiling := _CEILING.search(line):
                limit = (*_numbers(ceiling[2]), ceiling[1] == "<=")
                allowed = [name for name in RELEASES if (*_numbers(name), False) < limit]
                if allowed and allowed[-1] != _LATEST:
                    yield Choice(allowed[-1], "program"), f"{file.name} asks for {ceiling[0]}"


def _listed(files: list[Path]) -> Iterator[_Sign]:
    for file in (file for file in files if file.name.lower().startswith("readme")):
        for line in _lines(file):
            if (item := _LISTED.search(line)) and (release := named(item[1])):
                yield _Sign(release, f"{file.name} lists {item[1]}")


def _sources(
    script: Path | None, code: str | bytes | None, root: Path
) -> Iterator[tuple[str, ast.AST]]:
    """The program's main code, and each module of its own that it may import."""
    waiting, seen = [script], {script}
    for path in waiting:
        try:
            tree = parse_old(path.read_bytes() if path else code or "")
        except (OSError, SyntaxError, ValueError, RecursionError):
            continue  # Running it will tell what is wrong.
        yield path.name if path else "the code", tree
        folders = {path.parent if path else root, root, root.parent, Path.cwd()}
        found = {file for node in ast.walk(tree) for file in _imported(node, path, folders)}
        waiting += sorted(found - seen)
        seen |= found


def _imported(node: ast.AST, importer: Path | None, folders: set[Path]) -> Iterator[Path]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    names = [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        names = [f"{node.module or ''}.{name}".lstrip(".") for name in names]
        if node.level and importer:
            folders = set(importer.parents[node.level - 1 : node.level])
    for place, parts in ((folder, name.split(".")) for folder in folders for name in names):
        if parts[0] in ("gotensor", "torch", "torchvision"):
            continue
        for stem in (place.joinpath(*parts[: n + 1]) for n in range(len(parts))):
            yield from filter(Path.is_file, (stem / "__init__.py", stem.parent / f"{stem.name}.py"))


def _spelling(node: ast.AST) -> Iterator[str]:
    """A call or a subscript that is read, with all arguments but simple ones left out."""

    def brief(value: ast.AST) -> str:
        match value:
            case ast.Attribute(owner, name):
                return f"{brief(owner)}.{name}"
            case ast.Call(function, arguments, keywords):
                return f"{brief(function)}({'...' if arguments or keywords else ''})"
            case ast.Subscript(owner):
                return f"{brief(owner)}[...]"
            case ast.Name(name):
                return name
            case ast.Constant(int() | "elementwise_mean" as constant):
                return repr(constant)
        return "..."

    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load):
        yield f"{brief(node.value)}[{brief(node.slice)}]"
    elif isinstance(node, ast.Call):
        arguments = [*map(brief, node.args), *(f"{k.arg}={brief(k.value)}" for k in node.keywords)]
        yield f"{brief(node.func)}({', '.join(arguments)})"


def _idioms(sources: Iterator[tuple[str, ast.AST]]) -> tuple[_Sign | None, _Sign | None]:
    """The signs that bound the release most tightly from above, and from below."""
    until: dict[str, _Sign] = {}
    since: dict[str, _Sign] = {}
    for name, tree in sources:
        for node, text in ((each, text) for each in ast.walk(tree) for text in _spelling(each)):
            for table, found in ((_UNTIL, until), (_SINCE, since)):
                for release, pattern in table.items():
                    if release not in found and re.fullmatch(pattern, text):
                        place = f"{name}, line {getattr(node, 'lineno', 1)},"
                        found[release] = _Sign(release, f"{place} has `{text}`")
    return until[min(until)] if until else None, since[max(since)] if since else None
