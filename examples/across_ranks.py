"""Each rank passes its own shard, and all get the answer for the whole. It needs hullscope[torch].

torchrun --standalone --nproc-per-node 2 examples/across_ranks.py
"""

import os

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.data import DataLoader, DistributedSampler, TensorDataset

import hullscope.distributed
from hullscope.torch import GeometryMonitor

device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if torch.cuda.is_available() else "cpu")
dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
rank = dist.get_rank()

# Rows in a 4-dimensional subspace of 32 columns. The test rows are the same on every rank.
torch.manual_seed(0)
basis, inputs, test = torch.randn(4, 32), torch.randn(1001, 4), torch.randn(500, 4)
own = torch.randn(5000, 4, generator=torch.Generator().manual_seed(1 + rank))
result = hullscope.distributed.analyze((own @ basis).to(device), (test @ basis).to(device))
if rank == 0:
    print(f"{result.dimension.rows:,} training rows on all the ranks", result, sep="\n")

# With distributed=True, every rank calls the monitor, and they divide its work.
layers = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 1))
model = nn.parallel.DistributedDataParallel(layers.to(device))
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
dataset = TensorDataset(inputs, inputs[:, :1].sin())
sampler: DistributedSampler[int] = DistributedSampler(dataset)
loader = DataLoader(dataset, batch_size=64, sampler=sampler)
monitor = GeometryMonitor(model, "1", components=3, distributed=True)
for epoch in range(3):
    sampler.set_epoch(epoch)
    for x, y in loader:
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(x.to(device)), y.to(device))
        loss.backward()
        optimizer.step()
    monitor.measure(loader)
monitor.save("geometry.csv")  # Rank 0 writes it.

dist.destroy_process_group()
