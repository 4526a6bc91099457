"""Draws the pictures of the command's --plot, with the code of the results' own `plot`."""

import io
import json
import os
from types import SimpleNamespace
from typing import Any

import numpy as np


def _with_attributes(fields: dict[str, Any]) -> SimpleNamespace:
    """A stand-in for a result, with arrays for its lists of numbers."""
    for name, value in fields.items():
        if isinstance(value, list) and not (value and isinstance(value[0], SimpleNamespace)):
            fields[name] = np.array(value)
    return SimpleNamespace(**fields)


def _picture(request: SimpleNamespace) -> bytes:
    # The command opens no window. Without matplotlib, the import says what to install.
    os.environ["MPLBACKEND"] = "agg"
    from . import _plots

    file_format = request.suffix[1:].lower()
    if file_format not in ("png", "svg", "pdf", "eps", "jpg", "jpeg"):
        raise ValueError("the file's name must end in .png, .svg, .pdf, .eps or .jpg")
    picture = io.BytesIO()
    # The command asks once with no result, before it measures.
    if request.plot:
        figure = getattr(_plots, f"plot_{request.plot}")(request.result)
        figure.savefig(picture, format=file_format)
    return picture.getvalue()


def answer(request: str) -> bytes:
    """The reply to one of the command's requests. Both are one line of JSON."""
    try:
        reply = {"picture": _picture(json.loads(request, object_hook=_with_attributes)).hex()}
    except (ImportError, ValueError) as error:
        reply = {"error": str(error)}
    return json.dumps(reply).encode()
