"""Joe and Kuo's direction numbers, `new-joe-kuo-6.21201`. THIRD_PARTY_NOTICES has their licence.

`joe_kuo.bin` has a record for each dimension after the first: a byte with the degree s of its
primitive polynomial, and a little-endian integer of as few bytes as s needs. From the lowest bit,
that holds the polynomial's s - 1 inner coefficients, and then m_1 to m_s. Each m_i is odd and below
2^i, so it takes i - 1 bits.
"""

from collections.abc import Iterator
from importlib.resources import files

BITS = 30


def _records() -> Iterator[tuple[int, list[int]]]:
    """Each dimension's inner coefficients, with x's in the lowest bit, and its first numbers."""
    with files("gotensor.quasirandom").joinpath("joe_kuo.bin").open("rb") as file:
        while head := file.read(1):
            degree = head[0]
            widths = [degree - 1, *range(degree)]
            packed, fields = int.from_bytes(file.read((sum(widths) + 7) // 8), "little"), []
            for width in widths:
                packed, field = divmod(packed, 1 << width)
                fields.append(field)
            yield fields[0], [2 * half + 1 for half in fields[1:]]


def directions(dimensions: int) -> list[list[int]]:
    """For each dimension, BITS binary fractions as integers."""
    rows = [[1] * BITS]
    for _, (inner, numbers) in zip(range(dimensions - 1), _records(), strict=False):
        degree = len(numbers)
        lags = [degree, *(lag for lag in range(1, degree) if inner >> (degree - 1 - lag) & 1)]
        while len(numbers) < BITS:
            following = numbers[-degree]
            for lag in lags:
                following ^= numbers[-lag] << lag
            numbers.append(following)
        rows.append(numbers)
    return [[number << (BITS - 1 - i) for i, number in enumerate(row)] for row in rows]
