"""Rows and labels in files, which are read by the command line's own readers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

from . import _core


class FileRows:
    """The rows that `read` has read. Every call takes them, and `numpy.asarray` gives their values.

    A pickle holds only the path and the options.
    """

    column_names: tuple[str, ...]
    """The names of the measured columns; empty if they have none."""
    left_out: dict[str, str]
    """The parts of the file that are not in the rows, each with the reason."""

    def __init__(
        self, source: bytes, columns: list[bytes], labels: list[bytes], keywords: dict[str, Any]
    ) -> None:
        self._source, self._arguments = source, (source, columns, labels, keywords)
        with _decoding() as decoder:
            self._rows, names, left_out, self._axes = _core.read_rows(*self._arguments, decoder)
        self.column_names = tuple(map(_text, names))
        self.left_out = {_text(part): _text(reason) for part, reason in left_out}

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        return self._rows.shape

    def __repr__(self) -> str:
        return "{:,} rows and {:,} columns of {}".format(*self.shape, _text(self._source))

    def __reduce__(self) -> tuple[Any, ...]:
        return FileRows, self._arguments

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        arrays = [widened(array) for array in self._rows.arrays()]
        whole = arrays[0] if len(arrays) == 1 and not copy else np.concatenate(arrays)
        return np.asarray(whole, dtype)


def read(
    path: str | os.PathLike[str],
    columns: str | Iterable[str | int] | None = None,
    *,
    header: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
) -> FileRows:
    """Reads a file, a pattern or a dataset's folder as the command does, `FILE:NAME` included.

    Every call takes such a path itself. This one reads it once for several calls, and has the
    command's options.

    Args:
        columns: positions, slices such as "1:", or names with * as a wildcard. One string may list
            them with commas.
        header: whether a text's first row of numbers is a header.
        decimal: a text's decimal mark.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    items = columns.split(",") if isinstance(columns, str) else [] if columns is None else columns
    given = {"header": header, "decimal": decimal, "threads": threads, "memory_limit": memory_limit}
    keywords = {key: value for key, value in given.items() if value is not None}
    return FileRows(os.fsencode(path), [str(item).encode() for item in items], [], keywords)


def read_labels(path: str | os.PathLike[str], rows: _core.Rows) -> Any:
    """An array of a whole number or a string for each of `rows`."""
    import numpy as np

    with _decoding() as decoder:
        values, names = _core.read_labels(os.fsencode(path), rows, decoder)
    codes = np.frombuffer(values, np.int64)
    return np.array([_text(name) for name in names])[codes] if names else codes


def widened(array: Any) -> Any:
    """One of `Rows.arrays`, or a part of one, with bfloat16 as float32."""
    return (array.astype("u4") << 16).view("f4") if array.dtype.kind == "u" else array


@contextmanager
def _decoding() -> Iterator[Any]:
    from ._decoders import Decoder

    decoder = Decoder()
    try:
        yield decoder
    except ValueError as error:
        if any(f"--{flag}" in str(error) for flag in ("columns", "header", "decimal", "memory")):
            raise ValueError(f"{error}. In Python, hullscope.read has that option") from None
        raise
    finally:
        decoder.close()


_text = partial(bytes.decode, errors="replace")
