"""What `torch.save` wrote: tensors, alone or in dictionaries and lists.

PyTorch's `weights_only` loader builds only tensors and plain values, and runs no code.
"""

import math
import pickle
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from ._store import BFLOAT16, Fault, Part, held_type

IS_TABLE = False


def contents(path: str) -> tuple[dict[str, str], bool]:
    found = {name: _holds(value) for name, value in _load(path).items()}
    return found, bool(found)


def rows(path: str, names: list[str], block_bytes: int) -> Part:
    value = _named(path, names[0])
    if _holds(value) in ("text", "not numbers"):
        raise Fault("holds something other than rows of real numbers in a dense tensor")
    if not isinstance(value[0] if len(value) else value, torch.Tensor):
        value = torch.from_numpy(np.array(value))
    if isinstance(value, torch.Tensor):
        kind, axes = value.dtype, list(value.shape[1:])
    else:
        kind, axes = value[0].dtype, list(value[0].shape)
        for row, vector in enumerate(value):
            if vector is None:
                raise Fault(f"has a null vector at row {row}")
            if vector.shape != value[0].shape:
                raise Fault(
                    f"has a vector of {vector.numel()} values at row {row}, but the rows before it "
                    f"have {value[0].numel()}"
                )
            kind = torch.promote_types(kind, vector.dtype)
    descr = (
        BFLOAT16 if kind == torch.bfloat16 else held_type(_numpy(torch.empty(0, dtype=kind)).dtype)
    )
    width = math.prod(axes)
    step = 1 + block_bytes // max(width * int(descr[-1]), 1)

    def decode(_: int | None) -> Iterator[Any]:
        for first in range(0, len(value), step):
            block = value[first : first + step]
            block = block if isinstance(block, torch.Tensor) else torch.stack(block).to(kind)
            yield _numpy(block).reshape(len(block), width)

    return Part(descr, len(value), [(0, decode)], axes or [1])


def labels(path: str, name: str) -> Any:
    value = _named(path, name)
    if _holds(value) in ("vectors", "not numbers"):
        raise Fault("holds something other than one column of labels")
    if isinstance(value, torch.Tensor):
        return _numpy(value.double() if value.is_floating_point() else value).reshape(-1)
    return np.array([item.item() if isinstance(item, torch.Tensor) else item for item in value])


def _load(path: str) -> dict[str, Any]:
    """Everything in the file by its name. That of a lone tensor is empty."""
    # Earlier versions' loader can be made to run code in spite of `weights_only`.
    if torch.__version__ < "2.6":
        raise Fault("needs PyTorch 2.6 or newer: pip install 'hullscope[torch]'")
    try:
        # Otherwise PyTorch cannot rebuild a tensor of its newer types that required a gradient.
        with torch.no_grad():
            saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    except pickle.UnpicklingError as error:
        found = re.search(r"GLOBAL (\S+)", str(error))
        raise Fault(
            f"holds {found[1] if found else 'objects'}, which could run code when loaded; only "
            "tensors are read, so save a tensor or a dictionary of them"
        ) from error
    return dict(_walk(saved, ()))


def _walk(value: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        members = list(value.items())
    elif _is_records(value):
        members = [(key, [record.get(key) for record in value]) for key in value[0]]
    elif isinstance(value, list | tuple) and not _is_column(value):
        members = list(enumerate(value))
    else:
        yield ".".join(keys), value
        return
    for key, member in members:
        yield from _walk(member, (*keys, str(key)))


def _is_records(items: Any) -> bool:
    """Whether a list has a dictionary for each row, with that row's vector under some key."""
    if not isinstance(items, list | tuple) or len(items) < 2:
        return False
    if not all(isinstance(item, Mapping) for item in items):
        return False
    columns = ([item.get(key) for item in items] for key in items[0])
    return any(_is_column(column) and _holds(column) == "vectors" for column in columns)


def _is_column(items: Any) -> bool:
    """Whether a list has an item for each row: a word, a number, or a tensor of one row."""
    if not items or items[0] is None:
        return False
    if all(isinstance(item, str) for item in items):
        return True
    if all(isinstance(item, int | float) for item in items):
        return True
    return all(
        item is None or (_is_dense(item) and math.prod(item.shape[:-1]) == 1) for item in items
    )


def _named(path: str, name: str) -> Any:
    if name not in (saved := _load(path)):
        raise Fault(f"has no array {name!r}, unlike the other files")
    return saved[name]


def _is_dense(value: Any) -> bool:
    if not isinstance(value, torch.Tensor) or value.layout != torch.strided:
        return False
    return not (value.is_nested or value.is_complex() or value.is_quantized or value.is_meta)


def _holds(value: Any) -> str:
    if isinstance(value, list | tuple):
        if isinstance(value[0], str):
            return "text"
        row = torch.as_tensor(value[0])
    elif _is_dense(value) and value.ndim:
        row = value.new_empty(value.shape[1:], device="meta")
    else:
        return "not numbers"
    if row.numel() > 1:
        return "vectors"
    return "fractions" if row.is_floating_point() else "whole numbers"


def _numpy(tensor: Any) -> Any:
    """bfloat16 comes as its bits, and 8-bit floats as float32."""
    tensor = tensor.detach().resolve_neg()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(np.uint16)
    narrow = tensor.is_floating_point() and tensor.element_size() == 1
    return (tensor.float() if narrow else tensor).numpy()
