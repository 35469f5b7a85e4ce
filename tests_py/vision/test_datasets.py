"""Datasets, from files as people have them and from a server on loopback."""

import functools
import http.server
import io
import os
import pickle
import shutil
import sys
import tarfile
import threading
import zipfile

import numpy as np
import pytest

import gotensor
from gotensor.utils.data import DataLoader
from gotensor.vision import datasets, models, transforms
from gotensor.vision.datasets import utils
from support.image_files import idx, pixels, write_cifar, write_images, write_mnist

pytestmark = pytest.mark.filterwarnings("ignore:.*published file")


@pytest.fixture
def server(monkeypatch, tmp_path):
    """Serves its `folder`, and takes the place of every address that the tests could reach."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "served"
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *details):
            server.requests += 1

    handler = functools.partial(Handler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.requests, server.folder = 0, folder
        server.url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(datasets.MNIST, "mirrors", [server.url + "gone/", server.url])
        monkeypatch.setattr(datasets.CIFAR10, "url", server.url + "cifar.tar.gz")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def assert_is_the_sample(dataset):
    assert [label for _, label in dataset] == [3, 1, 4]
    np.testing.assert_array_equal([np.array(image) for image, _ in dataset], pixels(3, 28, 28))


@pytest.mark.parametrize("folder", ["MNIST/raw", "MNIST", "raw", "."])
@pytest.mark.parametrize(
    "form",
    [
        {},
        {"packed": True},
        {"packed": True, "rename": lambda name: name.replace(".gz", ".GZ")},
        {"rename": lambda name: name.replace("-idx", ".idx")},
    ],
)
def test_mnist_from_idx_files(tmp_path, folder, form):
    write_mnist(tmp_path / folder, **form)
    assert_is_the_sample(datasets.MNIST(tmp_path))


@pytest.mark.parametrize("folder", ["MNIST/processed", "processed"])
def test_mnist_from_saved_tensors(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    path = tmp_path / folder / "test.pt"
    saved = gotensor.tensor(pixels(3, 28, 28)), gotensor.tensor([3, 1, 4])
    gotensor.save(saved, path, _use_new_zipfile_serialization=False)
    assert_is_the_sample(datasets.MNIST(tmp_path, train=False))
    os.truncate(path, 900)
    with pytest.raises(RuntimeError, match=r"test\.pt is damaged"):
        datasets.MNIST(tmp_path, train=False)


def test_digits_in_the_old_folder_are_not_taken_for_clothes(tmp_path):
    write_mnist(tmp_path / "raw", labels=(5, 0, 4, 1, 9, 2, 1, 3))
    assert len(datasets.MNIST(tmp_path)) == 8
    with pytest.raises(RuntimeError, match=r"FashionMNIST/raw lacks .* download=True"):
        datasets.FashionMNIST(tmp_path)


@pytest.mark.parametrize(
    ("packed", "change", "cause"),
    [
        (False, lambda data: data[:-1], "2367 bytes, and its header promises 2368"),
        (False, lambda data: b"", "header"),
        (False, lambda data: b"<html>Not found</html>", "header"),
        (False, lambda data: idx(pixels(2, 28, 28)), "2 images and 3 labels"),
        (True, lambda data: data[:500], "ended before"),
        (True, lambda data: b"<html>", "Not a gzipped"),
    ],
)
def test_damaged_mnist_names_the_cause(tmp_path, packed, change, cause):
    write_mnist(tmp_path / "MNIST/raw", packed=packed)
    (path,) = tmp_path.glob("*/raw/train-images*")
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(RuntimeError, match=cause):
        datasets.MNIST(tmp_path)


def test_old_attribute_names_read_and_write(tmp_path):
    write_mnist(tmp_path)
    digits = datasets.MNIST(tmp_path)
    assert digits.train_data is digits.test_data is digits.data
    digits.train_data, digits.train_labels = digits.train_data[1:], digits.train_labels[1:]
    digits.test_labels = None
    assert [label for _, label in digits] == [1, 4]


def test_mnist_downloads_once_from_a_mirror_that_works(server, tmp_path, monkeypatch, capsys):
    write_mnist(server.folder, packed=True)
    with pytest.raises(RuntimeError, match=r"(?s)404.*the MD5 of"):
        datasets.MNIST(tmp_path, download=True)
    assert list((tmp_path / "MNIST/raw").iterdir()) == []
    resources = [(path.name, utils.calculate_md5(path)) for path in server.folder.iterdir()]
    monkeypatch.setattr(datasets.MNIST, "resources", resources)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    server.requests = 0
    for train in (True, False):
        assert_is_the_sample(datasets.MNIST(tmp_path, train, download=True))
    assert server.requests == 8
    assert capsys.readouterr().err.count(f"[{'#' * 30}] 100%") == 4


def test_an_old_subclass_downloads_its_own_urls(server, tmp_path):
    write_mnist(server.folder / "own", packed=True)

    class Letters(datasets.MNIST):
        urls = tuple(f"{server.url}own/{name}" for name, _ in datasets.MNIST.resources)

    assert_is_the_sample(Letters(tmp_path, download=True))


@pytest.mark.parametrize(("cls", "count"), [(datasets.CIFAR10, 10), (datasets.CIFAR100, 2)])
def test_cifar_gives_its_images_and_labels(tmp_path, cls, count):
    write_cifar(tmp_path, cls)
    with pytest.warns(UserWarning, match="isn't the published file"):
        photos = cls(tmp_path, transform=transforms.PILToTensor(), target_transform=str)
    assert (len(photos), photos.classes, photos[1][1]) == (count, ["a", "b", "c"], "0")
    assert photos[1][0].flatten().tolist() == pixels(2, 3072)[1].tolist()
    assert photos.train_data.shape == (count, 32, 32, 3)


def test_cifar_as_python_2_pickled_it(tmp_path):
    def text(data):
        return b"T" + len(data).to_bytes(4, "little") + data

    dtype = b"cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R"
    dtype += b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb"
    array = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b\x87R"
    array += b"(K\x01K\x01M\x00\x0c\x86" + dtype + b"\x89" + text(pixels(3072).tobytes()) + b"tb"
    batch = b"\x80\x02}(" + text(b"data") + array + text(b"labels") + b"]K\x07au."
    (write_cifar(tmp_path, datasets.CIFAR10) / "test_batch").write_bytes(batch)
    ((image, label),) = datasets.CIFAR10(tmp_path, False, transforms.PILToTensor())
    assert (image.flatten().tolist(), label) == (pixels(3072).tolist(), 7)


def test_bad_cifar_names_the_cause_and_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = write_cifar(tmp_path, datasets.CIFAR10) / "data_batch_2"
    causes = {
        path.read_bytes()[:999]: "data_batch_2 is damaged",
        pickle.dumps({"labels": [1]}): "3072 bytes",
        pickle.dumps(MakesAFolder()): "mkdir",
    }
    for data, cause in causes.items():
        path.write_bytes(data)
        with pytest.raises(RuntimeError, match=cause):
            datasets.CIFAR10(tmp_path)
    assert not (tmp_path / "made").exists()
    path.unlink()
    with pytest.raises(RuntimeError, match="data_batch_2 is missing"):
        datasets.CIFAR10(tmp_path)


def test_cifar_downloads_once_and_unpacks_again(server, tmp_path, monkeypatch):
    write_cifar(tmp_path / "source", datasets.CIFAR10)
    archive = shutil.make_archive(server.folder / "cifar", "gztar", tmp_path / "source")
    monkeypatch.setattr(datasets.CIFAR10, "tgz_md5", utils.calculate_md5(archive))
    for _ in range(2):
        assert len(datasets.CIFAR10(tmp_path / "data", download=True)) == 10
    shutil.rmtree(tmp_path / "data" / datasets.CIFAR10.base_folder)
    assert (len(datasets.CIFAR10(tmp_path / "data")), server.requests) == (10, 1)


def test_an_archive_stays_in_its_folder(tmp_path):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    for member in (tarfile.TarInfo("../outside"), link):
        with tarfile.open(tmp_path / "a.tar", "w") as archive:
            archive.addfile(member, io.BytesIO())
        with pytest.raises(RuntimeError, match="can't unpack"):
            utils.extract_archive(tmp_path / "a.tar", tmp_path / "inside")
    with zipfile.ZipFile(tmp_path / "a.ZIP", "w") as archive:
        archive.writestr("../outside", "")
    utils.extract_archive(tmp_path / "a.ZIP", tmp_path / "inside", remove_finished=True)
    found = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")}
    assert found == {"a.tar", "inside", "inside/outside"}


def test_image_folder_passes_over_stray_files(tmp_path):
    write_images(tmp_path, "dog/b.PNG", "dog/more/a.JPEG", "cat/z.bmp", "top.png")
    write_images(tmp_path, ".ipynb_checkpoints/a.png", "cat/.thumbs/z.png", "__MACOSX/cat/z.png")
    for name in ("cat/._z.bmp", "cat/Thumbs.db", "dog/notes.txt", ".DS_Store"):
        (tmp_path / name).write_text("stray")
    pets = datasets.ImageFolder(tmp_path)
    assert pets.classes == ["cat", "dog"]
    found = [(image.mode, image.width, label) for image, label in pets]
    assert found == [("RGB", 4, 0), ("RGB", 2, 1), ("RGB", 3, 1)]
    notes = datasets.DatasetFolder(tmp_path, os.path.getsize, [".txt"], allow_empty=True)
    assert list(notes) == [(5, 1)]


def test_image_folder_names_what_is_wrong(tmp_path):
    with pytest.raises(FileNotFoundError, match="has no folders"):
        datasets.ImageFolder(tmp_path)
    write_images(tmp_path, "cat/cut.bmp")
    os.truncate(tmp_path / "cat/cut.bmp", 1080)
    with pytest.raises(OSError, match=r"cut\.bmp: .*truncated"):
        datasets.ImageFolder(tmp_path)[0]
    (tmp_path / "dog").mkdir()
    with pytest.raises(FileNotFoundError, match=r"no file in .*dog"):
        datasets.ImageFolder(tmp_path)


def test_fake_data_is_the_same_in_any_worker():
    noise = datasets.FakeData(6, (3, 4, 5), transform=transforms.ToTensor())
    (images, labels), _ = DataLoader(noise, 3, num_workers=2)
    assert images[2].equal(noise[2][0]) and labels[2] == noise[2][1]
    assert not images[2].equal(images[1])


def test_pretrained_weights_come_through_the_cache(server, monkeypatch):
    trained = models.resnet18().state_dict()
    gotensor.save(trained, server.folder / "resnet18.pth")
    monkeypatch.setitem(models.resnet.model_urls, "resnet18", server.url + "resnet18.pth")
    monkeypatch.setattr(models.ResNet18_Weights.DEFAULT.value, "url", server.url + "resnet18.pth")
    for options in ({"pretrained": True}, {"weights": "DEFAULT"}, {"weights": True}):
        assert models.resnet18(**options).fc.weight.equal(trained["fc.weight"])
    assert server.requests == 1
    with pytest.raises(ValueError, match="1000 classes, not 10"):
        models.resnet18(pretrained=True, num_classes=10)
    with pytest.raises(TypeError, match="ResNet18_Weights"):
        models.resnet18(weights=models.VGG16_Weights.DEFAULT)


def test_a_zip_file_follows_no_link_out_of_its_folder(tmp_path):
    inside, outside = tmp_path / "inside", tmp_path / "outside"
    inside.mkdir()
    outside.mkdir()
    (inside / "link").symlink_to(outside)
    for name in ("link/file", "/link/file", "../link/file"):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr(name, "text")
        with pytest.raises(RuntimeError, match="outside"):
            utils.extract_archive(tmp_path / "a.zip", inside)
    assert not os.listdir(outside)


def test_mnist_with_each_file_in_a_folder_of_its_name(tmp_path):
    write_mnist(tmp_path / "flat")
    for file in (tmp_path / "flat").iterdir():
        (tmp_path / file.name).mkdir()
        file.rename(tmp_path / file.name / file.name.replace("-idx", ".idx"))
    assert_is_the_sample(datasets.MNIST(tmp_path))
