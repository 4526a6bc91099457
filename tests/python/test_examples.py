"""The Python examples run and show what they claim. tests/package builds the C++ one."""

import csv
import runpy
from pathlib import Path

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


def test_off_topic_sentences_are_flagged(capsys):
    example = runpy.run_path(EXAMPLES / "sentence_novelty.py", run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    flagged = [line.split(maxsplit=3)[3] for line in lines if line.startswith("novel")]
    assert flagged == example["OFF_TOPIC"]
