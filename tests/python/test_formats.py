"""Files that pyarrow, pandas, Polars, h5py and PyTorch wrote give back the rows that went in."""

import gzip
import json
import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import hullscope
from format_samples import (
    CODES,
    FEATURES,
    FRAME,
    KINDS,
    LISTS,
    WRITERS,
    X,
    by_class,
    expect,
    refused,
    write_arrow,
    write_hdf5,
)
from program import expect_rows

pytestmark = pytest.mark.usefixtures("own_folder")


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("lists", LISTS)
def test_a_column_of_vectors_keeps_its_values_and_type(writer, lists):
    for stored, held in ("f2", "f2"), ("f4", "f4"), ("f8", "f8"), ("u1", "f4"), ("i8", "f8"):
        x = (abs(X) * 70).astype(stored)
        WRITERS[writer](pa.table({"text": KINDS, "emb": LISTS[lists](x), "n": CODES}), "x")
        expect("x", x.astype(held), memory_limit=4000)


def test_a_name_picks_among_columns_of_vectors():
    FRAME.assign(other=list(-X), words=[["a"]] * len(X)).to_parquet("x")
    refused("x", "x holds 2 columns; pick one as FILE:NAME from 'emb', 'other'$")
    refused("x:none", "has no column 'none'; it has 'id', 'kind'")
    refused("x:kind", "x:kind holds .*string in column 'kind', not real numbers")
    expect("x:other", -X)
    expect("x:other", -X[:, [4, 1]], "4,1")
    pl.DataFrame({"m": [{"v": row, "n": 1} for row in X.tolist()]}).write_parquet("x")
    expect("x:m.v", X.astype(float))
    pl.DataFrame({"kind": pl.Series(KINDS, dtype=pl.Categorical)}).write_ipc("y")
    assert by_class(X, "y") == by_class(X, KINDS)


def test_a_column_for_each_feature_follows_the_rules_for_text():
    frame = FEATURES.assign(flag=X[:, 0] > 0, label=CODES, id=CODES, kind=KINDS)
    frame = frame.set_index(pd.Index(np.arange(len(X)) ** 2, name="key"))
    frame.assign(when=pd.Timestamp(2020, 1, 1)).to_parquet("x")
    expect("x", np.c_[X, X[:, 0] > 0])
    read = hullscope.read("x")
    assert read.column_names == (*"abcdef", "flag")
    assert [*read.left_out.values()] == ["labels", "an index", "text", "not numbers", "an index"]
    expect("x", np.c_[X[:, 2], CODES], ["c", "lab*"])
    expect("x:b", X[:, [1]])
    wide = pd.DataFrame(np.tile(X, 25)).add_prefix("e").assign(count=np.uint8(CODES + 200))
    wide.to_parquet("wide", row_group_size=50)
    expect("wide", wide.to_numpy("f4"))
    FEATURES.assign(d=FEATURES.d.mask(FEATURES.index == 77)).to_parquet("x")
    refused("x", "x has a null at row 77 of column 'd'")


def test_python_matches_the_columns_of_files_by_name():
    FEATURES.to_parquet("train")
    FEATURES[list("fedcba")].to_csv("test.csv")
    assert hullscope.knn("train", 1, "test.csv").distances.max() == 0
    assert hullscope.knn(FEATURES[list("bacdef")], 1, "train").distances.max() == 0


@pytest.mark.parametrize("writer", [*WRITERS, "jsonl"])
@pytest.mark.parametrize(
    ("odd", "message"),
    [
        (None, "has a null vector at row {} of column 'emb'"),
        ([1.0, None, 1, 1, 1, 1], "has a null value at row {}"),
        ([1.0] * 5, "has a vector of 5 values at row {} .* before it have 6"),
        ([], "has a vector of 0 values at row {}"),
    ],
    ids=["null", "null value", "short", "empty"],
)
def test_a_null_or_ragged_vector_is_named_by_file_and_row(writer, odd, message):
    write = WRITERS.get(writer, lambda table, path: pl.from_arrow(table).write_ndjson(path))
    for row in 0, 50, 119:
        vectors = X.tolist()
        write(pa.table({"emb": vectors}), "part-0")
        vectors[row] = odd
        write(pa.table({"emb": vectors}), "part-1")
        refused("part-*", "^part-1 " + message.format(row))


def test_shards_and_folders():
    Path("set/deep").mkdir(parents=True)
    for i, rows in enumerate(np.array_split(np.arange(len(X)), 11), 1):
        FRAME.iloc[rows].to_parquet(f"set/part-{i}.parquet", row_group_size=4)
    FRAME[:0].to_parquet("set/part-0.parquet")
    Path("set/_SUCCESS").touch()
    FRAME.to_parquet("set/deep/.hidden.parquet")
    for source in "set", "set/:emb", "set/*.parquet", "set/part-*:emb":
        expect(source, X, threads=3)
    assert by_class("set", "set:kind") == by_class(X, "set/*.parquet:kind") == by_class(X, KINDS)
    np.save("set/part-12.npy", X)
    refused("set/part-*", "part-12.npy is not a Parquet file, unlike set/part-0.parquet")
    FRAME.rename(columns={"emb": "e"}).to_parquet("set/part-12.parquet")
    refused("set", "part-12.parquet has no column 'emb'")
    Path("set/part-12.parquet").write_bytes(Path("set/part-1.parquet").read_bytes()[:-9])
    refused("set", "part-12.parquet cannot be read")
    Path("set/part-12.parquet").write_bytes(b"")
    refused("set", "part-12.parquet is empty")


