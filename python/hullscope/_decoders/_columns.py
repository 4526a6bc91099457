"""Arrow's columns as NumPy's arrays. Errors count rows from `first`, the row of the first item."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ._store import Fault, held_type

_STRIP_COLUMNS = 64
# Identifiers and hashes are raw bytes too, but no longer than this many float32 values.
_LONGEST_KEY_VALUES = 16


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_nested(kind) and hasattr(kind, "value_type"))


def _plain(kind: Any) -> Any:
    """The type that stores `kind`. Arrow's tensors and Hugging Face's arrays are lists."""
    return getattr(kind, "storage_type", kind)


def _number_type(kind: Any) -> Any:
    """NumPy's type for the numbers in `kind`, or None if it has none."""
    kind = _plain(kind)
    if _is_list(kind) or pa.types.is_dictionary(kind):
        return _number_type(kind.value_type)
    if pa.types.is_boolean(kind):
        return np.dtype(bool)
    if pa.types.is_floating(kind):
        return np.dtype(f"f{kind.bit_width // 8}")
    if pa.types.is_integer(kind):
        return np.dtype(f"i{kind.bit_width // 8}")
    return np.dtype(float) if pa.types.is_decimal(kind) else None


def holds(kind: Any) -> str:
    """What a column of this type holds, in the words of host/readers/decoded.cpp."""
    if pa.types.is_dictionary(kind) or "string" in str(kind).partition("<")[0]:
        return "text"
    if (number := _number_type(kind)) is None:
        return "not numbers"
    if _is_list(_plain(kind)):
        return "vectors"
    return "fractions" if number.kind == "f" else "whole numbers"


def with_encoded_vectors(
    found: dict[str, str], types: dict[str, Any], first_cell: Callable[[str], Any]
) -> dict[str, str]:
    """`found`, with vectors that are stored in another form, unless some column has real ones.

    Databases export vectors as text such as "[0.1, 0.2]", as raw bytes or as lists of records.
    Otherwise the table's other numbers would be measured.
    """
    if "vectors" in found.values():
        return found
    numbers = sum(kind in ("fractions", "whole numbers") for kind in found.values())

    def has_vectors(name: str) -> bool:
        if found[name] == "text":
            return written_width(first_cell(name)) > 1
        if found[name] != "not numbers" or not _is_bytes_or_records(_plain(types[name])):
            return False
        return _room_for_values(first_cell(name)) > max(numbers, _LONGEST_KEY_VALUES)

    return {name: "vectors" if has_vectors(name) else kind for name, kind in found.items()}


def _is_bytes_or_records(kind: Any) -> bool:
    if _is_list(kind):
        return bool(pa.types.is_struct(kind.value_type))
    return "binary" in str(kind).partition("<")[0]


def _room_for_values(cell: Any) -> int:
    """How many values `cell` would have, if it were packed float32 or a record for each value."""
    if isinstance(cell, bytes):
        return len(cell) // 4
    return len(cell) if isinstance(cell, list) else 0


def written_width(cell: Any) -> int:
    """The length of the vector that `cell` spells out, or 0 if it is no such text."""
    return len(_written_vector(cell) or ())


def _written_vector(cell: Any) -> list[float] | None:
    """The numbers between brackets or braces, with commas or blanks between them."""
    if not isinstance(cell, str) or (cell := cell.strip())[:1] + cell[-1:] not in ("[]", "{}"):
        return None
    try:
        return list(map(float, cell[1:-1].replace(",", " ").split()))
    except ValueError:
        return None


def _parsed(array: Any, first: int, where: str) -> Any:
    """A column of written vectors as one of lists."""
    vectors = []
    for row, cell in enumerate(array.to_pylist(), first):
        vectors.append(_written_vector(cell))
        if vectors[-1] is None and cell is not None:
            raise Fault(f"has {cell!r:.40}, which is no vector of numbers, at row {row}{where}")
    return pa.array(vectors, pa.list_(pa.float64()))


def flattened(table: Any) -> Any:
    """A table or batch with the fields of each struct as columns, named as in "parent.field"."""
    table = table if isinstance(table, pa.Table) else pa.Table.from_batches([table])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def column_types(schema: Any) -> dict[str, Any]:
    flat = flattened(pa.Table.from_batches([], schema)).schema
    return dict(zip(flat.names, flat.types, strict=True))


def require_columns(types: dict[str, Any], names: Iterable[str]) -> None:
    for name in names:
        if name not in types:
            raise Fault(f"has no column {name!r}, unlike the other files")


def descr_of(types: dict[str, Any], names: list[str]) -> str:
    """The type that holds the numbers of all those columns."""
    require_columns(types, names)
    for name in names:
        if _number_type(types[name]) is None:
            raise Fault(
                f"holds {types[name]} in column {name!r}, not real numbers; save vectors as lists "
                "of numbers, or name the columns to measure"
            )
    return held_type(*(_number_type(types[name]) for name in names))


