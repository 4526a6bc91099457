"""Simplex-wise interpolation against gradient descent, and training on from its network."""

import copy
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import nn

import hullscope

from .sampling import Points
from .settings import Numbers, Settings

_BATCH, _WIDTH, _RATE = 64, 128, 1e-2


@dataclass(frozen=True)
class _Plan:
    dimensions: tuple[int, ...] = (2, 4, 8, 16)
    rows: tuple[int, ...] = (100, 1000, 10000)
    repeats: int = 2
    test: int = 1000
    steps: int = 4000
    checks: int = 20
    # For training on: each dimension with its exported rows, all the rows, and the steps.
    exported: tuple[tuple[int, int], ...] = ((2, 100), (4, 40))
    further_rows: int = 10000
    further_steps: int = 500


_TINY = _Plan((2, 4), (20, 400), 1, 100, 40, 2, ((2, 12),), 400, 30)


class _Task:
    """A sum of 8 random waves on the cube [-1, 1]^d, scaled to unit variance, without noise."""

    def __init__(self, rng: np.random.Generator, dimension: int, test: int) -> None:
        waves = rng.normal(size=(dimension, 8))
        self._waves = 3 * waves / np.linalg.norm(waves, axis=0)
        self._phases = rng.uniform(0, 2 * math.pi, 8)
        self.test = rng.uniform(-1, 1, (test, dimension))
        self._raw = self._sum(self.test)

    def _sum(self, x: Points) -> Points:
        return np.asarray(np.sin(x @ self._waves + self._phases).sum(axis=1))

    def values(self, x: Points) -> Points:
        return np.asarray((self._sum(x) - self._raw.mean()) / self._raw.std())

    def error(self, predicted: Points) -> float:
        return math.sqrt(np.mean((predicted - self.values(self.test)) ** 2))


