"""gotensor.vision beside torchvision, with the same seeds."""

import io
import random
import re

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image

import gotensor
from gotensor import vision
from parity.support.side_by_side import compare
from support.image_files import picture, pixels, write_cifar, write_images, write_mnist


def vision_of(library):
    return vision if library is gotensor else torchvision


def comparable(value):
    if isinstance(value, Image.Image):
        return [value.mode, np.array(value).astype(float), value.getpalette()]
    return [comparable(item) for item in value] if isinstance(value, list | tuple) else value


def evaluate(library, text, **more):
    transforms = vision_of(library).transforms
    scope = {"torch": library, "F": transforms.functional, "pixels": pixels, "picture": picture}
    scope |= transforms.InterpolationMode.__members__
    return eval(text, vars(transforms) | scope | more)


def image(library, kind):
    if kind in ("RGB", "L", "P", "RGBA"):
        return picture(kind)
    shape = {"batch": (2, 3, 13, 18), "grey": (1, 18, 13)}.get(kind, (3, 13, 18))
    data = library.from_numpy(pixels(*shape))
    return data if kind == "bytes" else data / 255


GEOMETRY = """
    Resize(7); Resize((20, 9)); Resize([9], max_size=10); Resize(13); Resize(30, 3); Resize(6, 0)
    Resize(7, NEAREST_EXACT); Resize(5, antialias=False); CenterCrop(8); CenterCrop((16, 5))
    CenterCrop((4, 23)); Pad(2); Pad((1, 2), 9); Pad((1, 2, 3, 4), padding_mode='edge')
    Pad(3, padding_mode='reflect'); Pad([3, 1], padding_mode='symmetric'); Pad((-1, 2, 3, -2))
    Pad((-1, 2, 3, -2), padding_mode='symmetric'); FiveCrop(5); TenCrop((4, 6)); TenCrop(3, True)
    RandomCrop(8); RandomCrop(13, 4)
    lambda x: RandomCrop(F.get_dimensions(x)[1:])(x); RandomCrop(20, pad_if_needed=True)
    RandomCrop(12, 2, padding_mode='reflect'); RandomResizedCrop(8)
    RandomResizedCrop((5, 9), (2, 3)); RandomResizedCrop(6, (0.9, 1), (3, 4))
    RandomHorizontalFlip(); RandomVerticalFlip(0.7); RandomApply([RandomCrop(5), Pad(1)])
    RandomChoice([Pad(1), RandomCrop(5)], [1, 2]); RandomOrder([Pad(1), RandomCrop(5), Pad(2)])
    Compose([Lambda(F.hflip), RandomCrop(5)]); RandomRotation(40); RandomRotation(90, expand=True)
    RandomRotation((10, 80), BILINEAR, center=(3, 4), fill=1); RandomAffine(30)
    RandomRotation(50, expand=True, center=(3, 4)); RandomAffine(9, (0.2, 0.3), (0.5, 2), 20)
    RandomAffine(30, shear=(1, 9, -20, 20), interpolation=BILINEAR, center=(2, 5), fill=1)
    lambda x: F.crop(x, -2, 9, 7, 12); lambda x: F.rotate(x, 33, BILINEAR)
    lambda x: F.get_image_size(F.rotate(x, 180, expand=True))
    lambda x: F.affine(x, 10, [1, 2], 1.1, 5.0)
"""
COLOR = """
    Grayscale(); Grayscale(3); RandomGrayscale(0.5); ColorJitter(0.4); ColorJitter(contrast=1.5)
    ColorJitter(saturation=(0.2, 3)); ColorJitter(hue=0.5); ColorJitter(0.4, 0.4, 0.4, 0.1)
    GaussianBlur(3); GaussianBlur((5, 3), 1.5); lambda x: F.gaussian_blur(x, [3, 7])
    lambda x: F.adjust_gamma(x, 0.6, 0.9)
"""
ON_TENSORS = """
    RandomErasing(); RandomErasing(1, value='random'); RandomErasing(1, (0.9, 1), value=(1, 2, 3))
    Normalize((0.5,), (0.2,)); Normalize([0.1, 0.2, 0.3], [1, 2, 3]); Normalize(0.5, 2)
    ConvertImageDtype(torch.uint8); ConvertImageDtype(torch.int16); ConvertImageDtype(torch.double)
"""


