"""The Lightning module that the tests of the callback train."""

import lightning
import torch


class Module(lightning.LightningModule):
    """Trains `net` to make its output small. A batch is a tensor, or starts with one."""

    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch):
        return self(batch[0] if isinstance(batch, list) else batch).square().mean()

    def validation_step(self, batch):
        return self.training_step(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)