def test_a_saved_hugging_face_dataset():
    """The layout is that of `save_to_disk`, whose library is too large to install for tests."""
    for split, frame in ("train", FRAME), ("test", FRAME[::-1]):
        Path("set", split).mkdir(parents=True)
        files = ["data-00000-of-00002.arrow", "data-00001-of-00002.arrow"]
        for name, part in zip(
            [*files, "cache-1.arrow"], [frame[:70], frame[70:], frame], strict=True
        ):
            write_arrow(pa.Table.from_pandas(part), Path("set", split, name))
        state = {"_data_files": [{"filename": name} for name in files]}
        Path("set", split, "state.json").write_text(json.dumps(state))
    Path("set/dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    refused("set", "set holds 2 splits; pick one as FILE:NAME from 'train', 'test'")
    for source in "set/test", "set:test", "set:test/emb", "set/test:emb":
        expect(source, X[::-1])
    Path("set/dataset_dict.json").write_text('{"splits": ["train"]}')
    assert by_class("set", "set:kind") == by_class(X, KINDS)


def test_json_lines():
    x = np.r_[np.ones((110, 6)), X]
    # JSON writes a whole float as an integer, and other fields may change their type.
    lines = [
        json.dumps(
            {"meta": i if i % 2 else "a", "out": {"emb": [int(v) if v == 1 else v for v in row]}}
        )
        for i, row in enumerate(x.tolist())
    ]
    Path("x").write_text("\ufeff" + "\r\n".join(lines) + "\n\n")
    expect("x", x, memory_limit=4000)
    Path("x.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    expect("x.jsonl.gz:out.emb", x)
    for line in 3, 200:
        Path("x").write_text("\n".join([*lines[: line - 1], lines[0][:-9], *lines[line:]]))
        refused("x", f"line {line}\\b")
    FEATURES.assign(label=CODES).to_json("x", orient="records", lines=True, double_precision=15)
    np.testing.assert_allclose(hullscope.read("x"), X, atol=1e-14)
    assert [label for label, _ in by_class("x", "x")] == [label for label, _ in by_class(X, CODES)]


@pytest.mark.parametrize(
    "layout",
    [{}, {"compression": "gzip"}, {"chunks": (120, 1, 1)}, {"dtype": ">f4"}, {"chunks": (7, 2, 3)}],
    ids=str,
)
def test_hdf5_in_every_layout(layout):
    for i, part in enumerate(np.split(X, [0, 50])):
        with h5py.File(f"{i}.h5", "w", userblock_size=512 * (i == 0)) as file:
            file.create_dataset(
                "a/b",
                data=part.reshape(-1, 2, 3),
                maxshape=(None, 2, 3) if "chunks" in layout else None,
                **layout,
            )
            file["label"] = np.split(KINDS, [0, 50])[i].astype(object).astype(h5py.string_dtype())
    for source in "?.h5", "[12].h5:a/b", "[12].h5:/a/b":
        expect(source, X, memory_limit=1000)
    assert by_class("?.h5", "?.h5") == by_class(X, KINDS)


def test_hdf5_names_and_vectors_of_variable_length():
    write_hdf5("x", train=X, test=(X * 9).astype("i1"), note="text")
    refused("x", "holds 2 arrays; pick one as FILE:NAME from 'test', 'train'")
    refused("x:note", "not rows of real numbers")
    expect("x:test", (X * 9).astype("i1").astype("f4"))
    with h5py.File("y", "w") as file:
        vectors = file.create_dataset("v", len(X), h5py.vlen_dtype("f4"))
        for row, vector in enumerate(X):
            vectors[row] = vector
    expect("y", X)
    with h5py.File("y", "a") as file:
        file["v"][99] = X[0, :2]
    refused("y", "y has a vector of 2 values at row 99")


def test_what_pytorch_saves():
    tensor = torch.tensor(X, requires_grad=True)
    saved = [
        tensor,
        {"x": tensor, "epoch": 3},
        list(tensor),
        list(tensor[:, None]),
        tensor.T.contiguous().T,
    ]
    for contents in saved:
        torch.save(contents, "x")
        expect("x", X)
    for dtype in torch.bfloat16, torch.float8_e4m3fn:
        torch.save(tensor.to(dtype), "x")
        expect("x", tensor.to(dtype).float().detach().numpy())
    torch.save({"train": (tensor, torch.tensor(CODES)), "test": -tensor, "y": KINDS.tolist()}, "x")
    refused("x", "pick one as FILE:NAME from 'train.0', 'test'")
    assert by_class("x:train.0", "x:train.1") == by_class(X, CODES)
    assert by_class("x:train.0", "x:y") == by_class(X, KINDS)
    torch.save([*tensor, tensor[0, :2]], "x")
    refused("x", "x has a vector of 2 values at row 120")


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_nothing_is_unpickled_as_code():
    for archive in True, False:
        torch.save(
            [torch.tensor(X), MakesAFolder()], "x.pt", _use_new_zipfile_serialization=archive
        )
        refused("x.pt", "(could|can) run code")
    Path("x.pt").write_bytes(pickle.dumps(MakesAFolder()))
    refused("x.pt", "can run code")
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("path", "dtype"),
    [("x.fbin", "f4"), ("x.f16bin", "f2"), ("x.u8bin", "u1"), ("x.i8bin", "i1"), ("x.ibin", "i4")],
)
def test_fbin_and_its_kin_need_no_python(path, dtype, monkeypatch):
    monkeypatch.delenv("HULLSCOPE_PYTHON")
    x = (X * 30).astype(int).astype(dtype)
    whole = np.uint32(x.shape).tobytes() + x.tobytes()
    Path(path).write_bytes(whole)
    assert expect_rows(path, x)["format"] == "bin"
    for damaged, cause in (
        (whole[:-1], "truncated"),
        (whole[:5], "header"),
        (whole * 2, "more than"),
    ):
        Path(path).write_bytes(damaged)
        refused(path, cause)


@pytest.mark.parametrize("suffix", ["parquet", "feather", "jsonl"])
def test_vectors_written_as_text_are_the_rows_and_not_the_numbers_beside_them(tmp_path, suffix):
    x = np.random.default_rng(0).normal(size=(150, 6))
    path = tmp_path / f"export.{suffix}"

    def write(cells):
        frame = pd.DataFrame({"title": "[draft]", "emb": cells, "score": x[:, 0]})
        if suffix == "jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{suffix}")(path)

    cells = [str(row) for row in x.tolist()]
    write(cells)
    np.testing.assert_array_equal(hullscope.read(path), x)
    np.testing.assert_array_equal(hullscope.read(f"{path}:emb"), x)
    assert hullscope.read(path, columns="score").shape == (150, 1)
    for cell, cause in [(None, "null vector"), ("[1, 2]", "2 values"), ("[1 ... 2]", "no vector")]:
        write([*cells[:130], cell, *cells[131:]])
        with pytest.raises(ValueError, match=f"{cause}.* at row 130 of column 'emb'"):
            hullscope.read(path)


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
@pytest.mark.parametrize("pack", [np.ndarray.tobytes, lambda row: [{"element": v} for v in row]])
def test_packed_vectors_are_refused_and_not_passed_over(tmp_path, suffix, pack):
    x = np.random.default_rng(0).normal(size=(50, 32)).astype(np.float32)
    path = tmp_path / f"export.{suffix}"
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "hash": [row[:16].tobytes() for row in x]})
    getattr(frame, f"to_{suffix}")(path)
    np.testing.assert_array_equal(hullscope.read(path), x[:, :2])

    getattr(frame.assign(emb=[pack(row) for row in x]), f"to_{suffix}")(path)
    with pytest.raises(ValueError, match=r"in column 'emb', not real numbers.*name the columns"):
        hullscope.read(path)
    np.testing.assert_array_equal(hullscope.read(path, columns="a,b"), x[:, :2])


