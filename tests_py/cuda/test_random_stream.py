"""A seed gives PyTorch's numbers on a GPU.

These are PyTorch 2.11's on an H100, from the second call after `manual_seed(7)`. Tensors this small
get the same ones on every GPU.
"""

import pytest

import gotensor as torch
from gotensor.nn import functional as F


def second_draw(draw):
    torch.manual_seed(7)
    draw()
    return draw().tolist()


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda on: torch.rand(3, device=on), [0.40696040, 0.88734663, 0.92988592]),
        (lambda on: torch.randn(3, device=on), [-1.28701162, -0.39583278, 0.37557292]),
        (lambda on: torch.randn(2, dtype=torch.double, device=on), [-0.17714600, 0.46776994]),
        (lambda on: torch.empty(2, device=on).exponential_(2), [0.44951969, 0.05975978]),
    ],
)
def test_real_numbers(cuda, draw, expected):
    assert second_draw(lambda: draw(cuda)) == pytest.approx(expected, abs=2e-6)


@pytest.mark.parametrize(
    ("end", "expected"), [(1000, [627, 719, 521]), (2**40, [669135649811, 1030147212992])]
)
def test_integers(cuda, end, expected):
    assert second_draw(lambda: torch.randint(end, (len(expected),), device=cuda)) == expected


@pytest.mark.parametrize(
    ("dtype", "kept"),
    [
        (torch.float32, "100010100000000"),
        (torch.float32, "10000101110110"),
        (torch.float32, "1010000101000110"),
        (torch.bfloat16, "1010110000011000"),
    ],
)
def test_dropout(cuda, dtype, kept):
    x = torch.ones(len(kept), dtype=dtype, device=cuda)
    assert second_draw(lambda: F.dropout(x)) == [2 * int(bit) for bit in kept]


def test_dropout_rounds_a_half_result_once(cuda):
    x = torch.randn(64, device=cuda).bfloat16()
    result = F.dropout(x, 0.1)
    assert result.equal((x.float() * (1 / 0.9)).bfloat16() * (result != 0))


def test_a_state_at_any_offset_goes_on_with_unused_numbers(cuda):
    generator = torch.Generator(cuda).manual_seed(7)
    first, second = (torch.rand(4, device=cuda, generator=generator) for _ in range(2))
    generator.set_state(torch.tensor([7, 3]).view(torch.uint8))
    assert torch.rand(4, device=cuda, generator=generator).equal(second) and not second.equal(first)
