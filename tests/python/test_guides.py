"""The guides' examples, at a small size, show what the guides say. So does the README's."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from sklearn.datasets import load_digits

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(in_folder, monkeypatch, capsys):
    """Runs an example, checks that it drew its picture, and gives its variables and its output."""

    def run(name, *arguments, picture=None):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        pyplot.close("all")
        assert picture is None or Path(picture).read_bytes().startswith(b"\x89PNG")
        return variables, capsys.readouterr().out

    return run


def numbers(pattern, text):
    """The numbers in the rest of the first line that has `pattern`."""
    return [float(x) for x in re.findall(r"\d+\.?\d*", re.search(f"{pattern}(.*)", text)[1])]


def test_the_readme_prints_what_it_shows(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    readme = Path("README.md").read_text()
    code, shown = re.search(r"```python\n(.*?)```\s*```text\n(.*?)```", readme, re.S).groups()
    exec(code)
    assert capsys.readouterr().out == shown


def test_the_dimension_grows_with_depth(run):
    options = "--model", "distilbert/distilgpt2", "--sequences", 6
    example, _ = run("gpt2_layers.py", *options, picture="layers.png")
    values = example["values"]
    assert values.shape == (6, 7)
    assert ((values > 2) & (values < 40)).all()
    assert values[-1, 2] > 1.2 * values[0, 2]


def test_an_unseen_class_is_novel(run):
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:1200], order[1200:]
    files = {"x.npy": x[train], "test.npy": x[test], "y.npy": y[train], "test_y.npy": y[test]}
    for name, values in files.items():
        np.save(name, values)

    _, printed = run("unseen_class.py", *files, "--unseen", 4, picture="test-set.png")
    assert "copies: 50, inside: 50" in printed
    unseen, rest = numbers("novel: (?=[\\d.]+% of its)", printed)
    assert unseen > 80
    assert 2 < rest < 10
    assert numbers("is right for", printed)[0] > 95

    _, printed = run("unseen_class.py", *files, "--compare", "--unit-length", "--rows", 1000)
    scores = numbers("mean", printed)
    assert len(scores) == 5
    assert min(scores[:2]) > 0.9 and min(scores) > 0.75


def test_memorising_keeps_the_rank_high(run):
    example, _ = run("watch_training.py", "--epochs", 16, picture="training.png")
    learnt, memorised = example["histories"].values()
    assert {entry["status"] for entry in learnt + memorised} == {"ok"}
    assert learnt[-1]["rankme"] < 0.7 * learnt[0]["rankme"]
    assert memorised[-1]["rankme"] > 1.25 * learnt[-1]["rankme"]


def test_the_domain_of_a_table(run):
    example, printed = run("pipe_table.py", picture="table.png")
    assert numbers("raw:", printed)[0] < 1.5 < 3.2 < numbers("standardised:", printed)[0] < 4.2
    assert numbers("usual ", printed)[1] > 90
    in_range, in_domain = numbers("mixed ", printed)
    assert in_range > 98
    assert in_domain < 60
    accepted = example["accepted"]
    for error in example["errors"].values():
        assert error[~accepted].median() > 3 * error[accepted].median()


def test_parquet_shards_under_a_limit(run):
    run("parquet_shards.py", "write", "shards", "--rows", 30_000)
    _, printed = run(
        "parquet_shards.py", "measure", "shards", "--limit", 24, picture="large-set.png"
    )
    assert "30,000 x 256 values, 29 MiB" in printed
    assert 7.5 < numbers("intrinsic dimension", printed)[0] < 10
    assert 30 < numbers("interpolation probability", printed)[0] < 80


def test_benchmark_results_are_drawn(run):
    # tools/test_python.sh makes its environment within the build's folder.
    program = shutil.which("hullscope-bench", path=Path(sys.prefix).parent / "bin")
    if program is None:
        pytest.skip("hullscope-bench is not built")
    options = (
        "--device=cpu",
        "--benchmark_filter=^dimension/.*_2000x16",
        "--benchmark_min_time=0.001",
    )
    for name in "a.json", "b.json":
        subprocess.run([program, *options, f"--benchmark_out={name}"], check=True)
    example, _ = run("plot_benchmarks.py", "a.json", "b.json", picture="benchmarks.png")
    assert {name.split(",")[0] for name in example["series"]} == {"a: cpu", "b: cpu"}
    assert all(times["dimension/manifold_2000x16"] > 0 for times in example["series"].values())


def test_other_libraries_give_the_same_numbers(run):
    example, _ = run("other_libraries.py", "--rows", 600, picture="other-libraries.png")
    assert len(example["results"]) >= 3
    for (theirs, _), (ours, _) in example["results"].values():
        assert ours == pytest.approx(theirs, rel=1e-6)
