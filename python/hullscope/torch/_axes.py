"""Which axis of a three-axis activation holds the batch, the tokens and the features.

The usual order is (batch, tokens, features), but 1-D convolutions put the features second, and
PyTorch's sequence modules put the tokens first by default. A layer such as a ReLU keeps whatever
order it is given, and a shape alone does not tell the orders apart. So in a model that has such
modules, their outputs are marked, and the marks follow the operations of the forward pass.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode
from torch.utils.weak import WeakIdKeyDictionary

Order: TypeAlias = tuple[str, ...]

_USUAL: Order = ("batch", "tokens", "features")
_CHANNELS_FIRST: Order = ("batch", "features", "tokens")
_TIME_FIRST: Order = ("tokens", "batch", "features")

_SEQUENCE_MODULES = (
    nn.RNNBase,
    nn.MultiheadAttention,
    nn.TransformerEncoderLayer,
    nn.TransformerDecoderLayer,
    nn.TransformerEncoder,
    nn.TransformerDecoder,
    nn.Transformer,
)
_PERMUTING = {"transpose", "permute", "swapaxes", "swapdims", "movedim", "moveaxis", "mT", "T"}
_RESHAPING = {"view", "view_as", "reshape", "reshape_as", "einsum", "bmm"}


def declared_order(module: nn.Module) -> Order | None:
    """The order of a module's output, if its class fixes one."""
    if isinstance(module, _SEQUENCE_MODULES):
        batch_first = all(getattr(part, "batch_first", True) for part in module.modules())
        return _USUAL if batch_first else _TIME_FIRST
    is_1d = any(kind.__name__.endswith("1d") for kind in type(module).__mro__)
    return _CHANNELS_FIRST if is_1d else None


class Axes(TorchFunctionMode):
    """Tracks the order of axes of each tensor in a model's forward passes."""

    def __init__(self) -> None:
        super().__init__()
        self._orders: Any = WeakIdKeyDictionary()

    def as_tokens(self, module: nn.Module, output: Tensor) -> Tensor:
        """The module's output as (batch, tokens, features)."""
        order = declared_order(module) or self._orders.get(output, _USUAL)
        return output.permute([order.index(axis) for axis in _USUAL])

    @contextmanager
    def following(self, model: nn.Module) -> Iterator[AbstractContextManager[Any]]:
        """Gives the context for a forward pass, which does nothing if all orders are the usual."""
        # A TorchScript module takes no hooks.
        modules = [m for m in model.modules() if not isinstance(m, torch.jit.ScriptModule)]
        orders = {module: order for module in modules if (order := declared_order(module))}
        if set(orders.values()) <= {_USUAL}:
            yield nullcontext()
            return
        with ExitStack() as hooks:
            for module, order in orders.items():
                hooks.enter_context(module.register_forward_hook(partial(self._mark_output, order)))
                if isinstance(module, _SEQUENCE_MODULES):
                    # The layers within it then know the order too.
                    mark = partial(self._mark_input, order)
                    hooks.enter_context(module.register_forward_pre_hook(mark, with_kwargs=True))
            yield self

    def _mark_input(self, order: Order, module: nn.Module, args: Any, kwargs: Any) -> None:
        self._mark_output(order, module, None, (args, kwargs))

    def _mark_output(self, order: Order, module: nn.Module, args: Any, output: Any) -> None:
        if (tensor := next(_tensors(output), None)) is not None:
            self._orders[tensor] = order

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        outputs = list(_tensors(result))
        inputs = list(_tensors((args, kwargs))) if outputs else []
        if (source := next((tensor for tensor in inputs if tensor in self._orders), None)) is None:
            return result
        order = self._orders[source]
        # The function of a property such as `mT` is its getter.
        name = getattr(func, "__name__", "")
        name = getattr(func.__self__, "__name__", "") if name == "__get__" else name  # type: ignore[attr-defined]
        if name in _PERMUTING and args:
            # The same call on a tensor of the shape (1, 2, 3) shows where each axis goes.
            probe = func(torch.empty(1, 2, 3, device="meta"), *args[1:], **kwargs)
            self._orders[result] = tuple(order[length - 1] for length in probe.shape)
            return result
        batch = order.index("batch")
        if name in ("linear", "layer_norm"):  # Their last axis is always the features.
            order = _TIME_FIRST if batch == 1 else _USUAL
        # Slicing, padding and pooling change the lengths of their first operand's axes, and keep
        # their meaning. Any other change of shape leaves the order unknown.
        keeps_axes = source is inputs[0] and name not in _RESHAPING
        for output in outputs:
            same_batch = output.shape[batch] == source.shape[batch]
            if output.shape == source.shape or (keeps_axes and same_batch):
                self._orders[output] = order
        return result


def _tensors(values: Any) -> Iterator[Tensor]:
    """The dense tensors with three axes, at any depth."""
    if isinstance(values, Tensor):
        if values.ndim == 3 and not values.is_nested:
            yield values
    elif isinstance(values, tuple | list | dict):
        for value in values.values() if isinstance(values, dict) else values:
            yield from _tensors(value)