def _mlp(dimension: int) -> nn.Module:
    hidden = [nn.Linear(dimension, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU()]
    return nn.Sequential(*hidden, nn.Linear(_WIDTH, 1), nn.Flatten(0))


def _train(
    model: nn.Module, task: _Task, x: Points, steps: int, checks: int, rate: float = _RATE
) -> Numbers:
    """Adam with a cosine schedule. Gives the test error along the way, which the clock skips."""
    dtype = next(model.parameters()).dtype
    rows, values, test = (torch.tensor(a, dtype=dtype) for a in (x, task.values(x), task.test))
    optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    curve: Numbers = {"steps": [], "seconds": [], "error": []}
    seconds = 0.0
    for step in range(steps + 1):
        if step % (steps // checks) == 0:
            with torch.no_grad():
                curve["error"].append(task.error(model(test).numpy()))
            curve["steps"].append(step)
            curve["seconds"].append(seconds)
        if step == steps:
            break
        start = time.process_time()
        batch = torch.randint(len(rows), (_BATCH,))
        optimizer.zero_grad()
        nn.functional.mse_loss(model(rows[batch]), values[batch]).backward()
        optimizer.step()
        schedule.step()
        seconds += time.process_time() - start
    return curve


def _race(task: _Task, x: Points, plan: _Plan, settings: Settings) -> dict[str, float]:
    y = task.values(x)
    start = time.process_time()
    interpolator = hullscope.SimplexInterpolator(x, y, **settings.placement)
    error = task.error(interpolator.predict(task.test, outside="project"))
    seconds = time.process_time() - start
    curve = _train(_mlp(x.shape[1]), task, x, plan.steps, 1)
    return {
        "inside": hullscope.hull_membership(x, task.test, **settings.placement).probability,
        "simplex_error": error,
        "simplex_seconds": seconds,
        "mlp_error": curve["error"][-1],
        "mlp_seconds": curve["seconds"][-1],
    }


def _train_on(
    rng: np.random.Generator, dimension: int, exported: int, plan: _Plan, settings: Settings
) -> Numbers:
    task = _Task(rng, dimension, plan.test)
    x = rng.uniform(-1, 1, (plan.further_rows, dimension))
    # With the cube's corners among the exported rows, the network is exact on all of it.
    x[: 2**dimension] = list(product([-1, 1], repeat=dimension))
    few, every = (
        hullscope.SimplexInterpolator(rows, task.values(rows), **settings.placement)
        for rows in (x[:exported], x)
    )
    network = few.to_torch()
    last, random = copy.deepcopy(network), copy.deepcopy(network)
    last.layers[:-1].requires_grad_(False)
    for weights in random.layers[2:].parameters():
        nn.init.kaiming_normal_(weights) if weights.ndim == 2 else nn.init.zeros_(weights)
    runs = {
        "exported, rate 0.001": (copy.deepcopy(network), 1e-3),
        "exported, rate 0.0001": (copy.deepcopy(network), 1e-4),
        "exported, last layer only": (last, _RATE),
        "its wiring, random weights": (random, _RATE),
        "MLP": (_mlp(dimension), _RATE),
    }
    return {
        "dimension": dimension,
        "exported_rows": exported,
        "simplices": len(network.simplices),
        "parameters": sum(weights.numel() for weights in network.parameters()),
        "exported_error": task.error(few.predict(task.test)),
        "all_rows_error": task.error(every.predict(task.test)),
        "curves": {
            name: _train(model, task, x, plan.further_steps, plan.checks, rate)
            for name, (model, rate) in runs.items()
        },
    }


def measure(settings: Settings) -> Iterator[Numbers]:
    plan = _TINY if settings.size == "tiny" else _Plan()
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    numbers: Numbers = {"rows": plan.rows, "races": [], "training_on": []}
    for dimension, exported in plan.exported:
        numbers["training_on"].append(_train_on(rng, dimension, exported, plan, settings))
        yield numbers
    for dimension in plan.dimensions:
        tasks = [_Task(rng, dimension, plan.test) for _ in range(plan.repeats)]
        runs = [
            [_race(task, rng.uniform(-1, 1, (rows, dimension)), plan, settings) for task in tasks]
            for rows in plan.rows
        ]
        # Each measure has a list for each number of rows, with a value for each task.
        measures = {name: [[run[name] for run in at] for at in runs] for name in runs[0][0]}
        numbers["races"].append({"dimension": dimension} | measures)
        yield numbers


def draw(numbers: Numbers) -> Figure:
    figure = Figure(figsize=(12, 8), layout="constrained")
    (errors, times), further = figure.subplots(2, 2)
    for colour, race in enumerate(numbers["races"]):
        for axes, quantity in [(errors, "error"), (times, "seconds")]:
            for model, name, style in [("simplex", "simplices", "o-"), ("mlp", "MLP", "x--")]:
                mean = np.mean(race[f"{model}_{quantity}"], axis=1)
                label = f"{name}, d = {race['dimension']}"
                axes.loglog(numbers["rows"], mean, style, color=f"C{colour}", label=label)
    errors.set(xlabel="training rows", ylabel="test error (RMS)")
    times.set(xlabel="training rows", ylabel="CPU seconds")
    times.legend(loc="upper left", bbox_to_anchor=(1, 1))
    for run, axes in zip(numbers["training_on"], further, strict=False):
        _draw_training(run, axes)
    return figure


def _draw_training(run: Numbers, axes: Axes) -> None:
    for colour, (name, curve) in enumerate(run["curves"].items(), 4):
        axes.semilogy(curve["steps"], curve["error"], color=f"C{colour}", label=name)
    axes.axhline(run["all_rows_error"], color="k", linestyle=":", label="simplices on all rows")
    title = f"d = {run['dimension']}: training on from {run['exported_rows']} exported rows"
    axes.set(title=title, xlabel="steps", ylabel="test error (RMS)")
    if axes.get_subplotspec().is_last_col():  # type: ignore[union-attr]
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
