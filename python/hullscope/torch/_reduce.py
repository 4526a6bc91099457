"""From a layer's output to rows."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypeAlias, get_args

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

ReduceName: TypeAlias = Literal["mean", "cls", "last", "tokens", "flatten"]
Reduce: TypeAlias = ReduceName | Callable[..., Tensor] | None
AsTokens: TypeAlias = Callable[[Tensor], Tensor]
"""Puts an output with three axes in the order (batch, tokens, features)."""

_CHOICES = ", ".join(map(repr, get_args(ReduceName))) + " or a function"


def check_reduce(reduce: Reduce) -> None:
    if not (reduce is None or callable(reduce) or reduce in get_args(ReduceName)):
        raise ValueError(f"reduce must be {_CHOICES}, not {reduce!r}")


def to_rows(output: Any, as_tokens: AsTokens, reduce: Reduce, mask: Tensor | None) -> Tensor:
    """The output's rows. They may share its memory."""
    if callable(reduce):
        rows = reduce(output, mask=mask) if _takes_mask(reduce) else reduce(output)
        if not isinstance(rows, Tensor) or rows.ndim != 2:
            found = (
                f"shape {tuple(rows.shape)}" if isinstance(rows, Tensor) else type(rows).__name__
            )
            raise ValueError(f"reduce must return a tensor of rows by columns, not {found}")
        return rows

    return _reduce_by_name(_first(output), as_tokens, reduce, mask)


def _reduce_by_name(
    output: Tensor | PackedSequence,
    as_tokens: AsTokens,
    reduce: ReduceName | None,
    mask: Tensor | None,
) -> Tensor:
    if isinstance(output, PackedSequence):
        output, lengths = pad_packed_sequence(output, batch_first=True)
        mask = torch.arange(output.shape[1]) < lengths[:, None]
    elif output.ndim <= 2:
        return output if output.ndim == 2 else output.reshape(-1, 1)
    elif output.ndim == 3:
        output = as_tokens(output)
    if reduce is None:
        raise ValueError(
            f"its output has the shape {tuple(output.shape)}; set reduce to {_CHOICES}"
        )
    if output.ndim == 3:
        return _reduce_tokens(output, reduce, mask)
    if reduce in ("cls", "last"):
        raise ValueError(f"reduce={reduce!r} is for tokens, not the shape {tuple(output.shape)}")
    if reduce == "flatten":
        return output.flatten(1)
    return _reduce_tokens(output.flatten(2).transpose(1, 2), reduce, None)


def _takes_mask(function: Callable[..., Tensor]) -> bool:
    try:
        return "mask" in inspect.signature(function).parameters
    except ValueError:  # A built-in has no signature.
        return False


def _first(output: Any) -> Tensor | PackedSequence:
    """The first tensor: recurrent, attention and Hugging Face layers put their states after it."""
    if isinstance(output, Tensor | PackedSequence):
        return output
    items = list(output.values()) if isinstance(output, Mapping) else output
    if isinstance(items, tuple | list) and items:
        return _first(items[0])
    raise ValueError(
        f"its output is {type(output).__name__}, not a tensor; set reduce to a function"
    )


def _reduce_tokens(tokens: Tensor, reduce: ReduceName, mask: Tensor | None) -> Tensor:
    if mask is None:
        mask = tokens.new_ones(tokens.shape[:2], dtype=torch.bool)
    if mask.shape != tokens.shape[:2]:
        raise ValueError(
            f"the mask has the shape {tuple(mask.shape)}, but the output's batch and tokens are "
            f"{tuple(tokens.shape[:2])}"
        )
    mask = mask.to(tokens.device)
    if reduce == "tokens":
        return tokens[mask]
    if not mask.any(dim=1).all():
        raise ValueError("a sequence is all padding; the mask must be true at real tokens")
    if reduce in ("cls", "last"):
        # Padding may be on either side, so the real tokens are counted to find the first or last.
        counts = mask.cumsum(dim=1)
        place = (counts == (1 if reduce == "cls" else counts[:, -1:])).byte().argmax(dim=1)
        return tokens[torch.arange(len(tokens), device=tokens.device), place]
    # Multiplying by the mask would not do, because padding may hold NaN.
    real = tokens.masked_fill(~mask[..., None], 0)
    if reduce == "flatten":
        return real.flatten(1)
    wide = torch.promote_types(tokens.dtype, torch.float32)
    return real.sum(dim=1, dtype=wide) / mask.sum(dim=1, keepdim=True)
