"""What the monitor records, and that training does not notice it."""

import csv
import json
import math

import pytest
import torch
from matplotlib import pyplot
from torch import nn

import hullscope
from hullscope.torch import GeometryMonitor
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
    volume, spectrum = hullscope.hull_volume(rows, 3), hullscope.spectrum(rows)
    analysis = hullscope.analyze(rows, test, volume=False)
    expected = {
        "rankme": spectrum.rankme,
        "alpha": spectrum.alpha,
        "participation_ratio": spectrum.participation_ratio,
        "distance": pytest.approx(analysis.relative_distances.quantiles[2]),
        "held_out_distance": pytest.approx(analysis.relative_distances.held_out_quantiles[2]),
        "novel_share": analysis.novel_share,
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
    assert monitor.history[0] == monitor.history[0] | expected | settings
    assert "2/probability" not in monitor.measure(loaders[0])
    assert monitor.history[1]["epoch"] == 8


@pytest.mark.parametrize(
    ("measure", "fields"),
    [
        ("dimension", {"dimension", "dimension_mean", "dimension_harmonic"}),
        ("spectrum", {"rankme", "alpha", "participation_ratio"}),
        ("membership", {"probability", "projected_probability"}),
        ("distance", {"distance", "held_out_distance", "novel_share"}),
        ("volume", {"log_volume", "log_volume_normalized", "scale"}),
    ],
)
def test_a_measure_alone_has_its_own_values_and_no_others(measure, fields):
    model, loaders = make_model(), make_loaders()
    whole = GeometryMonitor(model, "4").measure(*loaders)
    monitor = GeometryMonitor(model, "4", measures=[measure])
    assert monitor.measure(*loaders) == {
        f"4/{name}": whole[f"4/{name}"] for name in {*fields, "diverged"}
    }
    others = {key[2:] for key in whole} - fields - {"diverged"}
    assert all(math.isnan(monitor.history[0][name]) for name in others)
    figure = monitor.plot()
    assert len(figure.axes) == len(fields - {"dimension_mean", "dimension_harmonic"})
    pyplot.close(figure)


@pytest.mark.parametrize("method", ["mle", "twonn", "lpca", "corr_int"])
def test_every_method_has_its_own_defaults(method):
    rows = torch.randn(150, 4, generator=torch.Generator().manual_seed(0))
    monitor = GeometryMonitor(nn.Identity(), "", measures="dimension", method=method)
    expected = hullscope.intrinsic_dimension(rows, method=method)
    assert monitor.measure([rows])["/dimension"] == expected.value
    assert (monitor.history[0]["k"], monitor.history[0]["method"]) == (expected.k, method)


def test_the_dimension_takes_a_pooling_and_a_metric():
    rows, options = torch.randn(150, 4), {"method": "mom", "pooling": "median", "metric": "cosine"}
    monitor = GeometryMonitor(nn.Identity(), "", measures="dimension", **options)
    expected = hullscope.intrinsic_dimension(rows, **options)
    assert monitor.measure([rows])["/dimension"] == expected.value


def test_in_a_wide_layer_the_distance_shows_a_shift_that_the_probability_cannot():
    train, test = torch.randn(400, 64, generator=torch.Generator().manual_seed(0)).split(300)
    monitor = GeometryMonitor(nn.Identity(), "", measures=["membership", "distance"])
    like, shifted = (monitor.measure([train], [rows]) for rows in (test, test + 1))
    assert like["/probability"] == shifted["/probability"] == 0
    assert like["/novel_share"] < 0.15 < 0.9 < shifted["/novel_share"]
    assert like["/distance"] == pytest.approx(like["/held_out_distance"], rel=0.05)
    with pytest.raises(ValueError, match="need a test loader"):
        monitor.measure([train])


def too_large(*_, **__):
    return torch.empty(2**60, dtype=torch.uint8)


@pytest.mark.parametrize("place", ["forward", "reduce", "spectrum"])
def test_a_lack_of_memory_is_recorded(place, monkeypatch):
    model, rows = nn.Linear(4, 4), torch.randn(100, 4)
    options = {place: too_large} if place in ("forward", "reduce") else {}
    monitor = GeometryMonitor(model, "", measures=["dimension", "spectrum"], **options)
    if place == "spectrum":
        monkeypatch.setattr(hullscope.Reference, "spectrum", too_large)
    with pytest.warns(UserWarning, match="failed: .*memory"):
        scalars = monitor.measure([rows])
    assert monitor.history[0]["status"] == "partial"
    assert math.isfinite(scalars["/dimension"]) == (place == "spectrum")
    assert model.training


class OnDevice(torch.Tensor):
    """It claims to be on an accelerator until it is moved to the CPU."""

    @property
    def device(self):
        return self.claimed

    def to(self, device=None, **options):
        return self.as_subclass(torch.Tensor).clone() if device == "cpu" else self


@pytest.mark.parametrize("device", ["xpu", "mps", "cuda"])
def test_rows_from_other_makers_devices_are_measured_on_the_cpu(device, monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "6.2" if device == "cuda" else None)
    monkeypatch.setattr(OnDevice, "claimed", torch.device(device), raising=False)
    rows = torch.randn(100, 3)
    monitor = GeometryMonitor(nn.Identity(), "", reduce=lambda x: x.as_subclass(OnDevice))
    assert type(monitor.collect([rows])[""]) is torch.Tensor
    assert monitor.measure([rows])["/dimension"] == hullscope.intrinsic_dimension(rows).value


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


@pytest.mark.parametrize("way", ["whole", "in place", "a part"])
def test_a_compiled_model_is_measured_under_its_own_names_and_not_compiled_again(way):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    torch.compiler.reset()
    model, x = nn.Sequential(Block(), nn.Tanh()), torch.randn(30, 3)
    expected = model[0].mlp(x)
    if way == "whole":
        model = torch.compile(model, backend=backend)
    elif way == "in place":
        model[0].compile(backend=backend)
    else:
        model[0] = torch.compile(model[0], backend=backend)
    model(x).sum().backward()
    assert torch.equal(GeometryMonitor(model, "0.m*").collect([x])["0.mlp"], expected)
    model(x).sum().backward()
    assert len(graphs) == 1


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(3, 3), nn.Tanh())

    def forward(self, x):
        return x + self.mlp(x)


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks, self.head = nn.ModuleList(Block() for _ in range(11)), nn.Linear(3, 2)

    def forward(self, x):
        return self.head(nn.Sequential(*self.blocks)(x))


