"""Decodes the formats that only their own libraries parse, for the readers in host/readers/.

A request is a JSON object with the `format`, the files' `paths` as lists of bytes, and an `action`:

- "list" gives the `names` of the columns or arrays, what each `holds`, and whether it is a `table`.
- "rows" decodes those in `names`. It gives NumPy's `descr` of the values, the `rows` of each file,
  and the `pieces` in which they lie, each a `file`, an `offset` and a `shape`. That file is the
  path of a temporary one, or the position of one of `paths`.
- "labels" decodes one column, and gives the `rows` of each file and a temporary .npy `file`.

A temporary file lasts until the next request, or for as long as it is mapped. A reply may instead
be an `error`, which is a sentence without its subject, and the position of the `file` at fault.
"""

import importlib
import json
import os
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from ._store import FileFault, Limits, Part, reading, store, temporary_file

# The module that reads each format, the library that it needs, and the extra that installs that.
_FORMATS = {
    "parquet": ("_tables", "pyarrow", "arrow"),
    "arrow": ("_tables", "pyarrow", "arrow"),
    "jsonl": ("_json_lines", "pyarrow", "arrow"),
    "hdf5": ("_hdf5", "h5py", "hdf5"),
    "torch": ("_torch", "torch", "torch"),
}


class MissingLibrary(ImportError):
    """Its arguments are the file and the advice."""

    def __str__(self) -> str:
        return " ".join(self.args)


class Decoder:
    """Answers one request after another."""

    _temporary: IO[bytes] | None = None

    def __call__(self, text: str) -> bytes:
        self.close()
        request = json.loads(text)
        paths = [os.fsdecode(bytes(path)) for path in request["paths"]]
        try:
            reply = self._answer(_module(request["format"], paths[0]), paths, request)
        except FileFault as fault:
            reply = {"error": str(fault).encode(errors="replace").decode(), "file": fault.file}
        return json.dumps(reply).encode()

    def close(self) -> None:
        if self._temporary:
            self._temporary.close()

    def _answer(self, module: Any, paths: list[str], request: dict[str, Any]) -> dict[str, Any]:
        import numpy as np

        # In a format with a header, a file of no bytes is a write that failed.
        empty = [not Path(path).stat().st_size for path in paths]
        if any(empty) and request["format"] != "jsonl":
            raise FileFault("is empty", empty.index(True))
        partitions = _partitions(paths) if request["format"] == "parquet" else {}
        if request["action"] == "list":
            return _listing(module, paths, partitions)
        limits = Limits(request.get("memory_limit"), request.get("threads"))
        if request["action"] == "rows":
            parts = []
            for at, path in enumerate(paths):
                with reading(at):
                    parts.append(module.rows(path, request["names"], limits.block_bytes))
            return self._rows(parts, limits)
        columns, name = [], request["names"][0]
        for at, path in enumerate(paths):
            with reading(at):
                if name in partitions:
                    columns.append(module.labels(path, name, partitions[name][at]))
                else:
                    columns.append(module.labels(path, name))
        filled = [column for column in columns if len(column)] or columns
        self._temporary = temporary_file(sum(column.nbytes for column in columns), limits)
        with reading(0):
            np.save(self._temporary, np.concatenate(filled), allow_pickle=False)
        return {"file": _path_of(self._temporary), "rows": [len(column) for column in columns]}

    def _rows(self, parts: list[Part], limits: Limits) -> dict[str, Any]:
        first = parts[0]
        if all(p.offset and (p.descr, p.axes) == (first.descr, first.axes) for p in parts):
            pieces = [
                {"file": at, "offset": part.offset, "shape": [part.rows, *part.axes]}
                for at, part in enumerate(parts)
            ]
            return {"descr": first.descr, "rows": [part.rows for part in parts], "pieces": pieces}
        stored = store(parts, limits)
        self._temporary = stored.file
        piece = {"file": _path_of(stored.file), "offset": 0, "shape": stored.shape}
        return {"descr": stored.descr, "rows": stored.rows, "pieces": [piece]}


def _module(format_name: str, path: str) -> Any:
    module, library, extra = _FORMATS[format_name]
    try:
        importlib.import_module(library)
    except ImportError as error:
        raise MissingLibrary(path, f"needs {library}: pip install 'hullscope[{extra}]'") from error
    return importlib.import_module(f".{module}", __name__)


def _partitions(paths: list[str]) -> dict[str, list[str]]:
    """Each file's value of the columns that divide a table into folders, as in "lang=en/"."""
    folders = [dict(p.split("=", 1) for p in Path(path).parts[:-1] if "=" in p) for path in paths]
    keys = [key for key in folders[0] if all(key in own for own in folders)]
    found = {unquote(key): [unquote(own[key]) for own in folders] for key in keys}
    # A folder above all the files divides nothing.
    return {name: values for name, values in found.items() if len(set(values)) > 1}


def _listing(module: Any, paths: list[str], partitions: dict[str, list[str]]) -> dict[str, Any]:
    """The contents of the first file that has any. An empty shard may not know its columns."""
    for at, path in enumerate(paths):
        with reading(at):
            contents, has_rows = module.contents(path)
        if has_rows:
            break
    contents |= {name: "text" for name in partitions if name not in contents}
    return {"table": module.IS_TABLE, "names": list(contents), "holds": list(contents.values())}


def _path_of(file: IO[bytes]) -> str:
    """A path by which this process or its parent can open a file that has no name."""
    return f"{Path('/proc/self').resolve()}/fd/{file.fileno()}"
