"""What users stored with release 0.3.0 still opens, whole.

tests/stored/0.3.0/write.py wrote the files, with that release.
"""

import csv
import dataclasses
import gzip
import json
import pickle
import subprocess
from pathlib import Path

import lightning
import numpy as np
import pytest
import torch
from matplotlib import pyplot
from torch.utils.data import DataLoader, TensorDataset

import hullscope
from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor
from program import PROGRAM

STORED = Path(__file__).parents[1] / "stored" / "0.3.0"
# The value of each field of each pickled result, and the JSON that each command printed.
FIELDS = json.loads(gzip.decompress((STORED / "results.json.gz").read_bytes()))
REPORTS = json.loads(gzip.decompress((STORED / "reports.json.gz").read_bytes()))

# The rows that were measured.
TRAIN, TEST = np.split(np.sin(np.arange(88.0) ** 2).reshape(44, 2), [36])
ROWS = torch.sin(torch.arange(300.0, dtype=torch.float64) ** 2).reshape(100, 3)


def linear(x):
    """The function that was interpolated."""
    return x @ [2.0, -1.0] + 3


def unpickle(name):
    return pickle.loads((STORED / name).read_bytes())


def assert_whole(value, recorded):
    """Compares a value with what `plain` in write.py recorded of it."""
    if isinstance(recorded, list):
        assert isinstance(value, list | tuple)
        for item, expected in zip(value, recorded, strict=True):
            assert_whole(item, expected)
    elif not isinstance(recorded, dict):
        assert isinstance(value, type(recorded))
        np.testing.assert_equal(value, recorded)
    elif "array" in recorded:
        dtype, values = recorded["array"]
        np.testing.assert_array_equal(value, np.array(values, dtype), strict=True)
    elif "dict" in recorded:
        assert_whole(list(value.items()), recorded["dict"])
    else:
        ((kind, fields),) = recorded.items()
        assert type(value) is getattr(hullscope, kind)
        for name, expected in fields.items():
            assert_whole(getattr(value, name), expected)
        # Fields that were added since need a default, and printing must cope with that default.
        assert all(hasattr(value, field.name) for field in dataclasses.fields(value))
        assert repr(value)


@pytest.mark.parametrize("name", FIELDS)
def test_a_pickled_result_has_every_field_and_can_be_stored_again(name):
    stored = unpickle("results.pickle")[name]
    for result in stored, pickle.loads(pickle.dumps(stored)):
        assert_whole(result.result if name == "prediction" else result, FIELDS[name])
    if name != "device":
        assert stored.to_dict()["seconds"] == stored.seconds
    if hasattr(stored, "plot"):
        figure = stored.plot(TRAIN, TEST) if name == "projected" else stored.plot()
        assert any(axes.has_data() for axes in figure.axes)
        pyplot.close(figure)


def test_pickled_results_still_answer_their_questions():
    results, queries = unpickle("results.pickle"), TEST * 1.1
    inside = results["membership"].inside
    assert 0 < inside.sum() < len(inside)
    for query, witness in zip(queries, results["membership"].certificates, strict=True):
        if witness.status == "inside":
            assert witness.weights @ TRAIN[witness.indices] == pytest.approx(query, abs=1e-6)
        else:
            assert (TRAIN @ witness.normal).max() < witness.offset < query @ witness.normal
    np.testing.assert_allclose(results["prediction"], np.where(inside, linear(queries), np.nan))
    assert results["prediction"].inside.tolist() == inside.tolist()
    assert results["locate"].inside.tolist() == inside.tolist()
    assert results["dimension"].to_dict()["value"] == results["dimension"].mean
    assert results["dimension"].by_class["common"].rows == 35
    assert list(results["dimension"].class_notes) == ["rare"]
    assert results["analysis"].by_class[1].to_dict()["membership"]["rows"] == 4


@pytest.mark.parametrize("name", ["unused", "after novelty", "of shards"])
def test_a_pickled_reference_gives_the_answers_that_it_gave(name):
    reference, results = unpickle("prepared.pickle")[name], unpickle("results.pickle")
    assert reference.knn(2, TEST).indices.tolist() == results["knn"].indices.tolist()
    assert reference.hull_volume().log_volume == pytest.approx(results["volume"].log_volume)
    membership = reference.hull_membership(TEST * 1.1, distances=True)
    assert membership.distances == pytest.approx(results["membership"].distances, abs=1e-6)
    novelty = reference.novelty(TEST * 2, held_out=12)
    assert novelty.distances == pytest.approx(results["novelty"].distances, abs=1e-6)
    assert len(novelty.held_out_distances) == 12


