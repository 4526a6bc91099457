"""What the monitor records, and that training does not notice it."""

import csv
import json
import math

import lightning
import pytest
import torch
from matplotlib import pyplot
from torch import nn

import hullscope
from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor
from lightning_module import Module
from training import identical, make_loaders, make_model, seed_everything, train


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", ["global generator", "own generator", "persistent workers"])
def test_training_ends_with_identical_weights(kind):
    def run(make_monitor):
        options = {
            "global generator": {},
            "own generator": {"generator": torch.Generator().manual_seed(5)},
            "persistent workers": {"num_workers": 1, "persistent_workers": True},
        }
        return train(make_monitor, **options[kind])

    plain, _ = run(None)
    watched, monitor = run(lambda model: GeometryMonitor(model, ["1", "4"], components=3))
    assert identical(plain, watched)
    assert [entry["epoch"] for entry in monitor.history] == [0, 0, 1, 1, 2, 2]
    assert {entry["status"] for entry in monitor.history} == {"ok"}


def test_an_entry_holds_the_measures_of_the_layers_rows():
    seed_everything()
    monitor, loaders = GeometryMonitor(make_model(), "2", k=10, components=3), make_loaders()
    scalars = monitor.measure(*loaders, epoch=7)
    rows, test = (monitor.collect(loader)["2"] for loader in loaders)
    volume = hullscope.hull_volume(rows, 3)
    expected = {
        "dimension": hullscope.intrinsic_dimension(rows, 10).value,
        "dimension_mean": hullscope.intrinsic_dimension(rows, 10).mean,
        "dimension_harmonic": hullscope.intrinsic_dimension(rows, 10).harmonic,
        "probability": hullscope.hull_membership(rows, test).probability,
        "projected_probability": hullscope.hull_membership(rows, test, 3).probability,
        "log_volume": volume.log_volume,
        "log_volume_normalized": volume.log_volume_normalized,
        "scale": volume.scale,
    }
    assert scalars == {f"2/{name}": value for name, value in expected.items()} | {"2/diverged": 0}
    settings = {"epoch": 7, "rows": 200, "test_rows": 50, "width": 12, "k": 10, "components": 3}
    assert monitor.history[0].items() >= (expected | settings).items()
    assert "2/probability" not in monitor.measure(loaders[0])
    assert monitor.history[1]["epoch"] == 8


def test_components_are_fixed_at_the_first_measurement():
    model, batches = nn.Linear(4, 4), [torch.randn(100, 4)]
    monitor = GeometryMonitor(model, "")
    for diagonal in [1.0, 1, 0, 0], [1.0, 1, 1, 1]:
        model.weight.data = torch.tensor(diagonal).diag()
        monitor.measure(batches)
    resumed = GeometryMonitor(model, "")
    resumed.load_state_dict(monitor.state_dict())
    resumed.measure(batches)
    assert [(entry["components"], entry["rank"]) for entry in resumed.history] == [(2, 2)] * 3


def test_diverged_and_collapsed_epochs_are_recorded_saved_and_plotted(tmp_path):
    model, batches = nn.Sequential(nn.Linear(3, 3)), [torch.randn(100, 3)]
    monitor = GeometryMonitor(model, "0")
    monitor.measure(batches, batches)
    model[0].weight.data.fill_(math.nan)
    assert monitor.measure(batches, batches)["0/diverged"] == 1
    model[0].weight.data.zero_()
    with pytest.warns(UserWarning, match="epoch 2: dimension failed"):
        monitor.measure(batches, batches)

    monitor.save(tmp_path / "history.jsonl")
    monitor.save(str(tmp_path / "history.csv"))
    lines = [json.loads(line) for line in (tmp_path / "history.jsonl").read_text().splitlines()]
    table = list(csv.DictReader((tmp_path / "history.csv").read_text().splitlines()))
    assert [line["status"] for line in lines] == ["ok", "diverged", "partial"]
    assert lines[0] == monitor.history[0]
    assert (lines[1]["dimension"], lines[2]["rank"]) == (None, 0)
    assert float(table[0]["log_volume"]) == lines[0]["log_volume"]
    with pytest.raises(ValueError, match=r"\.jsonl or \.csv"):
        monitor.save(tmp_path / "history.txt")

    figure = monitor.plot()
    curve, divergence = figure.axes[0].lines
    assert (curve.get_ydata()[0], divergence.get_xdata()[0]) == (lines[0]["dimension"], 1)
    pyplot.close(figure)


