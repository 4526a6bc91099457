"""The paper's experiments, at their tiny size on generated images."""

import gzip
import json
import math
import shutil
import struct
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import reproduce
import torch
from experiments import datasets, figure2, figure6
from make_embeddings import Network
from PIL import Image


def images_of_classes(rng, count, classes, shape):
    """Noise around a pattern for each class."""
    patterns = np.random.default_rng(0).integers(0, 2, (classes, *shape))
    labels = np.arange(count) % classes
    pixels = 160 * patterns[labels] + rng.integers(0, 96, (count, *shape))
    return pixels.astype(np.uint8), labels.astype(np.uint8)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(1)
    (folder / "mnist").mkdir()
    for split, count in [("train", 1100), ("t10k", 100)]:
        parts = images_of_classes(rng, count, 3, (8, 8))
        for kind, array in zip(["images-idx3", "labels-idx1"], parts, strict=True):
            header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
            content = gzip.compress(header + array.tobytes())
            (folder / "mnist" / f"{split}-{kind}-ubyte.gz").write_bytes(content)
    for split, count in [("train", 90), ("test", 30)]:
        parts = images_of_classes(rng, count, 3, (32, 32, 3))
        for number, (pixels, label) in enumerate(zip(*parts, strict=True)):
            path = folder / "cifar10" / split / f"class{label}" / f"{number:03}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(path)
    return folder


def command(*arguments):
    reproduce.main(["--size", "tiny", "--device", "cpu", "--trainings", "1", *map(str, arguments)])


