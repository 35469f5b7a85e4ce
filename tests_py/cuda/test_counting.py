"""The stand-in's count of launches and bytes."""

import gotensor
from support.launches import count_only, counted


def add_multiply_and_read(size):
    left, right = gotensor.ones(size, size, device="cuda"), gotensor.ones(size, device="cuda")
    with counted() as counts:
        ((left + right) @ left)[0, 0].item()
    return counts


def test_launches_are_counted_by_name(cuda):
    counts = add_multiply_and_read(3)
    assert (counts.launches, counts.by_name["cublas"], counts.by_name["memcpy"]) == (3, 1, 1)


def test_a_large_workload_is_counted_without_being_run(cuda):
    counts = count_only(add_multiply_and_read, 8000)
    assert counts.launches == 3
    assert counts.bytes == 4 * (5 * 8000**2 + 8000 + 1)
