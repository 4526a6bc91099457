"""Files that pyarrow, pandas, Polars, h5py and PyTorch wrote give back the rows that went in."""

import gzip
import json
import os
import pickle
import subprocess
import sys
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
from program import PROGRAM, expect_refusal, expect_rows, report, run

X = np.random.default_rng(0).normal(size=(120, 6)).astype("f4")
KINDS = np.random.default_rng(1).choice(["cat", "dog", "émeu"], len(X))
CODES = np.unique(KINDS, return_inverse=True)[1]
FRAME = pd.DataFrame({"id": range(len(X)), "kind": KINDS, "emb": list(X)})
FEATURES = pd.DataFrame(X, columns=list("abcdef"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HULLSCOPE_PYTHON", sys.executable)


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


def test_the_command_decodes_through_python():
    FRAME.to_parquet("x")
    described = expect_rows("x", X)
    assert (described["format"], described["array"]) == ("parquet", "emb")
    FEATURES.assign(breed=CODES).to_parquet("x")
    found = report("dimension", "x", "--labels=x:breed", "--k=5")["by_class"]
    assert [(each["label"], each["result"]["value"]) for each in found] == by_class(X, CODES)
    assert by_class("x", "x:breed") == by_class(X, CODES)
    write_hdf5("y", x=X)
    expect_rows("y", X)
    pq.write_table(pa.table({"emb": [[1.0], None]}), "x")
    expect_refusal("x", "has a null vector at row 1")


def test_a_missing_library_is_named(monkeypatch):
    FRAME.to_parquet("a")
    write_hdf5("b", x=X)
    torch.save(torch.tensor(X), "c")
    FRAME.to_json("d", orient="records", lines=True)
    Path("hide").mkdir()
    Path("hide/h5py.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", "hide", prepend=os.pathsep)
    expect_refusal("b", "needs h5py: pip install 'hullscope[hdf5]'")
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(ImportError, match=r"b needs h5py: pip install 'hullscope\[hdf5\]'"):
        hullscope.read("b")
    monkeypatch.setenv("HULLSCOPE_PYTHON", "false")
    assert "false ended with status 1" in run("dimension", "a").stderr
    monkeypatch.delenv("HULLSCOPE_PYTHON")
    for path, extra in zip("abcd", ["arrow", "hdf5", "torch", "arrow"], strict=True):
        expect_refusal(path, f"pip install 'hullscope[{extra}]'")


def test_rows_larger_than_the_limit_go_to_a_file_that_has_no_name(run_python, monkeypatch):
    x = np.random.default_rng(0).integers(0, 9, (30_000, 512)).astype("f4")
    vectors = pa.FixedSizeListArray.from_arrays(x.ravel(), 512)
    pq.write_table(pa.table({"emb": vectors}), "x", compression=None)
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", "scratch")
    printed = run_python("""
        import os, resource, hullscope, numpy, pyarrow
        rows = hullscope.read("x", memory_limit=64 << 20)
        print(pyarrow.default_memory_pool().max_memory(), numpy.asarray(rows).sum(dtype=int))
        print("scratch/" in open("/proc/self/maps").read(), len(os.listdir("scratch")))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        try:
            hullscope.read("x", memory_limit=64 << 20)
        except ValueError as error:
            print("TMPDIR" in str(error))
    """).split()
    assert int(printed[0]) < x.nbytes / 4
    assert printed[1:] == [str(x.sum(dtype=int)), "True", "0", "True"]


def test_a_file_that_shrinks_ends_the_command_with_a_message():
    np.save("x.npy", np.random.default_rng(0).normal(size=(200_000, 32)).astype("f4"))
    command = [PROGRAM, "dimension", "x.npy", "--device=cpu", "--threads=2", "--local=out.npy"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while "x.npy" not in Path(f"/proc/{process.pid}/maps").read_text():
            assert process.poll() is None
        os.truncate("x.npy", 4096)
        message = process.stderr.read()
    assert process.returncode == 2
    assert "x.npy shrank during the run" in message
    assert [path.name for path in Path().iterdir()] == ["x.npy"]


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


def test_a_saved_list_of_records_has_a_row_for_each(tmp_path):
    x = torch.from_numpy(np.random.default_rng(0).normal(size=(60, 6)))
    path = tmp_path / "records.pt"
    torch.save([{"emb": row, "label": at % 2} for at, row in enumerate(x)], path)
    np.testing.assert_array_equal(hullscope.read(path), x.numpy())
    result = hullscope.intrinsic_dimension(path, labels=f"{path}:label")
    assert result.by_class[1].value == hullscope.intrinsic_dimension(x[1::2]).value


def test_a_lazy_frame_is_collected():
    x = np.random.default_rng(0).normal(size=(60, 6))
    for frame in pl.DataFrame({"emb": x}), pl.DataFrame(x):
        lazy = hullscope.intrinsic_dimension(frame.lazy())
        assert lazy.value == hullscope.intrinsic_dimension(x).value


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
