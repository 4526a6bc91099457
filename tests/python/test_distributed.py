"""Ranks that each hold a shard give the answers of one process, and fail together."""

import contextlib
import inspect
import io
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
import torch
import torch.distributed as dist
from numpy.testing import assert_allclose, assert_array_equal

import hullscope
from hullscope import _core, distributed
from hullscope._transport import Transport
from local_job import Job

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(1500, 6)).astype(np.float32) + 3
TEST = RANDOM.normal(size=(200, 6)).astype(np.float32) + 3
# Exact and near repeats, far from their originals.
REPEATS = np.concatenate([ROWS[:900], ROWS[:50], ROWS[400:450] + 1e-6, ROWS[:5]])
LATTICE = RANDOM.integers(0, 4, (700, 5)).astype(np.float16)
# Where the first two shards end, as shares of the rows. With two ranks the last two are one.
CUTS = {"even": (0.4, 0.7), "unequal": (0.002, 0.9), "first empty": (0, 0.5), "one": (1, 1)}


@pytest.fixture(scope="module", params=[2, 3])
def job(request):
    with Job(request.param) as job:
        yield job


def shards(rows, size, cuts="even"):
    return np.split(rows, [round(cut * len(rows)) for cut in CUTS[cuts][: size - 1]])


def call(rank, size, name, arguments, options):
    """Each argument is a list with a value for each rank, and so may the options be."""
    options = options[rank] if isinstance(options, list) else options
    try:
        return getattr(distributed, name)(*(own[rank] for own in arguments), **options)
    except (Exception, KeyboardInterrupt) as error:
        return error


def measure(job, name, *arguments, **options):
    results = job.run(call, name, arguments, options)
    assert not any(isinstance(result, BaseException | str) for result in results), results
    return results


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("rows", [REPEATS, LATTICE], ids=["repeats", "ties"])
def test_neighbours_are_exactly_those_of_one_process(job, rows, cuts):
    expected = hullscope.knn(rows, 7)
    for found in measure(job, "knn", shards(rows, job.size, cuts), k=7):
        assert_array_equal(found.indices, expected.indices)
        assert_array_equal(found.distances, expected.distances)


@pytest.mark.parametrize("cuts", ["even", "first empty"])
def test_classes_span_the_ranks(job, cuts):
    # One class is on the first rank with rows alone, and one is too small to measure.
    labels = np.where(np.arange(1500) < 300, "early", np.where(ROWS[:, 0] > 3, "high", "low"))
    labels[-2:] = "a pair"
    test_labels = np.where(TEST[:, 0] > 3, "high", "low")
    options = {"volume": False, "held_out": 20, "distance_sample": 20}
    expected = hullscope.analyze(ROWS, TEST, labels=labels, test_labels=test_labels, **options)

    def tested(x):
        return [x] * job.size if cuts == "even" else shards(x, job.size, cuts)

    each = [
        {"labels": own, "test_labels": own_tests, **options}
        for own, own_tests in zip(shards(labels, job.size, cuts), tested(test_labels), strict=True)
    ]
    for found in job.run(call, "analyze", [shards(ROWS, job.size, cuts), tested(TEST)], each):
        assert found.class_notes == expected.class_notes != {}
        assert list(found.by_class) == ["early", "high", "low"]
        for name, own in found.by_class.items():
            assert own.dimension.value == pytest.approx(expected.by_class[name].dimension.value)
        own, whole = found.by_class["low"], expected.by_class["low"]
        assert_array_equal(own.membership.status, whole.membership.status)
        assert own.novel_share == whole.novel_share