def cases(texts, kinds):
    return [(text, kind) for text in re.split(r"; |\n +", texts.strip()) for kind in kinds.split()]


@pytest.mark.parametrize(
    ("text", "kind"),
    cases(GEOMETRY, "RGB L P RGBA floats bytes batch grey")
    + cases(COLOR, "RGB L floats bytes batch grey")
    + cases(ON_TENSORS, "floats batch"),
)
def test_transforms_agree(text, kind):
    def run(library):
        random.seed(1)
        transform = evaluate(library, text)
        return comparable([transform(image(library, kind)) for _ in range(4)])

    # At a tie, rounding to bytes turns a float's last bit into a whole level.
    if kind == "bytes" and text == "RandomResizedCrop(8)":
        within_a_level(run)
    else:
        compare(run)


def within_a_level(run):
    results = []
    for library in (gotensor, torch):
        library.manual_seed(7)
        results.append(np.stack([result.numpy().astype(int) for result in run(library)]))
    assert np.abs(results[0] - results[1]).max() <= 1


def test_transforms_print_alike():
    for text, _ in cases(GEOMETRY + COLOR.lstrip("\n") + ON_TENSORS.lstrip("\n"), "any"):
        if not re.match("lambda|RandomRotation.*center|RandomAffine.*center", text):
            assert repr(evaluate(gotensor, text)) == repr(evaluate(torch, text))


CONVERSIONS = """
    [ToTensor()(picture(mode)) for mode in ('1', 'L', 'P', 'I', 'F', 'RGB', 'RGBA', 'CMYK', 'LA')]
    [PILToTensor()(picture(mode)) for mode in ('L', 'P', 'I', 'F', 'RGB', 'YCbCr')]
    [ToTensor()(array) for array in (pixels(4, 5), pixels(4, 5, 2), pixels(4, 5, 3) / 2)]
    [ToPILImage()(torch.rand(*shape, 4, 5)) for shape in ([], [1], [2], [3], [4])]
    [ToPILImage()(pixels(4, 5).astype(dtype)) for dtype in ('uint8', 'int16', 'int32')]
    ToPILImage('F')(torch.randn(1, 3, 3)); ToPILImage('HSV')(pixels(4, 5, 3))
    ToPILImage()(pixels(4, 5, 3) / 255); Resize(5, LANCZOS)(picture()); Resize(5, 4)(picture())
    Pad(2, (1, 2, 3))(picture()); RandomRotation(30, fill=(9, 8, 7))(picture())
    [F.convert_image_dtype(torch.tensor(pixels(9)), d) for d in (torch.int32, torch.half)]
    F.convert_image_dtype(torch.tensor([0, 300, 32767]).short(), torch.uint8)
    F.resize(torch.rand(1, 2, 3, 5, 6)[0], 4); F.crop(torch.rand(3, 4, 4), 2, -1, 5, 3)
"""


@pytest.mark.parametrize("text", [text for text, _ in cases(CONVERSIONS, "any")])
def test_conversions_agree(text):
    compare(lambda library: comparable(evaluate(library, text)), 1e-6)


@pytest.mark.parametrize("shape", [(5, 6), (1, 5, 6), (1, 3, 5, 6), (5, 1, 4, 3), (9, 4, 2, 3)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nrow": 2, "padding": 1, "pad_value": 0.5, "normalize": True},
        {"normalize": True, "scale_each": True, "padding": 0},
        {"normalize": True, "value_range": (-1, 1)},
    ],
)
def test_grids_agree(shape, options):
    def run(library):
        utils, batch, file = vision_of(library).utils, library.randn(shape), io.BytesIO()
        utils.save_image(batch, file, "png", **options)
        return utils.make_grid(batch, **options), comparable(Image.open(file))

    compare(run, 1e-6)


