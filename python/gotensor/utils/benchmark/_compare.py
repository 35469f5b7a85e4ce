"""Tables of measurements."""

from collections.abc import Iterable
from itertools import groupby

from gotensor.utils.benchmark._measurement import (
    Measurement,
    ordered_unique,
    select_unit,
    trim_sigfig,
    unit_to_english,
)

# The terminal's colour for a time up to, or from, so many times the best.
_FAST = {1.01: "\033[34m\033[1m", 1.1: "\033[92m\033[1m"}
_SLOW = {5: "\033[31m\033[1m", 2: "\033[2m\033[91m"}
_PLAIN = "\033[0m"


def _coloured(text: str, ratio: float) -> str:
    colours = [colour for limit, colour in _FAST.items() if ratio <= limit]
    colours += [colour for limit, colour in _SLOW.items() if ratio >= limit]
    return f"{colours[0]}{text}{_PLAIN}" if colours else text


def _row_of(result: Measurement) -> tuple[int, str, str]:
    return result.num_threads, result.env, result.as_row_name


class Compare:
    """A table for each label: a row for each sub-label, env and number of threads, and a column for
    each description. Measurements of one task are merged.
    """

    def __init__(self, results: list[Measurement]) -> None:
        self._results: list[Measurement] = []
        self.__trims = self.__warns = False
        self.__colours_by: str | None = None
        self.extend_results(results)

    def extend_results(self, results: Iterable[Measurement]) -> None:
        """Add measurements."""
        results = list(results)
        if wrong := [each for each in results if not isinstance(each, Measurement)]:
            raise ValueError(f"Compare takes Measurements, got a {type(wrong[0]).__name__}")
        self._results += results

    def trim_significant_figures(self) -> None:
        """Show only the digits that the spread of each time allows."""
        self.__trims = True

    def colorize(self, rowwise: bool = False) -> None:
        """Colour each time by its ratio to the best of its column, or of its row."""
        self.__colours_by = "row" if rowwise else "column"

    def highlight_warnings(self) -> None:
        """Mark the times that vary widely."""
        self.__warns = True

    def print(self) -> None:
        """Print the tables."""
        print(self)

    def __str__(self) -> str:
        merged = Measurement.merge(self._results)
        labels = ordered_unique(each.label for each in merged)
        return "\n".join(self.__table([m for m in merged if m.label == label]) for label in labels)

    def __text(self, result: Measurement | None, scale: float) -> str:
        if result is None:
            return ""
        value = result.median / scale
        text = f"{value:.1f}"
        if self.__trims:
            text = f"{trim_sigfig(value, result.significant_figures):.10g}"
        is_marked = self.__warns and result.has_warnings
        return f"{text} (! {result.iqr / result.median:.0%})" if is_marked else text

    def __rivals(self, result: Measurement, results: list[Measurement]) -> list[Measurement]:
        if self.__colours_by == "row":
            return [each for each in results if _row_of(each) == _row_of(result)]
        place = result.description, result.num_threads
        return [each for each in results if (each.description, each.num_threads) == place]

    def __table(self, results: list[Measurement]) -> str:
        unit, scale = select_unit(min(each.median for each in results))
        columns = ordered_unique(each.description for each in results)
        rows = sorted(ordered_unique(map(_row_of, results)), key=lambda row: row[:2])
        cells = {(_row_of(each), each.description): each for each in results}
        has_envs = len({env for _, env, _ in rows}) > 1
        names = {row: f"({row[1]})  {row[2]}" if has_envs else row[2] for row in rows}
        texts = {(r, c): self.__text(cells.get((r, c)), scale) for r in rows for c in columns}
        widths = {c: max(len(c or ""), *(len(texts[r, c]) for r in rows)) for c in columns}
        margin = max(map(len, names.values()))

        def line(name: str, parts: Iterable[str]) -> str:
            return "  |  ".join([f"      {name:<{margin}}", *parts])

        def cell(row: tuple[int, str, str], column: str | None) -> str:
            text, result = texts[row, column].rjust(widths[column]), cells.get((row, column))
            if result is None or self.__colours_by is None:
                return text
            best = min(each.median for each in self.__rivals(result, results))
            return _coloured(text, result.median / best)

        head = line("", ((column or "").rjust(widths[column]) for column in columns))
        lines = [f"[{f' {results[0].label or str()} '.center(len(head) - 2, '-')}]", head]
        for threads, group in groupby(rows, lambda row: row[0]):
            lines.append(f"{threads} threads: ".ljust(len(head), "-"))
            lines += [line(names[row], (cell(row, column) for column in columns)) for row in group]
        return "\n".join([*lines, "", f"Times are in {unit_to_english(unit)}s ({unit}).", ""])
