"""Running a model without leaving a trace in it, or in the random state."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import nn

from ._sharding import is_wrapper


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds PyTorch's, NumPy's and Python's global generators, and puts them back afterwards."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    # Not `torch.manual_seed`, which would also seed a GPU that is yet to be initialised.
    generators = [torch.default_generator, *torch.cuda.default_generators]
    torch_states = [generator.get_state() for generator in generators]
    try:
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        for generator in generators:
            generator.manual_seed(seed)
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        for generator, state in zip(generators, torch_states, strict=True):
            generator.set_state(state)


@contextmanager
def _in_eval_mode(module: nn.Module) -> Iterator[None]:
    """Puts one module in eval mode with copies of its buffers, which observers change even then.

    The flag is set directly because an overridden `train` may change weights, as when it merges an
    adapter.
    """
    buffers, training = module._buffers, module.training
    try:
        module.training = False
        if isinstance(buffers, dict):  # A TorchScript module has a proxy instead.
            vars(module)["_buffers"] = {
                name: None if buffer is None else buffer.clone() for name, buffer in buffers.items()
            }
        yield
    finally:
        vars(module)["_buffers"] = buffers
        module.training = training


@contextmanager
def _restoring_attributes(module: nn.Module) -> Iterator[None]:
    """Undoes what else a forward pass may write in a module, such as a cache or a counter."""
    attributes = dict(vars(module))
    try:
        # A hook that a first pass installs must go, like the attribute that says it is there.
        for name in "_forward_hooks", "_forward_pre_hooks":
            vars(module)[name] = getattr(module, name).copy()
        if isinstance(module, nn.Embedding | nn.EmbeddingBag) and module.max_norm is not None:
            vars(module)["_parameters"] = {"weight": nn.Parameter(module.weight.clone())}
        yield
    finally:
        vars(module).clear()
        vars(module).update(attributes)


@contextmanager
def evaluating(model: nn.Module, device: torch.device) -> Iterator[None]:
    """The model in eval mode, without gradients, and running eagerly so that hooks fire."""
    if any(map(nn.parameter.is_lazy, model.parameters())):
        raise ValueError("the model has lazy parameters: run it once before measuring it")
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        # Casts cached without gradients would be reused by an enclosing autocast region.
        stack.callback(torch.clear_autocast_cache)
        # In eval mode a transformer's fast path skips its submodules, or gives them nested tensors.
        attention = torch.backends.mha
        stack.callback(attention.set_fastpath_enabled, attention.get_fastpath_enabled())
        attention.set_fastpath_enabled(False)
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        # `seeded` knows the generators of the CPU and of CUDA, and this keeps any other device's.
        if device.type != "cuda" and hasattr(getattr(torch, device.type, None), "get_rng_state"):
            stack.enter_context(torch.random.fork_rng([device], device_type=device.type))
        # FSDP's wrapper keeps its own state, and views of the weights, in the modules' attributes.
        is_wrapped = any(map(is_wrapper, model.modules()))
        for module in model.modules():
            if not is_wrapped:
                stack.enter_context(_restoring_attributes(module))
            stack.enter_context(_in_eval_mode(module))
        yield
