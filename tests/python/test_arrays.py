"""Every kind of array gives the answer of its values."""

import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import torch

import hullscope
from hullscope._arrays import as_rows

# Small whole numbers, which every type holds exactly.
VALUES = np.random.default_rng(0).integers(0, 100, (60, 6)).astype(np.float64)
TENSOR = torch.from_numpy(VALUES)


def assert_reads_as(array, values=VALUES):
    found, expected = hullscope.knn(array, 5), hullscope.knn(np.array(values, order="C"), 5)
    np.testing.assert_array_equal(found.distances, expected.distances)
    np.testing.assert_array_equal(found.indices, expected.indices)


class BareProducer:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def in_records():
    records = np.zeros(len(VALUES), [("flag", "u1"), ("row", "f8", 6)])
    records["row"] = VALUES
    return records["row"]


@pytest.mark.parametrize(
    "dtype", ["f4", "f2", "i1", "u2", "i4", "u8", "g", ">f4", ">i4", "O", ml_dtypes.bfloat16]
)
def test_numpy_types(dtype):
    assert_reads_as(VALUES.astype(dtype))


@pytest.mark.parametrize("name", ["float32", "float16", "bfloat16", "uint8", "int32"])
def test_torch_and_jax_types(name):
    assert_reads_as(TENSOR.to(getattr(torch, name)))
    assert_reads_as(jnp.asarray(VALUES, name))


@pytest.mark.parametrize("convert", [np.asarray, torch.from_numpy, jnp.asarray])
def test_booleans_and_wide_integers_are_exact(convert):
    assert_reads_as(convert(VALUES > 50), VALUES > 50)
    assert_reads_as(convert(VALUES.astype(np.int32) + 2**30))


CONTAINERS = {
    "list": VALUES.tolist,
    "list of tensors": lambda: list(TENSOR),
    "frame": lambda: pd.DataFrame(VALUES),
    "mixed frame": lambda: pd.DataFrame(VALUES).astype({0: "Int64", 1: "float32"}),
    "fortran": lambda: np.asfortranarray(VALUES),
    "negative strides": lambda: VALUES[::-1, ::-1].copy()[::-1, ::-1],
    "steps": lambda: VALUES.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "unaligned records": in_records,
    "three axes": lambda: np.asfortranarray(VALUES.reshape(60, 2, 3)),
    "tensor with steps": lambda: TENSOR.repeat_interleave(2, 1)[:, 1::2],
    "transposed tensor": lambda: TENSOR.T.contiguous().T,
    "four-axis tensor": lambda: TENSOR.reshape(60, 3, 2, 1).permute(0, 2, 1, 3),
    "requires grad": lambda: TENSOR.clone().requires_grad_() * 1,
    "three-axis jax": lambda: jnp.asarray(VALUES).reshape(60, 3, 2),
    "bare DLPack": lambda: BareProducer(VALUES),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_containers_and_layouts(name):
    assert_reads_as(CONTAINERS[name]())


def test_one_axis_is_one_column_and_strides_may_be_zero():
    assert_reads_as(VALUES[:, 0], VALUES[:, :1])
    assert_reads_as(np.broadcast_to(VALUES[:, :1], (60, 4)), 2 * VALUES[:, :1])


def test_a_lazily_negated_tensor_has_its_sign():
    negated = torch.complex(TENSOR, -TENSOR).conj().imag
    assert hullscope.knn(VALUES, 1, negated).distances.max() == 0


def test_a_read_only_memory_map(tmp_path):
    np.save(tmp_path / "rows.npy", VALUES)
    assert_reads_as(np.load(tmp_path / "rows.npy", mmap_mode="r"))


@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16"])
def test_rows_are_read_where_they_lie(name):
    # A search ends by reading the caller's values, so it sees a change that a copy would hide.
    for train in VALUES.astype(name), TENSOR.to(getattr(torch, name), copy=True):
        reference = hullscope.Reference(as_rows(train, "train"))
        assert reference.knn(60, VALUES[:1]).distances[0, 0] == 0
        train[0, 0] += 1
        assert reference.knn(60, VALUES[:1]).distances[0, 0] == 1


@pytest.mark.parametrize("kind", [np.array, torch.tensor, pd.DataFrame])
def test_a_reference_follows_rows_that_are_overwritten(kind):
    train = kind(np.random.default_rng(0).normal(size=(5000, 3)))
    reference = hullscope.Reference(train)
    queries = [[0, 0, 0], [50, 50, 50]]
    assert reference.hull_membership(queries).inside.tolist() == [True, False]
    prepared = reference._source
    reference.knn(1, queries)
    assert reference._source is prepared
    getattr(train, "iloc", train)[:2500] += 100
    assert reference.hull_membership(queries).inside.tolist() == [True, True]


REFUSED = {
    "no axes": 3.0,
    "NoneType": None,
    "inhomogeneous": [[1, 2], [3]],
    "complex128, not real": VALUES * 1j,
    "complex64, not real": TENSOR.to(torch.complex64),
    "not real numbers": [["a", "b"]],
    "such as str, in column 'name'": pd.DataFrame({"x": [1.0], "name": ["a"]}),
    "masked": np.ma.masked_greater(VALUES, 90),
    "sparse": TENSOR.to_sparse(),
    "meta": TENSOR.to("meta"),
    "no rows": np.empty((0, 3, 2)),
    "no columns": torch.empty(5, 0),
    "(?i)nan": [[0.0], [np.nan]],
    "must hold float64": BareProducer(VALUES.astype(int)),
    "must have 2 axes": BareProducer(VALUES[0]),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_not_rows_is_refused_with_the_cause(message):
    with pytest.raises(ValueError, match=message):
        hullscope.knn(REFUSED[message], 1)
