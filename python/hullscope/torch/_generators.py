"""The random generators that a dataset or its transforms hold themselves."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

import numpy as np
import torch

_GENERATORS = (np.random.Generator, np.random.RandomState, torch.Generator, random.Random)
# How deep to search. It is enough for a composed transform of a subset of concatenated datasets.
_DEPTH = 8
# A longer list is taken to hold data rather than transforms, and is not searched.
_MOST_ITEMS = 256


class OwnGenerators:
    """Replays a loader's generators from the state that they have now.

    They are not given a new seed, because two datasets may differ in nothing but their seeds.
    """

    def __init__(self, loader: object) -> None:
        self.loader = loader
        self._generators = list(_find(getattr(loader, "dataset", loader)))
        self._generators += _find(getattr(loader, "collate_fn", None))
        self._states = [_get_state(generator) for generator in self._generators]

    @contextmanager
    def replaying(self) -> Iterator[None]:
        """Rewinds the generators, and afterwards puts them back as training left them."""
        left = [_get_state(generator) for generator in self._generators]
        try:
            self._set(self._states)
            yield
        finally:
            self._set(left)

    def _set(self, states: list[Any]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = state
            elif isinstance(generator, random.Random):
                generator.setstate(state)
            else:
                generator.set_state(state)


def _get_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()


def _find(root: object) -> Iterator[Any]:
    """The generators among the attributes and items of `root`, level by level."""
    level: dict[int, Any] = {id(root): root}
    seen: set[int] = set()
    for _ in range(_DEPTH):
        seen |= level.keys()
        parts: list[Any] = []
        for value in level.values():
            if isinstance(value, type | ModuleType | random.SystemRandom):
                continue
            if isinstance(value, _GENERATORS):
                yield value
            elif not isinstance(value, dict | list | tuple):
                parts += getattr(value, "__dict__", {}).values()
            elif len(value) <= _MOST_ITEMS:
                parts += value.values() if isinstance(value, dict) else value
        level = {id(part): part for part in parts if id(part) not in seen}
