"""When the callback measures, what it logs, and that it sees the batches of Lightning's loops."""

import csv
import itertools
from pathlib import Path

import lightning
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

import hullscope
from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor
from lightning_module import Module
from training import identical, make_loaders, make_model, seed_everything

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
    _, entry = callback.monitor.history
    assert entry["scale"] == hullscope.hull_volume(train, 16).scale
    assert entry["probability"] == hullscope.hull_membership(train, test).probability
    collected = callback.monitor.collect(data.tests[1])["layer"]
    torch.testing.assert_close(collected, test, rtol=0, atol=0)

    # A hook that works in place spares a list of batches.
    batches = [[PIXELS.clone()]]
    callback.monitor.collect(batches)
    assert torch.equal(batches[0][0], PIXELS)


@pytest.fixture
def fit(tmp_path):
    def run(callbacks, checkpoint=None, net=None, loaders=None, **options):
        seed_everything()
        trainer = lightning.Trainer(
            accelerator="cpu",
            callbacks=callbacks,
            logger=lightning.pytorch.loggers.CSVLogger(tmp_path),
            enable_progress_bar=False,
            enable_model_summary=False,
            **options,
        )
        trainer.fit(Module(net or make_model()), *(loaders or make_loaders()), ckpt_path=checkpoint)
        return trainer

    return run


def times(callback):
    return [(entry["epoch"], entry["step"]) for entry in callback.monitor.history]


def logged(trainer, name):
    lines = csv.DictReader(Path(trainer.logger.log_dir, "metrics.csv").read_text().splitlines())
    return {int(line["step"]): float(line[name]) for line in lines if line[name]}


def test_it_logs_from_before_the_first_step_resumes_and_leaves_the_weights(fit):
    callback = GeometryCallback("net.4")
    plain, watched = fit([], max_epochs=2), fit([callback], max_epochs=2)
    assert identical(plain.model.state_dict().values(), watched.model.state_dict().values())
    history = callback.monitor.history
    assert times(callback) == [(-1, 0), (0, 7), (1, 14)]
    values = logged(watched, "geometry/net.4/dimension").values()
    assert list(values) == pytest.approx([entry["dimension"] for entry in history])
    seed_everything()
    untrained = GeometryMonitor(make_model(), "4").measure(*make_loaders())
    assert all(history[0][name] == untrained[f"4/{name}"] for name in ("dimension", "probability"))

    resumed = GeometryCallback("net.4", every_n_epochs=2)
    fit([resumed], watched.checkpoint_callback.best_model_path, max_epochs=4)
    assert times(resumed) == [(-1, 0), (0, 7), (1, 14), (3, 28)]


@pytest.mark.parametrize("saved_at", ["epoch=0-step=7", "epoch=1-step=14"])
def test_a_checkpoint_of_an_epochs_last_batch_loses_no_entry(fit, tmp_path, saved_at):
    saving = lightning.pytorch.callbacks.ModelCheckpoint(
        tmp_path, every_n_train_steps=7, save_top_k=-1
    )
    whole, resumed = (GeometryCallback("net.4", measures="spectrum") for _ in range(2))
    fit([whole, saving], max_epochs=3)
    fit([resumed], tmp_path / f"{saved_at}.ckpt", max_epochs=3)
    assert times(resumed) == times(whole)
    at = int(saved_at[6]) + 1
    assert resumed.monitor.history[at]["rankme"] == whole.monitor.history[at]["rankme"]


def test_histories_outlast_a_change_of_options_and_a_run_with_nothing_left(fit):
    def pair(layers):
        often = GeometryCallback(layers, measures="spectrum", every_n_steps=3)
        return [often, GeometryCallback(layers, measures="dimension")]

    first, changed = pair("net.4"), pair(["net.4", "net.0"])
    path = fit([*first], max_epochs=1).checkpoint_callback.best_model_path
    fit([*changed], path, max_epochs=1)
    assert list(map(times, changed)) == [[(-1, 0), (0, 3), (0, 6)], [(-1, 0), (0, 7)]]


def test_the_validation_rows_are_measured_before_the_trainer_first_validates(fit):
    options = {"num_sanity_val_steps": 0, "check_val_every_n_epoch": 2, "max_epochs": 2}
    callback = GeometryCallback("net.4", measures="distance")
    plain, watched = fit([], **options), fit([callback], **options)
    assert identical(plain.model.state_dict().values(), watched.model.state_dict().values())
    sizes = [entry["test_rows"] for entry in callback.monitor.history]
    assert sizes == [len(make_loaders()[1].dataset)] * 3


def test_steps_are_the_optimisers_and_each_is_logged(fit):
    options = {"accumulate_grad_batches": 2, "max_steps": 7}
    callback = GeometryCallback("net.4", every_n_steps=3, measures="spectrum")
    plain, watched = fit([], **options), fit([callback], **options)
    assert identical(plain.model.state_dict().values(), watched.model.state_dict().values())
    assert times(callback) == [(-1, 0), (0, 3), (1, 6)]
    expected = {entry["step"]: entry["rankme"] for entry in callback.monitor.history}
    assert logged(watched, "geometry/net.4/rankme") == pytest.approx(expected)
    assert watched.callback_metrics["geometry/net.4/rankme"] == pytest.approx(expected[6])


class Endless(IterableDataset):
    def __iter__(self):
        return itertools.cycle(PIXELS)


def test_an_endless_stream_and_lazy_layers(fit):
    callback = GeometryCallback("net", every_n_steps=2, measures="spectrum")
    fit([callback], net=nn.LazyLinear(3), loaders=[DataLoader(Endless(), 2)], max_steps=2)
    assert [(entry["step"], entry["rows"]) for entry in callback.monitor.history] == [(2, 1000)]


@pytest.mark.parametrize("at_start", [True, False])
@pytest.mark.parametrize("fault", ["no layer", "set reduce", "forward"])
def test_a_mistake_shows_before_the_first_step(fit, fault, at_start, monkeypatch):
    monkeypatch.setattr(Module, "training_step", lambda self, batch: pytest.fail("it trains"))
    if fault == "forward":
        monkeypatch.delattr(Module, "forward")
    callback = GeometryCallback("not" if fault == "no layer" else "net", at_start=at_start)
    with pytest.raises(ValueError, match=fault):
        fit([callback], net=nn.Linear(3, 3), loaders=[DataLoader(PIXELS.view(-1, 2, 3), 10)])
