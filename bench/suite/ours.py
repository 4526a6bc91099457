"""hullscope as a contender: through Python, through the command line and through C++."""

import itertools
import json
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .measure_peers import clouds_of, two_embeddings
from .neighbour_peers import distinct, in_batches
from .records import OURS, Answer, Array, Contender, Solver, Task

# The field that stands for a job's whole result.
SUMMARY = {"dimension": "mean", "membership": "probability", "volume": "log_volume"}

seeds = itertools.count()


def answer_of(task: Task, result: Any, rows: Callable[[], Array] | None = None) -> Answer:
    """Refuses a result that is partial or from another device, whose time would mislead."""
    if not result.device.startswith(task.device):
        raise RuntimeError(f"it ran on {result.device}")
    if getattr(result, "undecided", 0) or not getattr(result, "converged", True):
        raise RuntimeError("the result is partial")
    value = getattr(result, SUMMARY[task.kind]) if task.kind in SUMMARY else None
    std_error = result.std_error if task.kind == "volume" else 0
    return Answer(rows, value, std_error, kernel_path=result.kernel_path)


def nearest_of_ten(rows: Array, train: Array) -> Array:
    """Classes for rows that have none: the nearest of ten training rows, as a list."""
    centres = train[:: len(train) // 10][:10]
    return (2 * (rows @ centres.T) - (centres * centres).sum(1)).argmax(1).tolist()


def in_python(task: Task, train: Array) -> Solver:
    import hullscope

    run: Any = {"device": task.device, "threads": task.threads, "progress": False}

    def dimension(_: Array) -> Answer:
        result = hullscope.intrinsic_dimension(train, task.k, **run)

        def local() -> Array:
            # No peer merges rows that are merely close.
            exact = result
            if result.duplicates:
                exact = hullscope.intrinsic_dimension(train, task.k, duplicate_tolerance=0, **run)
            return exact.local[distinct(np.load(task.train))] if task.repeats else exact.local

        return answer_of(task, result, local)

    def neighbours(_: Array) -> Answer:
        result = hullscope.knn(train, task.k, **run)
        return answer_of(task, result, lambda: result.distances[:, -1] ** 2)

    def membership(queries: Array) -> Answer:
        result = hullscope.hull_membership(train, queries, **run)
        return answer_of(task, result, lambda: result.inside)

    def distance(queries: Array) -> Answer:
        result = hullscope.hull_membership(train, queries, distances=True, **run)
        return answer_of(task, result, lambda: result.distances)

    def volume(_: Array) -> Answer:
        # The time depends on the seed, so each repeat has its own.
        return answer_of(task, hullscope.hull_volume(train, "all", seed=next(seeds), **run))

    def analyze(queries: Array) -> Answer:
        result = hullscope.analyze(train, queries, **run)
        answer_of(task, result.membership)
        return answer_of(task, result.volume)

    def classes(queries: Array) -> Answer:
        labels = {
            "labels": nearest_of_ten(train, train),
            "test_labels": nearest_of_ten(queries, train),
        }
        return answer_of(task, hullscope.analyze(train, queries, **labels, **run).volume)

    def novelty(queries: Array) -> Answer:
        return answer_of(task, hullscope.Reference(train, **run).novelty(queries))

    def spectrum(_: Array) -> Answer:
        result = hullscope.spectrum(train, **run)
        return answer_of(task, result, lambda: result.variances)

    def interpolation(queries: Array) -> Answer:
        model = hullscope.SimplexInterpolator(train[:, :-1], train[:, -1], **run)
        result = model.predict(queries[:, :-1])
        return answer_of(task, result, lambda: result)

    def scales(_: Array) -> Answer:
        result = hullscope.dimension_by_scale(train, max_k=task.k, **run)
        return answer_of(task, result, lambda: result.values)

    def clouds(_: Array) -> Answer:
        results: list[Any] = hullscope.batched.intrinsic_dimension(clouds_of(train), task.k, **run)
        return answer_of(task, results[0], lambda: [result.value for result in results])

    def precision(generated: Array) -> Answer:
        found = hullscope.precision_recall(train, generated, task.k, **run)
        values = found.precision, found.recall, found.density, found.coverage
        return answer_of(task, found, lambda: values)

    def overlap(_: Array) -> Answer:
        result = hullscope.neighbour_overlap(*two_embeddings(train), task.k, **run)
        return answer_of(task, result, lambda: result.local)

    def imbalance(_: Array) -> Answer:
        result = hullscope.information_imbalance(*two_embeddings(train), **run)
        return answer_of(task, result, lambda: (result.forward, result.backward))

    def prepared(queries: Array) -> Answer:
        batches = in_batches(task, queries)
        if task.kind == "neighbours":
            lists = [reference.knn(task.k, batch) for batch in batches]
            farthest = (result.distances[:, -1] ** 2 for result in lists)
            return answer_of(task, lists[0], lambda: np.concatenate(list(farthest)))
        verdicts = [reference.hull_membership(batch) for batch in batches]
        worst = max(verdicts, key=lambda result: result.undecided)
        return answer_of(task, worst, lambda: np.concatenate([v.inside for v in verdicts]))

    if task.batch:
        reference = hullscope.Reference(train, **run)
        return prepared
    solvers: list[Solver] = [dimension, neighbours, membership, distance, volume, analyze]
    solvers += [classes, novelty, spectrum, interpolation]
    solvers += [scales, clouds, precision, overlap, imbalance]
    return {solver.__name__: solver for solver in solvers}[task.kind]


def output_of(*command: object) -> Any:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"exit status {done.returncode}: {done.stderr.strip()[-200:]}")
    return json.loads(done.stdout)


