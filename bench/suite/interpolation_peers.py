"""The peers that interpolate. An input's last column holds the values, and the others positions."""

from functools import partial

import numpy as np

from .hull_peers import SOLVERS, per_query
from .records import Answer, Array, Contender, Solver, Task


def by_triangulation(_: Task, train: Array) -> Solver:
    from scipy.interpolate import LinearNDInterpolator
    from threadpoolctl import threadpool_limits

    model = LinearNDInterpolator(train[:, :-1], train[:, -1])

    def solve(queries: Array) -> Answer:
        # Threads only slow down the many tiny solves for the simplices' transforms.
        with threadpool_limits(1):
            values = model(queries[:, :-1])
        return Answer(lambda: values)

    return solve


def value_by_linprog(system: Array, query: Array) -> float:
    """The Delaunay simplex has the least mean squared length among those that hold the query."""
    from scipy.optimize import linprog

    costs = np.square(system[:-2]).sum(axis=0)
    constraints = np.delete(system, -2, axis=0)
    # Presolving finds nothing in a dense program, and takes longer than solving it.
    options = {"presolve": False}
    best = linprog(costs, A_eq=constraints, b_eq=np.append(query[:-1], 1.0), options=options)
    return float(best.x @ system[-2]) if best.status == 0 else np.nan


CONTENDERS = {
    "SciPy LinearNDInterpolator": Contender(
        by_triangulation, "scipy", ("scipy.interpolate", "threadpoolctl")
    ),
    "SciPy linprog, lifted": Contender(partial(per_query, value_by_linprog), "scipy", SOLVERS, 2),
}
