"""Finding the modules that names and wildcards stand for."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from torch import nn

from ._reduce import Reduce, check_reduce
from ._sharding import is_unit

# What `torch.compile`, FSDP and activation checkpointing add to the names of the modules they wrap.
_WRAPPER_NAMES = {"_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"}


@dataclass(frozen=True)
class Layer:
    name: str
    module: nn.Module
    call: int | None
    """Which of the module's calls in a forward pass is meant, from 0; None if it has only one."""
    reduce: Reduce


def unwrapping(model: nn.Module) -> list[nn.Module]:
    """`model`, followed by the module inside each of its wrappers, down to the innermost.

    The wrappers of data parallelism and `torch.compile` rename layers, hide hooks or talk to other
    ranks, so the monitor runs the innermost module. One that gathers sharded weights has to run.
    """
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return [model, *unwrapping(model.module)]
    compiled = model._modules.get("_orig_mod") if isinstance(model._modules, dict) else None
    return [model] if compiled is None or is_unit(model) else [model, *unwrapping(compiled)]


def find_layers(
    model: nn.Module, layers: str | Sequence[str], reduce: Reduce | Mapping[str, Reduce]
) -> list[Layer]:
    """The layers in the order of their names, and a wildcard's in the order of the model."""
    patterns = [layers] if isinstance(layers, str) else list(layers)
    if not patterns:
        raise ValueError("layers is empty")
    # A name may have its wrappers' prefixes or not. In a clash, the innermost module's name wins.
    modules: dict[str, nn.Module] = {}
    for level in unwrapping(model):
        plain: dict[str, nn.Module] = {}
        for path, module in level.named_modules(remove_duplicate=False):
            modules[path] = module
            parts = [part for part in path.split(".") if part not in _WRAPPER_NAMES]
            plain.setdefault(".".join(parts), module)
        modules |= plain

    def expand(pattern: str) -> list[str]:
        if not isinstance(pattern, str):
            raise ValueError(f"layers are names from named_modules(), not {type(pattern).__name__}")
        path, marker, call = pattern.partition("#")
        if marker and not call.isdecimal():
            raise ValueError(
                f"in {pattern!r}, '#' must be followed by the number of a call, from 0"
            )
        paths = [path] if path in modules else _matches(path, plain) or _matches(path, modules)
        return [found + marker + call for found in paths]

    reductions: dict[str, Reduce] = {}
    for pattern in patterns:
        if not (names := expand(pattern)):
            nearest = difflib.get_close_matches(pattern, filter(None, plain), 8, 0)
            raise ValueError(f"the model has no layer {pattern!r}; the nearest names are {nearest}")
        reductions |= dict.fromkeys(names, None if isinstance(reduce, Mapping) else reduce)
    for pattern, own in reduce.items() if isinstance(reduce, Mapping) else ():
        if not (names := [name for name in expand(pattern) if name in reductions]):
            raise ValueError(f"reduce names {pattern!r}, which is not among the layers {patterns}")
        reductions |= dict.fromkeys(names, own)

    found = []
    for name, own in reductions.items():
        check_reduce(own)
        path, _, call = name.partition("#")
        found.append(Layer(name, modules[path], int(call) if call else None, own))
    return found


def _matches(pattern: str, modules: Mapping[str, nn.Module]) -> list[str]:
    """The outermost modules that match, so that "blocks.*" is the blocks and not their parts.

    A container such as `ModuleList` is never called, so it is passed over.
    """
    found: list[str] = []
    for path, module in modules.items():
        is_container = getattr(type(module), "forward", None) is nn.Module.forward
        is_within_last = bool(found) and path.startswith(found[-1] + ".")
        if path and fnmatchcase(path, pattern) and not (is_container or is_within_last):
            found.append(path)
    return found