@pytest.mark.filterwarnings("ignore:.*published file")
def test_datasets_give_the_same_items(tmp_path, monkeypatch):
    for name in ("MNIST", "FashionMNIST"):
        write_mnist(tmp_path / name / "raw")
    for cls in (vision.datasets.CIFAR10, vision.datasets.CIFAR100):
        write_cifar(tmp_path, cls)
    monkeypatch.setattr(torchvision.datasets.cifar, "check_integrity", lambda *_: True)
    write_images(tmp_path / "pets", "b/2.png", "b/10.JPG", "b/a/1.bmp", "b/a b/1.png", "A/z.png")
    names = "MNIST", "FashionMNIST", "CIFAR10", "CIFAR100"
    texts = [f"{name}(root, {train})" for name in names for train in (True, False)]
    for text in [*texts, "ImageFolder(root / 'pets')", "FakeData(4, (3, 5, 6), random_offset=2)"]:
        ours, theirs = (
            eval(text, {"root": tmp_path} | vars(v.datasets)) for v in (vision, torchvision)
        )
        np.testing.assert_equal(comparable(list(ours)), comparable(list(theirs)))
        assert repr(ours) == repr(theirs)
        for name in ("classes", "class_to_idx", "imgs", "resources", "train_list", "url", "meta"):
            assert getattr(ours, name, None) == getattr(theirs, name, None)


@pytest.mark.parametrize(
    "text",
    [
        "resnet18(num_classes=5)",
        "ResNet(resnet.Bottleneck, [1, 2, 1, 1], 3, True, 2, 8, [False, True, True])",
        "vgg.make_layers([4, 'M', 6], True)",
    ],
)
def test_models_start_and_compute_alike(text):
    def run(library):
        model = eval(text, dict(vars(vision_of(library).models))).eval()
        return repr(model), model.state_dict(), model(library.randn(2, 3, 32, 32))

    compare(run, 1e-4)


def test_vgg_draws_in_the_same_order(monkeypatch):
    def run(library):
        class Narrow(library.nn.Linear):
            def __init__(self, inputs, outputs):
                super().__init__(*(8 if n == 4096 else n for n in (inputs, outputs)))

        monkeypatch.setattr(library.nn, "Linear", Narrow)
        model = vision_of(library).models.vgg11_bn(num_classes=3, dropout=0.2)
        return repr(model), model.state_dict(), model.eval()(library.randn(1, 3, 32, 32))

    compare(run, 1e-4)


@pytest.mark.parametrize("name", vision.models.list_models())
def test_each_model_has_the_same_layers_and_weights(name, monkeypatch):
    def run(library):
        for init in ("kaiming_uniform_", "kaiming_normal_", "normal_"):
            monkeypatch.setattr(library.nn.init, init, lambda *args, **kwargs: None)
        models = vision_of(library).models
        choices = models.get_model_weights(name).__members__
        weights = {key: (repr(w), w.url, w.transforms()(picture())) for key, w in choices.items()}
        return repr(models.__dict__[name]()), sorted(weights.items())

    compare(run)


@pytest.mark.parametrize(("writer", "reader"), [(gotensor, torch), (torch, gotensor)])
def test_whole_models_and_transforms_cross_over(writer, reader):
    models, file = vision_of(writer).models, io.BytesIO()
    model = models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], 3).eval()
    steps = evaluate(writer, "Compose([Resize(32), CenterCrop(32), ToTensor(), Normalize(0, 2)])")
    writer.save([model, steps, models.VGG], file)
    file.seek(0)
    loaded, loaded_steps, vgg = reader.load(file, weights_only=False)
    assert (type(loaded), vgg) == (vision_of(reader).models.ResNet, vision_of(reader).models.VGG)
    results = loaded(loaded_steps(picture())[None]), model(steps(picture())[None])
    np.testing.assert_allclose(*(result.detach().numpy() for result in results), atol=1e-5)
