"""The operators behind torchvision.io."""

import numpy as np
import pytest
from PIL import Image, ImageOps

import gotensor
from gotensor._torchvision import images
from gotensor._torchvision.pixels import Mode, from_bytes
from support import png_files
from support.image_files import animation, picture, pixels, saved


def decoded(file, mode=Mode.UNCHANGED, upright=False):
    """The pixels with their channels last."""
    return images.decode_image(from_bytes(file), mode, upright).movedim(-3, -1).numpy()


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), png_files.KINDS)
def test_a_png_keeps_every_bit(colour, depth, interlaced):
    values, has_palette = png_files.samples(colour, depth), colour == png_files.PALETTE
    chunks = {"PLTE": pixels(3 << depth).tobytes()} if has_palette else {}
    result = decoded(png_files.png(values, colour, depth, interlaced, **chunks))
    scale = 255 // (2**depth - 1) if depth < 8 and not has_palette else 1
    expected = (values * scale).astype(np.uint16 if depth == 16 else np.uint8)
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.mark.parametrize(("chunks", "alpha"), [({}, 255), ({"tRNS": b"\7"}, 7)])
def test_a_palette_in_each_mode(chunks, alpha):
    values = np.array([[[0], [1]]])
    file = png_files.png(values, png_files.PALETTE, 1, PLTE=b"\xff\0\0\t\t\t", **chunks)
    assert [decoded(file, mode)[0].tolist() for mode in Mode] == [
        [[0], [1]],
        [[76], [9]],
        [[76, alpha], [9, 255]],
        [[255, 0, 0], [9, 9, 9]],
        [[255, 0, 0, alpha], [9, 9, 9, 255]],
    ]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_an_image_only_when_asked(orientation):
    image = picture()
    image.getexif()[0x0112] = orientation
    file = saved(image, "PNG", exif=image.getexif())
    np.testing.assert_array_equal(decoded(file), image)
    np.testing.assert_array_equal(decoded(file, upright=True), ImageOps.exif_transpose(image))


def test_an_animated_gif_is_a_batch_of_frames():
    frames = [pixels(8, 3)[pixels(5, 6, seed=n) % 8] for n in range(3)]
    np.testing.assert_array_equal(decoded(animation(3)), frames)
    np.testing.assert_array_equal(decoded(animation(1)), frames[0])


def test_a_webp_keeps_its_colours_when_asked_for_grey():
    with pytest.warns(UserWarning, match="grey"):
        result = decoded(saved(picture(), "WEBP", lossless=True), Mode.GRAY)
    np.testing.assert_array_equal(result, picture())


def test_an_image_survives_a_file(tmp_path):
    image, path = gotensor.from_numpy(pixels(3, 5, 7)), str(tmp_path / "é 写.png")
    images.write_file(path, images.encode_png(image, 6))
    with gotensor.device("meta"):
        assert images.decode_image(images.read_file(path), Mode.RGB).equal(image)
        assert images.decode_image(images.read_file(path), Mode.GRAY_ALPHA).is_cpu


def test_jpegs_go_to_and_from_cuda(cuda):
    image = gotensor.full((3, 8, 8), 90, dtype=gotensor.uint8, device=cuda)
    (file,) = images.encode_jpegs_cuda([image], 100)
    assert file.is_cuda
    assert images.decode_jpegs_cuda([file.cpu()], Mode.RGB, image.device)[0].equal(image)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "WEBP"])
def test_damage_is_a_runtime_error_or_goes_unnoticed(format):
    file, random = (
        animation(3) if format == "GIF" else saved(picture(), format),
        np.random.default_rng(0),
    )
    refusals = 0
    for place in random.integers(12, len(file), 100):
        for damaged in (file[:place], file[:place] + random.bytes(1) + file[place + 1 :]):
            try:
                decoded(damaged, Mode.RGB, upright=True)
            except RuntimeError:
                refusals += 1
    assert refusals > 50


def test_pillows_limit_on_pixels_holds(monkeypatch):
    file = saved(picture(), "PNG")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with pytest.raises(RuntimeError, match="pixels"):
        decoded(file)