def test_a_pickled_interpolator_and_its_network_give_the_function():
    prepared = unpickle("prepared.pickle")
    expected = unpickle("results.pickle")["prediction"]
    np.testing.assert_allclose(prepared["interpolator"].predict(TEST * 1.1), expected)
    queries = np.random.default_rng(0).dirichlet(np.ones(4), 10) @ TRAIN[:4]
    values = prepared["network"](torch.from_numpy(queries)).detach()
    np.testing.assert_allclose(values, linear(queries))


def lines_of(path):
    return path.read_text().splitlines()


def stored_state():
    return json.loads((STORED / "monitor_state.json").read_text())


@pytest.mark.parametrize("route", ["state_dict", "history", "pickle"])
def test_a_monitor_resumes_with_the_mean(route, tmp_path):
    monitor = GeometryMonitor(torch.nn.Identity(), "")
    if route == "state_dict":
        monitor.load_state_dict(stored_state())
    elif route == "history":
        monitor.history = [json.loads(line) for line in lines_of(STORED / "history.jsonl")]
    else:
        monitor = unpickle("monitor.pickle")
    monitor.measure([ROWS], [ROWS / 2])
    again = GeometryMonitor(torch.nn.Identity(), "", pooling="harmonic")
    again.load_state_dict(monitor.state_dict())
    with pytest.warns(UserWarning, match="the history has mean pooling"):
        again.measure([ROWS])

    old, *new = again.history
    assert old == stored_state()["history"][0]
    assert [entry["epoch"] for entry in new] == [1, 2]
    assert [entry["dimension"] for entry in new] == pytest.approx([old["dimension"]] * 2)
    assert new[0]["dimension_harmonic"] < 0.98 * old["dimension"]
    pyplot.close(again.plot())

    # The old columns keep their places, so that a program that reads them by position still works.
    again.save(tmp_path / "history.csv")
    lines = lines_of(tmp_path / "history.csv")
    for line, before in zip(lines, lines_of(STORED / "history.csv"), strict=False):
        assert line.startswith(before + ",")
    assert [line["pooling"] for line in csv.DictReader(lines)] == ["mean"] * 3


class Unchanging(lightning.LightningModule):
    """The module of the stored checkpoint. Its layer's rows are the same at every epoch."""

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Identity()
        self.weight = torch.nn.Parameter(torch.zeros(()))

    def forward(self, x):
        return self.layer(x)

    def training_step(self, batch):
        return self.weight * 0

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0)


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
def test_a_lightning_checkpoint_resumes_the_callback():
    callback = GeometryCallback("layer", test_loader=[ROWS / 2])
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    trainer = lightning.Trainer(accelerator="cpu", max_epochs=2, callbacks=[callback], **quiet)
    loader = DataLoader(TensorDataset(ROWS), 50)
    trainer.fit(Unchanging(), loader, ckpt_path=STORED / "lightning.ckpt")
    old, new = callback.monitor.history
    assert old == stored_state()["history"][0] | {"layer": "layer", "seconds": old["seconds"]}
    assert (new["epoch"], new["pooling"]) == (1, "mean")
    for name in "dimension", "probability", "log_volume", "components":
        assert new[name] == pytest.approx(old[name])


def keys_of(value, path=""):
    """The path of every key in a JSON value, such as ".inputs[].rows"."""
    if isinstance(value, list):
        return {key for item in value for key in keys_of(item, f"{path}[]")}
    if isinstance(value, dict):
        below = (keys_of(item, f"{path}.{key}") for key, item in value.items())
        return {f"{path}.{key}" for key in value}.union(*below)
    return set()


@pytest.mark.parametrize("command", REPORTS)
def test_the_commands_json_has_every_key_of_version_1(command, tmp_path):
    arrays = {"train": TRAIN, "test": TEST, "y": linear(TRAIN)}
    for name, array in (arrays | {"labels": np.arange(36) % 2, "tested": np.arange(8) % 2}).items():
        np.save(tmp_path / name, array)
    (tmp_path / "train.csv").write_text("name,a,b\n" + "".join(f"row,{a},{b}\n" for a, b in TRAIN))
    printed = subprocess.check_output([PROGRAM, *command.split(), "--json"], cwd=tmp_path)
    report = json.loads(printed)
    assert (report["format_version"], report["command"]) == (1, REPORTS[command]["command"])
    assert keys_of(REPORTS[command]) - keys_of(report) == set()
