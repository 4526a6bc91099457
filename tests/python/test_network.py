"""The exported network against `predict` and `locate`, which never list the simplices."""

import copy
import itertools
import math
import resource
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from scipy.spatial import ConvexHull, Delaunay

import hullscope
from hullscope import SimplexInterpolator
from hullscope.torch import SparseLinear


def lattice(*sides):
    return np.array(list(itertools.product(*map(range, sides))), float)


def turned(random, x, columns=None):
    return x @ np.linalg.qr(random.normal(size=(columns or x.shape[1], x.shape[1])))[0].T


def circle(count):
    angles = np.arange(count) * 2 * math.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


ROWS = {
    "plane": lambda random: random.random((2000, 2)),
    "4 dimensions": lambda random: random.normal(size=(200, 4)),
    "6 dimensions": lambda random: random.random((20, 6)),
    "1 column": lambda random: random.random((300, 1)),
    "float32": lambda random: random.random((100, 3), np.float32),
    "lattice": lambda random: lattice(3, 3, 2),
    "lattice in 4 dimensions": lambda random: lattice(3, 3, 2, 2),
    "uneven lattice": lambda random: lattice(9, 9) * [0.1, 70] + [1000, -3],
    "turned lattice": lambda random: turned(random, lattice(4, 4, 4)),
    "circle": lambda random: circle(500),
    "thin triangle": lambda random: np.array([[0, 0], [1, 0], [0.3, 1e-6], [0.5, 1]]),
    "thin strip": lambda random: turned(random, random.random((30, 2)) * [1, 1e-4]),
    "flat": lambda random: turned(random, random.random((80, 2)), 7) + 5,
    "constant column": lambda random: random.random((80, 3)) * [1, 0, 1] + 2,
    "fewer rows than columns": lambda random: random.normal(size=(12, 40)),
    "repeats": lambda random: random.integers(0, 6, (100, 2)) * 1.0,
    "offset": lambda random: lattice(8, 8) + 0.5 * random.random((64, 2)) + 1e5,
    "tiny": lambda random: random.random((80, 3)) * 1e-60,
    "huge": lambda random: random.random((80, 3)) * 1e60,
    "unlike columns": lambda random: random.random((80, 3)) * [1e6, 1, 1e-6],
    "one point": lambda random: np.full((3, 2), 7.0),
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rough_model(random, x):
    """Two outputs with no trend, so that another triangulation would give other values."""
    distinct, inverse = np.unique(x, axis=0, return_inverse=True)
    return SimplexInterpolator(
        x, (random.normal(size=(len(distinct), 2)) + np.array([0, 1e4]))[inverse]
    )


def within(random, x, simplices, count, faces):
    """Points of random simplices, or of their faces of every dimension."""
    corners = simplices[random.integers(len(simplices), size=count)]
    weights = random.uniform(0.1, 1, corners.shape)
    if faces:
        kept = random.integers(1, max(2, corners.shape[1]), (count, 1))
        weights *= random.random(corners.shape).argsort(axis=1) < kept
    weights /= weights.sum(axis=1, keepdims=True)
    origins = x[corners[:, 0]].astype(float)
    return origins + np.einsum("qj,qjc->qc", weights, x[corners] - origins[:, None]), corners


def run_onnx(path, queries):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options).run(["y"], {"x": queries})[0]


def run_torch(network, queries):
    with torch.no_grad():
        return network(torch.as_tensor(queries)).numpy()


@pytest.mark.parametrize("name", ROWS)
def test_it_equals_the_interpolant_on_the_same_simplices(name, random, tmp_path):
    x = ROWS[name](random)
    model = rough_model(random, x)
    network = model.to_torch()
    model.to_onnx(tmp_path / "network.onnx")
    simplices = network.simplices.numpy()
    inner, corners = within(random, x, simplices, 100, faces=False)
    np.testing.assert_array_equal(model.locate(inner).indices, corners)

    anywhere = random.integers(len(x), size=(100, x.shape[1] + 1))
    spread = within(random, x, anywhere, 100, faces=False)[0]
    queries = np.vstack([inner, spread, within(random, x, simplices, 150, faces=True)[0]])
    expected = model.predict(queries)
    assert expected.inside.all()
    for found in run_onnx(tmp_path / "network.onnx", queries), run_torch(network, queries):
        assert found.dtype == np.float64
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("width", [2, 3, 5])
def test_the_simplices_are_delaunays(width, random):
    x = random.normal(size=(60, width)) * np.arange(1, width + 1)
    simplices = SimplexInterpolator(x, x[:, 0]).to_torch().simplices.tolist()
    assert sorted(simplices) == sorted(np.sort(Delaunay(x).simplices).tolist())