class Stateful(nn.Module):
    """It changes in eval mode too, as quantisation observers and position caches do."""

    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 3, max_norm=0.1)
        self.register_buffer("seen", torch.zeros(()))
        self.calls = 0

    def forward(self, tokens):
        self.seen += 1
        self.calls += 1
        return self.table(tokens)


def test_state_is_restored_even_when_the_forward_pass_fails():
    model = Stateful()
    before = model.table.weight.clone(), torch.get_rng_state()
    with pytest.raises(IndexError):
        GeometryMonitor(model, "table").collect([torch.arange(5), torch.arange(6)])
    assert identical(before, [model.table.weight, torch.get_rng_state()])
    assert (model.seen, model.calls, model.training) == (0, 0, True)
    assert not model.table._forward_hooks


def test_an_enclosing_autocast_region_still_gets_gradients():
    model, x = nn.Linear(3, 3), torch.randn(30, 3)
    with torch.autocast("cpu", torch.bfloat16):
        assert GeometryMonitor(model, "").collect([x])[""].dtype == torch.bfloat16
        model(x).sum().backward()
    assert model.weight.grad.any()


def test_a_compiled_model_is_measured_under_its_own_names():
    model, x = nn.Sequential(nn.Linear(3, 3), nn.Tanh()), torch.randn(30, 3)
    compiled = torch.compile(model, backend="eager")
    compiled(x)
    assert torch.equal(GeometryMonitor(compiled, "0").collect([x])["0"], model[0](x))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "relu"}, "no layer 'relu'; the nearest names"),
        ({"layers": []}, "layers is empty"),
        ({"layers": [nn.ReLU()]}, "names from named_modules"),
        ({"layers": "0#last"}, "number of a call"),
        ({"reduce": "max"}, "reduce must be 'mean'"),
        ({"reduce": {"1": "mean"}}, "not among the layers"),
        ({"pooling": "max"}, "pooling must be one of"),
        ({"k": 1}, "k must be at least 2"),
        ({"max_rows": 20}, "max_rows must be an integer above k"),
        ({"components": 0}, "components must be"),
        ({"device": "tpu"}, "device must be"),
        ({"max_seconds": -1}, "max_seconds must be"),
    ],
)
def test_a_bad_option_is_refused_before_training(options, message):
    with pytest.raises(ValueError, match=message):
        GeometryMonitor(make_model(), **{"layers": "0"} | options)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_the_lightning_callback_logs_resumes_and_leaves_the_weights(tmp_path):
    def fit(callbacks, epochs, checkpoint=None):
        seed_everything()
        trainer = lightning.Trainer(
            accelerator="cpu",
            max_epochs=epochs,
            callbacks=callbacks,
            logger=lightning.pytorch.loggers.CSVLogger(tmp_path),
            enable_progress_bar=False,
        )
        trainer.fit(Module(make_model()), *make_loaders(), ckpt_path=checkpoint)
        return trainer

    callback = GeometryCallback("net.4")
    plain, watched = fit([], 2), fit([callback], 2)
    assert identical(plain.model.state_dict().values(), watched.model.state_dict().values())
    logged = watched.logged_metrics["geometry/net.4/probability"]
    assert logged == pytest.approx(callback.monitor.history[-1]["probability"])

    resumed = GeometryCallback("net.4", every_n_epochs=2)
    fit([resumed], 4, watched.checkpoint_callback.best_model_path)
    assert [entry["epoch"] for entry in resumed.monitor.history] == [0, 1, 3]
