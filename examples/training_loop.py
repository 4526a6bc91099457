"""Five lines, marked "added", measure two layers at every epoch of an ordinary PyTorch loop.

It writes geometry.csv and geometry.png in the current folder, and needs hullscope[torch,plot].
"""

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from hullscope.torch import GeometryMonitor  # added

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# The class is the quadrant of the first two of 20 columns.
x = torch.randn(2500, 20)
y = 2 * (x[:, 0] > 0) + (x[:, 1] > 0)
train_loader = DataLoader(TensorDataset(x[:2000], y[:2000]), batch_size=64, shuffle=True)
test_loader = DataLoader(TensorDataset(x[2000:], y[2000:]), batch_size=64)

model = nn.Sequential(nn.Linear(20, 32), nn.ReLU(), nn.Linear(32, 8), nn.Tanh(), nn.Linear(8, 4))
optimizer = torch.optim.Adam(model.to(device).parameters(), lr=2e-3)
monitor = GeometryMonitor(model, layers=["1", "3"], components=4)  # added

for epoch in range(8):
    for inputs, labels in train_loader:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(inputs.to(device)), labels.to(device))
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch}: loss {loss.item():.3f}")
    monitor.measure(train_loader, test_loader)  # added

monitor.save("geometry.csv")  # added
monitor.plot().savefig("geometry.png")  # added
