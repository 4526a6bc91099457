"""A term in the loss steers a layer's intrinsic dimension. It needs hullscope[torch].

The same classifier is trained three times: freely, where its features collapse to about two
dimensions, and then with their dimension held at 4 and at 8. An estimate grows with the number of
rows, so it is checked on a fresh batch of the same size.
"""

import torch
from torch import nn

import hullscope
from hullscope.torch import differentiable_dimension

BATCH = 256


def draw() -> tuple[torch.Tensor, torch.Tensor]:
    """The class is the quadrant of the first two of 20 columns."""
    x = torch.randn(BATCH, 20)
    return x, 2 * (x[:, 0] > 0) + (x[:, 1] > 0)


def train(target: float | None) -> tuple[float, float]:
    """Gives the features' dimension and the accuracy, on rows that training has not seen."""
    torch.manual_seed(0)
    encoder = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 32))
    head = nn.Linear(32, 4)
    optimizer = torch.optim.Adam([*encoder.parameters(), *head.parameters()], lr=1e-2)
    for _ in range(150):
        x, y = draw()
        features = encoder(x)
        loss = nn.functional.cross_entropy(head(features), y)
        if target is not None:
            loss = loss + (differentiable_dimension(features) / target).log().square()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    x, y = draw()
    with torch.no_grad():
        features = encoder(x)
        accuracy = (head(features).argmax(1) == y).float().mean().item()
    return hullscope.intrinsic_dimension(features).value, accuracy


results = {target: train(target) for target in (None, 4.0, 8.0)}
for target, (dimension, accuracy) in results.items():
    print(f"target {target}: dimension {dimension:.2f}, accuracy {accuracy:.1%}")
