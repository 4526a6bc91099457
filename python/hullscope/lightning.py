"""`GeometryMonitor` as a Lightning callback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import torch.distributed as dist
from torch import Tensor, nn

from .torch import GeometryMonitor
from .torch._collector import Collector
from .torch._isolation import seeded
from .torch._schedule import STREAM_BATCHES, Schedule, measure_once
from .torch._sharding import is_unit

try:
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.trainer.states import RunningStage
    from lightning_utilities.core.apply_func import apply_to_collection
except ImportError as error:
    raise ImportError("hullscope.lightning needs Lightning: pip install lightning") from error

__all__ = ["GeometryCallback"]


class GeometryCallback(Callback):
    """Measures the layers before the first step and after each epoch, or every so many steps.

    It logs "geometry/layer/measure", and its history is saved in checkpoints. The ranks of a job
    divide the work. Batches go through the precision plugin and the batch-transfer hooks, as they
    do on their way to `training_step` and `validation_step`.

    Args:
        layers: names from the `LightningModule`'s `named_modules()`, which may have wildcards.
        train_loader: by default the trainer's.
        test_loader: by default the trainer's validation loader, if it has one.
        every_n_epochs: by default 1, unless `every_n_steps` is given.
        every_n_steps: counted as the trainer's `global_step`.
        at_start: whether to measure before the first step. That entry has the epoch -1.
        options: those of `GeometryMonitor`. `max_batches` is 500 by default.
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
        self._layers, self._options = layers, {"max_batches": STREAM_BATCHES} | options
        self._train_loader, self._test_loader = train_loader, test_loader
        self._monitor: GeometryMonitor | None = None
        self._restored: dict[str, Any] = {}
        self._takes_part, self._last_step = True, 0
        self._checkpoints_epoch: int | None = None

    @property
    def monitor(self) -> GeometryMonitor:
        """The monitor that the callback runs, which has `history`, `save` and `plot`."""
        if self._monitor is None:
            raise RuntimeError("there is no monitor until fitting starts")
        return self._monitor

    @property
    def state_key(self) -> str:
        # Callbacks may share their layers, as when cheap measures are taken more often.
        others = {
            "measures": self._options.get("measures"),
            "every_n_steps": self._schedule.every_n_steps,
        }
        given = {name: value for name, value in others.items() if value is not None}
        return self._generate_state_key(layers=self._layers, **given)

    def state_dict(self) -> dict[str, Any]:
        return self._monitor.state_dict() if self._monitor else self._restored

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._monitor, self._restored = None, state_dict

    def on_load_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        """Callbacks whose options have changed take the histories that are left over, in order."""
        states, kind = checkpoint["callbacks"], type(self).__qualname__ + "{"
        keys = [callback.state_key for callback in trainer.callbacks]  # type: ignore[attr-defined]
        changed = [key for key in keys if key.startswith(kind) and key not in states]
        left_over = [key for key in states if str(key).startswith(kind) and key not in keys]
        key = dict(zip(changed, left_over, strict=False)).get(self.state_key, self.state_key)
        if key in states:
            self.load_state_dict(states[key])
            self._checkpoints_epoch = checkpoint.get("epoch")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        model = self._make_monitor(trainer, pl_module)
        self._last_step = step = trainer.global_step
        if self._takes_part:
            _log_now(
                trainer, self._schedule.start(self.monitor, model, self._loaders(trainer), step)
            )
            self._finish_checkpoints_epoch(trainer)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, *_: Any, **__: Any
    ) -> None:
        before, self._last_step = self._last_step, trainer.global_step
        if self._takes_part and self._schedule.after_steps(before, trainer.global_step):
            scalars = self._measure(trainer)
            _log_now(trainer, scalars)
            # Other callbacks, such as `EarlyStopping`, can then watch the values too.
            pl_module.log_dict(scalars, logger=False, rank_zero_only=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._takes_part and self._schedule.after_epoch(trainer.current_epoch):
            pl_module.log_dict(self._measure(trainer), rank_zero_only=True)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        """A run that resumes with nothing left to train never starts, but it has a history."""
        if self._monitor is None:
            self._make_monitor(trainer, pl_module)

    def _make_monitor(self, trainer: Trainer, pl_module: LightningModule) -> nn.Module:
        """Makes a monitor that goes on with the history, and gives the model that it runs."""
        state = self.state_dict()
        in_job = trainer.world_size > 1 and dist.is_available() and dist.is_initialized()
        options: dict[str, Any] = {"distributed": in_job or None, **self._options}
        # The module's weights are whole only inside the wrapper that `FSDPStrategy` puts around it.
        wrapper = trainer.strategy.model
        model = wrapper if wrapper is not None and is_unit(wrapper) else pl_module
        self._monitor = _LightningMonitor(pl_module, model, self._layers, **options)
        if state:
            self._monitor.load_state_dict(state)
        self._takes_part = trainer.is_global_zero or bool(options["distributed"])
        return model

    def _finish_checkpoints_epoch(self, trainer: Trainer) -> None:
        """A run that resumes after an epoch's last batch skips the hook at that epoch's end."""
        epoch, self._checkpoints_epoch = self._checkpoints_epoch, None
        if epoch is None or epoch == trainer.current_epoch or not self._schedule.after_epoch(epoch):
            return
        # An entry without a step was made at the end of its epoch.
        if not any(e["epoch"] == epoch and e.get("step") is None for e in self.monitor.history):
            loaders = self._loaders(trainer)
            _log_now(trainer, measure_once(self.monitor, loaders, epoch, trainer.global_step))

    def _loaders(self, trainer: Trainer) -> tuple[Any, Any]:
        validation = _validation_loaders(trainer) if self._test_loader is None else None
        return (
            _choose(self._train_loader, trainer.train_dataloader, "train_loader"),
            _choose(self._test_loader, validation, "test_loader"),
        )

    def _measure(self, trainer: Trainer) -> dict[str, float]:
        loaders = self._loaders(trainer)
        return measure_once(self.monitor, loaders, trainer.current_epoch, trainer.global_step)


def _validation_loaders(trainer: Trainer) -> Any:
    """Without a sanity check, a trainer has none until the first epoch that validates."""
    if trainer.val_dataloaders is not None or not trainer.enable_validation:
        return trainer.val_dataloaders
    # Making a loader may draw random numbers, which must not come from training's generators.
    with seeded(0), _in_stage(trainer, RunningStage.VALIDATING):
        return trainer.fit_loop.epoch_loop.val_loop._data_source.dataloader()


def _log_now(trainer: Trainer, scalars: dict[str, float]) -> None:
    """Within an epoch, `LightningModule.log` would drop all but every `log_every_n_steps`."""
    for logger in trainer.loggers if scalars else ():
        logger.log_metrics(scalars, trainer.global_step)


class _LightningMonitor(GeometryMonitor):
    """Runs each batch by the steps of Lightning's training loop, or else of its validation loop."""

    def __init__(
        self, module: LightningModule, model: nn.Module, layers: str | Sequence[str], **options: Any
    ) -> None:
        super().__init__(model, layers, **options)
        self._module = module

    def _collector_for(self, role: str, loader: Iterable[Any]) -> Collector:
        stage, index = RunningStage.TRAINING, 0
        if role != "train":
            loaders = self._module.trainer.val_dataloaders
            loaders = list(loaders.values()) if isinstance(loaders, dict) else loaders
            among = enumerate(loaders if isinstance(loaders, list | tuple) else [])
            stage = RunningStage.VALIDATING
            index = next((at for at, known in among if known is loader), 0)
        prepare, forward = partial(self._prepare, stage, index), partial(self._forward, stage)
        return replace(self._collector, prepare=prepare, forward=forward)

    def _prepare(self, stage: RunningStage, index: int, batch: Any) -> Any:
        # The batch is copied, because a hook may change it in place and the next epoch reuses it.
        batch = apply_to_collection(batch, Tensor, Tensor.clone, allow_frozen=True)
        with _in_stage(self._module.trainer, stage) as trainer:
            batch = trainer.precision_plugin.convert_input(batch)
            batch = self._module._on_before_batch_transfer(batch, index)
            return trainer.strategy.batch_to_device(batch, self._module.device, index)

    def _forward(self, stage: RunningStage, model: nn.Module, batch: Any) -> object:
        """Only the model runs in the precision's context: not the loader, nor the measures."""
        with _in_stage(self._module.trainer, stage) as trainer:
            plugin = trainer.precision_plugin
            with plugin.train_step_context() if trainer.training else plugin.val_step_context():
                return self._collector.forward(model, batch)


@contextmanager
def _in_stage(trainer: Trainer, stage: RunningStage) -> Iterator[Trainer]:
    """Sets the trainer's stage for a while: hooks read `trainer.training` to tell batches apart."""
    previous, trainer.state.stage = trainer.state.stage, stage
    try:
        yield trainer
    finally:
        trainer.state.stage = previous


def _choose(given: Any, trainers: Any, option: str) -> Any:
    """The loader that the callback was given, or else the trainer's only one."""
    if given is not None:
        return given
    if not isinstance(trainers, list | tuple | dict):
        return trainers
    if len(trainers) > 1 or isinstance(trainers, dict):
        raise ValueError(f"the trainer has several loaders: pass the callback one as {option}")
    return trainers[0] if trainers else None