def test_the_labels_of_a_file_that_all_ranks_name_are_divided_with_it(job, tmp_path):
    np.save(tmp_path / "rows.npy", ROWS)
    np.save(tmp_path / "labels.npy", np.arange(1500) // 600)
    rows, labels = tmp_path / "rows.npy", tmp_path / "labels.npy"
    expected = hullscope.intrinsic_dimension(rows, labels=labels).by_class
    for found in measure(job, "intrinsic_dimension", [rows] * job.size, labels=labels):
        values = {label: own.value for label, own in found.by_class.items()}
        assert values == pytest.approx({label: own.value for label, own in expected.items()})


@pytest.mark.parametrize("divided", [False, True])
def test_queries_are_the_same_everywhere_or_are_shards(job, divided):
    queries = shards(TEST, job.size, "first empty") if divided else [TEST] * job.size
    expected = hullscope.knn(ROWS, 3, TEST, "cosine")
    for found in measure(job, "knn", shards(ROWS, job.size), [3] * 3, queries, metric="cosine"):
        assert_array_equal(found.indices, expected.indices)
    expected = hullscope.hull_membership(ROWS, TEST)
    for found in measure(job, "hull_membership", shards(ROWS, job.size), queries):
        assert_array_equal(found.status, expected.status)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("options", [{}, {"anchors": 200, "seed": 3, "all_methods": True}])
def test_dimension_counts_duplicates_across_shards(job, cuts, options):
    expected = hullscope.intrinsic_dimension(REPEATS, **options)
    assert options or expected.duplicates == 105
    for found in measure(job, "intrinsic_dimension", shards(REPEATS, job.size, cuts), **options):
        assert (found.rows, found.duplicates) == (expected.rows, expected.duplicates)
        assert_array_equal(found.anchor_rows, expected.anchor_rows)
        assert_allclose(found.local, expected.local, rtol=1e-12)
        assert found.value == pytest.approx(expected.value, rel=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "corr_int"},
        {"method": "fisher_s"},
        {"method": "lpca", "pca_rule": "participation_ratio"},
        {"method": "lpca", "pca_rule": "parallel"},
        {"method": "lpca", "k": 9},
        {"method": "lpca", "k": 9, "anchors": 100},
        {"method": "gride", "k": 64},
    ],
)
@pytest.mark.parametrize("cuts", ["first empty", "unequal"])
def test_pairs_and_components_are_those_of_one_process(job, options, cuts):
    expected = hullscope.intrinsic_dimension(REPEATS, **options)
    for found in measure(job, "intrinsic_dimension", shards(REPEATS, job.size, cuts), **options):
        assert_allclose(found.local, expected.local, rtol=1e-12)
        assert_allclose([found.value, found.std_error], [expected.value, expected.std_error])
        assert found.duplicates == expected.duplicates


@pytest.mark.parametrize("method", ["tle", "ess", "mind_ml", "danco", "ph"])
@pytest.mark.parametrize(("cuts", "anchors"), [("first empty", None), ("unequal", 100)])
def test_each_method_has_the_estimate_of_one_process(job, method, cuts, anchors):
    options = {"method": method, "anchors": anchors}
    expected = hullscope.intrinsic_dimension(REPEATS, **options)
    for found in measure(job, "intrinsic_dimension", shards(REPEATS, job.size, cuts), **options):
        assert_allclose(found.local, expected.local, rtol=1e-12)
        assert found.value == pytest.approx(expected.value, rel=1e-12)


@pytest.mark.parametrize("cuts", CUTS)
@pytest.mark.parametrize("components", [None, 3])
def test_verdicts_are_exactly_those_of_one_process(job, cuts, components):
    options = {"components": components, "distances": True, "certificates": True}
    expected = hullscope.hull_membership(ROWS, TEST, **options)
    assert 0 < expected.probability < 1
    train = shards(ROWS, job.size, cuts)
    for found in measure(job, "hull_membership", train, [TEST] * 3, **options):
        assert_array_equal(found.status, expected.status)
        assert_allclose(found.distances, expected.distances, atol=1e-5)
        for query, proof in zip(TEST, found.certificates, strict=True):
            if proof.status == "outside":
                assert (ROWS @ proof.normal).max() < proof.offset < query @ proof.normal
            elif components is None:
                assert_allclose(proof.weights @ ROWS[proof.indices], query, atol=1e-4)


@pytest.mark.parametrize("cuts", ["unequal", "first empty"])
@pytest.mark.parametrize("method", ["exact", "monte_carlo"])
def test_volume(job, cuts, method):
    expected = hullscope.hull_volume(ROWS, 4, "exact").log_volume
    results = measure(job, "hull_volume", shards(ROWS, job.size, cuts), components=4, method=method)
    assert len({(found.log_volume, found.std_error) for found in results}) == 1
    assert results[0].std_error <= 0.05
    assert results[0].log_volume == pytest.approx(expected, abs=1e-6 + 4 * results[0].std_error)


def test_analyze_has_its_findings(job):
    rows = np.r_[ROWS, ROWS[:20], 1000 + ROWS[:1]]
    test = np.r_[TEST, rows[::50]]
    expected = hullscope.analyze(rows, test, volume=False)
    options = {"volume": False, "max_seconds": 1000}
    for found in measure(job, "analyze", shards(rows, job.size), [test] * 3, **options):
        assert (found.copies, found.dominant_rows) == (len(rows[::50]), (len(rows) - 1,))
        assert found.novel_share == expected.novel_share


