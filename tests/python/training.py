"""A training run that uses everything a monitor could disturb."""

import random

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Augmented(Dataset):
    """Each item draws from all three global generators."""

    def __init__(self, rows, seed):
        self.x = torch.randn(rows, 6, generator=torch.Generator().manual_seed(seed))

    def __len__(self):
        return len(self.x)

    def __getitem__(self, index):
        noise = torch.randn(6) + random.random() + np.random.rand()  # noqa: NPY002
        return self.x[index] + 0.05 * noise, int(self.x[index, :2].prod() > 0)


def seed_everything():
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)  # noqa: NPY002


def make_model():
    layers = [nn.Linear(6, 12), nn.BatchNorm1d(12), nn.ReLU(inplace=True), nn.Dropout(0.2)]
    return nn.Sequential(*layers, nn.Linear(12, 3), nn.BatchNorm1d(3), nn.Linear(3, 2))


def make_loaders(**options):
    return DataLoader(Augmented(200, 1), 32, shuffle=True, **options), DataLoader(
        Augmented(50, 2), 32
    )


def train(make_monitor, device="cpu", **loader_options):
    """The weights, buffers and last gradients after three epochs, and the monitor."""
    seed_everything()
    model = make_model().to(device)
    model[5].eval()
    loaders = make_loaders(**loader_options)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    monitor = make_monitor and make_monitor(model)
    for _ in range(3):
        for step, (x, y) in enumerate(loaders[0]):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(x.to(device)), y.to(device))
            # The hardest place: inside an epoch, with a backward pass pending.
            if monitor and step == 3:
                monitor.measure(*loaders)
            loss.backward()
            optimizer.step()
    return [*model.state_dict().values(), *(weight.grad for weight in model.parameters())], monitor


def identical(tensors, others):
    return all(torch.equal(a, b) for a, b in zip(tensors, others, strict=True))


def comparable(history):
    return [{key: value for key, value in entry.items() if key != "seconds"} for entry in history]


def like(history):
    """What equals this history, but for the times and the last digits."""
    return [
        {
            key: pytest.approx(v, nan_ok=True) if isinstance(v, float) else v
            for key, v in entry.items()
        }
        for entry in comparable(history)
    ]
