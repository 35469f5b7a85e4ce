"""The names by which programs' own losses read the older `size_average` and `reduce`."""

from gotensor.nn.functional._loss import resolve_reduction

_NUMBERS = {"none": 0, "mean": 1, "elementwise_mean": 1, "sum": 2}


def get_enum(reduction: str) -> int:
    if reduction not in _NUMBERS:
        raise ValueError(f"reduction is 'none', 'mean' or 'sum', got {reduction!r}")
    return _NUMBERS[reduction]


def legacy_get_string(size_average: bool | None, reduce: bool | None) -> str:
    return resolve_reduction(size_average, reduce, "mean")


def legacy_get_enum(size_average: bool | None, reduce: bool | None) -> int:
    return get_enum(legacy_get_string(size_average, reduce))
