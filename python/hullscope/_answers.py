"""Results from what the extension returns."""

import json
import math
from dataclasses import fields
from typing import Any, TypeVar

from ._results import RunInfo
from ._undecided import warn_of_undecided

Result = TypeVar("Result", bound=RunInfo)


def read_answer(kind: type[Result], summary: str, beyond_json: dict[str, Any]) -> Result:
    """A result from the library's JSON, and from what that leaves out or cannot hold."""
    result: Result = _build(kind, json.loads(summary), beyond_json)
    warn_of_undecided(result)
    return result


def _build(kind: Any, summary: dict[str, Any], beyond_json: dict[str, Any]) -> Any:
    values = {**summary, **beyond_json, "_summary": summary}
    if "by_class" in summary:
        values |= _classes(kind, summary["by_class"], beyond_json["by_class"])
    arguments = {}
    for member in fields(kind):
        name, part, key = member.name, member.metadata.get("part"), member.metadata.get("key")
        value = values.get(name)
        if part and isinstance(value, list):
            value = [_build(part, item, {}) for item in value]
            if key:
                value = {getattr(item, key): item for item in value} or None
        elif part and value is not None:
            value = _build(part, summary[name], beyond_json.get(name, {}))
        elif isinstance(value, list):
            value = tuple(math.nan if item is None else item for item in value)
        elif value is None and member.type == "float":
            value = math.nan
        arguments[name] = value
    return kind(**arguments)


def _classes(kind: Any, classes: list[Any], beyond_json: list[Any]) -> dict[str, Any]:
    if not classes:
        return {"by_class": None}
    measured = {
        part["label"]: _build(kind, part["result"], more)
        for part, more in zip(classes, beyond_json, strict=True)
        if part["result"]
    }
    notes = {part["label"]: part["note"] for part in classes if part["note"]}
    return {"by_class": measured, "class_notes": notes}
