"""Figure 2: the third linear layer of a 5-layer MLP while it learns MNIST, narrow and wide."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import torch
from make_embeddings import EMBEDDING_LAYER, Network
from torch import nn

from . import datasets
from .dynamics import draw, follow
from .settings import Numbers, Settings

__all__ = ["draw", "measure"]


def mirror(network: Network) -> nn.Module:
    """The network as a PyTorch module on the same memory, so that it follows the training."""
    model = nn.Sequential()
    for place, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True), 1):
        linear = nn.Linear(len(weight), len(bias), device="meta")
        linear.weight = nn.Parameter(torch.from_numpy(weight.T))
        linear.bias = nn.Parameter(torch.from_numpy(bias))
        if place > 1:
            model.add_module(f"relu{place - 1}", nn.ReLU())
        model.add_module(f"linear{place}", linear)
    return model


def measure(settings: Settings) -> Iterator[Numbers]:
    tiny = settings.size == "tiny"
    widths, epochs, rows = ((3, 24), 2, 1000) if tiny else ((16, 128), 20, None)
    train, test = (split.sample(rows, settings.seed) for split in datasets.mnist(settings.data))
    title = f"MLP on {len(train.labels):,} training and {len(test.labels):,} test images of MNIST"
    numbers: Numbers = {"title": title, "runs": {}}
    for own, width in product(settings.for_each_training(), widths):
        rng = np.random.default_rng(own.seed)
        sizes = [train.images.shape[1], 256, 256, width, 64, 10]
        network = Network(sizes, rng)
        training = network.train_by_epoch(*train, epochs, rng)
        history = numbers["runs"].setdefault("-".join(map(str, sizes)), [])
        layer = f"linear{EMBEDDING_LAYER}"
        for entry in follow(mirror(network), layer, training, (train, test), own):
            history.append(entry)
            yield numbers
