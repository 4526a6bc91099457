"""Is the test set like the training set? See docs/guides/test-set.md.

It checks the two sets as they are, then with a leak, and then with one class taken out of the
training set, which writes test-set.png. With --compare it takes out each class in turn, and scores
several detectors. It needs scikit-learn and hullscope[plot].
"""

import argparse
import gzip
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import pyplot
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

import hullscope

Array = NDArray[Any]


def read_labels(path: Path) -> Array:
    """Reads a .npy file, or a gzipped IDX file such as Fashion-MNIST's."""
    if path.suffix == ".gz":
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=8)
    return np.asarray(np.load(path))


def check(train: Array, labels: Array, test: Array, test_labels: Array, unseen: Any) -> None:
    print(hullscope.analyze(train, test, volume=False))

    leaked = hullscope.analyze(train, np.concatenate([train[:50], test[50:]]), volume=False)
    assert leaked.membership
    print("\nWith 50 training rows among the test rows:")
    print(f"copies: {leaked.copies}, inside: {leaked.membership.inside_count}")

    kept, new = labels != unseen, test_labels == unseen
    reference = hullscope.Reference(train[kept], labels=labels[kept])
    novelty = reference.novelty(test)
    novel = novelty.quantiles > 0.95
    print(f"\nWithout class {unseen} in the training set:")
    print(f"novel: {novel[new].mean():.1%} of its test rows, {novel[~new].mean():.1%} of the rest")

    result = reference.class_distances(test)
    nearest = result.classes[result.distances.argmin(axis=1)]
    print(f"the nearest hull is right for {(nearest == test_labels)[~new].mean():.1%} of the rest")
    names, counts = np.unique(nearest[new], return_counts=True)
    print(f"{counts.max() / new.sum():.1%} of its rows are nearest class {names[counts.argmax()]}")

    figure, axes = pyplot.subplots(figsize=(7, 3.2), layout="constrained")
    samples = {
        "held-out training rows": novelty.held_out_distances,
        "test rows of the known classes": novelty.distances[~new],
        f"test rows of the unseen class {unseen}": novelty.distances[new],
    }
    edges = np.histogram_bin_edges(np.concatenate(list(samples.values())), 36).tolist()
    for name, sample in samples.items():
        axes.hist(sample, edges, density=True, alpha=0.55, label=name)
    limit = float(np.quantile(novelty.held_out_distances, 0.95))
    axes.axvline(limit, color="k", linestyle="--", label="novel beyond this")
    axes.set(xlabel="distance to the training rows' hull", ylabel="density")
    axes.legend(fontsize="small")
    figure.savefig("test-set.png")


def hull(train: Array, _: Array, test: Array) -> Any:
    return hullscope.hull_membership(train, test, distances=True).distances


def class_hulls(train: Array, labels: Array, test: Array) -> Any:
    return hullscope.Reference(train, labels=labels).class_distances(test).distances.min(axis=1)


def nearest_row(train: Array, _: Array, test: Array) -> Any:
    return hullscope.knn(train, 1, test).distances[:, -1]


def tenth_row(train: Array, _: Array, test: Array) -> Any:
    return hullscope.knn(train, 10, test).distances[:, -1]


def mahalanobis(train: Array, labels: Array, test: Array) -> Any:
    """The distance to the nearest class mean, under one covariance with a small ridge."""
    classes, index = np.unique(labels, return_inverse=True)
    means = np.array([train[labels == name].mean(axis=0) for name in classes])
    centred = train - means[index]
    covariance = centred.T @ centred / len(train)
    ridge = 1e-3 * covariance.diagonal().mean() * np.eye(len(covariance))
    white = np.linalg.solve(np.linalg.cholesky(covariance + ridge), np.vstack([means, test]).T).T
    centres, rows = white[: len(means)], white[len(means) :]
    return np.min([np.linalg.norm(rows - centre, axis=1) for centre in centres], axis=0)


DETECTORS: dict[str, Callable[[Array, Array, Array], Any]] = {
    "hull": hull,
    "class hulls": class_hulls,
    "1-NN": nearest_row,
    "10-NN": tenth_row,
    "Mahalanobis": mahalanobis,
}


def compare(train: Array, labels: Array, test: Array, test_labels: Array) -> None:
    """Prints each detector's AUROC for each unseen class, and its mean processor time."""
    classes = np.unique(labels)
    scores, seconds = np.zeros((2, len(classes), len(DETECTORS)))
    print("unseen ", *(f"{name:>12}" for name in DETECTORS))
    for i, unseen in enumerate(classes):
        known = train[labels != unseen], labels[labels != unseen]
        for j, detector in enumerate(DETECTORS.values()):
            start = time.process_time()
            distances = detector(*known, test)
            seconds[i, j] = time.process_time() - start
            scores[i, j] = roc_auc_score(test_labels == unseen, distances)
        print(f"{unseen:<7}", *(f"{score:12.3f}" for score in scores[i]), flush=True)
    print("mean   ", *(f"{score:12.3f}" for score in scores.mean(axis=0)))
    print("seconds", *(f"{value:12.2f}" for value in seconds.mean(axis=0)))


parser = argparse.ArgumentParser(description=__doc__)
for name in "train", "test", "labels", "test_labels":
    parser.add_argument(name, type=Path)
parser.add_argument("--rows", type=int, default=10_000, help="training rows; a tenth as many tests")
parser.add_argument("--unseen", type=int, default=8, help="the class to take out")
parser.add_argument("--compare", action="store_true", help="score the detectors")
parser.add_argument("--unit-length", action="store_true", help="scale the rows to length 1 first")
arguments = parser.parse_args()

train = np.load(arguments.train, mmap_mode="r")[: arguments.rows]
test = np.load(arguments.test, mmap_mode="r")[: arguments.rows // 10]
labels = read_labels(arguments.labels)[: len(train)]
test_labels = read_labels(arguments.test_labels)[: len(test)]
if arguments.unit_length:
    train, test = normalize(train), normalize(test)
if arguments.compare:
    compare(train, labels, test, test_labels)
else:
    check(train, labels, test, test_labels, arguments.unseen)
