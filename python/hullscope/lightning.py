"""`GeometryMonitor` as a Lightning callback."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from ._transport import own_threads
from .torch import GeometryMonitor
from .torch._collector import Collector

try:
    from lightning.pytorch import Callback, LightningModule, Trainer
    from lightning.pytorch.trainer.states import RunningStage
    from lightning_utilities.core.apply_func import apply_to_collection
except ImportError as error:
    raise ImportError("hullscope.lightning needs Lightning: pip install lightning") from error

__all__ = ["GeometryCallback"]


class GeometryCallback(Callback):
    """Measures the layers after each training epoch, and logs them as "geometry/layer/measure".

    Under a DDP strategy the ranks divide the work, and otherwise rank 0 does it. The history
    is saved in checkpoints. Batches go through the precision plugin and the batch-transfer hooks,
    as they do on their way to `training_step` and `validation_step`.

    Args:
        layers: names from the `LightningModule`'s `named_modules()`.
        train_loader: by default the trainer's.
        test_loader: by default the trainer's validation loader, if it has one.
        every_n_epochs: how often to measure.
        options: those of `GeometryMonitor`.
    """

    def __init__(
        self,
        layers: str | Sequence[str],
        train_loader: Iterable[Any] | None = None,
        test_loader: Iterable[Any] | None = None,
        *,
        every_n_epochs: int = 1,
        **options: Any,
    ) -> None:
        if every_n_epochs < 1:
            raise ValueError(f"every_n_epochs must be at least 1, not {every_n_epochs}")
        self._layers, self._options, self._every_n_epochs = layers, options, every_n_epochs
        self._train_loader, self._test_loader = train_loader, test_loader
        self._monitor: GeometryMonitor | None = None
        self._restored: dict[str, Any] = {}

    @property
    def monitor(self) -> GeometryMonitor:
        """The monitor that the callback runs, which has `history`, `save` and `plot`."""
        if self._monitor is None:
            raise RuntimeError("there is no monitor until fitting starts")
        return self._monitor

    @property
    def state_key(self) -> str:
        return self._generate_state_key(layers=self._layers)

    def state_dict(self) -> dict[str, Any]:
        return self._monitor.state_dict() if self._monitor else self._restored

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._monitor, self._restored = None, state_dict

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        state = self.state_dict()
        model: Any = pl_module
        options = self._options
        if isinstance(trainer.strategy.model, DistributedDataParallel) and self._is_divided(
            trainer
        ):
            model = trainer.strategy.model
            options = {"threads": own_threads(trainer.num_devices)} | options
        self._monitor = _LightningMonitor(pl_module, model, self._layers, **options)
        if state:
            self._monitor.load_state_dict(state)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        takes_part = trainer.is_global_zero or self._is_divided(trainer)
        if not takes_part or (trainer.current_epoch + 1) % self._every_n_epochs:
            return
        train = _choose(self._train_loader, trainer.train_dataloader, "train_loader")
        test = _choose(self._test_loader, trainer.val_dataloaders, "test_loader")
        scalars = self.monitor.measure(train, test, trainer.current_epoch)
        named = {f"geometry/{name}": value for name, value in scalars.items()}
        pl_module.log_dict(named, rank_zero_only=True)

    def _is_divided(self, trainer: Trainer) -> bool:
        if (asked := self._options.get("distributed")) is not None:
            return bool(asked)
        return isinstance(trainer.strategy.model, DistributedDataParallel)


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
