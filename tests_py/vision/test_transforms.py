"""Transforms and grids: their values, their old spellings, and their refusals."""

import pickle

import numpy as np
import pytest
from PIL import Image

import gotensor
from gotensor.vision import transforms as T
from gotensor.vision.transforms import functional as F
from gotensor.vision.utils import make_grid, save_image
from support.image_files import picture, pixels


def test_bytes_survive_a_round_trip():
    array = pixels(4, 5, 3)[:, ::-1]
    tensor = T.ToTensor()(array)
    np.testing.assert_allclose(tensor.permute(1, 2, 0).numpy(), array / 255, rtol=1e-6)
    np.testing.assert_array_equal(T.ToPILImage()(tensor), array)


def test_sixteen_bit_images_keep_their_values():
    image = Image.fromarray(np.array([[1, 40000]], np.uint16))
    assert T.ToTensor()(image).tolist() == T.PILToTensor()(image).tolist() == [[[1, 40000]]]


@pytest.mark.parametrize(
    ("mode", "row"),
    [
        ("constant", [0, 0, 1, 2, 3, 0]),
        ("edge", [1, 1, 1, 2, 3, 3]),
        ("reflect", [3, 2, 1, 2, 3, 2]),
        ("symmetric", [2, 1, 1, 2, 3, 3]),
    ],
)
def test_each_padding_mode_fills_the_border(device, mode, row):
    line = gotensor.tensor([[[1, 2, 3]]], dtype=gotensor.uint8, device=device)
    pad = T.Pad((2, 0, 1, 0), padding_mode=mode)
    assert pad(line).tolist() == [[row]]
    assert np.array(pad(F.to_pil_image(line))).tolist() == [row]


def test_tensors_stay_on_their_device(device):
    steps = [T.RandomResizedCrop(4), T.ColorJitter(0.3, 0.3, 0.3, 0.2), T.RandomAffine(20, fill=1)]
    steps += [T.GaussianBlur(3), T.RandomErasing(1, value="random"), T.Normalize([0.5], [2])]
    results = []
    for place in ("cpu", device):
        gotensor.manual_seed(1)
        results.append(T.Compose(steps)(gotensor.rand(3, 6, 5).to(place)))
    gotensor.testing.assert_close(results[1], results[0].to(device))


def test_a_cuda_default_type_changes_no_draw(cuda):
    steps = T.Compose([T.RandomResizedCrop(4), T.RandomHorizontalFlip(), T.ToTensor()])
    expected = steps(picture())
    gotensor.set_default_tensor_type(gotensor.cuda.FloatTensor)
    gotensor.manual_seed(0)
    assert steps(picture()).equal(expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (T.Scale(7, Image.BICUBIC), T.Resize(7, T.InterpolationMode.BICUBIC)),
        (T.RandomSizedCrop(5), T.RandomResizedCrop(5)),
        (T.RandomCrop(5, padding=0), T.RandomCrop(5)),
        (T.RandomRotation(30, False, True), T.RandomRotation(30, expand=True)),
        (T.RandomRotation(30, resample=2), T.RandomRotation(30, T.InterpolationMode.BILINEAR)),
        (T.RandomAffine(30, fillcolor=(1, 2, 3)), T.RandomAffine(30, fill=(1, 2, 3))),
    ],
)
def test_an_old_spelling_gives_the_same_picture(old, new):
    expected = pickle.loads(pickle.dumps(new))(picture())
    gotensor.manual_seed(0)
    assert old(picture()) == expected


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda x: F.normalize(x, [0.5] * 3, [0.5] * 3), RuntimeError, "3 values .* 1 channel"),
        (lambda x: F.normalize(x, [0], [0]), ValueError, "divide by zero"),
        (lambda x: F.normalize(picture(), [0], [1]), TypeError, "ToTensor"),
        (lambda x: F.to_tensor(x), TypeError, "PIL image or a NumPy array, got Tensor"),
        (lambda x: F.resize(x.numpy(), 3), TypeError, "got ndarray"),
        (lambda x: F.resize(x, 3, Image.BOX), ValueError, "interpolation"),
        (lambda x: T.RandomCrop(5)(x), ValueError, "5x5 from an image of 4x4"),
        (lambda x: F.pad(x, 1, padding_mode="wrap"), ValueError, "padding_mode"),
        (lambda x: F.to_pil_image(x[None]), ValueError, "one image"),
        (lambda x: T.ColorJitter(hue=0.6), ValueError, "hue"),
        (lambda x: T.RandomRotation(-1), ValueError, "degrees"),
        (lambda x: F.gaussian_blur(x, 2), ValueError, "odd"),
        (lambda x: make_grid(x[0, 0]), ValueError, "shape"),
    ],
)
def test_refusals_name_the_cause(call, error, cause):
    with pytest.raises(error, match=cause):
        call(gotensor.rand(1, 4, 4))


def test_a_grid_pads_and_normalises_its_images(device):
    batch = gotensor.tensor([-1.0, 0, 3], device=device).view(3, 1, 1, 1).requires_grad_()
    grid = make_grid(list(batch), 2, 1, normalize=True, range=(-1, 1), pad_value=9)
    assert grid.tolist() == [[[9] * 5, [9, 0, 9, 0.5, 9], [9] * 5, [9, 1, 9, 9, 9], [9] * 5]] * 3
    assert not grid.requires_grad
    assert batch.flatten().tolist() == [-1, 0, 3]


def test_save_image_takes_old_arguments(device, tmp_path):
    batch = gotensor.tensor([-1, 0.5, 2], device=device).view(3, 1, 1, 1)
    save_image(batch, tmp_path / "new.png", nrow=1, padding=0)
    save_image(batch, str(tmp_path / "placed.png"), 1, 0)
    save_image(batch, filename=tmp_path / "named.PNG", nrow=1, padding=0)
    for name in ("new.png", "placed.png", "named.PNG"):
        with Image.open(tmp_path / name) as image:
            assert np.array(image).tolist() == [[[level] * 3] for level in (0, 128, 255)]
