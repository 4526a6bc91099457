"""Reading each rank's rows so that they fit together.

Before the library's first exchange, every call has one of its own, in which the ranks compare
their training rows' columns and files. A rank that has failed still takes part in it.
"""

import hashlib
import os
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arrays import as_rows, encode_labels
from ._frames import Columns
from ._inputs import as_queries, as_training
from ._opening import LABEL_OPTIONS, files_of, is_file, opened
from ._options import Array
from ._shard_list import ShardList, as_shards
from ._transport import Transport

_FILE_SAMPLES = 16
_SAMPLE_BYTES = 4096


@dataclass(frozen=True)
class _Shard:
    """What a rank tells the others about its training rows."""

    columns: Columns | None = None
    """None if it has no rows."""
    files: bytes | None = None


def read_inputs(
    arguments: dict[str, Any], options: dict[str, Any], transport: Transport
) -> dict[str, _core.Rows]:
    """The call's training rows and any queries, by their parameters' names.

    It leaves in `options` only the labels of this rank's rows.
    """
    name = "x" if "x" in arguments else "train"
    train = opened(arguments[name], name, options)
    rows, own = as_training(train, name)
    shards = _compare(_Shard(own if rows.shape[0] else None, _files_digest(train)), transport)

    # As among the shards of one process, the first that has names fixes the columns.
    known = [shard.columns for shard in shards if shard.columns]
    columns = min(known, key=lambda each: not each.names, default=own)
    if columns != own:
        rows = as_rows(columns.select(train, name), name)
    if shards[0].files and len({shard.files for shard in shards}) == 1:
        count, rank, size = rows.shape[0], transport.rank, transport.size
        first, end = count * rank // size, count * (rank + 1) // size
        if options.get("labels") is not None:
            options["labels"] = _all_labels(options["labels"], rows)[first:end]
        rows = rows.slice(first, end)
    queries = [key for key in ("test", "queries") if arguments.get(key) is not None]
    inputs = {name: rows} | {
        key: as_queries(arguments[key], key, columns, options) for key in queries
    }
    for key, option in zip((name, "test"), LABEL_OPTIONS, strict=True):
        if key in inputs and not inputs[key].shape[0]:
            options.pop(option, None)
    return inputs


def _all_labels(labels: Any, rows: _core.Rows) -> Any:
    """A label for each of the rows, as an array that can be divided with them."""
    values, names = encode_labels({"labels": labels}, rows)["labels"]
    if len(values) != rows.shape[0]:
        raise ValueError(f"labels has {len(values)} values, but there are {rows.shape[0]} rows")
    return np.array(names)[values] if names else values


def compare_after_failure(transport: Transport) -> None:
    """Joins the comparison of inputs after this rank has failed, so that the others do not hang."""
    if not transport.compared_inputs:
        _compare(_Shard(), transport)


def _compare(own: _Shard, transport: Transport) -> list[_Shard]:
    transport.compared_inputs = True
    reports = _core.all_gather(transport, pickle.dumps(own))
    # The other ranks now enter the library and wait, so a later failure must still be sent to them.
    transport.used = False
    return [pickle.loads(report) for report in reports]


def _files_digest(x: Array) -> bytes | None:
    """Equal on ranks that name the same files, if `x` is whole files.

    Each machine may have its own rows under one path, so pieces of the contents count too.
    """
    shards = as_shards(x) or ShardList([x])
    if shards._count != 1 or not shards._shards or not all(map(is_file, shards._shards)):
        return None
    digest = hashlib.sha256()
    for spelled, name in files_of(shards):
        path = Path(os.fsdecode(spelled)).resolve()
        size = path.stat().st_size
        digest.update(repr((path, name, size)).encode())
        with path.open("rb", buffering=0) as file:
            for piece in range(_FILE_SAMPLES + 1):
                file.seek(max(size - _SAMPLE_BYTES, 0) * piece // _FILE_SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.digest()