def test_analyze_goes_on_without_a_dimension(job):
    corners = np.eye(60)
    for found in measure(job, "analyze", shards(corners, job.size), [corners] * 3, volume=False):
        assert "equally far" in found.dimension.note
        assert found.copies == 60


def test_analyze(job):
    expected = hullscope.analyze(ROWS, TEST, components=3)
    for found in measure(job, "analyze", shards(ROWS, job.size), [TEST] * 3, components=3):
        assert_array_equal(found.membership.status, expected.membership.status)
        assert found.dimension.value == pytest.approx(expected.dimension.value, rel=1e-12)
        assert found.volume.log_volume == pytest.approx(expected.volume.log_volume)
        assert found.probability_by_components[0].probability == (
            expected.probability_by_components[0].probability
        )


@pytest.mark.parametrize("empty", [np.empty((0, 6)), np.empty((0, 2, 9)), torch.empty(0), []])
def test_an_empty_shard_may_have_any_shape(job, empty):
    train, test = ([empty, rows, empty] for rows in (ROWS, TEST))
    expected = hullscope.hull_membership(ROWS, TEST)
    assert_array_equal(measure(job, "hull_membership", train, test)[0].status, expected.status)


def test_ranks_divide_a_pattern_of_files(job, tmp_path):
    for i, part in enumerate(np.split(ROWS, 5)):
        np.save(tmp_path / f"part-{i}.npy", part)
    parts = [hullscope.Shards(tmp_path / "part-*.npy").part(r, job.size) for r in range(job.size)]
    assert_array_equal(measure(job, "knn", parts, k=4)[0].indices, hullscope.knn(ROWS, 4).indices)
    bare = measure(job, "knn", [str(tmp_path / "part-*.npy")] * job.size, k=4)
    assert_array_equal(bare[0].indices, hullscope.knn(ROWS, 4).indices)


def test_frames_on_all_ranks_are_matched_by_name(job):
    names = list("abcdef")
    parts = [pd.DataFrame(part, columns=names) for part in shards(ROWS, job.size)]
    parts[1] = parts[1][names[::-1]]
    test = pd.DataFrame(TEST, columns=names)[names[2:] + names[:2]]
    for found in measure(job, "knn", parts, [3] * 3, [test] * 3):
        assert_array_equal(found.indices, hullscope.knn(ROWS, 3, TEST).indices)
    parts[1] = parts[1].rename(columns={"a": "z"})
    errors = job.run(call, "knn", [parts], {"k": 3})
    assert all(isinstance(e, ValueError) and "lacks column 'a'" in str(e) for e in errors)


def test_a_vector_is_one_query_on_a_rank_without_rows_too(job):
    for found in measure(job, "knn", [[], ROWS, []], [3] * 3, [TEST[0]] * 3):
        assert_array_equal(found.indices, hullscope.knn(ROWS, 3, TEST[:1]).indices)


def stop(progress):
    return False


