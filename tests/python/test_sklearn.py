"""The scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import LinearNDInterpolator
from sklearn.base import clone, is_outlier_detector
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import hullscope
from hullscope.sklearn import HullNovelty, IntrinsicDimension, SimplexRegressor

KINDS = [IntrinsicDimension, HullNovelty, SimplexRegressor]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_checks(kind):
    assert len(check_estimator(kind())) > 30


@pytest.mark.parametrize("options", [{}, {"k": 7, "method": "mom"}, {"method": "fisher_s"}])
def test_dimension_is_the_functions(rows, options):
    fitted = clone(IntrinsicDimension(**options)).fit(rows)
    expected = hullscope.intrinsic_dimension(rows, **options)
    assert fitted.dimension_ == expected.value
    np.testing.assert_array_equal(fitted.dimension_pw_, expected.local)


def test_only_a_default_k_is_lowered(rows):
    few = np.tile(rows[:12], (3, 1))
    assert IntrinsicDimension().fit(few).result_.k == 11
    with pytest.raises(ValueError, match="k = 20 is too large"):
        IntrinsicDimension(k=20).fit(few)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_novelty_flags_what_the_reference_does(metric):
    train, queries = np.split(np.random.default_rng(3).normal(size=(900, 12)), [600])
    model = HullNovelty(metric=metric).fit(train)
    expected = hullscope.Reference(train).novelty(queries, metric=metric)
    assert is_outlier_detector(model)
    np.testing.assert_array_equal(model.score_samples(queries), -expected.distances)
    np.testing.assert_array_equal(model.predict(queries) == -1, expected.quantiles > 0.95)
    assert 0.01 < np.mean(model.predict(queries) == -1) < 0.1
    assert 0.02 < np.mean(model.predict(train) == -1) < 0.1


def test_a_training_row_is_scored_without_itself():
    line = np.array([[0.0], [1], [2], [3], [10]])
    assert HullNovelty().fit(line).score_samples(line) == pytest.approx([-1, 0, 0, 0, -7])
    with pytest.raises(ValueError, match="contamination"):
        HullNovelty(0.7).fit(line)


def test_the_regressor_interpolates_projects_and_averages(rows, queries):
    x, y = rows[:, :2], rows[:, 2:4]
    found = SimplexRegressor().fit(x, y).predict(queries[:, :2] / 4)
    assert type(found) is np.ndarray
    np.testing.assert_allclose(found, LinearNDInterpolator(x, y)(queries[:, :2] / 4), atol=1e-9)
    model = SimplexRegressor().fit([[0], [1], [1], [2]], [0, 1, 3, 10])
    assert model.predict([[-5], [0.5], [1], [9]]) == pytest.approx([0, 1, 2, 10])


@pytest.mark.parametrize("kind", KINDS)
def test_pipelines_of_frames_survive_a_pickle(rows, queries, kind):
    train, test = (pd.DataFrame(x, columns=list("abcde")) for x in (rows, queries))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), kind())
    again = pickle.loads(pickle.dumps(pipeline.fit(train, train["a"])))
    assert list(again[-1].feature_names_in_) == list("abcde")
    if kind is IntrinsicDimension:
        assert again[-1].dimension_ == pipeline[-1].dimension_ == pytest.approx(5, abs=0.6)
        return
    np.testing.assert_array_equal(again.predict(test), pipeline.predict(test))
    with pytest.raises(ValueError, match="same order"):
        again[-1].predict(test[list("edcba")])


def test_a_search_over_pipelines(rows):
    pipeline = make_pipeline(StandardScaler(), SimplexRegressor())
    search = GridSearchCV(pipeline, {"standardscaler__with_std": [True, False]}, cv=2)
    assert search.fit(rows[:, :2], rows[:, 0] - rows[:, 1]).best_score_ > 0.98
