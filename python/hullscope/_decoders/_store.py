"""Decoding rows, once, into a temporary file.

A measure passes over its rows many times. From a mapped file it can do that whatever their size,
because the system keeps in memory only as much of the file as there is room for.
"""

import ctypes
import math
import mmap
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate
from typing import IO, Any

BFLOAT16 = "<bf2"
"""NumPy has no bfloat16, so the readers use this name. Its blocks hold uint16."""

Run = Callable[[int | None], Iterator[Any]]
"""Gives consecutive rows a block at a time. It is told their width, unless it is the first."""

# A block fits a core's cache, where decoding it and copying it out are quickest.
_BLOCK_BYTES = 1 << 20
# What a thread holds at once: a library's buffers and pages, and a block in several forms.
_THREAD_BYTES = 32 << 20
_IN_MEMORY_BYTES = 64 << 20


class Fault(ValueError):
    """What is wrong with some rows, as a sentence without its subject."""


class FileFault(Fault):
    def __init__(self, message: str, file: int) -> None:
        super().__init__(message)
        self.file = file


@contextmanager
def reading(file: int) -> Iterator[None]:
    """Blames the file at that position for an error. The libraries raise errors of every type."""
    try:
        yield
    except (MemoryError, FileFault):
        raise
    except Fault as fault:
        raise FileFault(str(fault), file) from fault
    except Exception as error:
        raise FileFault(f"cannot be read: {' '.join(str(error).split())}", file) from error


