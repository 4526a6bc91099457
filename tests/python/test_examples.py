"""The Python examples run and show what they claim. tests/package builds the C++ ones."""

import csv
import runpy
from pathlib import Path

import pytest
import torch
from torch.distributed import run as torchrun

from local_job import PROCESSES, START_METHOD

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_training_loop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = EXAMPLES / "training_loop.py"
    assert sum(line.endswith("# added") for line in script.read_text().splitlines()) == 5
    runpy.run_path(script, run_name="__main__")
    history = list(csv.DictReader(Path("geometry.csv").read_text().splitlines()))
    assert {entry["status"] for entry in history} == {"ok"}
    assert float(history[-1]["dimension"]) < float(history[1]["dimension"])
    assert Path("geometry.png").read_bytes().startswith(b"\x89PNG")


def test_the_loss_steers_the_dimension():
    results = runpy.run_path(EXAMPLES / "steer_dimension.py", run_name="__main__")["results"]
    free, _ = results.pop(None)
    assert free < 3
    for target, (dimension, accuracy) in results.items():
        assert dimension == pytest.approx(target, rel=0.2)
        assert accuracy > 0.88


def test_off_topic_sentences_are_flagged(capsys):
    example = runpy.run_path(EXAMPLES / "sentence_novelty.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    flagged = [line.split(maxsplit=3)[3] for line in lines if line.startswith("novel")]
    assert flagged == example["OFF_TOPIC"]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_example_for_torchrun(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    options = (
        f"--standalone --local-addr=127.0.0.1 --nproc-per-node=2 --start-method={START_METHOD}"
    )
    arguments = [*options.split(), "--run-path", str(EXAMPLES / "across_ranks.py")]
    launcher = PROCESSES.Process(target=launch, args=[arguments])
    launcher.start()
    launcher.join(200)
    launcher.terminate()
    printed = capfd.readouterr()
    assert launcher.exitcode == 0, printed.err
    assert "10,000" in printed.out
    history = csv.DictReader((tmp_path / "geometry.csv").read_text().splitlines())
    assert [(entry["rows"], entry["status"]) for entry in history] == [("1001", "ok")] * 3


def launch(arguments):
    # OpenMP's threads do not survive a fork.
    torch.set_num_threads(1)
    torchrun.main(arguments)