FAULTS = {
    "NaN": (np.full((9, 6), np.nan, "f4"), {}, ValueError, "NaN"),
    "width": (ROWS[:, :5], {}, ValueError, "columns"),
    "unreadable": (ROWS * 1j, {}, ValueError, "not real numbers"),
    "file": ("none.npy", {}, ValueError, "none.npy cannot be read"),
    "keyword": (ROWS, {"kk": 3}, TypeError, "unexpected keyword argument 'kk'"),
    "type": (ROWS, {"k": "3"}, ValueError, "k must be an integer"),
    "device": (ROWS, {"device": "cuda:99"}, hullscope.DeviceError, ""),
    "options": (ROWS, {"k": 5}, ValueError, "calls differ"),
    "labels": (ROWS, {"labels": [0] * len(ROWS)}, ValueError, "labels"),
    "cancelled": (ROWS, {"progress": stop}, hullscope.Cancelled, ""),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_is_wrong_on_one_rank_raises_on_all(job, fault):
    rows, options, kind, message = FAULTS[fault]
    arguments = [[ROWS + 1, rows, ROWS + 2]]
    errors = job.run(call, "intrinsic_dimension", arguments, [{}, options, {}])
    assert isinstance(errors[1], kind)
    for error in errors:
        with pytest.raises((ValueError, kind), match=message or None):
            raise error
    assert fault in ("width", "options", "labels") or "rank 1" in str(errors[0])
    assert measure(job, "knn", shards(TEST, job.size), k=1)[0].rows == len(TEST)


def call_differently(rank, size):
    return call(rank, size, "hull_volume" if rank else "intrinsic_dimension", [[ROWS] * 3], {})


def test_different_calls_and_no_rows_at_all_are_refused(job):
    assert all(isinstance(error, ValueError) for error in job.run(call_differently))
    assert all("no rows" in str(e) for e in job.run(call, "hull_volume", [[[]] * 3], {}))


def in_a_group(rank, size):
    members = [0, size - 1]
    group = dist.new_group(members)
    own = shards(ROWS, 2)[rank > 0]
    return call(0, 1, "knn", [[own]], {"k": 2, "group": group})


def test_a_group_leaves_the_other_ranks_out(job):
    first, *others, last = job.run(in_a_group)
    assert_array_equal([first.indices, last.indices], [hullscope.knn(ROWS, 2).indices] * 2)
    assert all("not a member" in str(error) for error in others)


def gather(rank, size, lengths):
    messages = [np.random.default_rng(n).bytes(n) for n in lengths[:size]]
    return _core.all_gather(Transport(None), messages[rank]) == messages


@pytest.mark.parametrize("lengths", [(0, 0, 0), (8175, 8176, 8177), (0, 9_000_000, 8177)])
def test_messages_of_any_length_arrive_whole(job, lengths):
    assert all(job.run(gather, lengths))


def drawn(rank, size):
    with contextlib.redirect_stderr(io.StringIO()) as stream:
        distributed.hull_volume(ROWS[rank::size], method="monte_carlo", progress=True)
    return bool(stream.getvalue())


def test_only_rank_0_draws_a_bar(job):
    assert job.run(drawn) == [True, False, False][: job.size]


def signalled(rank, size, number):
    """The last rank gets a signal in the middle of a call."""
    last = rank == size - 1
    options = {
        "method": "monte_carlo",
        "progress": last and (lambda _: signal.raise_signal(number)),
    }
    return call(rank, size, "hull_volume", [shards(ROWS, size)], options)


def test_ctrl_c_on_one_rank_stops_all(job):
    *others, last = job.run(signalled, signal.SIGINT)
    assert isinstance(last, KeyboardInterrupt)
    assert all(isinstance(error, hullscope.Cancelled) for error in others)
    assert measure(job, "knn", shards(TEST, job.size), k=1)[0].rows == len(TEST)


@pytest.mark.parametrize("size", [2, 3])
def test_a_rank_that_dies_gives_an_error(size):
    with Job(size) as job:
        *others, last = job.run(signalled, signal.SIGKILL)
    assert last == "died"
    assert all(isinstance(e, hullscope.Error) and "lost contact" in str(e) for e in others)


def waiting_in_vain(rank, size):
    hullscope._transport._GRACE_SECONDS = 0.1
    if rank == 0:
        return None
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    return call(0, size, "hull_volume", [[ROWS]], {})


def test_ctrl_c_ends_the_wait_for_a_rank_that_never_calls():
    with Job(2) as job:
        assert isinstance(job.run(waiting_in_vain)[1], KeyboardInterrupt)


def test_each_rank_takes_its_own_gpu_and_cores(monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "4")
    monkeypatch.setattr(_core, "default_threads", lambda: 32)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    options = {"device": "cuda"}
    distributed._place(options, [])
    assert options == {"device": "cuda:3", "threads": 8}


def test_without_a_process_group_the_error_says_what_to_do():
    with pytest.raises(hullscope.Error, match=r"torchrun.*init_process_group"):
        distributed.knn(ROWS, 1)
    assert {"k", "group"} <= inspect.signature(distributed.knn).parameters.keys()


@pytest.mark.parametrize("cuts", ["even", "first empty"])
def test_few_wide_rows_are_gathered(job, cuts):
    random = np.random.default_rng(1)
    rows = (random.normal(size=(40, 5)) @ random.normal(size=(5, 150))).astype(np.float32)
    rows[30] *= 1000
    test = np.concatenate([rows[:3], rows[:3] + 1])
    alone = hullscope.hull_membership(rows, test, distances=True)
    parts = shards(rows, job.size, cuts)
    for result in measure(job, "hull_membership", parts, [test] * job.size, distances=True):
        assert (result.rank, result.inside_count) == (5, 3)
        assert_allclose(result.distances, alone.distances, rtol=1e-6)
