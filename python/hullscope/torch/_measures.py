"""The chosen measures of one layer's rows, as an entry of the history."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias, get_args
from warnings import catch_warnings, filterwarnings

import numpy as np
import torch
from torch import Tensor

from .. import _core
from .._errors import Cancelled, DeviceError, Error
from .._options import DimensionMethod, Metric, RunOptions
from .._reference import Reference
from ._history import Entry
from ._memory import is_out_of_memory

Measure: TypeAlias = Literal["dimension", "spectrum", "membership", "distance", "volume"]
ALL_MEASURES: tuple[Measure, ...] = get_args(Measure)

# As in `analyze`, this many test rows have their distance to the hull measured.
_DISTANCE_SAMPLE = 256


def choose_measures(measures: Measure | Iterable[Measure]) -> tuple[Measure, ...]:
    names = [measures] if isinstance(measures, str) else list(measures)
    if not names or any(name not in ALL_MEASURES for name in names):
        raise ValueError(f"measures must be one or more of {ALL_MEASURES}, not {measures!r}")
    return tuple(name for name in ALL_MEASURES if name in names)


@dataclass(frozen=True)
class Measures:
    """The monitor's options for the measures."""

    k: int | None
    std_error: float
    seed: int
    run: RunOptions
    chosen: tuple[Measure, ...] = ALL_MEASURES
    method: DimensionMethod = "mle"
    metric: Metric = "euclidean"

    def possible(self, has_test_rows: bool) -> list[Measure]:
        """The chosen measures, but for those that lack the test rows they need."""
        return [m for m in self.chosen if has_test_rows or m not in ("membership", "distance")]

    def entry(self, blank: Entry, train: Tensor, test: Tensor | None) -> Entry:
        """`blank` with the measures, from the CPU if the GPU fails and "auto" allows that."""
        start = time.perf_counter()
        blank = replace(blank, rows=len(train), width=train.shape[1])
        blank.test_rows = 0 if test is None else len(test)
        entry = replace(blank)
        try:
            self._fill(entry, train, test, str(self.run.get("device", "auto")) == "auto")
        except DeviceError:
            entry = replace(blank)
            replace(self, run={**self.run, "device": "cpu"})._fill(entry, train, test, False)
        finally:
            # Training goes on next, and may need the whole card.
            _core.trim_idle()
        entry.seconds = time.perf_counter() - start
        return entry

    def _fill(self, entry: Entry, train: Tensor, test: Tensor | None, may_move: bool) -> None:
        attempt = partial(_attempt, entry, may_move)
        if not (prepared := attempt("preparation", partial(self._prepare, entry, train, test))):
            return
        reference, test = prepared
        steps = {
            "dimension": partial(self._dimension, entry, reference),
            "spectrum": partial(self._spectrum, entry, reference),
            # The volume comes before membership, because it fixes the number of components.
            "volume": partial(self._volume, entry, reference),
            "membership": partial(self._membership, entry, reference, test),
            "distance": partial(self._distance, entry, reference, test),
        }
        with catch_warnings():
            # The entry's own warning says the same, and names the layer.
            filterwarnings("ignore", ".* rows are undecided, so", RuntimeWarning)
            for name, step in steps.items():
                if name in self.possible(test is not None):
                    attempt(name, step)

    def _prepare(
        self, entry: Entry, train: Tensor, test: Tensor | None
    ) -> tuple[Reference, Tensor | None] | None:
        if not all(rows is None or _is_finite(rows) for rows in (train, test)):
            entry.status, entry.note = "diverged", "the outputs hold NaN or infinity"
            return None
        if self.run.get("device") == "cpu":
            train, test = train.cpu(), None if test is None else test.cpu()
        return Reference(train, **self.run), test

    def _dimension(self, entry: Entry, reference: Reference) -> None:
        result = reference.intrinsic_dimension(self.k, self.method, entry.pooling, self.metric)
        entry.dimension, entry.dimension_std_error = result.value, result.std_error
        entry.dimension_mean, entry.dimension_harmonic = result.mean, result.harmonic
        entry.k, entry.device = result.k, result.device

    def _spectrum(self, entry: Entry, reference: Reference) -> None:
        result = reference.spectrum()
        entry.rankme, entry.alpha = result.rankme, result.alpha
        entry.participation_ratio, entry.device = result.participation_ratio, result.device

    def _volume(self, entry: Entry, reference: Reference) -> None:
        components = entry.components or _core.default_component_limit
        result = reference.hull_volume(components, std_error=self.std_error, seed=self.seed)
        entry.components = entry.components or result.rank or None
        entry.log_volume, entry.log_volume_std_error = result.log_volume, result.std_error
        entry.log_volume_normalized, entry.scale = result.log_volume_normalized, result.scale
        entry.rank, entry.explained_variance = result.rank, result.explained_variance
        entry.device = result.device
        if not result.converged:
            mark_partial(entry, "the volume did not converge")

    def _membership(self, entry: Entry, reference: Reference, test: Tensor | None) -> None:
        components = entry.components or _core.default_component_limit
        full = projected = reference.hull_membership(test)
        if components < entry.width:
            projected = reference.hull_membership(test, components)
        entry.components = entry.components or projected.rank or None
        entry.probability, entry.projected_probability = full.probability, projected.probability
        entry.undecided, entry.device = max(full.undecided, projected.undecided), full.device
        if entry.undecided:
            mark_partial(entry, f"{entry.undecided} test rows are undecided")

    def _distance(self, entry: Entry, reference: Reference, test: Any) -> None:
        if len(test) > _DISTANCE_SAMPLE:
            chosen = np.random.default_rng(self.seed).choice(len(test), _DISTANCE_SAMPLE, False)
            test = test[np.sort(chosen).tolist()]
        result = reference.novelty(test)
        radius = math.sqrt(reference.spectrum().variances.sum())
        entry.distance = float(np.median(result.distances)) / radius
        entry.held_out_distance = float(np.median(result.held_out_distances)) / radius
        entry.novel_share = math.nan if result.novel_share is None else result.novel_share
        entry.device = result.device
        if result.undecided:
            mark_partial(entry, f"{result.undecided} distances are undecided")


def _is_finite(rows: Tensor) -> bool:
    """The extremes show NaN and infinity too, with no temporary as large as the rows."""
    return not rows.numel() or all(bound.isfinite() for bound in torch.aminmax(rows))


def _attempt(entry: Entry, may_move: bool, name: str, step: Callable[[], Any]) -> Any:
    """Notes a step's failure in the entry, so that a collapsed layer or a lack of memory does not
    end the training. If the work `may_move` to the CPU, a GPU's failure is left to the caller.
    """
    try:
        return step()
    except Exception as error:
        if isinstance(error, Cancelled) or (may_move and isinstance(error, DeviceError)):
            raise
        if not (isinstance(error, ValueError | Error) or is_out_of_memory(error)):
            raise
        mark_partial(entry, f"{name} failed: {str(error) or 'out of memory'}")


def mark_partial(entry: Entry, reason: str) -> None:
    entry.status = "partial"
    entry.note = f"{entry.note}; {reason}" if entry.note else reason
