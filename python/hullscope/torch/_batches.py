"""Giving a loader's batch to a model."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch import nn

# What a module inherits if it defines no `forward` of its own.
_UNDEFINED_FORWARDS = ("_forward_unimplemented", "LightningModule.forward")


def to_device(batch: Any, device: torch.device) -> Any:
    """A copy of `batch` on `device`, so that a model that works in place cannot change `batch`."""
    if isinstance(batch, torch.Tensor):
        return batch.to(device, copy=True)
    if isinstance(batch, Mapping):
        return {key: to_device(value, device) for key, value in batch.items()}
    if hasattr(batch, "to"):
        return batch.to(device)
    if isinstance(batch, tuple | list):
        items = [to_device(item, device) for item in batch]
        return batch._make(items) if hasattr(batch, "_make") else type(batch)(items)
    return batch


def call_model(model: nn.Module, batch: Any) -> Any:
    """Passes a dict's entries by name, a tuple's first item, and anything else as it is."""
    if getattr(model.forward, "__qualname__", "") in _UNDEFINED_FORWARDS:
        raise ValueError(
            f"{type(model).__name__} has no forward method; pass forward=lambda model, batch: ..."
        )
    if type(batch) in (tuple, list) or (isinstance(batch, tuple) and not hasattr(batch, "to")):
        batch = batch[0]
    if not isinstance(batch, Mapping):
        return model(batch)
    parameters = inspect.signature(model.forward).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return model(**batch)
    arguments = {key: value for key, value in batch.items() if key in parameters}
    if not arguments:
        raise ValueError(
            f"the batch has the keys {list(batch)}, but the model takes {list(parameters)}; "
            "pass forward=lambda model, batch: ..."
        )
    return model(**arguments)


def entries(batch: Any) -> Iterator[tuple[Any, Any]]:
    """The keys and values in the batch's dicts, at any depth."""
    if isinstance(batch, Mapping):
        for key, value in batch.items():
            yield key, value
            yield from entries(value)
    elif isinstance(batch, tuple | list):
        for item in batch:
            yield from entries(item)


def find_mask(batch: Any, mask: Any) -> torch.Tensor | None:
    """The padding mask that the monitor's `mask` option names, as bool."""
    if callable(mask):
        found = mask(batch)
    else:
        key = "attention_mask" if mask is None else mask
        found = next((value for name, value in entries(batch) if name == key), None)
        if found is None and mask is not None:
            raise ValueError(f"mask is {mask!r}, but the batch has no such key")
    return None if found is None else torch.as_tensor(found) != 0