def by_command(task: Task, _: Array) -> Solver:
    """The time is the whole process's, with starting it and reading the files."""
    files = [file for file in (task.train, task.test) if file]
    options = f"--device={task.device}", f"--threads={task.threads}", "--json"

    def interpolate(_: Array) -> Answer:
        values = Path(task.train).with_name("values.npy")
        more = "--columns=:-1", "--y-columns=-1:", f"--values={values}"
        result = output_of(task.program, "interpolate", task.train, *files, *options, *more)
        return Answer(lambda: np.load(values), kernel_path=result["kernel_path"])

    def solve(_: Array) -> Answer:
        result = output_of(task.program, task.kind, *files, *options)
        std_error = result["std_error"] if task.kind == "volume" else 0
        return Answer(None, result[SUMMARY[task.kind]], std_error, None, result["kernel_path"])

    return interpolate if task.kind == "interpolation" else solve


def in_cpp(task: Task, _: Array) -> Solver:
    """The time is the one that hullscope-bench reports."""
    path = output_of(task.program, "devices", "--json")["devices"][0]["kernel_paths"][0]

    def solve(_: Array) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            pair = {"input_train": task.train, "input_test": task.test}
            for name, file in (pair if task.test else {"input": task.train}).items():
                Path(folder, f"{name}.npy").symlink_to(Path(file).resolve())
            (case,) = output_of(
                f"{task.program}-bench",
                folder,
                f"--threads={task.threads}",
                f"--benchmark_filter=^{task.kind}/input/cpu/{path}/",
                "--benchmark_repetitions=1",
                "--benchmark_format=json",
            )["benchmarks"]
        value = float(case["label"].rpartition("answer=")[2])
        std_error = 0.05 if task.kind == "volume" else 0
        return Answer(None, value, std_error, case["real_time"] / 1000, path)

    return solve


CONTENDERS = {
    OURS: Contender(in_python, "hullscope", ("hullscope",), devices=("cpu", "cuda")),
    "hullscope command": Contender(by_command, "hullscope", (), external=True),
    "hullscope C++": Contender(in_cpp, "hullscope", (), external=True),
}
