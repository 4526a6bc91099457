"""JSON Lines: an object on each line. pyarrow parses the wanted fields, and passes over the rest.

The first lines tell what each field holds. Numbers are all read as float64, because JSON writes
1.0 as 1, so a field may look whole for any number of lines.
"""

import codecs
import io
import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json

from . import _columns
from ._store import Fault, Part

IS_TABLE = True

_SAMPLED_LINES = 100
# pyarrow's threads take a block each of the lines that it is given at once.
_BLOCKS_AT_ONCE = 8

Keys = tuple[str, ...]
"""The way to a field through nested objects."""


def contents(path: str) -> tuple[dict[str, str], bool]:
    types = {name: kind for name, (_, kind) in _fields(path).items()}
    found = {name: _columns.holds(kind) for name, kind in types.items()}
    return _columns.with_encoded_vectors(found, types, _first_cells(path).get), bool(types)


def rows(path: str, names: list[str], block_bytes: int) -> Part:
    if not (fields := _fields(path)):
        return Part("=f8", 0, [])
    if len(names) > 1 or not _columns.written_width(_first_cells(path).get(names[0])):
        _columns.descr_of({name: kind for name, (_, kind) in fields.items()}, names)
    wanted = [(keys, _as_float64(kind)) for keys, kind in map(fields.__getitem__, names)]

    def decode(width: int | None) -> Iterator[Any]:
        return _columns.as_blocks(_tables(path, wanted, block_bytes), names, 0, width)

    # A value takes two characters at least, and text seldom compresses to less than an eighth.
    return Part("=f8", None, [(0, decode)], most_bytes=32 * Path(path).stat().st_size)


def labels(path: str, name: str) -> Any:
    if not (fields := _fields(path)):
        return _columns.as_labels([], name)
    _columns.require_columns(fields, [name])
    keys, kind = fields[name]
    return _columns.as_labels(_tables(path, [(keys, _as_float64(kind))], 1 << 20), name)


def _open(path: str) -> io.BufferedReader | io.BytesIO:
    """The file's lines. One JSON array of vectors or of objects gives a line for each item."""
    codec = {".gz": "gzip", ".zst": "zstd"}.get(Path(path).suffix)
    stream = pa.input_stream(pa.OSFile(os.fsencode(path)), compression=codec)
    file = io.BufferedReader(stream, 1 << 20)
    if not file.peek().removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
        return file
    with file:
        try:
            items = json.load(file)
        except ValueError as error:
            raise Fault(f"is not one JSON array ({error})") from error
    records = (item if isinstance(item, dict) else {"vector": item} for item in items)
    return io.BytesIO("\n".join(map(json.dumps, records)).encode())


def _fields(path: str) -> dict[str, tuple[Keys, Any]]:
    """The keys and the type of each field in the first lines, by its name."""
    return {".".join(keys): (keys, _type_of(found)) for keys, found in _sample(path).items()}


def _first_cells(path: str) -> dict[str, Any]:
    """The first value of each field that is not null, by its name."""
    return {
        ".".join(keys): next((value for value in found if value is not None), None)
        for keys, found in _sample(path).items()
    }


def _sample(path: str) -> dict[Keys, list[Any]]:
    """The values of each field in the first lines."""
    values: dict[Keys, list[Any]] = {}

    def collect(record: dict[str, Any], parent: Keys) -> None:
        for key, value in record.items():
            if isinstance(value, dict):
                collect(value, (*parent, key))
            else:
                values.setdefault((*parent, key), []).append(value)

    with _open(path) as file:
        for number, line in enumerate(islice(file, _SAMPLED_LINES), 1):
            if line.strip():
                collect(_record(line, number), ())
    return values


def _record(line: bytes, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except ValueError as error:
        raise Fault(f"is not JSON Lines: line {number} is not a whole object ({error})") from error
    if not isinstance(record, dict):
        raise Fault(f"is not JSON Lines: line {number} is not an object")
    return record


def _type_of(values: list[Any]) -> Any:
    """The type of the first value that has one. A later value of another is then an error."""
    present = [value for value in values if value is not None and value != []]
    if not present:
        return pa.null()
    if isinstance(present[0], list):
        return pa.list_(_type_of(present[0]))
    if isinstance(present[0], int) and any(isinstance(value, float) for value in present):
        return pa.float64()
    kinds = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}
    return kinds.get(type(present[0]), pa.null())


def _as_float64(kind: Any) -> Any:
    if pa.types.is_list(kind):
        return pa.list_(_as_float64(kind.value_type))
    return pa.float64() if pa.types.is_integer(kind) else kind


def _nested(fields: list[tuple[Keys, Any]]) -> list[Any]:
    """The fields of a schema, with a struct for each object."""
    members: dict[str, list[tuple[Keys, Any]]] = {}
    for (key, *rest), kind in fields:
        members.setdefault(key, []).append((tuple(rest), kind))
    return [
        pa.field(key, pa.struct(_nested(inner)) if inner[0][0] else inner[0][1])
        for key, inner in members.items()
    ]


def _tables(path: str, fields: list[tuple[Keys, Any]], block_bytes: int) -> Iterator[Any]:
    options = pa.json.ParseOptions(pa.schema(_nested(fields)), unexpected_field_behavior="ignore")

    def parse(lines: list[bytes]) -> Any:
        # A line must not be longer than a block.
        blocks = pa.json.ReadOptions(block_size=max(block_bytes, *map(len, lines)) + 1)
        return pa.json.read_json(pa.BufferReader(b"".join(lines)), blocks, options)

    with _open(path) as file:
        before = 0
        while lines := file.readlines(_BLOCKS_AT_ONCE * block_bytes):
            try:
                yield parse(lines)
            except pa.ArrowInvalid:
                # pyarrow counts rows within its own blocks, so the line is found by trying each.
                for number, line in enumerate(lines, before + 1):
                    try:
                        parse([line])
                    except pa.ArrowInvalid as error:
                        cause = str(error).removesuffix(" in row 0")
                        raise Fault(f"cannot be read in line {number}: {cause}") from error
                raise
            before += len(lines)
