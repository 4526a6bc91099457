"""Turns what is not yet an array into one: files, columns of vectors, and arrays that are not in
memory. This happens once in a call, before anything else looks at the rows.
"""

import math
import mmap
import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._decoders._store import Fault, Limits, Part, held_type, store
from ._decoders._vectors import is_vector, stack_vectors
from ._files import FileRows
from ._options import Array
from ._shard_list import ShardList, as_shards, is_path

LABEL_OPTIONS = ("labels", "test_labels")


def opened(x: Array, name: str, options: Mapping[str, Any] | None = None) -> Array:
    """`x` in a form whose rows can be viewed. Anything that already is one is returned as it is.

    `name` is for messages. `options` are the call's: its limits hold here too, and a file's column
    that it takes as labels is not measured.
    """
    options = options or {}
    if is_path(x):
        labels = [os.fsencode(options[key]) for key in LABEL_OPTIONS if is_path(options.get(key))]
        keys = "memory_limit", "threads", "targets"
        keywords = {key: options[key] for key in keys if options.get(key) is not None}
        return FileRows(os.fsencode(x), [], labels, keywords)
    if is_from("polars", "LazyFrame", x):
        x = x.collect()
    if shards := as_shards(x):
        return shards._mapped(lambda shard, at: opened(shard, f"shard {at} of {name}", options))
    try:
        if is_from("datasets", "Dataset", x) or _is_dataset_column(x):
            return _decoded(_dataset_part(x), options)
        if (vectors := _vectors_in(x)) is not None:
            return _as_matrix(vectors)
        if part := _sliced_part(x, options):
            return _decoded(part, options)
    except Fault as fault:
        raise ValueError(f"{name} {fault}") from fault
    return x


def files_of(x: Array) -> list[tuple[bytes, bytes]]:
    """The files that hold rows of `x`, each with the NAME that picks them, or an empty one."""
    files = []
    for shard in shards._shards if (shards := as_shards(x)) else [x]:
        if is_file(shard):
            source = shard._source if isinstance(shard, FileRows) else os.fsencode(shard)
            paths, name = _core.source_files(source)
            files += [(path, name) for path in paths]
    return files


def is_file(x: object) -> bool:
    return is_path(x) or isinstance(x, FileRows)


def is_from(module: str, class_name: str, x: object) -> bool:
    """Whether `x` is of that class, without importing its module."""
    return isinstance(x, getattr(sys.modules.get(module), class_name, ()))


def _is_arrow(x: object) -> bool:
    return is_from("pyarrow", "Array", x) or is_from("pyarrow", "ChunkedArray", x)


def _vectors_in(x: Any) -> Any:
    """`x` if it is a column of vectors, or such a column of a table, or else None."""
    if is_from("pandas", "DataFrame", x):
        objects = [at for at, dtype in enumerate(x.dtypes) if dtype.kind == "O"]
        columns = [(x.columns[at], x.iloc[:, at]) for at in objects]
    elif is_from("polars", "DataFrame", x):
        columns = [(column.name, column) for column in x]
    elif is_from("pyarrow", "Table", x) or is_from("pyarrow", "RecordBatch", x):
        columns = list(zip(x.schema.names, x.columns, strict=True))
    else:
        return x if _holds_vectors(x) else None
    found = [(label, column) for label, column in columns if _holds_vectors(column)]
    _refuse_several([label for label, _ in found])
    return found[0][1] if found else None


def _refuse_several(labels: list[Any]) -> None:
    if len(labels) > 1:
        listed = ", ".join(map(repr, labels))
        raise Fault(f"has {len(labels)} columns of vectors; pass one of {listed}")


def _holds_vectors(x: Any) -> bool:
    if _is_arrow(x):
        from ._decoders._columns import holds

        return holds(x.type) == "vectors"
    if is_from("polars", "Series", x):
        inner = x.dtype
        while hasattr(inner, "inner"):
            inner = inner.inner
        return inner != x.dtype and (inner.is_numeric() or str(inner) == "Boolean")
    if not (is_from("pandas", "Series", x) or is_from("numpy", "ndarray", x)):
        return False
    if x.ndim != 1 or x.dtype.kind != "O":
        return False
    # The first item that is not missing tells, and a vector's first value whether it has numbers.
    first: Any = next((item for item in x if is_vector(item) or isinstance(item, str)), None)
    if not is_vector(first):
        return False
    while is_vector(first) and len(first):
        first = first[0]
    return not isinstance(first, str | bytes | dict)


