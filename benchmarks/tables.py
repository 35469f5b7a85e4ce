"""Prints measurements as Markdown."""


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.0f} ns"


def print_table(title: str, rows: list[dict[str, str]]) -> None:
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for row in rows:
        print(f"| {' | '.join(row[column] for column in columns)} |", flush=True)
