"""Finds each job's files, and makes those that are synthetic or derived from others.

| name | rows |
| --- | --- |
| NAME | NAME_train.npy and NAME_test.npy in the folder, or NAME.npy |
| gaussianNxW | isotropic |
| NAME-firstN | the first N training rows |
| NAME-queriesN | the first N test rows |
| NAME-pcaW | the first W principal components |
| NAME-inside | every other test row is replaced by a mixture of training rows |
"""

import re
from pathlib import Path

import numpy as np

from .records import Array

# The training rows and, if there are any, the test rows.
Files = tuple[Path, Path | None]


def principal_components(train: Array, test: Array, count: int) -> tuple[Array, Array]:
    mean = train.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(np.cov(train, rowvar=False))[1][:, ::-1][:, :count]
    return ((train - mean) @ axes).astype(np.float32), ((test - mean) @ axes).astype(np.float32)


def half_inside(train: Array, test: Array) -> Array:
    """Each mixture has twice as many rows as there are columns, to keep it off the boundary."""
    random = np.random.RandomState(0)
    parts = 2 * train.shape[1]
    queries = np.array(test)
    for query in queries[::2]:
        query[:] = random.dirichlet(np.ones(parts)) @ train[random.randint(len(train), size=parts)]
    return queries


class Inputs:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch

    def files(self, name: str) -> Files:
        """Raises FileNotFoundError, with the name of the file that the folder lacks."""
        if shape := re.fullmatch(r"gaussian(\d+)x(\d+)", name):
            # Unlike Generator's, RandomState's streams are the same in every version of NumPy.
            rows = np.random.RandomState(0).standard_normal((int(shape[1]), int(shape[2])))
            return self._save("train", rows.astype(np.float32)), None
        if derived := re.fullmatch(r"(\w+)-([a-z]+)(\d*)", name):
            return self._derive(self.files(derived[1]), derived[2], int(derived[3] or 0))
        if (alone := self._folder / f"{name}.npy").exists():
            return alone, None
        train, test = (self._folder / f"{name}_{split}.npy" for split in ("train", "test"))
        for file in (train, test):
            if not file.exists():
                raise FileNotFoundError(file.name)
        return train, test

    def _derive(self, source: Files, how: str, count: int) -> Files:
        train = np.load(source[0], mmap_mode="r")
        if how == "first":
            return self._save("train", train[:count]), source[1]
        if source[1] is None:
            raise FileNotFoundError(f"{source[0].stem}_test.npy")
        test = np.load(source[1])
        if how == "pca":
            train, test = principal_components(train, test, count)
            return self._save("train", train), self._save("test", test)
        queries = test[:count] if how == "queries" else half_inside(np.asarray(train), test)
        return source[0], self._save("test", queries)

    def _save(self, split: str, rows: Array) -> Path:
        """The file lasts until the next input is made."""
        np.save(self._scratch / f"{split}.npy", rows)
        return self._scratch / f"{split}.npy"
