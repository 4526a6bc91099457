"""lpca, fisher_s and corr_int against their papers' formulas."""

import json
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from scipy import integrate, optimize, special, stats
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

import hullscope
from hullscope._options import PcaRule

METHODS = ["lpca", "fisher_s", "corr_int"]


def flat(rows, rank, width, noise=0.0, seed=0):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(width, rank)))[0]
    return random.normal(size=(rows, rank)) @ axes.T + noise * random.normal(size=(rows, width))


def with_variances(variances, rows=200):
    x = np.random.default_rng(0).normal(size=(rows, len(variances)))
    return np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(variances)


def pca(x, rule="fo", **options):
    return hullscope.intrinsic_dimension(x, method="lpca", pca_rule=rule, **options)


@pytest.mark.parametrize(
    ("rule", "threshold", "expected"),
    [
        ("fo", None, 4),
        ("fo", 0.3, 2),
        ("maxgap", None, 5),
        ("ratio", None, 1),
        ("ratio", 0.9, 4),
        ("kaiser", None, 2),
        ("participation_ratio", None, 100**2 / (2500 + 729 + 144 + 81 + 3.61 + 0.01)),
        # The stick's first pieces are 40.8, 24.2 and 15.8.
        ("broken_stick", None, 2),
        # The noise is 11 / 3, which leaves 46.3, 23.3, 8.3, ... of a total of 78.
        ("fan", None, 2),
        ("fan", 1.9, 1),
    ],
)
def test_the_rules_of_explained_variance(rule, threshold, expected):
    x = with_variances([50, 27, 12, 9, 1.9, 0.1])
    assert pca(x * 1e-80, rule, pca_threshold=threshold).value == pytest.approx(expected)


@pytest.mark.parametrize("first", [95, 96, 1000])
def test_fans_rule_counts_a_dominant_component_alone(first):
    assert pca(with_variances([first, 2, 1.5, 1, 0.5]), "fan").value == 1


@pytest.mark.parametrize("rule", ["mp", "gd", "kn", "minka", "parallel", "scrmt", "maxgap"])
@pytest.mark.parametrize("shape", [(400, 60), (90, 200)])
def test_the_rules_for_noise_find_the_signal(rule, shape):
    # Every column has the same share of the signal, so standardising leaves the noise even.
    angles = np.linspace(0, 2 * np.pi, shape[1], endpoint=False) * [[1], [2]]
    random = np.random.default_rng(2)
    x = random.normal(size=(shape[0], 4)) @ np.vstack([np.sin(angles), np.cos(angles)])
    # With few rows, the largest gap is the one after the last variance that centring leaves.
    expected = shape[0] - 1 if rule == "maxgap" and shape[0] < shape[1] else 4
    # The edge that scrmt fits is low enough to let a component of the noise through.
    assert pca(x + random.normal(size=shape), rule).value - expected in (0, rule == "scrmt")


def test_the_rules_for_noise_on_a_decaying_spectrum():
    x = np.random.default_rng(1).normal(size=(300, 60)) * np.sqrt(1 + 30 / np.arange(1, 61) ** 1.3)
    variances = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    ratio = 60 / 299
    low, high = (1 - ratio**0.5) ** 2, (1 + ratio**0.5) ** 2

    def density(v):
        return np.sqrt((high - v) * (v - low)) / (2 * np.pi * ratio * v)

    median = optimize.brentq(lambda v: integrate.quad(density, low, v)[0] - 0.5, low, high)
    noise = np.median(variances) / median
    assert pca(x, "mp").value == (variances > noise * high).sum()
    # Gavish and Donoho's cubic approximation of their threshold, for an unknown noise.
    omega = 0.56 * ratio**3 - 0.95 * ratio**2 + 1.82 * ratio + 1.43
    assert pca(x, "gd").value == (variances > omega**2 * np.median(variances)).sum()
    assert pca(x, "denoised").value == (np.cumsum(variances[::-1]) > 60 * noise).sum()
    assert pca(x, "minka").value == PCA("mle").fit(x).n_components_