def test_dates_that_python_cannot_hold_are_left_unread(tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 2))
    never = pa.array(np.full(50, 2**31 - 1, np.int32), pa.date32())
    pq.write_table(pa.table({"a": x[:, 0], "b": x[:, 1], "until": never}), tmp_path / "x.parquet")
    np.testing.assert_array_equal(hullscope.read(tmp_path / "x.parquet"), x)


def test_a_saved_list_of_records_has_a_row_for_each(tmp_path):
    x = torch.from_numpy(np.random.default_rng(0).normal(size=(60, 6)))
    path = tmp_path / "records.pt"
    torch.save([{"emb": row, "label": at % 2} for at, row in enumerate(x)], path)
    np.testing.assert_array_equal(hullscope.read(path), x.numpy())
    result = hullscope.intrinsic_dimension(path, labels=f"{path}:label")
    assert result.by_class[1].value == hullscope.intrinsic_dimension(x[1::2]).value


def test_labels_may_be_the_column_that_divides_a_table_into_folders():
    FRAME.to_parquet("table", partition_cols=["kind"])
    result = hullscope.intrinsic_dimension("table", k=5, labels="table:kind")
    assert set(result.by_class) == set(KINDS)
    for kind, own in result.by_class.items():
        assert own.value == hullscope.intrinsic_dimension(X[kind == KINDS], k=5).value


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_has_a_row_for_each_item(tmp_path, indent):
    rows, path = np.random.default_rng(0).normal(size=(30, 4)), tmp_path / "rows.json"
    for items in rows.tolist(), [{"id": 1, "embedding": row} for row in rows.tolist()]:
        path.write_text(json.dumps(items, indent=indent))
        np.testing.assert_array_equal(hullscope.read(path), rows)
    path.write_text(json.dumps(rows.tolist())[:-9])
    with pytest.raises(ValueError, match="is not one JSON array"):
        hullscope.read(path)
