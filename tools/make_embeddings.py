#!/usr/bin/env python3
"""Train a 784-256-256-W-64-10 ReLU network on Fashion-MNIST and write its third layer's outputs.

The defaults make the sample in tools/sample. It needs NumPy and Debian's dataset-fashion-mnist.
"""

import argparse
import gzip
import math
import struct
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]

FASHION_MNIST = "/usr/share/datasets/fashion-mnist"
EMBEDDING_LAYER = 3
BATCH = 128


def read_idx(path: Path) -> Bytes:
    """Read a gzipped IDX file of bytes."""
    data = gzip.decompress(path.read_bytes())
    axes = data[3]
    shape = struct.unpack_from(f">{axes}I", data, 4)
    return np.frombuffer(data, np.uint8, offset=4 + 4 * axes).reshape(shape)


def load(folder: Path, split: str) -> tuple[Floats, Bytes]:
    """Return the images, one a row with pixels in [0, 1], and their labels."""
    images = read_idx(folder / f"{split}-images-idx3-ubyte.gz")
    labels = read_idx(folder / f"{split}-labels-idx1-ubyte.gz")
    return np.divide(images.reshape(len(images), -1), 255, dtype=np.float32), labels


class Network:
    """A multilayer perceptron with a softmax cross-entropy loss."""

    def __init__(self, widths: list[int], rng: np.random.Generator) -> None:
        self.weights = [
            rng.normal(0, math.sqrt(2 / inputs), (inputs, outputs)).astype(np.float32)
            for inputs, outputs in pairwise(widths)
        ]
        self.biases = [np.zeros(width, np.float32) for width in widths[1:]]

    def forward(self, images: Floats) -> list[Floats]:
        """Return the images, then each layer's output before its ReLU."""
        outputs = [images]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            # Pixels are not negative, so the first ReLU changes nothing.
            outputs.append(np.maximum(outputs[-1], 0) @ weight + bias)
        return outputs

    def gradients(self, images: Floats, labels: Bytes) -> list[Floats]:
        """Return the mean loss's gradient for each of `weights + biases`."""
        *hidden, logits = self.forward(images)
        error = np.exp(logits - logits.max(axis=1, keepdims=True))
        error /= error.sum(axis=1, keepdims=True)
        error[np.arange(len(labels)), labels] -= 1
        error /= len(labels)
        of_weights: list[Floats] = []
        of_biases: list[Floats] = []
        for weight, below in zip(reversed(self.weights), reversed(hidden), strict=True):
            of_weights.insert(0, np.maximum(below, 0).T @ error)
            of_biases.insert(0, error.sum(axis=0))
            error = (error @ weight.T) * (below > 0)
        return of_weights + of_biases

    def train(self, images: Floats, labels: Bytes, epochs: int, rng: np.random.Generator) -> None:
        """Run gradient descent with momentum, at a rate that falls linearly to zero."""
        for _ in self.train_by_epoch(images, labels, epochs, rng):
            pass

    def train_by_epoch(
        self, images: Floats, labels: Bytes, epochs: int, rng: np.random.Generator
    ) -> Iterator[int]:
        """Train in place, and yield the number of epochs done after each."""
        parameters = self.weights + self.biases
        velocities = [np.zeros_like(parameter) for parameter in parameters]
        for epoch in range(epochs):
            rate = 0.03 * (1 - epoch / epochs)
            for batch in np.array_split(rng.permutation(len(images)), len(images) // BATCH):
                gradients = self.gradients(images[batch], labels[batch])
                for parameter, velocity, gradient in zip(
                    parameters, velocities, gradients, strict=True
                ):
                    velocity *= 0.9
                    velocity -= rate * gradient
                    parameter += velocity
            yield epoch + 1


def positive(text: str) -> int:
    """Parse a whole number above zero."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("output", type=Path, help="the folder for train.npy and test.npy")
    parser.add_argument("--width", type=positive, default=12, help="W, the embeddings' columns")
    parser.add_argument("--train-rows", type=positive, default=16000, help="up to 60000")
    parser.add_argument("--test-rows", type=positive, default=3000, help="up to 10000")
    parser.add_argument("--epochs", type=int, default=8, help="0 leaves the network untrained")
    parser.add_argument("--seed", type=int, default=0, help="of the weights and the batches")
    parser.add_argument("--data", type=Path, default=FASHION_MNIST, help="the IDX files")
    arguments = parser.parse_args()
    try:
        train_images, train_labels = load(arguments.data, "train")
        test_images, test_labels = load(arguments.data, "t10k")
    except FileNotFoundError as error:
        parser.error(f"{error.filename} is missing: install dataset-fashion-mnist, or give --data")

    rng = np.random.default_rng(arguments.seed)
    network = Network([train_images.shape[1], 256, 256, arguments.width, 64, 10], rng)
    network.train(train_images, train_labels, arguments.epochs, rng)
    predictions = network.forward(test_images)[-1].argmax(axis=1)
    print(f"test accuracy {np.mean(predictions == test_labels):.1%}")

    arguments.output.mkdir(parents=True, exist_ok=True)
    for name, images in [
        ("train.npy", train_images[: arguments.train_rows]),
        ("test.npy", test_images[: arguments.test_rows]),
    ]:
        embeddings = network.forward(images)[EMBEDDING_LAYER]
        np.save(arguments.output / name, embeddings)
        print(f"{arguments.output / name}: {len(embeddings)} x {arguments.width}")


if __name__ == "__main__":
    main()