@pytest.mark.parametrize(("width", "k"), [(3, 25), (17, 40), (150, 12), (300, 30)])
def test_pca_of_each_rows_neighbours(width, k):
    x = np.random.default_rng(2).normal(size=(120, width)) / np.arange(1, width + 1) + 1000
    near = x[np.argsort(squareform(pdist(x)))[:, 1 : k + 1]]
    variances = np.linalg.svd(near - near.mean(axis=1, keepdims=True), compute_uv=False) ** 2
    found = pca(x, "participation_ratio", k=k)
    np.testing.assert_allclose(found.local, variances.sum(1) ** 2 / (variances**2).sum(1), 1e-9)
    assert found.value == pytest.approx(found.local.mean())
    counts = (variances > 0.05 * variances[:, :1]).sum(1)
    np.testing.assert_array_equal(pca(x, k=k).local, counts)
    some = pca(x, k=k, anchors=20)
    np.testing.assert_array_equal(some.local[some.anchor_rows], counts[some.anchor_rows])


def test_pca_does_not_count_rounding():
    x = (flat(500, 3, 12) / 3 + 300).astype(np.float16)
    variances = np.linalg.eigvalsh(np.cov(x.T))
    assert (variances > 0.02 * variances[-1]).sum() > 6
    assert pca(x, pca_threshold=0.02).value == 3
    with pytest.raises(ValueError, match="half-precision"):
        pca((flat(500, 3, 12) / 10 + 300).astype(np.float16))


def sphere_dimension(alpha, p):
    rate = -np.log(1 - alpha**2)
    return special.lambertw(rate / (2 * np.pi * (p * alpha) ** 2 * (1 - alpha**2))).real / rate


@pytest.mark.parametrize(
    "x", [flat(900, 2, 5), flat(700, 9, 30, 0.05), flat(80, 6, 200, 0.02), flat(500, 25, 25)]
)
def test_fisher_separability(x):
    left, singular, _ = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    points = left[:, singular**2 > singular[0] ** 2 / 10]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    products = points @ points.T - 9 * np.eye(len(x))
    alphas = np.arange(30, 50) / 50
    alphas = alphas[alphas <= products.max()]
    shares = np.array([(products >= alpha).sum(1) for alpha in alphas]) / (len(x) - 1)
    found = hullscope.intrinsic_dimension(x, method="fisher_s")
    np.testing.assert_allclose(found.curve_y, sphere_dimension(alphas, shares.mean(1)), 1e-10)
    assert found.value == found.curve_y[np.argmin(abs(alphas - 0.9 * alphas[-1] - 1e-9))]
    level = max(shares.all(axis=1).sum() - 1, 0)
    own = np.where(shares[level] > 0, shares[level], 1 / len(x))
    np.testing.assert_allclose(found.local, sphere_dimension(alphas[level], own), 1e-10)


def test_fisher_beyond_the_usual_levels():
    x = np.random.default_rng(3).normal(size=(3000, 120))
    assert hullscope.intrinsic_dimension(x, method="fisher_s").value == pytest.approx(120, rel=0.15)
    with pytest.raises(ValueError, match="separable from all the others"):
        hullscope.intrinsic_dimension(x[:20], method="fisher_s")


