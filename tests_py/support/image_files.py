"""Small datasets in the formats of the published ones."""

import gzip
import io
import pickle
import struct

import numpy as np
from PIL import Image


def pixels(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def picture(mode="RGB", height=13, width=18):
    return Image.fromarray(pixels(height, width, 3)).convert(mode)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def animation(frames, **options):
    """A GIF whose frame n shows the colours pixels(8, 3) numbered pixels(5, 6, seed=n) % 8."""
    images = [Image.fromarray(pixels(5, 6, seed=n) % 8) for n in range(frames)]
    for image in images:
        image.putpalette(pixels(8, 3).tobytes())
    return saved(
        images[0], "GIF", save_all=True, append_images=images[1:], optimize=False, **options
    )


def idx(array):
    header = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
    return header + array.astype(np.uint8).tobytes()


def write_mnist(folder, labels=(3, 1, 4), packed=False, rename=str):
    """Both splits have these labels, and the images pixels(len(labels), 28, 28)."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = {"images-idx3": pixels(len(labels), 28, 28), "labels-idx1": np.array(labels)}
    for split in ("train", "t10k"):
        for kind, array in parts.items():
            path = folder / rename(f"{split}-{kind}-ubyte{'.gz' * packed}")
            path.write_bytes(gzip.compress(idx(array)) if packed else idx(array))


def write_cifar(root, cls):
    """Batch n has the images pixels(2, 3072, seed=n), with the labels n % 3 and 0."""
    folder = root / cls.base_folder
    folder.mkdir(parents=True)
    key = cls.meta["key"].replace("_names", "s")
    for n, (name, _) in enumerate([*cls.train_list, *cls.test_list]):
        batch = {"data": pixels(2, 3072, seed=n), key: [n % 3, 0]}
        (folder / name).write_bytes(pickle.dumps(batch, 2))
    (folder / cls.meta["filename"]).write_bytes(pickle.dumps({cls.meta["key"]: list("abc")}, 2))
    return folder


def write_images(root, *names):
    for width, name in enumerate(names, 2):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        picture("L", 3, width).save(root / name)