def _as_matrix(vectors: Any) -> Array:
    """Arrow's values are viewed where they lie, unless they need converting."""
    import numpy as np

    if is_from("polars", "Series", vectors):
        try:
            vectors = vectors.to_arrow()
        except ImportError:
            return stack_vectors(None if item is None else item.to_numpy() for item in vectors)
    elif hasattr(getattr(vectors, "dtype", None), "pyarrow_dtype"):
        vectors = vectors.array.__arrow_array__()
    if not _is_arrow(vectors):
        return stack_vectors(vectors)
    from ._decoders._columns import as_matrix

    parts: list[_core.Rows] = []
    first, width = 0, None
    for chunk in filter(len, getattr(vectors, "chunks", [vectors])):
        block = as_matrix(chunk, first, width)
        first, width = first + len(block), block.shape[1]
        block = np.require(block, held_type(block.dtype), "A")
        parts.append(_core.Rows(block, "a column", False))
    return _core.Rows.of_shards(parts, [""] * len(parts)) if parts else np.empty((0, 0))


def _is_dataset_column(x: Any) -> bool:
    return is_from("datasets", "Column", x) and is_from("datasets", "Dataset", x.source)


def _dataset_part(x: Any) -> Part:
    """The vectors of a Hugging Face dataset, in its own order, which a shuffle may have changed."""
    from ._decoders import _columns

    dataset = x.source if _is_dataset_column(x) else x
    types = dict(zip(dataset.data.schema.names, dataset.data.schema.types, strict=True))
    vectors = [name for name, kind in types.items() if _columns.holds(kind) == "vectors"]
    names = [x.column_name] if dataset is not x else vectors
    _refuse_several(names)
    if not names:
        raise Fault("has no column of vectors; pass its to_pandas() to measure its other columns")
    descr = _columns.descr_of(types, names)
    tables = dataset.select_columns(names).with_format("arrow")
    runs = [(0, lambda width: _columns.as_blocks(tables.iter(1024), names, 0, width))]
    return Part(descr, len(dataset), list(runs), most_bytes=8 * dataset.data.nbytes)


def _sliced_part(x: Any, options: Mapping[str, Any]) -> Part | None:
    """The rows of an array that gives them only a slice at a time, as h5py's, Zarr's and Dask's do.

    It is None for anything that NumPy can view, or that is small enough for NumPy to read whole.
    """
    import numpy as np

    known = ("__dlpack__", "__array_interface__", "__arrow_c_stream__", "iloc", "columns", "keys")
    if isinstance(x, list | tuple | range | bytes | memoryview | ShardList):
        return None
    if any(hasattr(type(x), mark) for mark in known) or not hasattr(x, "__getitem__"):
        return None
    limits = Limits(options.get("memory_limit"))
    try:
        rows = int(x.shape[0] if hasattr(x, "shape") else len(x))
        sample = np.asarray(x[0:1])
    except (TypeError, LookupError, ValueError, AttributeError):
        return None
    if sample.dtype.kind not in "biuf" or sample.shape[:1] != (1,):
        return None
    if hasattr(x, "__array__") and rows * sample.nbytes <= limits.in_memory_bytes:
        return None
    # A slice is made of whole chunks, if the array says how tall they are.
    chunk = (getattr(x, "chunks", None) or [1])[0]
    chunk = chunk[0] if isinstance(chunk, tuple) else chunk
    step = math.ceil(limits.block_bytes / max(sample.nbytes, 1) / chunk) * chunk

    def slices(_: int | None) -> Iterator[Any]:
        for first in range(0, rows, step):
            block = x[first : min(first + step, rows)]
            if np.ma.is_masked(block):
                raise Fault("has masked values")
            if isinstance(block, list) and is_vector(block[0]):
                block = stack_vectors(block, first, sample.size)
            block = np.asarray(block)
            yield block.reshape(len(block), -1)

    # Without a type of its own, the first row's whole numbers say nothing of the others'.
    descr = held_type(sample.dtype) if hasattr(x, "dtype") or sample.dtype.kind == "f" else "=f8"
    return Part(descr, rows, [(0, slices)], list(sample.shape[1:]) or [1])


def _decoded(part: Part, options: Mapping[str, Any]) -> Any:
    import numpy as np

    stored = store([part], Limits(options.get("memory_limit"), 1))
    with stored.file as file:
        if not math.prod(stored.shape):
            return np.empty(stored.shape, stored.descr)
        values = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return np.frombuffer(values, stored.descr).reshape(stored.shape)