@pytest.mark.parametrize(
    ("x", "k"),
    [(flat(2600, 2, 3), 20), (flat(400, 40, 90), 20), (stats.t(2).rvs((500, 6), 0), 7)],
)
def test_the_correlation_integral(x, k):
    distances = pdist(x)
    radii = np.median(np.sort(squareform(distances))[:, [k // 2, k]], axis=0)
    found = hullscope.intrinsic_dimension(x, k, "corr_int")
    np.testing.assert_allclose(found.curve_x[-2:], radii)
    shares = np.array([np.mean(distances < radius * (1 - 1e-13)) for radius in found.curve_x])
    np.testing.assert_allclose(found.curve_y, shares)
    assert found.value == pytest.approx(np.diff(np.log(shares))[-1] / np.diff(np.log(radii))[0])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("copied", "jitter"), [("many", 0), ("few", 0), ("one", 1e-6)])
def test_repeats_are_dropped_and_counted(method, copied, jitter):
    x = flat(600, 12, 40, 0.02)
    extra = x[{"many": np.arange(150), "few": [4, 4, 9], "one": [7] * 30}[copied]]
    extra = extra * (1 + jitter * np.random.default_rng(4).normal(size=extra.shape))
    options = {"method": method} | ({"pca_rule": "participation_ratio"} if method == "lpca" else {})
    found = hullscope.intrinsic_dimension(np.vstack([x, extra]), **options)
    assert found.duplicates == len(extra)
    assert found.value == pytest.approx(hullscope.intrinsic_dimension(x, **options).value)
    np.testing.assert_array_equal(
        found.local[-1], found.local[{"many": 149, "few": 9}.get(copied, 7)]
    )


@pytest.mark.parametrize(
    "options", [*({"method": m} for m in METHODS), {"method": "lpca", "k": 30}]
)
def test_every_way_to_call(options, tmp_path):
    x = flat(2400, 7, 64, 0.05)
    expected = hullscope.intrinsic_dimension(x, **options)
    streamed = hullscope.intrinsic_dimension(np.asfortranarray(x), **options, memory_limit=1 << 20)
    assert streamed.value == pytest.approx(expected.value, rel=1e-12)
    np.testing.assert_allclose(streamed.local, expected.local)
    unit = x / np.linalg.norm(x, axis=1, keepdims=True)
    assert hullscope.intrinsic_dimension(x, **options, metric="cosine").value == pytest.approx(
        hullscope.intrinsic_dimension(unit, **options).value
    )
    halves = hullscope.batched.intrinsic_dimension([x[:500], x[500:1000], x[:1]], **options)
    classes = hullscope.intrinsic_dimension(x[:1000], **options, labels=np.arange(1000) // 500)
    assert [half.value for half in halves[:2]] == [part.value for part in classes.by_class.values()]
    assert halves[2].note
    with pytest.raises(hullscope.Cancelled):
        hullscope.intrinsic_dimension(x, **options, progress=lambda _: False)
    np.save(tmp_path / "x.npy", x)
    flags = [f"--{name}={value}" for name, value in options.items()]
    line = [sys.executable, "-m", "hullscope", "dimension", tmp_path / "x.npy", "--json", *flags]
    assert json.loads(subprocess.check_output(line))["value"] == expected.value


@pytest.mark.parametrize("rule", get_args(PcaRule))
def test_every_rule_takes_the_smallest_sets(rule):
    for x in (flat(2, 1, 1), flat(2, 1, 70), flat(3, 2, 2), flat(50, 1, 1), np.eye(5)):
        assert 0 <= pca(x, rule).value <= min(x.shape)
    with pytest.raises(ValueError, match="all the same"):
        pca(np.ones((30, 4)), rule)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pca_rule": "kaiser"}, "for the method lpca"),
        ({"method": "lpca", "pca_threshold": 2}, "below 1"),
        ({"method": "lpca", "pca_rule": "mp", "pca_threshold": 0.5}, "no pca_threshold"),
        ({"method": "lpca", "pca_rule": "parallel", "k": 9}, "takes no k"),
        ({"method": "fisher_s", "k": 9}, "takes no k"),
        ({"method": "corr_int", "anchors": 50}, "anchors"),
    ],
)
def test_options_that_do_not_suit(rows, options, message):
    with pytest.raises(ValueError, match=message):
        hullscope.intrinsic_dimension(rows, **options)
