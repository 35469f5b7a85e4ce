"""Decoding and encoding through Pillow, beside torchvision's compiled library."""

import io
import struct

import pytest
import torch
import torchvision
from PIL import Image

import gotensor
from gotensor._torchvision import images
from parity.support.side_by_side import compare
from support import png_files
from support.image_files import animation, picture, pixels, saved


def operators(library):
    assert torchvision.io.image._has_image_ops()
    return images if library is gotensor else torch.ops.image


def as_tensor(library, file):
    return library.frombuffer(bytearray(file), dtype=library.uint8)


def compare_decoding(file, modes, *more):
    def run(library):
        results = [
            operators(library).decode_image(as_tensor(library, file), m, *more) for m in modes
        ]
        return results, [result.stride() for result in results]

    compare(run, 0)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), png_files.KINDS)
def test_each_kind_of_png(colour, depth, interlaced):
    chunks, modes = {}, [0, 1, 2, 3, 4]
    if colour == png_files.PALETTE:
        chunks = {"PLTE": pixels(3 << depth).tobytes(), "tRNS": b"\5\7"}
    if depth < 8:  # In the other modes, torchvision returns packed bits or the wrong alpha.
        modes = [1, 2, 3, 4] if chunks else [0, 1, 3]
    values = png_files.samples(colour, depth)
    compare_decoding(png_files.png(values, colour, depth, interlaced, **chunks), modes)


@pytest.mark.parametrize("gamma", [None, 45455, 70000, 98000, 220000])
def test_a_pngs_gamma_changes_its_grey(gamma):
    chunks = {"gAMA": struct.pack(">I", gamma)} if gamma else {"sRGB": b"\0"}
    values = png_files.samples(png_files.RGBA, 8, 60, 60)
    values[0] = values[0, :, :1]
    compare_decoding(png_files.png(values, png_files.RGBA, 8, **chunks), range(5))


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_jpeg(mode, options):
    image = Image.frombytes(mode, (37, 21), pixels(21, 37, len(mode)).tobytes())
    compare_decoding(saved(image, "JPEG", **options), [0, 1, 3])


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("channels", [3, 4])
def test_webp(channels, lossless):
    image = Image.fromarray(pixels(21, 37, channels))
    compare_decoding(saved(image, "WEBP", lossless=lossless), [0, 3, 4])


@pytest.mark.parametrize("transparency", [{}, {"transparency": 1}])
@pytest.mark.parametrize("disposal", [0, 1, 2])
@pytest.mark.parametrize("frames", [1, 4])
def test_gif(frames, disposal, transparency):
    compare_decoding(animation(frames, disposal=disposal, background=3, **transparency), [0])


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", [*range(10), b"", b"Exif\0\0II*\0\xff", b"1" * 30])
def test_exif_orientation(orientation, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = saved(picture(), format, exif=exif if isinstance(orientation, int) else orientation)
    compare_decoding(file, [0, 1], True)
    compare_decoding(file, [0], False)


@pytest.mark.parametrize("channels", [1, 3])
def test_encoding(channels):
    def run(library):
        ops, image = operators(library), library.from_numpy(pixels(channels, 20, 33)).mT
        decoded = Image.open(io.BytesIO(ops.encode_png(image, 3).numpy().tobytes()))
        return [ops.encode_jpeg(image, quality) for quality in (1, 75, 100)], decoded.tobytes()

    compare(run, 0)


def flipped(file, place):
    return file[:place] + bytes([file[place] ^ 1]) + file[place + 1 :]


FILES = {format: saved(picture(), format) for format in ("PNG", "JPEG", "GIF", "WEBP")}
DAMAGED = {
    **{f"half a {format}": file[: len(file) // 2] for format, file in FILES.items()},
    **{f"the start of a {format}": file[:20] for format, file in FILES.items()},
    "a wrong checksum": flipped(FILES["PNG"], -14),
    "a JPEG without its end": FILES["JPEG"][:-2],
    "another format": saved(picture(), "BMP"),
    "an animated WebP": saved(picture(), "WEBP", save_all=True, append_images=[picture("L")]),
}


@pytest.mark.parametrize("library", [gotensor, torch])
@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_files_are_refused(name, library):
    with pytest.raises(RuntimeError):
        operators(library).decode_image(as_tensor(library, DAMAGED[name]), 0)


BAD_CALLS = """
    decode_png(jpeg, 0); decode_jpeg(png, 0); decode_gif(png); decode_webp(png, 0)
    decode_png(png, 5); decode_jpeg(jpeg, 2); decode_jpeg(jpeg, 4); decode_image(png[None], 0)
    decode_image(png[:0], 0); decode_png(png.int(), 0); decode_png(png.repeat_interleave(2)[::2], 0)
    encode_png(image, 10); encode_png(image[:2], 1); encode_png(image.float(), 1)
    encode_jpeg(image[0], 75); encode_jpeg(image[:, :0], 75); write_file(folder, png)
    read_file(folder); read_file(folder + "/absent"); read_file(folder + "/empty")
    write_file(folder + "/new", image)
"""


@pytest.mark.parametrize("library", [gotensor, torch])
@pytest.mark.parametrize("call", BAD_CALLS.strip().replace("\n", ";").split(";"))
def test_bad_input_is_a_runtime_error(call, library, tmp_path):
    (tmp_path / "empty").touch()
    scope = {name.lower(): as_tensor(library, file) for name, file in FILES.items()}
    scope |= {"image": library.from_numpy(pixels(3, 4, 5)), "folder": str(tmp_path)}
    with pytest.raises(RuntimeError):
        eval(f"ops.{call.strip()}", scope | {"ops": operators(library)})
