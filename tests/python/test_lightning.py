"""The callback measures the batches that Lightning's own loops give to the model."""

import lightning
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import hullscope
from hullscope.lightning import GeometryCallback

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

PIXELS = torch.rand(200, 3, generator=torch.Generator().manual_seed(0)) * 255


class Hooks:
    """The order of the three matters, and so do the stage and the precision that they see."""

    def on_before_batch_transfer(self, batch, dataloader_idx):
        return {"x": batch[0].sub_(100 + dataloader_idx)}

    def transfer_batch_to_device(self, batch, device, dataloader_idx):
        return {"x": batch["x"].abs().to(device)}

    def on_after_batch_transfer(self, batch, dataloader_idx):
        assert not torch.is_autocast_enabled("cpu")
        assert torch.get_default_dtype() == torch.float32
        return {"x": batch["x"] / (255 if self.trainer.training else 200)}


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 3)
        self.seen = {"train": [], "test": []}

    def forward(self, x):
        return self.layer(x)

    def training_step(self, batch):
        self.seen["train"].append(self(**batch))
        return self.seen["train"][-1].sum()

    def validation_step(self, batch, index, dataloader_idx=0):
        self.seen["test"] = [self(**batch)]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)


class HookedModel(Hooks, Model):
    pass


class Data(lightning.LightningDataModule):
    def __init__(self):
        super().__init__()
        self.tests = [DataLoader(TensorDataset(PIXELS[150:]), 50) for _ in range(2)]

    def train_dataloader(self):
        return DataLoader(TensorDataset(PIXELS[:150]), 50)

    def val_dataloader(self):
        return self.tests


class HookedData(Hooks, Data):
    pass


@pytest.mark.parametrize("precision", ["32-true", "bf16-true", "bf16-mixed", "64-true"])
@pytest.mark.parametrize("kinds", [(HookedModel, Data), (Model, HookedData)], ids=["model", "data"])
def test_the_rows_are_those_of_the_training_and_validation_steps(precision, kinds):
    torch.manual_seed(0)
    model, data = (kind() for kind in kinds)
    callback = GeometryCallback("layer", test_loader=data.tests[1])
    trainer = lightning.Trainer(
        accelerator="cpu",
        precision=precision,
        max_epochs=1,
        callbacks=[callback],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(model, data)
    train, test = (torch.cat(model.seen[role]).detach() for role in ("train", "test"))
    (entry,) = callback.monitor.history
    assert entry["scale"] == hullscope.hull_volume(train, 16).scale
    assert entry["probability"] == hullscope.hull_membership(train, test).probability
    collected = callback.monitor.collect(data.tests[1])["layer"]
    torch.testing.assert_close(collected, test, rtol=0, atol=0)

    # A hook that works in place spares a list of batches.
    batches = [[PIXELS.clone()]]
    callback.monitor.collect(batches)
    assert torch.equal(batches[0][0], PIXELS)
