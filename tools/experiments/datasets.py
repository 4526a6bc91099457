"""MNIST and CIFAR-10, from a folder or through torchvision."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
from make_embeddings import Bytes, Floats, load
from PIL import Image

_CACHE = Path("~/.cache/hullscope")
_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png")


class Split(NamedTuple):
    """Images with pixels in [0, 1], and their classes."""

    images: Floats
    labels: Bytes

    def sample(self, count: int | None, seed: int) -> "Split":
        """At most `count` of the images."""
        if count is None or count >= len(self.labels):
            return self
        chosen = np.random.default_rng(seed).choice(len(self.labels), count, replace=False)
        return Split(self.images[chosen], self.labels[chosen])


def mnist(folder: Path | None) -> tuple[Split, Split]:
    """The training and test images, one a row. `folder/mnist` holds the gzipped IDX files."""
    if folder is None:
        train, test = (_download("MNIST", train) for train in (True, False))
        return _flat(train), _flat(test)
    return Split(*load(folder / "mnist", "train")), Split(*load(folder / "mnist", "t10k"))


def cifar10(folder: Path | None) -> tuple[Split, Split]:
    """The training and test images, as (image, height, width, colour).

    The files are train/CLASS/* and test/CLASS/*, in `folder/cifar10` or `folder/cifar10*.tar*`.
    """
    if folder is None:
        return _download("CIFAR10", True), _download("CIFAR10", False)
    files = {
        path.parts[-3:]: content
        for path, content in _cifar10_files(folder)
        if path.suffix.lower() in _IMAGE_SUFFIXES and not path.name.startswith(".")
    }
    return _decode(files, "train"), _decode(files, "test")


def _cifar10_files(folder: Path) -> Iterator[tuple[PurePath, bytes]]:
    if (folder / "cifar10").is_dir():
        paths = (folder / "cifar10").glob("*/*/*")
        yield from ((path, path.read_bytes()) for path in paths if path.is_file())
        return
    archives = sorted(folder.glob("cifar10*.tar*"))
    if len(archives) != 1:
        raise ValueError(f"{folder} must hold a folder cifar10, or one archive cifar10*.tar*")
    with tarfile.open(archives[0]) as archive:
        for member in archive:
            if member.isfile() and (file := archive.extractfile(member)):
                yield PurePath(member.name), file.read()


def _decode(files: dict[tuple[str, ...], bytes], split: str) -> Split:
    names = sorted(name for name in files if len(name) == 3 and name[0] == split)
    if not names:
        raise ValueError(f"CIFAR-10's files hold no JPEG or PNG image in {split}/CLASS")
    classes = sorted({name[1] for name in files if len(name) == 3})
    if len(classes) > 10:
        raise ValueError(f"CIFAR-10 has 10 classes, but its files have {len(classes)}")
    pixels = []
    for name in names:
        image = Image.open(io.BytesIO(files[name]))
        if image.size != (32, 32):
            raise ValueError(f"{'/'.join(name)} is {image.width} x {image.height}, not 32 x 32")
        pixels.append(np.asarray(image.convert("RGB")))
    return _scaled(np.stack(pixels), np.array([classes.index(name[1]) for name in names]))


def _download(name: str, train: bool) -> Split:
    try:
        from torchvision import datasets
    except ImportError as error:
        raise ValueError(f"for {name}, install torchvision or name a folder with --data") from error
    dataset = getattr(datasets, name)(_CACHE.expanduser(), train=train, download=True)
    return _scaled(np.asarray(dataset.data), np.asarray(dataset.targets))


def _scaled(pixels: Bytes, labels: Bytes) -> Split:
    return Split(np.divide(pixels, 255, dtype=np.float32), labels.astype(np.uint8))


def _flat(split: Split) -> Split:
    return Split(split.images.reshape(len(split.labels), -1), split.labels)
