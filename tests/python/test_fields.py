"""Python's signatures and results, and the command's flags, agree with the C++ tables of fields."""

import dataclasses
import inspect
import re
import typing

import numpy as np
import pytest

import hullscope
from hullscope import _answers, _core, _options
from program import run

TRAIN, TEST = np.split(np.random.default_rng(0).normal(size=(230, 3)), [200])
LABELS = np.arange(200) % 2
# The commands whose names are not their function's. None marks a call that has no command.
COMMANDS = {
    "intrinsic_dimension": "dimension",
    "hull_membership": "membership",
    "hull_volume": "volume",
    "SimplexInterpolator": "interpolate",
    "predict": "interpolate",
    "locate": "interpolate",
    "to_torch": None,
}


def defaults_of(name):
    defaults = _core.defaults[name]()
    # An empty list in C++ is None in a signature.
    return {k: v.tolist() or None if isinstance(v, np.ndarray) else v for k, v in defaults.items()}


@pytest.mark.parametrize("name", _core.defaults)
def test_a_signature_has_every_option_with_its_default(name):
    owners = hullscope, hullscope.Reference, hullscope.SimplexInterpolator
    functions = [getattr(owner, name) for owner in owners if hasattr(owner, name)]
    assert functions
    defaults = defaults_of(name)
    if name == "analyze":
        named = set(hullscope.AnalysisOptions.__annotations__)
        assert named - set(hullscope.CallOptions.__annotations__) == set(defaults)
        return
    for function in functions:
        shown = {
            key: defaults.get(key) if parameter.default is parameter.empty else parameter.default
            for key, parameter in inspect.signature(function).parameters.items()
            if key != "self"
            and parameter.kind != parameter.VAR_KEYWORD
            and (key in defaults or not re.search("Array|Any", str(parameter.annotation)))
        }
        assert shown == defaults


@pytest.mark.parametrize(
    ("keyword", "names"),
    [
        ("dimension_method", _options.DimensionMethod),
        ("pooling", _options.Pooling),
        ("metric", _options.Metric),
        ("method", _options.VolumeMethod),
    ],
)
def test_a_literal_type_has_every_name(keyword, names):
    listed = ", ".join(typing.get_args(names))
    with pytest.raises(ValueError, match=f"{keyword} must be one of {listed}, not"):
        hullscope.analyze(TRAIN, **{keyword: "?"})


@pytest.mark.parametrize("name", [name for name in _core.defaults if COMMANDS.get(name, name)])
def test_a_command_has_a_flag_for_every_option(name):
    shown = run(COMMANDS.get(name, name.replace("_", "-")), "--help").stdout
    for key, default in defaults_of(name).items():
        # The `knn` command is the one that writes neighbour lists.
        if key == "keep_neighbours":
            continue
        flag = ("--no-" if default is True else "--") + key.replace("_", "-")
        assert re.search(rf"^ +(-\w, *)?{flag}\s", shown, re.MULTILINE), flag


def test_the_library_fills_every_field_of_every_result(monkeypatch):
    build, built = _answers._build, set()

    def checked(kind, values):
        assert set(values) == {field.name for field in dataclasses.fields(kind)}
        built.add(kind)
        return build(kind, values)

    monkeypatch.setattr(_answers, "_build", checked)
    reference, model = (
        hullscope.Reference(TRAIN, LABELS),
        hullscope.SimplexInterpolator(TRAIN, LABELS),
    )
    reference.analyze(TEST, all_methods=True)
    reference.knn(2)
    reference.class_distances(TEST)
    reference.novelty(TEST, held_out=20)
    reference.local_dimension(TEST)
    reference.diameter()
    reference.spectrum()
    hullscope.scaling(TRAIN, sizes=[50, 200], repeats=3)
    hullscope.dimension_by_scale(TRAIN)
    hullscope.neighbour_overlap(TRAIN, TRAIN)
    hullscope.information_imbalance(TRAIN, TRAIN)
    hullscope.precision_recall(TRAIN, TEST)
    model.predict(TEST)
    model.locate(TEST)
    public = (getattr(hullscope, name) for name in hullscope.__all__)
    # A certificate has only its status's fields, and the other two are not built from an answer.
    exempt = {hullscope.Certificate, hullscope.DeviceInfo, hullscope.InterpolationResult}
    assert built == set(filter(dataclasses.is_dataclass, public)) - exempt


def test_a_keyword_that_two_measures_share_sets_both():
    thin = TRAIN * [1, 1, 1e-4] @ np.linalg.qr(TEST[:3])[0]
    result = hullscope.analyze(thin, thin[:5], rank_tolerance=1e-2, anchors=20, seed=5)
    assert (result.membership.rank, result.volume.rank, result.volume.seed) == (2, 2, 5)
    alone = hullscope.intrinsic_dimension(thin, anchors=20, seed=5)
    assert result.dimension.anchor_rows.tolist() == alone.anchor_rows.tolist()


def test_the_command_prints_the_text_of_str(tmp_path):
    np.save(tmp_path / "train.npy", TRAIN)
    np.save(tmp_path / "test.npy", TEST)
    printed = run("analyze", tmp_path / "train.npy", tmp_path / "test.npy").stdout
    result = hullscope.analyze(TRAIN, TEST, device="cpu")
    measures, run_line = str(result).rsplit("\n\n", 1)
    assert f"\n\n{measures}\n\ndevice " in printed
    assert run_line.split()[:2] == ["device", "cpu"]


def test_the_monitor_has_the_defaults_of_its_measures():
    from hullscope.torch import GeometryMonitor

    shown = inspect.signature(GeometryMonitor).parameters
    for key in ("k", "method", "pooling", "metric"):
        assert (
            shown[key].default
            == inspect.signature(hullscope.intrinsic_dimension).parameters[key].default
        )
    for key in ("std_error", "seed"):
        assert shown[key].default == defaults_of("hull_volume")[key]
