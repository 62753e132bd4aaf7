"""The tables of a cross-validation, against separate fits on each fold's rows."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import case

TABLE = case("base")
FOLDS = np.arange(TABLE.height) % 4


def test_each_folds_value_is_that_of_its_own_fit():
    fit = sm.GLMRegressor(lam=[0.3, 0.03], cv=FOLDS, scoring=["rmse", "mse"], tol=1e-9).fit(TABLE, "m1")
    assert fit.cv_folds_.height == 8
    for row in fit.cv_folds_.iter_rows(named=True):
        train, test = TABLE.filter(row["fold"] != FOLDS), TABLE.filter(row["fold"] == FOLDS)
        errors = sm.GLMRegressor(lam=row["lam"]).fit(train, "m1").predict(test) - test["m1"].to_numpy()
        assert_allclose([row["mse"], row["rmse"] ** 2], np.mean(errors**2), rtol=1e-6)
    assert_allclose(fit.cv_results_["rmse"] ** 2, fit.cv_results_["mse"])


def test_each_measures_best_setting_is_the_one_that_it_would_choose():
    measures = ["deviance", "auc", "fdr"]
    best = sm.GLMClassifier(scoring=measures, train_scores=True).fit(TABLE, "y").cv_best_
    assert best["measure"].to_list() == measures
    assert_allclose(best["lam"], [sm.GLMClassifier(scoring=name).fit(TABLE, "y").lam_ for name in measures])


def test_the_held_out_objective_is_the_smoothed_index_less_the_penalty():
    settings = {"transform": "none", "winsorize": False, "tol": 1e-8}
    folds = (
        sm.YoudenClassifier(lam=[2, 1], cv=FOLDS, scoring=["objective", "smoothed_youden"], **settings)
        .fit(TABLE, "y")
        .cv_folds_
    )
    for row in folds.filter(lam=1).iter_rows(named=True):
        own = sm.YoudenClassifier(lam=1, **settings).fit(TABLE.filter(row["fold"] != FOLDS), "y")
        penalty = own.coefficients_["standardised"].abs().sum()
        assert row["objective"] == pytest.approx(row["smoothed_youden"] - penalty, abs=1e-5)


@pytest.mark.parametrize("table", ["cv_results_", "cv_folds_", "cv_best_"])
def test_the_tables_are_empty_without_folds_and_name_each_methods_settings(table):
    assert getattr(sm.GLMClassifier(lam=0.1).fit(TABLE, "y"), table).is_empty()
    grid = sm.AdjustedCutoff(sm.GLMClassifier(lam=[0.1, 0.01]), covariates="m3", tau=[1, 0], full_grid=True)
    found = getattr(grid.fit(TABLE, "y"), table)
    assert set(found["lam"]) <= {0.1, 0.01}
    assert set(found["tau"]) <= {1, 0}
    assert getattr(sm.CossoClassifier(adaptive=0).fit(TABLE, "y"), table)["budget"].max() > 0


def test_a_tuned_fit_without_markers_says_so():
    with pytest.warns(sm.DataNotice, match="no marker was selected"):
        sm.GLMRegressor().fit(TABLE.with_columns(y=pl.lit(1.0)), "y")


def test_folds_that_wait_for_memory_are_scored_like_the_rest():
    x = np.random.default_rng(0).normal(size=(12_000, 3))
    y, folds = x[:, 0] + np.random.default_rng(1).normal(size=len(x)) > 0, np.arange(len(x)) % 30
    fit = sm.YoudenClassifier(cv=folds, n_lam=4).fit(x, y)
    together = sm.YoudenClassifier(cv=folds, lam=fit.cv_results_["lam"].to_list()).fit(x, y)
    assert_allclose(fit.cv_folds_["smoothed_youden"], together.cv_folds_["smoothed_youden"], atol=1e-3)


def test_cosso_counts_components_and_a_trimmed_fit_counts_every_error():
    fit = sm.CossoRegressor().fit(TABLE, "m1")
    assert fit.cv_results_.filter("chosen")["n_markers"].item() == fit.components_.height
    table = sm.TrimmedClassifier(scoring=["misclassification", "accuracy"], n_starts=20).fit(TABLE, "y").cv_results_
    assert_allclose(table["misclassification"], 1 - table["accuracy"])
