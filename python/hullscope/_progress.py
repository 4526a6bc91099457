"""The `progress` option: a bar on standard error, or the caller's function."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_DELAY_SECONDS = 2.0
_REDRAW_SECONDS = 0.1
_CELLS = 30


class Progress(NamedTuple):
    """How far a call has come."""

    stage: str
    """What is running, such as "neighbours", "membership" or "volume"."""
    fraction: float
    """An estimate of the share of this stage that is done."""
    seconds: float
    """The time since this stage began."""


def _time_left(fraction: float, seconds: float) -> str:
    # An estimate from so little progress would change wildly between drawings.
    if fraction < 1e-3 or seconds < 0.5:
        return ""
    minutes, seconds = divmod(math.ceil(seconds * (1 / fraction - 1)), 60)
    return f"{minutes}:{seconds:02} left"


class _Bar:
    """One line that is redrawn after a carriage return, which notebooks understand too."""

    def __init__(self, delay: float) -> None:
        self._next_drawing = time.monotonic() + delay
        self._width = 0

    def __call__(self, stage: str, fraction: float, seconds: float) -> None:
        if time.monotonic() < self._next_drawing:
            return
        self._next_drawing = time.monotonic() + _REDRAW_SECONDS
        fraction = min(max(fraction, 0), 1)
        cells = "#" * round(fraction * _CELLS)
        line = f"{stage:<13}[{cells:.<{_CELLS}}] {fraction:4.0%}  {_time_left(fraction, seconds)}"
        self._width = max(self._width, len(line))
        print(f"\r{line:<{self._width}}", end="", file=sys.stderr, flush=True)

    def erase(self) -> None:
        if self._width:
            print("\r" + " " * self._width, end="\r", file=sys.stderr, flush=True)


def _is_watched() -> bool:
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    try:
        return in_notebook or sys.stderr.isatty()
    except (AttributeError, ValueError):  # There is no stream, or it is closed.
        return False


@contextmanager
def polled(options: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Gives `options` with `progress` replaced by `poll`, the function that the extension calls.

    Signals are handled at each poll, so the main thread always has one. Other threads get no
    signals and no bar by default, and so never wait for the GIL.
    """
    progress = options.pop("progress", None)
    on_main_thread = threading.current_thread() is threading.main_thread()
    poll: Callable[..., object] | None
    if callable(progress):
        poll = lambda *fields: progress(Progress(*fields))  # noqa: E731
    elif progress not in (None, True, False):
        raise ValueError(f"progress must be None, True, False or a function, not {progress!r}")
    elif progress:
        poll = _Bar(0)
    elif on_main_thread:
        poll = _Bar(_DELAY_SECONDS if progress is None and _is_watched() else math.inf)
    else:
        poll = None
    try:
        yield options | {"poll": poll}
    finally:
        if isinstance(poll, _Bar):
            poll.erase()
