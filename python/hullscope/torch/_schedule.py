"""What the callbacks of all trainers share: when to measure, and what to log."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from torch import nn

from ._monitor import GeometryMonitor

# A trainer's stream may have no end, so by default a callback reads this much of it.
STREAM_BATCHES = 500


@dataclass(frozen=True)
class Schedule:
    """Epochs are counted from 0, so the measurement before the first step has the epoch -1."""

    every_n_epochs: int | None
    every_n_steps: int | None
    at_start: bool

    def __post_init__(self) -> None:
        for name in "every_n_epochs", "every_n_steps":
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}")

    def after_epoch(self, epoch: int) -> bool:
        if self.every_n_epochs is None:
            return self.every_n_steps is None
        return (epoch + 1) % self.every_n_epochs == 0

    def after_steps(self, before: int, now: int) -> bool:
        """A batch may take no step, while gradients accumulate, or one for each optimiser."""
        every = self.every_n_steps
        return every is not None and now // every > before // every

    def start(
        self,
        monitor: GeometryMonitor,
        model: nn.Module,
        loaders: tuple[Iterable[Any], Iterable[Any] | None],
        step: int,
    ) -> dict[str, float]:
        """Measures the model before its first step. A run that resumes only checks that it can."""
        # Lazy layers get their weights from the first training batch, and must not get them here.
        if any(map(nn.parameter.is_lazy, model.parameters())):
            return {}
        if self.at_start and step == 0:
            return measure_once(monitor, loaders, -1, 0)
        monitor.check(*loaders)
        return {}


def measure_once(
    monitor: GeometryMonitor,
    loaders: tuple[Iterable[Any], Iterable[Any] | None],
    epoch: int,
    step: int,
) -> dict[str, float]:
    """The scalars to log. A step that ends an epoch may be due twice, and is measured once."""
    last = monitor.history[-1] if monitor.history else {}
    if (last.get("epoch"), last.get("step")) == (epoch, step):
        return {}
    scalars = monitor.measure(*loaders, epoch, step=step)
    return {f"geometry/{name}": value for name, value in scalars.items()}