BLOCKS = [f"blocks.{at}" for at in range(11)]


@pytest.mark.parametrize(
    ("layers", "names"),
    [
        ("blocks.*", BLOCKS),
        ("*", [*BLOCKS, "head"]),
        ("*.mlp", [f"{block}.mlp" for block in BLOCKS]),
        ("blocks.?", BLOCKS[:10]),
        (["head", "blocks.[12].mlp.0#0", "h*"], ["head", "blocks.1.mlp.0#0", "blocks.2.mlp.0#0"]),
    ],
)
def test_a_wildcard_stands_for_the_outermost_modules_that_match(layers, names):
    assert list(GeometryMonitor(Stack(), layers).collect([torch.ones(2, 3)])) == names


def test_reduce_takes_wildcards_and_a_later_entry_wins():
    monitor = GeometryMonitor(
        Stack(), "blocks.*", reduce={"blocks.*": "mean", "blocks.0": "tokens"}
    )
    assert [len(rows) for rows in monitor.collect([torch.ones(2, 5, 3)]).values()] == [10] + [
        2
    ] * 10


def test_a_hook_that_a_first_pass_installs_is_not_left_behind():
    class Hooking(nn.Identity):
        def forward(self, x):
            if not hasattr(self, "handle"):
                self.handle = self.register_forward_hook(lambda *_: None)
            return x

    model, x = Hooking(), torch.ones(2, 3)
    GeometryMonitor(model, "").collect([x])
    model(x)
    assert len(model._forward_hooks) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layers": "relu"}, "no layer 'relu'; the nearest names"),
        ({"layers": "block*"}, "no layer 'block"),
        ({"measures": ["dimension", "rank"]}, "measures must be one or more of"),
        ({"measures": []}, "measures must be one or more of"),
        ({"method": "guess"}, "method must be one of"),
        ({"metric": "manhattan"}, "metric must be one of"),
        ({"method": "twonn", "pooling": "median"}, "no median pooling"),
        ({"max_batches": 0}, "max_batches must be"),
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
