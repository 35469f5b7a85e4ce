"""Products of half types round only their result."""

import pytest

import gotensor


@pytest.mark.parametrize("dtype", [gotensor.bfloat16, gotensor.float16])
def test_a_scaled_addend_is_rounded_with_the_sum(dtype, device):
    addend, a, b = (gotensor.randint(-100, 100, (9, 9)).to(device, dtype) / 8 for _ in range(3))
    exact = addend.double() * 3.25 + a.double() @ b.double() * 0.5
    assert gotensor.equal(gotensor.addmm(addend, a, b, beta=3.25, alpha=0.5), exact.to(dtype))