class Limits:
    """The share of a call's memory and threads that decoding may take."""

    def __init__(self, memory_limit: int | None = None, threads: int | None = None) -> None:
        memory = memory_limit or 1 << 62
        cores = threads or len(os.sched_getaffinity(0))
        self.threads = max(min(cores, memory // (2 * _THREAD_BYTES)), 1)
        self.block_bytes = min(_BLOCK_BYTES, memory // 16)
        self.in_memory_bytes = min(_IN_MEMORY_BYTES, memory // 8)


@dataclass
class Part:
    """The rows that are wanted from one file."""

    descr: str
    """The type that holds their values."""
    rows: int | None
    """None if only decoding tells. There is then a single run."""
    runs: list[tuple[int, Run]]
    """Each with its first row. They may be decoded side by side."""
    axes: list[int] = field(default_factory=list)
    """The shape of a row, if it is known."""
    offset: int | None = None
    """Where the values lie in the file, if they can be mapped as they are."""
    most_bytes: int | None = None
    """A bound on the size of the values, where their shape does not give it."""


@dataclass
class Direct:
    """A block that may be too large for memory, which `fill` writes into the array it is given."""

    shape: tuple[int, int]
    fill: Callable[[Any], None]


@dataclass
class Stored:
    file: IO[bytes]
    descr: str
    rows: list[int]
    """Those of each part."""
    shape: list[int]


def held_type(*dtypes: Any) -> str:
    """The narrowest of the library's types that holds values of all these types."""
    import numpy as np

    # Integers are never held as float16, because the measures allow for that type's rounding.
    sizes = [t.itemsize if t.kind == "f" else max(2 * t.itemsize, 4) for t in map(np.dtype, dtypes)]
    return f"=f{min(max(sizes), 8)}"


def temporary_file(size: float, limits: Limits) -> IO[bytes]:
    """An unbuffered file without a name, so that nothing is left of it however the process ends."""
    if size <= limits.in_memory_bytes:
        # Python has no `os.memfd_create` where it was built for an old C library, as conda's is.
        close_on_exec = 1
        descriptor = ctypes.CDLL(None).memfd_create(b"hullscope", close_on_exec)
        if descriptor >= 0:
            return os.fdopen(descriptor, "w+b", buffering=0)
    return tempfile.TemporaryFile(buffering=0, dir=_folder())


def _folder() -> str:
    """TMPDIR if it is set. Otherwise /var/tmp comes first, because /tmp is often in memory."""
    if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return tempfile.gettempdir()


class _Writer:
    """Puts blocks of rows at their places in a file, from any thread."""

    def __init__(self, file: IO[bytes], descr: str) -> None:
        import numpy as np

        self._descriptor = file.fileno()
        self._dtype = np.dtype("u2" if descr == BFLOAT16 else descr)
        self.width: int | None = None
        self.knows_width = threading.Event()
        self.stopped = threading.Event()

    def write_run(self, file: int, run: Run, first: int) -> int:
        """Gives the number of rows that the run had."""
        row = first
        with reading(file):
            for block in run(self.width):
                rows, width = block.shape
                if self.stopped.is_set():
                    break
                if not rows:
                    continue
                if self.width not in (None, width):
                    raise Fault(f"has {width} columns, but the rows before it have {self.width}")
                self.width = width
                self.knows_width.set()
                self._write(block, row * width * self._dtype.itemsize)
                row += rows
        return row - first

    def _write(self, block: Any, offset: int) -> None:
        import numpy as np

        if not (size := math.prod(block.shape) * self._dtype.itemsize):
            return
        try:
            if isinstance(block, Direct):
                # Without this, a full disk would end the process by SIGBUS.
                os.posix_fallocate(self._descriptor, offset, size)
            else:
                rest = np.ascontiguousarray(block, self._dtype).reshape(-1).view(np.uint8).data
                while len(rest):
                    rest = rest[os.pwrite(self._descriptor, rest, offset + size - len(rest)) :]
                return
        except OSError as error:
            raise Fault(
                f"cannot be decoded into {_folder()}: {error.strerror}; set TMPDIR to a folder "
                "with room for its values"
            ) from error
        mapped = mmap.mmap(self._descriptor, offset + size)
        block.fill(np.ndarray(block.shape, self._dtype, mapped, offset))


def store(parts: list[Part], limits: Limits) -> Stored:
    """Decodes the parts, one after another, as one contiguous array."""
    filled = [part for part in parts if part.rows != 0] or parts
    descr = filled[0].descr
    for at, part in enumerate(parts):
        if part.rows != 0 and part.descr != descr:
            if BFLOAT16 in (part.descr, descr):
                raise FileFault("holds values of another type than the files before it", at)
            descr = held_type(descr, part.descr)
    writer = _Writer(file := temporary_file(sum(map(_size, filled)), limits), descr)
    try:
        rows = _write_parts(writer, parts, limits.threads)
    except BaseException:
        file.close()
        raise
    axes = filled[0].axes if all(part.axes == filled[0].axes for part in filled) else []
    return Stored(file, descr, rows, [sum(rows), *(axes or [writer.width or 0])])


def _size(part: Part) -> float:
    if part.most_bytes is not None:
        return part.most_bytes
    if part.rows is None:
        return math.inf
    return part.rows * math.prod(part.axes) * int(part.descr[-1])


def _write_parts(writer: _Writer, parts: list[Part], threads: int) -> list[int]:
    """Gives the rows of each part. Of several errors, that of the earliest run is raised."""
    counts = [part.rows for part in parts if part.rows is not None]
    if len(counts) < len(parts):
        counts = []
        for at, part in enumerate(parts):
            counts.append(sum(writer.write_run(at, run, sum(counts)) for _, run in part.runs))
        return counts
    starts = [0, *accumulate(counts)]
    runs = [(at, run, starts[at] + row) for at, p in enumerate(parts) for row, run in p.runs]
    ends = [first for _, _, first in runs[1:]] + [starts[-1]]

    def write(at: int, run: Run, first: int, end: int) -> None:
        try:
            if writer.write_run(at, run, first) != end - first:
                raise FileFault("does not have the number of rows that it claims", at)
        finally:
            writer.knows_width.set()

    pool = ThreadPoolExecutor(threads)
    try:
        jobs = []
        for (at, run, first), end in zip(runs, ends, strict=False):
            if end > first:
                jobs.append(pool.submit(write, at, run, first, end))
                # The first row fixes the width, and so the place of every other.
                writer.knows_width.wait()
        for job in jobs:
            job.result()
    finally:
        writer.stopped.set()
        pool.shutdown(cancel_futures=True)
    return counts