@pytest.mark.parametrize("offset", [0, 1e3, 1e6])
def test_a_rounded_lattices_simplices_fill_its_hull_once(offset, random):
    x = turned(random, lattice(5, 5, 5)) + offset
    corners = x[SimplexInterpolator(x, x[:, 0]).to_torch().simplices.numpy()]
    volumes = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / 6
    assert volumes.sum() == pytest.approx(64, abs=1e-5)


def test_it_is_linear_within_the_slivers_that_float32_leaves_on_a_lattice(random):
    x, y = turned(random, lattice(5, 5, 5)).astype(np.float32), random.normal(size=125)
    network = SimplexInterpolator(x, y).to_torch()
    simplices = network.simplices.numpy()
    centres = x[simplices].mean(axis=1, dtype=float)
    np.testing.assert_allclose(run_torch(network, centres), y[simplices].mean(axis=1), atol=1e-3)


def test_the_last_hidden_layer_holds_the_barycentric_weights(random):
    x = np.repeat(random.random((30, 2)), 2, axis=0)
    model = SimplexInterpolator(x, x[:, 0])
    network = model.to_torch()
    queries = random.uniform(-1, 2, (400, 2))
    hats, located = run_torch(network.layers[:-1], queries), model.locate(queries)
    assert network.vertices.tolist() == list(range(0, 60, 2))
    expected = np.zeros((located.inside_count, 30))
    inside = located.inside
    np.put_along_axis(expected, located.indices[inside] // 2, located.weights[inside], axis=1)
    np.testing.assert_allclose(hats[inside], expected, rtol=0, atol=1e-11)
    assert np.all((hats >= 0) & (hats <= 1 + 1e-11))
    assert run_torch(network, [[1e3, -2e3]]) == pytest.approx(x[:, 0].mean())


def test_the_layers_are_affine_maps_and_relus_alone(rows, tmp_path):
    model = SimplexInterpolator(rows[:40, :2], rows[:40, 2])
    kinds = {type(layer) for layer in model.to_torch().layers}
    assert kinds == {torch.nn.Linear, SparseLinear, torch.nn.ReLU}
    model.to_onnx(tmp_path / "bare.onnx", grouped=False)
    model.to_onnx(tmp_path / "grouped.onnx")
    bare, grouped = (onnx.load(tmp_path / name) for name in ("bare.onnx", "grouped.onnx"))
    for written in bare, grouped:
        onnx.checker.check_model(written, full_check=True)
    operators = [node.op_type for node in bare.graph.node]
    assert set(operators[1:-1]) == {"Gather", "Mul", "ReduceSum", "MatMul", "Add", "Relu"}
    (scan,) = (node for node in grouped.graph.node if node.op_type == "Scan")
    body = onnx.helper.get_node_attr_value(scan, "body")
    assert [node.op_type for node in body.node] == operators


@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize("count", [0, 1, 7])
def test_results_have_the_shape_of_predicts(outputs, count, random, tmp_path):
    x = lattice(3, 3)
    model = SimplexInterpolator(x, random.normal(size=(9, *outputs)))
    queries = random.random((7, 2))
    expected = np.asarray(model.predict(queries))[:count]
    results = [run_torch(model.to_torch(), queries[:count])]
    for grouped in True, False:
        model.to_onnx(tmp_path / "network.onnx", grouped=grouped)
        results.append(run_onnx(tmp_path / "network.onnx", queries[:count]))
    for found in results:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12, strict=True)


