"""The process around the decoders: the command's child, missing libraries, memory and signals."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import hullscope
from format_samples import CODES, FEATURES, FRAME, X, by_class, write_hdf5
from program import PROGRAM, expect_refusal, expect_rows, report, run

pytestmark = pytest.mark.usefixtures("own_folder")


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
