"""Images of bytes, which the CPU resizes with a kernel of its own."""

import pytest

import gotensor
from gotensor.nn import functional


def resize(images):
    return functional.interpolate(images, (9, 50), mode="bicubic", antialias=True)


@pytest.fixture(params=[gotensor.contiguous_format, gotensor.channels_last])
def images(request):
    return gotensor.randint(256, (2, 3, 20, 30)).to(gotensor.uint8, memory_format=request.param)


def test_cuda_gives_the_same_bytes(images, cuda):
    assert resize(images.to(cuda)).cpu().equal(resize(images))


def test_a_trace_gives_the_same_bytes(images):
    traced = gotensor.trace(resize, frozen=True)
    assert all(traced(x).equal(resize(x)) for x in (images, ~images))
