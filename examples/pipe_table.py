"""Standardising a table, its applicability domain, and interpolation. See docs/guides/table.md.

The table is simulated, so the true value is known for every query. It needs pandas and
hullscope[sklearn,plot], and writes table.png.
"""

import numpy as np
import pandas as pd
from matplotlib import pyplot
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hullscope
from hullscope.sklearn import HullNovelty, SimplexRegressor

rng = np.random.default_rng(0)


def pipes(count: int) -> pd.DataFrame:
    """Pipes as they are usually sized: a wider one carries more, at 1 to 3 metres a second."""
    diameter = rng.uniform(0.1, 0.5, count)
    columns = {
        "diameter_m": diameter,
        "flow_m3_s": rng.uniform(1, 3, count) * np.pi * diameter**2 / 4,
        "length_m": rng.uniform(500, 2000, count),
        "roughness_m": rng.uniform(2e-5, 5e-4, count),
    }
    return pd.DataFrame(columns)


def log_pressure_drop(table: pd.DataFrame) -> pd.Series:
    """For water, by the Darcy-Weisbach equation with Haaland's friction factor."""
    speed = table.flow_m3_s / (np.pi * table.diameter_m**2 / 4)
    reynolds = speed * table.diameter_m / 1e-6
    root = -1.8 * np.log10((table.roughness_m / table.diameter_m / 3.7) ** 1.11 + 6.9 / reynolds)
    return np.log(table.length_m / table.diameter_m * 500 * speed**2 / root**2)


train, usual = pipes(2000), pipes(500)
y = log_pressure_drop(train)
# Each value of these is usual, but the flows are paired with other pipes' diameters.
mixed = usual.assign(flow_m3_s=rng.permutation(usual.flow_m3_s))

standardised = StandardScaler().fit_transform(train)
for name, rows in {"raw": train, "standardised": standardised}.items():
    print(f"dimension, {name}: {hullscope.intrinsic_dimension(rows).value:.2f}")

domain = make_pipeline(StandardScaler(), HullNovelty()).fit(train)
print("\nqueries  within each column's range  in the domain")
for name, queries in {"usual": usual, "mixed": mixed}.items():
    in_range = ((queries >= train.min()) & (queries <= train.max())).all(axis=1)
    print(f"{name:<8} {in_range.mean():26.1%} {(domain.predict(queries) == 1).mean():14.1%}")

models = {
    "simplices, raw": SimplexRegressor(),
    "simplices, standardised": make_pipeline(StandardScaler(), SimplexRegressor()),
    "boosted trees": HistGradientBoostingRegressor(),
}
accepted = domain.predict(mixed) == 1
errors = {
    name: np.abs(model.fit(train, y).predict(mixed) - log_pressure_drop(mixed))
    for name, model in models.items()
}
print(f"\n{'median error of the log':<24} in the domain  outside it")
for name, error in errors.items():
    print(f"{name:<24} {error[accepted].median():13.3f} {error[~accepted].median():11.3f}")

figure, (plane, by_distance) = pyplot.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
plane.scatter(train.diameter_m, train.flow_m3_s, 4, "0.8", label="training rows")
distances = -domain.score_samples(mixed)
for name, chosen in {"in the domain": accepted, "outside it": ~accepted}.items():
    plane.scatter(mixed.diameter_m[chosen], mixed.flow_m3_s[chosen], 7, label=name)
    by_distance.scatter(distances[chosen], errors["boosted trees"][chosen], 7)
plane.set(title="The mixed queries", xlabel="diameter, m", ylabel="flow, m³/s")
plane.legend(fontsize="small", markerscale=2, loc="upper left")
by_distance.set(title="The boosted trees' error", ylabel="error of the log")
by_distance.set(xlabel="distance to the hull, in standard deviations")
figure.savefig("table.png")