def test_the_module_takes_any_leading_axes_and_names_a_wrong_width(random):
    network = SimplexInterpolator(lattice(2, 2), [0, 1, 2, 3]).to_torch()
    queries = random.random((4, 3, 2), np.float32)
    np.testing.assert_allclose(run_torch(network, queries), queries @ np.array([2.0, 1]))
    with pytest.raises(ValueError, match=r"shape \(2, 3\), and x has 2 columns"):
        network(torch.zeros(2, 3))


def test_it_trains_on_and_keeps_what_it_learned(random, tmp_path):
    x = np.vstack([lattice(2, 2), random.random((200, 2))])
    y = np.sin(4 * x).sum(axis=1)
    model = SimplexInterpolator(x[:12], y[:12])
    network = model.to_torch()
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    losses = []
    for _ in range(30):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(network(torch.tensor(x)), torch.tensor(y))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[0] == pytest.approx(np.mean((np.asarray(model.predict(x)) - y) ** 2))
    assert losses[-1] < losses[0] / 2

    trained = run_torch(network, x)
    network.to_onnx(tmp_path / "trained.onnx")
    np.testing.assert_allclose(run_onnx(tmp_path / "trained.onnx", x), trained, atol=1e-10)
    torch.save(network.state_dict(), tmp_path / "trained.pt")
    fresh = model.to_torch()
    fresh.load_state_dict(torch.load(tmp_path / "trained.pt"))
    np.testing.assert_array_equal(run_torch(fresh, x), trained)


def test_many_queries_have_the_same_gradients_and_keep_no_activations(random):
    x = random.random((300, 2))
    grouped = SimplexInterpolator(x, np.sin(4 * x)).to_torch()
    plain = copy.deepcopy(grouped.layers)
    queries = torch.tensor(random.random((600, 2)), requires_grad=True)
    same = queries.detach().requires_grad_()
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: kept.append(t.numel()) or t, lambda t: t
    ):
        values = grouped(queries)
    assert sum(kept) == queries.numel() + sum(weights.numel() for weights in plain.parameters())
    values.square().sum().backward()
    plain(same).square().sum().backward()
    torch.testing.assert_close(queries.grad, same.grad)
    for ours, theirs in zip(grouped.layers[2:].parameters(), plain[2:].parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)


def test_too_many_simplices_are_refused(random, tmp_path):
    x = random.random((50, 2))
    model = SimplexInterpolator(x, x)
    count = 2 * len(x) - 2 - len(ConvexHull(x).vertices)
    for limit in count, 10**15:
        assert len(model.to_torch(max_simplices=limit).simplices) == count
    with pytest.raises(ValueError, match=f"50 distinct rows .* more than {count - 1} simplices"):
        model.to_onnx(tmp_path / "network.onnx", max_simplices=count - 1)
    with pytest.raises(ValueError, match="max_simplices must be at least 1"):
        model.to_torch(max_simplices=0)
    assert not list(tmp_path.iterdir())

    wide = random.normal(size=(200, 49))
    with pytest.raises(ValueError, match="more than 4000 simplices"):
        SimplexInterpolator(wide, wide).to_torch()


def test_an_export_can_be_stopped(rows):
    model = SimplexInterpolator(rows, rows[:, 0])
    with pytest.raises(hullscope.Cancelled):
        model.to_torch(progress=lambda _: False)
    with pytest.raises(hullscope.TimeLimitExceeded, match="before the network was complete"):
        model.to_torch(max_seconds=1e-9)


def test_a_failed_write_leaves_the_old_file_and_no_other(rows, tmp_path):
    model, path = SimplexInterpolator(rows[:, :2], rows[:, 2]), tmp_path / "network.onnx"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        with pytest.raises(hullscope.Error, match="cannot write"):
            model.to_onnx(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    with pytest.raises(ValueError, match=r"cannot write .*No such file"):
        model.to_onnx(tmp_path / "missing" / "network.onnx")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_missing_onnx_package_is_named(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "hullscope._onnx", raising=False)
    with pytest.raises(ImportError, match=r"hullscope\[onnx\]"):
        SimplexInterpolator([[0], [1]], [0, 1]).to_onnx(tmp_path / "network.onnx")
