"""The peers of the measures across scales, of many clouds and of two sets."""

import numpy as np

from .records import Answer, Array, Contender, Solver, Task

# A job on many clouds cuts its rows into clouds of this many.
CLOUD_ROWS = 512


def clouds_of(rows: Array) -> Array:
    return rows.reshape(-1, CLOUD_ROWS, rows.shape[1])


def two_embeddings(rows: Array) -> tuple[Array, Array]:
    """The rows, and the same items under a ReLU."""
    return rows, rows.clip(min=0)


def faiss_loop(task: Task, train: Array) -> Solver:
    import faiss

    def solve(_: Array) -> Answer:
        squares = [faiss.knn(cloud, cloud, task.k + 1)[0] for cloud in clouds_of(train)]

        def dimensions() -> Array:
            found = np.array(squares, np.float64)
            return 2 / np.log(found[..., -1:] / found[..., 1:-1]).mean(axis=(1, 2))

        return Answer(dimensions)

    return solve


def prdc_package(task: Task, train: Array) -> Solver:
    from prdc import compute_prdc

    def solve(generated: Array) -> Answer:
        found = compute_prdc(train.astype(np.float64), generated.astype(np.float64), task.k)
        return Answer(lambda: list(found.values()))

    return solve


def dadapy_measures(task: Task, train: Array) -> Solver:
    from dadapy import Data

    a, b = two_embeddings(train.astype(np.float64))

    def solve(_: Array) -> Answer:
        data = Data(a, maxk=task.k, n_jobs=task.threads)
        if task.kind == "scales":
            found = data.return_id_scaling_gride(range_max=task.k)[0]
        elif task.kind == "overlap":
            found = data.return_data_overlap(b, k=task.k, avg=False)
        else:
            found = [each[0] for each in data.return_information_imbalace(b, subset_size=len(a))]
        return Answer(lambda: found)

    return solve


CONTENDERS = {
    "FAISS, in a loop": Contender(faiss_loop, "faiss-cpu", ("faiss",), precise=False),
    "prdc": Contender(prdc_package, "prdc", ("prdc",)),
    "DADApy's measure": Contender(dadapy_measures, "dadapy", ("dadapy",)),
}
