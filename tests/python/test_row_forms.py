"""Python takes paths, columns of vectors and sliced arrays wherever it takes rows."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import hullscope
from format_samples import FEATURES, FRAME, KINDS, LISTS, X, by_class, write_hdf5

pytestmark = pytest.mark.usefixtures("own_folder")


class Sliced:
    """Gives rows only a slice at a time."""

    def __init__(self, x):
        self.x, self.shape, self.rows_read = x, x.shape, 0

    def __getitem__(self, rows):
        self.rows_read += len(self.x[rows])
        return self.x[rows]


def saved(path, write):
    write(path)
    return path


FORMS = {
    "Arrow array": lambda: LISTS["variable"](np.r_[X, X]).slice(len(X)),
    "Arrow chunks": lambda: pa.chunked_array(
        [LISTS["fixed"](part) for part in np.split(X, [0, 7])]
    ),
    "Arrow table": lambda: pa.Table.from_pandas(FRAME),
    "Polars list": lambda: pl.Series(X.tolist()),
    "Polars frame": lambda: pl.DataFrame({"kind": KINDS, "emb": X}),
    "pandas series": lambda: FRAME.emb,
    "pandas frame": lambda: FRAME,
    "pandas lists": lambda: pd.Series(X.tolist(), index=KINDS),
    "pandas on Arrow": lambda: pd.Series(pd.arrays.ArrowExtensionArray(LISTS["large"](X))),
    "objects": lambda: FRAME.emb.to_numpy(),
    "sliced": lambda: Sliced(X),
    "shards": lambda: hullscope.Shards(
        [Sliced(X[:9]), FRAME[9:50], saved("x", FRAME[50:].to_parquet)]
    ),
    "Parquet": lambda: Path(saved("x", FRAME.to_parquet)),
    "npz": lambda: saved("x.npz", lambda path: np.savez(path, a=X, b=-X)) + ":a",
    "text": lambda: saved("x.csv", FEATURES.to_csv),
    "read": lambda: pickle.loads(pickle.dumps(hullscope.read(saved("x", FRAME.to_parquet)))),
}


@pytest.mark.parametrize("form", FORMS)
def test_python_takes_each_form_wherever_it_takes_rows(form):
    x = FORMS[form]()
    for found in hullscope.knn(x, 1, X), hullscope.Reference(X).knn(1, x):
        assert (found.distances.max(), found.indices.ravel().tolist()) == (0, [*range(len(X))])
    assert hullscope.Reference(x).diameter().pair == hullscope.diameter(X).pair
    model = pickle.loads(pickle.dumps(hullscope.SimplexInterpolator(x, x)))
    np.testing.assert_allclose(model.predict(X[:2]), X[:2], atol=1e-6)


def test_an_array_that_is_sliced_is_read_once():
    x = Sliced(np.tile(X, (99, 1)))
    assert hullscope.diameter(x, memory_limit=1 << 22).value == hullscope.diameter(X).value
    assert x.rows_read <= x.shape[0] + 1


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Series])
def test_a_null_or_ragged_vector_in_memory_is_named_by_its_row(make):
    for odd, message in (None, "null vector"), ([1.0], "vector of 1 values"):
        with pytest.raises(ValueError, match=f"^x has a {message} at row 120"):
            hullscope.diameter(make([*X.tolist(), odd]))
    with pytest.raises(ValueError, match="2 columns of vectors; pass one of 'emb', 'other'"):
        hullscope.diameter(FRAME.assign(other=list(X)))


def test_labels_targets_and_clouds_from_files():
    FRAME.assign(target=X[:, 0]).to_parquet("x")
    found, expected = (
        hullscope.Reference(*train).class_distances(X[:3] * 2)
        for train in [("x", "x:kind"), (X, KINDS)]
    )
    np.testing.assert_array_equal(found.distances, expected.distances)
    assert list(found.classes) == list(expected.classes)
    values = hullscope.SimplexInterpolator("x", "x:target").predict(X[:2])
    np.testing.assert_allclose(values, X[:2, 0], atol=1e-6)
    FRAME.assign(kind=FRAME.kind.mask(FRAME.id == 5)).to_parquet("y")
    with pytest.raises(ValueError, match="y:kind has no label at row 5"):
        by_class(X, "y:kind")
    with pytest.raises(ValueError, match="x:kind has 120 labels for 119 rows"):
        by_class(X[1:], "x:kind")
    clouds = X.reshape(4, 30, 6)
    for i in 0, 1:
        write_hdf5(f"{i}.h5", clouds=clouds[2 * i : 2 * i + 2])
    found, expected = (hullscope.batched.intrinsic_dimension(x, k=5) for x in ("?.h5", clouds))
    assert [each.value for each in found] == [each.value for each in expected]


def test_a_lazy_frame_is_collected():
    x = np.random.default_rng(0).normal(size=(60, 6))
    for frame in pl.DataFrame({"emb": x}), pl.DataFrame(x):
        lazy = hullscope.intrinsic_dimension(frame.lazy())
        assert lazy.value == hullscope.intrinsic_dimension(x).value
