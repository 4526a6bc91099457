"""Figure 6: the last hidden layer of AlexNet and of VGG16 while they learn CIFAR-10."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import torch
from torch import nn

from . import datasets
from .datasets import Split
from .dynamics import draw, follow
from .settings import Numbers, Settings

__all__ = ["draw", "measure"]

# The channels of each 3 x 3 convolution, in stages that each end with 2 x 2 pooling.
_STAGES = {
    "AlexNet": [[64], [192], [384, 256, 256]],
    "VGG16": [[64] * 2, [128] * 2, [256] * 3, [512] * 3, [512] * 3],
}
_HIDDEN_WIDTH = 4096
_BATCH = 128


class _Size(NamedTuple):
    narrowing: int
    epochs: int
    train_images: int | None
    test_images: int | None


_SIZES = {
    "tiny": _Size(64, 1, 256, 64),
    "small": _Size(8, 12, 10_000, 2_000),
    "full": _Size(1, 50, None, None),
}


def network(name: str, narrowing: int) -> nn.Module:
    """For 32 x 32 images, with every width divided by `narrowing`.

    VGG16 has batch normalisation, without which it hardly trains from random weights.
    """
    features, channels, side = nn.Sequential(), 3, 32
    for stage in _STAGES[name]:
        for width in stage:
            features.append(nn.Conv2d(channels, width // narrowing, 3, padding=1))
            channels = width // narrowing
            if name == "VGG16":
                features.append(nn.BatchNorm2d(channels))
            features.append(nn.ReLU(inplace=True))
        features.append(nn.MaxPool2d(2))
        side //= 2
    hidden = _HIDDEN_WIDTH // narrowing
    model = nn.Sequential(features, nn.Flatten(), nn.Linear(channels * side**2, hidden), nn.ReLU())
    model.add_module("embedding", nn.Linear(hidden, hidden))
    model.add_module("head", nn.Sequential(nn.ReLU(), nn.Linear(hidden, 10)))
    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(module.weight, nonlinearity="relu")
    return model


def _train(model: nn.Module, split: Split, epochs: int) -> Iterator[int]:
    """Adam, at a rate that falls linearly to zero."""
    device = next(model.parameters()).device
    images, labels = (torch.tensor(part, device=device) for part in split)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused=True)
    for epoch in range(epochs):
        optimizer.param_groups[0]["lr"] = 1e-3 * (1 - epoch / epochs)
        model.train()
        for batch in torch.randperm(len(labels)).tensor_split(math.ceil(len(labels) / _BATCH)):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch].long()).backward()
            optimizer.step()
        yield epoch + 1


def _prepared(split: Split, count: int | None, seed: int) -> Split:
    """A sample, with colour as the second axis and pixels in [-1, 1]."""
    images, labels = split.sample(count, seed)
    return Split((2 * images - 1).transpose(0, 3, 1, 2), labels)


def measure(settings: Settings) -> Iterator[Numbers]:
    size = _SIZES[settings.size]
    train, test = datasets.cifar10(settings.data)
    train = _prepared(train, size.train_images, settings.seed)
    test = _prepared(test, size.test_images, settings.seed)
    device = settings.placement["device"]
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    title = f"{len(train.labels):,} training and {len(test.labels):,} test images of CIFAR-10"
    numbers: Numbers = {"title": title, "runs": {}}
    for own, name in product(settings.for_each_training(), _STAGES):
        torch.manual_seed(own.seed)
        model = network(name, size.narrowing).to(device)
        label = name if size.narrowing == 1 else f"{name} at 1/{size.narrowing} of its width"
        history = numbers["runs"].setdefault(label, [])
        training = _train(model, train, size.epochs)
        for entry in follow(model, "embedding", training, (train, test), own):
            history.append(entry)
            yield numbers
