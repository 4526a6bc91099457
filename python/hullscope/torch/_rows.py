"""The rows that a monitor measures, in one process or from the ranks of a job."""

import itertools
from collections.abc import Iterable
from typing import Any

from ._collector import Collector
from ._division import Division
from ._generators import OwnGenerators
from ._isolation import seeded
from ._loaders import reading, repeatable
from ._rank_group import RankGroup
from ._sample import RowSample


class LoaderRows:
    """Collects the same items of one loader, time after time.

    The items are chosen once, because a custom sampler may draw others at a later epoch.
    """

    def __init__(self, loader: Iterable[Any]) -> None:
        self.loader = loader
        self._generators = OwnGenerators(loader)
        self._batches: Iterable[Any] | None = None
        self._division: Division | None = None

    def collect(
        self, collector: Collector, ranks: RankGroup | None, batches: int | None = None
    ) -> dict[str, RowSample]:
        """Each layer's sample, from all the batches or the first few. With `ranks` it is a
        collective, and gives this rank's part.
        """
        if ranks:
            if any(ranks.all_gather(self._division is None)) or self._division is None:
                with self._generators.replaying():
                    self._division = Division.agree_on(self.loader, collector, ranks)
            with self._generators.replaying():
                return self._division.collect(collector, ranks, batches)
        if self._batches is None:
            with seeded(collector.seed), self._generators.replaying():
                self._batches = repeatable(self.loader, collector.max_rows, collector.seed)
        with seeded(collector.seed), self._generators.replaying():
            whole = reading(self._batches, collector.max_batches)
            return collector.collect(itertools.islice(whole, batches))
