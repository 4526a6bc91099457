"""Parquet files, and Arrow's files and streams, through pyarrow."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from . import _columns
from ._store import Fault, Part

IS_TABLE = True

# Fewer rows at a time would spend longer in Python than in decoding, with a column a feature.
_ROWS_PER_COLUMN = 4096
_SAMPLED_ROWS = 100


def contents(path: str) -> tuple[dict[str, str], bool]:
    """What each column holds, and whether the file may have rows."""
    schema, metadata = _describe(path)
    types = _columns.column_types(schema)
    found = {name: _columns.holds(kind) for name, kind in types.items()}
    # pandas records which columns it made of an index. It stores no column for a range.
    for index in json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", []):
        if isinstance(index, str) and index in found:
            found[index] = "an index"
    found = _columns.with_encoded_vectors(found, types, partial(_first_cell, path, metadata))
    return found, metadata is None or metadata.num_rows > 0


def rows(path: str, names: list[str], block_bytes: int) -> Part:
    schema, metadata = _describe(path)
    if metadata is not None and not metadata.num_rows:
        return Part("=f4", 0, [])
    types = _columns.column_types(schema)
    _columns.require_columns(types, names)
    is_text = len(names) == 1 and _columns.holds(types[names[0]]) == "text"
    written = _columns.written_width(_first_cell(path, metadata, names[0])) if is_text else 0
    descr = "=f8" if written else _columns.descr_of(types, names)
    if metadata is None:
        run = partial(_decode_batches, path, names, block_bytes)
        return Part(descr, None, [(0, run)], most_bytes=_guess_bytes(path))
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    firsts = [0, *accumulate(group.num_rows for group in groups)]
    # Counting the values of every column overstates a row, which only makes the blocks smaller.
    largest = max(groups, key=lambda group: group.num_rows)
    values = sum(largest.column(at).num_values for at in range(largest.num_columns))
    values += written * largest.num_rows
    size = values * int(descr[-1]) * firsts[-1] // largest.num_rows
    step = max(block_bytes * firsts[-1] // max(size, 1), 1 if len(names) == 1 else _ROWS_PER_COLUMN)

    def decode(group: int, width: int | None) -> Iterator[Any]:
        with _parquet(path, metadata, len(names)) as file:
            batches = file.iter_batches(step, [group], names, use_threads=False)
            yield from _columns.as_blocks(batches, names, firsts[group], width)

    runs = [(firsts[at], partial(decode, at)) for at in range(len(groups))]
    return Part(descr, firsts[-1], list(runs), most_bytes=size)


def labels(path: str, name: str, partition: str | None = None) -> Any:
    """`partition` is the column's value by the file's folder, for a file that does not store it."""
    schema, metadata = _describe(path)
    if metadata is not None and not metadata.num_rows:
        return _columns.as_labels([], name)
    if partition is not None and name not in _columns.column_types(schema):
        if partition == "__HIVE_DEFAULT_PARTITION__":
            raise Fault("has no label at row 0")
        return np.full(metadata.num_rows, partition)
    _columns.require_columns(_columns.column_types(schema), [name])
    if metadata is None:
        return _columns.as_labels(_batches(path, [name]), name)
    with _parquet(path, metadata) as file:
        return _columns.as_labels(file.iter_batches(columns=[name]), name)


def _first_cell(path: str, metadata: Any, name: str) -> Any:
    """The first value of a column that is not null, or None if its first rows have none."""

    def among(batches: Iterator[Any]) -> Any:
        for batch in batches:
            if batch.num_rows:
                batch.validate(full=True)
                cells = _columns.flattened(batch).column(name)[:_SAMPLED_ROWS].to_pylist()
                return next((cell for cell in cells if cell is not None), None)
        return None

    if metadata is None:
        return among(_batches(path, [name]))
    if not metadata.num_rows:
        return None
    with _parquet(path, metadata) as file:
        return among(file.iter_batches(_SAMPLED_ROWS, columns=[name], use_threads=False))


def _describe(path: str) -> tuple[Any, Any]:
    """The file's schema, and its metadata if it is a Parquet file."""
    with _open(path) as source:
        if source.read(4) != b"PAR1":
            return _arrow_reader(source).schema, None
    with _parquet(path) as file:
        return file.schema_arrow, file.metadata


def _open(path: str) -> Any:
    """Given a name, pyarrow would take one with a colon for the address of a remote file."""
    return pa.OSFile(os.fsencode(path))


@contextmanager
def _parquet(path: str, metadata: Any = None, columns: int = 1) -> Iterator[Any]:
    # Without a buffer's size, a whole row group's bytes are read into memory at once. Each column
    # has a buffer of its own.
    size = max((1 << 20) // columns, 1 << 13)
    with _open(path) as source:
        yield pq.ParquetFile(source, metadata=metadata, buffer_size=size, pre_buffer=False)


def _arrow_reader(source: Any, fields: list[int] | None = None) -> Any:
    opener = pa.ipc.open_file if source.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
    source.seek(0)
    return opener(source, options=pa.ipc.IpcReadOptions(included_fields=fields))


def _batches(path: str, names: list[str]) -> Iterator[Any]:
    """The batches of an Arrow file. It is mapped, so only compressed ones take memory."""
    with pa.memory_map(os.fsencode(path)) as source:
        wanted = {*names, *(name.partition(".")[0] for name in names)}
        fields = [at for at, own in enumerate(_arrow_reader(source).schema.names) if own in wanted]
        reader = _arrow_reader(source, fields)
        if hasattr(reader, "get_batch"):
            yield from map(reader.get_batch, range(reader.num_record_batches))
        else:
            yield from reader


def _decode_batches(
    path: str, names: list[str], block_bytes: int, width: int | None
) -> Iterator[Any]:
    def blocks() -> Iterator[Any]:
        for batch in _batches(path, names):
            # Nothing has checked yet that the file's offsets stay within its buffers.
            batch.validate(full=True)
            step = block_bytes * batch.num_rows // max(batch.nbytes, 1)
            step = max(step, 1 if len(names) == 1 else _ROWS_PER_COLUMN)
            yield from (batch.slice(row, step) for row in range(0, batch.num_rows, step))

    return _columns.as_blocks(blocks(), names, 0, width)


def _guess_bytes(path: str) -> int:
    """Embeddings hardly compress, and no value grows more than this when it is converted."""
    return 32 * Path(path).stat().st_size
