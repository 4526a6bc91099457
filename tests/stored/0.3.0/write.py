"""Writes this folder's files. It must run with release 0.3.0 (commit 8a9752b).

usage: python tests/stored/0.3.0/write.py FOLDER_OF_THE_PROGRAMS

The files stand for what users stored with that release, so later releases never write them again.
tests/python/test_stored.py opens them.
"""

import dataclasses
import gzip
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import lightning
import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

import hullscope
from hullscope.lightning import GeometryCallback
from hullscope.torch import GeometryMonitor

HERE = Path(__file__).resolve().parent
TRAIN, TEST = np.split(np.sin(np.arange(88.0) ** 2).reshape(44, 2), [36])
Y = TRAIN @ [2.0, -1.0] + 3
ROWS = torch.sin(torch.arange(300.0, dtype=torch.float64) ** 2).reshape(100, 3)

COMMANDS = [
    "analyze train.npy test.npy -k 4 --all-methods --labels labels.npy --test-labels tested.npy",
    "dimension train.npy -k 4 --all-methods --labels labels.npy",
    "membership train.csv test.npy",
    "volume train.npy",
    "local-dimension train.npy test.npy -k 4",
    "spectrum train.npy",
    "diameter train.npy",
    "interpolate train.npy y.npy test.npy",
    "scaling train.npy train.npy --sizes 18,24,30",
    "theory ball -d 3",
    "theory generalization --lipschitz 1 --x-diameter 2 --y-diameter 1 --epsilon 0.5 -n 100",
    "theory scaled-generalization -d 4 --lipschitz-scale 1 --x-diameter-scale 1 --y-diameter 1"
    " --epsilon 0.5 -n 100",
    "theory threshold -d 10 -n 100",
    "theory gaussian -n 100 -d 3",
    "theory lower-bound --log-density -2 --log-volume 1",
    "devices",
]


def plain(value):
    """The value as JSON. A one-key object says what was a dataclass, an array or a dict."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
        return {type(value).__name__: {name: plain(getattr(value, name)) for name in names}}
    if isinstance(value, np.ndarray):
        return {"array": [value.dtype.str, value.tolist()]}
    if isinstance(value, dict):
        return {"dict": [[key, plain(item)] for key, item in value.items()]}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def write_json(name, value):
    text = json.dumps(value).encode() + b"\n"
    (HERE / name).write_bytes(gzip.compress(text, mtime=0) if name.endswith(".gz") else text)


def write_results():
    run = {"device": "cpu", "threads": 1}
    reference = hullscope.Reference(TRAIN, max_seconds=600, **run)
    interpolator = hullscope.SimplexInterpolator(TRAIN, Y, **run)
    numbers = np.arange(36) % 2
    results = {
        "knn": reference.knn(2, TEST),
        "dimension": reference.intrinsic_dimension(
            4, all_methods=True, labels=["rare"] + ["common"] * 35
        ),
        "anchored": reference.intrinsic_dimension(4, anchors=10),
        "local_dimension": reference.local_dimension(TEST, 4),
        "membership": reference.hull_membership(TEST * 1.1, distances=True, certificates=True),
        "projected": reference.hull_membership(TEST, components=1),
        "volume": reference.hull_volume(),
        "analysis": reference.analyze(TEST, k=4, labels=numbers, test_labels=numbers[:8]),
        "novelty": reference.novelty(TEST * 2, held_out=12),
        "diameter": reference.diameter(),
        "spectrum": reference.spectrum(),
        "scaling": hullscope.scaling(TRAIN, TRAIN / 1.2, sizes=[9, 18, 27], **run),
        "locate": interpolator.locate(TEST * 1.1, outside="project"),
        "prediction": interpolator.predict(TEST * 1.1),
        "device": dataclasses.replace(hullscope.devices()[0], description="a processor"),
    }
    (HERE / "results.pickle").write_bytes(pickle.dumps(results))
    results["prediction"] = results["prediction"].result
    write_json("results.json.gz", {name: plain(result) for name, result in results.items()})

    prepared = {
        "unused": hullscope.Reference(TRAIN, max_seconds=600, **run),
        "after novelty": reference,
        "of shards": hullscope.Reference(
            hullscope.Shards([TRAIN[:20], TRAIN[20:]]), max_seconds=600, **run
        ),
        "interpolator": interpolator,
        "network": hullscope.SimplexInterpolator(TRAIN[:4], Y[:4], **run).to_torch(),
    }
    (HERE / "prepared.pickle").write_bytes(pickle.dumps(prepared))


class Unchanging(lightning.LightningModule):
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


def write_monitors():
    monitor = GeometryMonitor(torch.nn.Identity(), "")
    monitor.measure(DataLoader(TensorDataset(ROWS), 50), [ROWS / 2])
    (HERE / "monitor_state.json").write_text(json.dumps(monitor.state_dict(), indent=1) + "\n")
    (HERE / "monitor.pickle").write_bytes(pickle.dumps(monitor))
    monitor.save(HERE / "history.jsonl")
    monitor.save(HERE / "history.csv")

    callback = GeometryCallback("layer", test_loader=[ROWS / 2])
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=1,
        callbacks=[callback],
        logger=False,
        enable_checkpointing=False,
    )
    trainer.fit(Unchanging(), DataLoader(TensorDataset(ROWS), 50))
    trainer.save_checkpoint(HERE / "lightning.ckpt")


def write_reports():
    np.save("train.npy", TRAIN)
    np.save("test.npy", TEST)
    np.save("y.npy", Y)
    np.save("labels.npy", np.arange(36) % 2)
    np.save("tested.npy", np.arange(8) % 2)
    Path("train.csv").write_text("name,a,b\n" + "".join(f"row,{a},{b}\n" for a, b in TRAIN))
    reports = {}
    for command in COMMANDS:
        printed = subprocess.check_output(["hullscope", *command.split(), "--json"])
        reports[command] = json.loads(printed)
    reports["devices"]["devices"][0]["description"] = "a processor"
    write_json("reports.json.gz", reports)

    options = "--device=cpu --benchmark_min_time=0.001 --benchmark_repetitions=2"
    options += " --benchmark_filter=^dimension/manifold_2000x16/cpu/avx2 --benchmark_out=bench.json"
    subprocess.run(["hullscope-bench", *options.split()], check=True)
    benchmark = json.loads(Path("bench.json").read_text())
    benchmark["context"]["host_name"] = "a-machine"
    write_json("benchmark.json", benchmark)


if __name__ == "__main__":
    assert hullscope.__version__ == "0.3.0"
    os.environ["PATH"] = f"{Path(sys.argv[1]).resolve()}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_results()
        write_monitors()
        write_reports()