def as_matrix(array: Any, first: int, width: int | None, where: str = "") -> Any:
    """A row for each number or list of `array`. It is a view of the values where it can be.

    Each must have `width` values, or as many as the first. `where` ends the messages.
    """
    if holds(array.type) == "text" and _number_type(array.type) is None:
        array = _parsed(array, first, where)
    # Row r has the items from ends[r] up to ends[r + 1], at the depth that has been reached.
    ends, rows = np.arange(len(array) + 1), len(array)
    what = "null vector" if _is_list(_plain(array.type)) else "null"
    while True:
        array = getattr(array, "storage", array)
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if array.null_count:
            row = np.searchsorted(ends, _first_null(array), "right") - 1
            raise Fault(f"has a {what} at row {first + row}{where}")
        if not _is_list(array.type):
            break
        ends = np.r_[0, np.cumsum(_numbers(array.value_lengths()), dtype=np.int64)][ends]
        array, what = array.flatten(), "null value"
    widths = np.diff(ends)
    if width is None:
        width = int(widths[0]) if rows else 0
    if len(odd := np.flatnonzero(widths != width)):
        raise Fault(
            f"has a vector of {widths[odd[0]]} values at row {first + odd[0]}{where}, but the "
            f"rows before it have {width}"
        )
    return _numbers(array).reshape(rows, width)


def as_blocks(
    tables: Iterable[Any], names: list[str], first: int, width: int | None
) -> Iterator[Any]:
    """The named columns of each table or batch, side by side."""
    # Several columns have a width each, which their first rows fix.
    widths = dict.fromkeys(names, width if len(names) == 1 else None)
    schema = descr = None
    for table in tables:
        # A table may have thousands of plain columns, so their types are looked at only once.
        if schema is None or not table.schema.equals(schema):
            schema, descr = table.schema, _plain_type(table.schema, names)
        table = (table if descr else flattened(table)).select(names)
        for batch in table.to_batches() if isinstance(table, pa.Table) else [table]:
            if not batch.num_rows:
                continue
            arrays = batch.columns
            if descr and not any(array.null_count for array in arrays):
                yield _side_by_side(arrays, descr)
            else:
                columns = []
                for name, array in zip(names, arrays, strict=True):
                    columns.append(as_matrix(array, first, widths[name], f" of column {name!r}"))
                    widths[name] = columns[-1].shape[1]
                yield columns[0] if len(columns) == 1 else np.hstack(columns)
            first += batch.num_rows


def _plain_type(schema: Any, names: list[str]) -> str | None:
    """The type that holds the named columns, if the table has only floats and integers."""
    if all(pa.types.is_floating(kind) or pa.types.is_integer(kind) for kind in schema.types):
        return descr_of(column_types(schema), names)
    return None


def _side_by_side(arrays: list[Any], descr: str) -> Any:
    """Columns of numbers as rows. They are transposed in strips that fit a core's cache."""
    block = np.empty((len(arrays[0]), len(arrays)), descr)
    for at in range(0, len(arrays), _STRIP_COLUMNS):
        strip = [_numbers(array) for array in arrays[at : at + _STRIP_COLUMNS]]
        # The padding keeps the columns from competing for the same lines of the cache.
        padded = np.empty((len(strip), len(block) + 16), block.dtype)[:, :-16]
        block[:, at : at + _STRIP_COLUMNS] = np.stack(strip, out=padded).T
    return block


def as_labels(tables: Iterable[Any], name: str) -> Any:
    """The named column of the tables, as numbers or strings."""
    blocks: list[Any] = []
    first = 0
    for table in tables:
        for array in flattened(table).column(name).chunks:
            if array.null_count:
                raise Fault(f"has no label at row {first + _first_null(array)}")
            if _number_type(array.type) is not None:
                blocks.append(as_matrix(array, first, 1)[:, 0])
            elif holds(array.type) == "text" or pa.types.is_temporal(array.type):
                blocks.append(_words(array))
            elif len(array):
                raise Fault(f"holds {array.type}, but labels are whole numbers or text")
            first += len(array)
    return np.concatenate(blocks) if blocks else np.empty(0, int)


def _words(array: Any) -> Any:
    if pa.types.is_dictionary(array.type):
        return _words(array.dictionary)[_numbers(array.indices)]
    return np.array(array.to_pylist(), dtype=str)


def _first_null(array: Any) -> int:
    return int(np.argmax(_numbers(array.is_null())))


def _numbers(array: Any) -> Any:
    """The values of a flat array without nulls. Arrow's `to_numpy` would import pandas."""
    if pa.types.is_floating(kind := array.type) and len(array):
        size = kind.byte_width
        return np.frombuffer(array.buffers()[1], f"f{size}", len(array), array.offset * size)
    if pa.types.is_boolean(array.type):
        array = array.cast(pa.int8())
    elif pa.types.is_decimal(array.type):
        array = array.cast(pa.float64())
    dtype = _number_type(array.type)
    if pa.types.is_unsigned_integer(array.type):
        dtype = np.dtype(f"u{dtype.itemsize}")
    if not len(array):
        return np.empty(0, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
