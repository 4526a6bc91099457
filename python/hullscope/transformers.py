"""`GeometryMonitor` as a callback for Hugging Face's `Trainer`."""

import inspect
import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch.distributed as dist
from torch import nn

from .torch import GeometryMonitor
from .torch._batches import call_model
from .torch._isolation import seeded
from .torch._schedule import STREAM_BATCHES, Schedule, measure_once

try:
    from transformers import Trainer, TrainerCallback
except ImportError as error:
    raise ImportError(
        "hullscope.transformers needs Transformers: pip install 'transformers[torch]'"
    ) from error

__all__ = ["GeometryCallback"]

# A language model's training set is seldom small enough to run through at every measurement.
_MAX_ROWS = 10_000


class GeometryCallback(TrainerCallback):  # type: ignore[misc]
    """Measures the layers before the first step and after each epoch, or every so many steps.

        Trainer(model, args, ..., callbacks=[GeometryCallback("transformer.h.*", reduce="mean")])

    It logs "geometry/layer/measure" through `Trainer.log`, and its history is saved in checkpoints.
    The ranks of a job divide the work.

    Args:
        layers: names from the model's `named_modules()`, which may have wildcards.
        train_loader: by default the trainer's.
        test_loader: by default that of the trainer's evaluation set, or of the first of several.
        every_n_epochs: by default 1, unless `every_n_steps` is given.
        every_n_steps: counted as the trainer's `global_step`.
        at_start: whether to measure before the first step. That entry has the epoch -1.
        options: those of `GeometryMonitor`. By default `max_rows` is 10,000 and `max_batches` 500.
    """

    def __init__(
        self,
        layers: str | Sequence[str],
        train_loader: Iterable[Any] | None = None,
        test_loader: Iterable[Any] | None = None,
        *,
        every_n_epochs: int | None = None,
        every_n_steps: int | None = None,
        at_start: bool = True,
        **options: Any,
    ) -> None:
        self._schedule = Schedule(every_n_epochs, every_n_steps, at_start)
        self._options = {"max_rows": _MAX_ROWS, "max_batches": STREAM_BATCHES} | options
        self._layers, self._given_loaders = layers, (train_loader, test_loader)
        self._monitor: GeometryMonitor | None = None

    @property
    def monitor(self) -> GeometryMonitor:
        """The monitor that the callback runs, which has `history`, `save` and `plot`."""
        if self._monitor is None:
            raise RuntimeError("there is no monitor until training starts")
        return self._monitor

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._trainer = trainer = _calling_trainer()
        in_job = args.world_size > 1 and dist.is_available() and dist.is_initialized()
        options: dict[str, Any] = {"distributed": in_job or None, **self._options}
        forward = options.get("forward") or call_model

        def in_trainers_context(model: nn.Module, batch: Any) -> object:
            with trainer.compute_loss_context_manager():
                return forward(model, batch)

        options["forward"] = in_trainers_context
        self._monitor = GeometryMonitor(trainer.model, self._layers, **options)
        # A trainer writes this dict into every checkpoint, and reads it back when it resumes.
        same_kind = [
            c for c in trainer.callback_handler.callbacks if isinstance(c, GeometryCallback)
        ]
        self._state_key = f"hullscope.GeometryCallback.{same_kind.index(self)}"
        if stored := state.stateful_callbacks.get(self._state_key):
            self._monitor.load_state_dict(stored)

        train, test = self._given_loaders
        self._loaders = (
            given["train_dataloader"] if train is None else train,
            _evaluation_loader(trainer) if test is None else test,
        )
        self._takes_part = state.is_world_process_zero or bool(options["distributed"])
        if self._takes_part:
            step = state.global_step
            self._record(self._schedule.start(self._monitor, trainer.model, self._loaders, step))

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._schedule.after_steps(state.global_step - 1, state.global_step):
            self._measure(state)
        # The checkpoint of an epoch's last step is written before the epoch ends.
        if state.epoch % 1 == 0:
            self.on_epoch_end(args, state, control)

    def on_epoch_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._schedule.after_epoch(_epoch_of(state)):
            self._measure(state)

    def _measure(self, state: Any) -> None:
        if self._takes_part:
            epoch, step = _epoch_of(state), state.global_step
            self._record(measure_once(self.monitor, self._loaders, epoch, step))

    def _record(self, scalars: dict[str, float]) -> None:
        if not scalars:
            return
        trainer = self._trainer
        trainer.state.stateful_callbacks[self._state_key] = self.monitor.state_dict()
        # Logging clears this flag, and the trainer would then not log this step's loss.
        should_log = trainer.control.should_log
        trainer.log(scalars)
        trainer.control.should_log = should_log


def _epoch_of(state: Any) -> int:
    """The epoch of the last step, from 0. The trainer counts the epochs done, with a fraction."""
    return math.ceil(float(state.epoch)) - 1


def _calling_trainer() -> Any:
    """A trainer gives its callbacks neither itself nor its loggers, so it is found on the stack."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if frame is None:
        raise RuntimeError("GeometryCallback must be called by a transformers.Trainer")
    return frame.f_locals["self"]


def _evaluation_loader(trainer: Any) -> Any:
    if (datasets := trainer.eval_dataset) is None:
        return None
    # Making a loader may draw a seed, which must not come from training's generator.
    with seeded(0):
        return trainer.get_eval_dataloader(
            next(iter(datasets)) if isinstance(datasets, dict) else None
        )
