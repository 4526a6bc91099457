"""Models whose weights are divided among ranks, so that a forward pass is a collective.

A *unit* is a module that gathers its weights from the ranks just before it runs: one that was given
to `fully_shard`, or a `FullyShardedDataParallel` wrapper.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import nn

from .._opening import is_from
from ._rank_group import RankGroup


def is_wrapper(module: nn.Module) -> bool:
    return is_from("torch.distributed.fsdp", "FullyShardedDataParallel", module)


def is_unit(module: nn.Module) -> bool:
    return is_wrapper(module) or is_from("torch.distributed.fsdp", "FSDPModule", module)


def units_of(model: nn.Module) -> list[nn.Module]:
    return list(filter(is_unit, model.modules()))


def check_sharding(model: nn.Module, together: bool) -> None:
    """Refuses a model whose forward pass would hang or mix up the ranks' batches."""
    gathered = {id(weight) for unit in units_of(model) for weight in unit.parameters()}
    for name, weight in model.named_parameters():
        if hasattr(weight, "ds_id") or getattr(weight, "_is_sharded", False):
            raise ValueError(
                f"DeepSpeed's stage 3 or XLA has sharded {name!r}, and the monitor cannot run such "
                "a model; it supports PyTorch's FSDP"
            )
        if _is_tensor_parallel(weight, id(weight) in gathered):
            raise ValueError(
                f"tensor parallelism has divided {name!r}, so a rank may have only a part of a "
                "layer's output, which the monitor cannot measure; it supports FSDP"
            )
    if gathered and not together and torch.distributed.get_world_size() > 1:
        raise ValueError(
            "the model is sharded, so no rank can run it alone: pass distributed=True, and call "
            "the monitor on every rank"
        )


def _is_tensor_parallel(weight: Any, in_unit: bool) -> bool:
    if not is_from("torch.distributed.tensor", "DTensor", weight):
        return False
    # FSDP takes the first axes of a mesh, up to the one along which it shards.
    sharded = (at for at, place in enumerate(weight.placements) if not place.is_replicate())
    first_other = next(sharded, -1) + 1 if in_unit else 0
    return any(size > 1 for size in weight.device_mesh.shape[first_other:])


def meet(ranks: RankGroup, place: str, value: Any) -> list[Any]:
    """Every rank's value, once all have reached the same place in a forward pass."""
    places, values = zip(*ranks.all_gather((place, value)), strict=True)
    if len(set(places)) > 1:
        raise ValueError("the ranks' batches run different parts of the sharded model")
    return list(values)


@contextmanager
def in_step(model: nn.Module, ranks: RankGroup) -> Iterator[None]:
    """Makes the ranks check on each other before each unit gathers its weights.

    A rank that has failed, or whose batch takes another path through the model, would otherwise
    leave the others waiting inside FSDP. Afterwards all the weights are sharded again.
    """

    def before(number: int, *_: object) -> None:
        meet(ranks, f"unit {number}", None)

    units = units_of(model)
    _reshard(units)
    gradients = [(weight, weight.grad) for weight in model.parameters()] if units else []
    try:
        with ExitStack() as hooks:
            for number, unit in enumerate(units):
                hook = partial(before, number)
                hooks.enter_context(unit.register_forward_pre_hook(hook, prepend=True))
            yield
    except Exception:
        _reset(model)
        # That discards the gradients that training has accumulated.
        for weight, gradient in gradients:
            if weight.grad is not gradient:
                weight.grad = gradient
        raise
    finally:
        _reshard(units)


def _reshard(units: list[Any]) -> None:
    """`fully_shard` leaves a root's weights whole after a forward pass, for the backward pass."""
    for unit in units:
        if not is_wrapper(unit):
            unit.reshard()


def _reset(module: nn.Module) -> None:
    """Makes the outermost units ready to train again after a forward pass that did not finish."""
    if not is_unit(module):
        for child in module.children():
            _reset(child)
    elif not is_wrapper(module) and (reset := getattr(module, "reset_iter_state", None)):
        reset()


def run_forward(forward: Callable[[nn.Module, Any], object], model: nn.Module, batch: Any) -> None:
    """Calls `forward`. In place of a wrapper it gets the module within, with whole weights."""
    if not is_wrapper(model):
        forward(model, batch)
        return
    inner = model.get_submodule("_fsdp_wrapped_module")
    own = inner.forward

    def redirected() -> None:
        inner.forward = own
        forward(inner, batch)

    inner.forward = redirected
    try:
        model()
    finally:
        inner.forward = own
