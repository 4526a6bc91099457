"""One network's last hidden layer, as it learns true labels and as it memorises shuffled ones.

See docs/guides/training.md. It needs scikit-learn, for its images of digits, and
hullscope[torch,plot]. It writes training.png.
"""

import argparse

import torch
from matplotlib import pyplot
from sklearn.datasets import load_digits
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from hullscope.torch import GeometryMonitor

TRAIN = 1300
FIELDS = {"dimension": "Intrinsic dimension", "rankme": "RankMe", "novel_share": "Novel test rows"}


def train(x: torch.Tensor, y: torch.Tensor, epochs: int) -> GeometryMonitor:
    torch.manual_seed(0)
    model = nn.Sequential(
        nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=3e-3)
    train_loader = DataLoader(TensorDataset(x[:TRAIN], y[:TRAIN]), batch_size=100, shuffle=True)
    test_loader = DataLoader(TensorDataset(x[TRAIN:], y[TRAIN:]), batch_size=100)
    monitor = GeometryMonitor(model, "3", measures=["dimension", "spectrum", "distance"])

    print("epoch  train   test  dimension  rankme  novel")
    for epoch in range(epochs + 1):
        if epoch in (0, 1, 4, 16, 64, 256):
            values = monitor.measure(train_loader, test_loader, epoch=epoch)
            right = (model(x).argmax(1) == y).float()
            print(
                f"{epoch:5} {right[:TRAIN].mean():6.0%} {right[TRAIN:].mean():6.0%}",
                f"{values['3/dimension']:10.1f} {values['3/rankme']:7.1f}",
                f"{values['3/novel_share']:6.0%}",
            )
        for inputs, labels in train_loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs), labels).backward()
            optimizer.step()
    return monitor


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=256)
epochs = parser.parse_args().epochs

torch.manual_seed(0)
digits = load_digits()
order = torch.randperm(len(digits.target))
x, y = torch.tensor(digits.data / 16).float()[order], torch.tensor(digits.target)[order]
histories = {}
for name, targets in {"true labels": y, "shuffled labels": y[torch.randperm(len(y))]}.items():
    print(name)
    histories[name] = train(x, targets, epochs).history

figure, panels = pyplot.subplots(1, 3, figsize=(9, 2.9), layout="constrained")
for axes, (field, title) in zip(panels, FIELDS.items(), strict=True):
    for name, history in histories.items():
        times = [entry["epoch"] for entry in history]
        axes.plot(times, [entry[field] for entry in history], "o-", markersize=4, label=name)
    axes.set_xscale("symlog", linthresh=1, linscale=0.5)
    axes.set_xticks(times, map(str, times), fontsize="small")
    axes.minorticks_off()
    axes.set(title=title, xlabel="epoch", ylim=(0, None))
panels[2].set(ylim=(0, 1), ylabel="share")
panels[2].legend(fontsize="small")
figure.savefig("training.png")