@pytest.fixture(scope="module")
def output(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("output")
    command("all", "--data", data, "--output", folder)
    return folder


def numbers(output, name):
    return json.loads((output / f"{name}.json").read_text())


def test_each_experiment_leaves_its_figure_and_its_numbers(output):
    expected = {f"{name}.{suffix}" for name in reproduce.EXPERIMENTS for suffix in ("png", "json")}
    assert {path.name for path in output.iterdir()} == expected
    for path in output.glob("*.png"):
        assert np.std(np.asarray(Image.open(path).convert("L"))) > 10


def test_figure_2_follows_a_narrow_and_a_wide_layer_as_they_learn(output):
    narrow, wide = numbers(output, "figure2")["runs"].values()
    for history, width in [(narrow, 3), (wide, 24)]:
        measured = [(e["epoch"], e["width"], e["rows"], e["status"]) for e in history]
        assert measured == [(epoch, width, 1000, "ok") for epoch in range(3)]
    assert wide[0]["test_accuracy"] < 0.7 < 0.95 < wide[-1]["test_accuracy"]
    assert wide[-1]["scale"] != wide[0]["scale"]
    assert wide[0]["probability"] < 0.05 < 0.8 < narrow[0]["probability"]


def test_each_seed_trains_another_network(data, output, tmp_path):
    command("figure2", "--trainings", 2, "--data", data, "--output", tmp_path)
    _, once = numbers(output, "figure2")["runs"].values()
    _, twice = numbers(tmp_path, "figure2")["runs"].values()
    assert [entry["seed"] for entry in twice] == [0, 0, 0, 1, 1, 1]
    assert twice[0] == once[0]
    assert 0 < twice[3]["distance"] != twice[0]["distance"]


def test_the_monitored_network_is_the_one_that_trains():
    rng = np.random.default_rng(0)
    network = Network([5, 7, 6, 4, 8, 3], rng)
    model = figure2.mirror(network)
    images = rng.random((256, 5), dtype=np.float32)
    network.train(images, rng.integers(0, 3, 256), 1, rng)
    outputs = network.forward(images)
    with torch.no_grad():
        np.testing.assert_allclose(model(torch.tensor(images)), outputs[-1], atol=1e-5)
        np.testing.assert_allclose(model[:5](torch.tensor(images)), outputs[3], atol=1e-5)
    assert model[4] is model.linear3


def test_figure_3_matches_the_segments_probability_and_elekes_bound(output):
    result = numbers(output, "figure3")
    ball, sphere = (body["probability"] for body in result["bodies"].values())
    assert ball[0] == pytest.approx(99 / 101, abs=0.04)
    assert ball == sorted(ball, reverse=True)
    assert np.all(np.less_equal(ball, result["upper_bound"]))
    assert max(sphere) < 0.005


def test_figure_4_has_probability_equal_to_the_share_of_the_area(output):
    for shape in numbers(output, "figure4")["shapes"].values():
        shares = np.divide(shape["volumes"], shape["area"])
        np.testing.assert_allclose(shape["probabilities"], shares, atol=0.04)
        x, y = np.transpose(shape["example"]["corners"])
        shoelace = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
        assert shoelace == pytest.approx(shape["volumes"][-1])


def test_figure_5_matches_the_exact_probabilities(output):
    result = numbers(output, "figure5")
    normal, ball = result["runs"].values()
    np.testing.assert_allclose(normal["probability"], result["exact_normal_probability"], atol=0.08)
    shares = np.exp(ball["log_volume"]) / (8 * math.pi**2 / 15)
    np.testing.assert_allclose(ball["probability"], shares, atol=0.06)
    assert ball["volume_law"]["exponent"] > 0.5


def test_figure_6_says_that_its_networks_are_narrow(output):
    runs = numbers(output, "figure6")["runs"]
    assert list(runs) == ["AlexNet at 1/64 of its width", "VGG16 at 1/64 of its width"]
    for before, after in runs.values():
        assert (before["epoch"], after["epoch"], after["width"], after["rows"]) == (0, 1, 64, 90)
        assert before["log_volume"] != after["log_volume"]


@pytest.mark.parametrize(("name", "layers"), [("AlexNet", 8), ("VGG16", 16)])
def test_the_full_networks_have_their_depth_and_width(name, layers):
    with torch.device("meta"):
        model = figure6.network(name, 1)
    assert sum(isinstance(m, torch.nn.Conv2d | torch.nn.Linear) for m in model.modules()) == layers
    assert model.embedding.weight.shape == (4096, 4096)


def test_theorem_6_2_matches_the_measurements(output):
    for case in numbers(output, "theorem62")["cases"]:
        np.testing.assert_allclose(case["probability"], case["exact"], atol=0.07)


def test_training_on_starts_from_the_interpolants_error(output):
    result = numbers(output, "interpolation")
    for race in result["races"]:
        (few,), (many,) = race["simplex_error"]
        assert many < few / 2
    (run,) = result["training_on"]
    errors = run["curves"]["exported, rate 0.001"]["error"]
    assert errors[-1] < errors[0] == pytest.approx(run["exported_error"])


def test_an_interrupted_run_keeps_its_numbers_and_the_earlier_ones(output, tmp_path, monkeypatch):
    def interrupted(settings):
        yield {"bodies": {}}
        raise KeyboardInterrupt

    shutil.copy(output / "figure3.json", tmp_path)
    monkeypatch.setattr("experiments.figure3.measure", interrupted)
    with pytest.raises(KeyboardInterrupt):
        command("figure3", "--output", tmp_path)
    assert numbers(tmp_path, "figure3.partial")["bodies"] == {}
    command("figure3", "--redraw", "--output", tmp_path)
    assert (tmp_path / "figure3.png").read_bytes() == (output / "figure3.png").read_bytes()


def test_an_archive_gives_the_same_images_as_its_folder(data, tmp_path):
    shutil.make_archive(tmp_path / "cifar10", "gztar", data, "cifar10")
    pixels, labels = images_of_classes(np.random.default_rng(1), 90, 3, (32, 32, 3))
    for unpacked, packed in zip(datasets.cifar10(data), datasets.cifar10(tmp_path), strict=True):
        np.testing.assert_array_equal(unpacked.images, packed.images)
        np.testing.assert_array_equal(packed.labels, np.sort(np.arange(len(packed.labels)) % 3))
        # The noise is below the patterns' step, so this recovers each class's pattern.
        np.testing.assert_array_equal(packed.images > 0.5, pixels[labels[:3]][packed.labels] > 128)


def test_torchvisions_data_sets_take_the_folders_form(monkeypatch):
    def mnist(root, train, download):
        pixels = torch.full((6 if train else 2, 28, 28), 51, dtype=torch.uint8)
        return SimpleNamespace(data=pixels, targets=torch.arange(len(pixels)))

    def cifar10(root, train, download):
        pixels = np.full((6 if train else 2, 32, 32, 3), 51, dtype=np.uint8)
        return SimpleNamespace(data=pixels, targets=list(range(len(pixels))))

    stand_in = SimpleNamespace(datasets=SimpleNamespace(MNIST=mnist, CIFAR10=cifar10))
    monkeypatch.setitem(sys.modules, "torchvision", stand_in)
    for read, shape in [(datasets.mnist, (784,)), (datasets.cifar10, (32, 32, 3))]:
        train, test = read(None)
        np.testing.assert_array_equal(train.images, np.full((6, *shape), 0.2, np.float32))
        assert test.labels.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["figure2"], "install torchvision or name a folder"),
        (["figure2", "--data", "."], "train-images-idx3-ubyte.gz"),
        (["figure6", "--data", "."], "must hold a folder cifar10"),
        (["figure3", "--redraw"], "figure3.json is missing"),
    ],
)
def test_what_is_missing_is_named(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "torchvision", None)
    with pytest.raises(SystemExit, match="2"):
        command(*arguments)
    assert message in capsys.readouterr().err
