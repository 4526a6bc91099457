"""The rows that the tests of file formats save, and the means to save and check them."""

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hullscope

X = np.random.default_rng(0).normal(size=(120, 6)).astype("f4")
KINDS = np.random.default_rng(1).choice(["cat", "dog", "émeu"], len(X))
CODES = np.unique(KINDS, return_inverse=True)[1]
FRAME = pd.DataFrame({"id": range(len(X)), "kind": KINDS, "emb": list(X)})
FEATURES = pd.DataFrame(X, columns=list("abcdef"))


def expect(source, expected, *columns, **options):
    found = np.asarray(hullscope.read(source, *columns, **options))
    np.testing.assert_array_equal(found, expected, strict=True)


def refused(source, message):
    with pytest.raises(ValueError, match=message):
        hullscope.read(source)


def by_class(x, labels):
    found = hullscope.intrinsic_dimension(x, k=5, labels=labels).to_dict()["by_class"]
    return [(each["label"], each["result"]["value"]) for each in found]


def write_arrow(table, path, open_writer=pa.ipc.new_stream, **options):
    with open_writer(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, 50)


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


WRITERS = {
    "parquet": lambda table, path: pq.write_table(table, path, row_group_size=25),
    "stream": write_arrow,
    "feather": lambda table, path: write_arrow(table, path, pa.ipc.new_file, compression="lz4"),
}
LISTS = {
    "variable": lambda x: pa.ListArray.from_arrays(range(0, x.size + 1, 6), x.ravel()),
    "large": lambda x: pa.LargeListArray.from_arrays(range(0, x.size + 1, 6), x.ravel()),
    "fixed": lambda x: pa.FixedSizeListArray.from_arrays(x.ravel(), 6),
    "nested": lambda x: pa.FixedSizeListArray.from_arrays(
        pa.ListArray.from_arrays(range(0, x.size + 1, 3), x.ravel()), 2
    ),
    "tensor": lambda x: pa.FixedShapeTensorArray.from_numpy_ndarray(x.reshape(-1, 2, 3)),
}
