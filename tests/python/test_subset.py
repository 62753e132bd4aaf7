"""The subset search, for the Youden panel and for capped GLMs."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose


def exclusive_mutations(rng, rows):
    """85% of cases and 15% of controls carry one of four mutations, so the best index is 0.70."""
    y = np.arange(rows) % 2
    carries = np.where(rng.random(rows) < 0.85, y, 1 - y)
    mutations = np.eye(4)[rng.integers(4, size=rows)] * carries[:, None]
    return np.hstack([mutations, rng.normal(size=(rows, 10))]), y


def linear(seed, rows=200, columns=60):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return rng, x, x[:, :3] @ [1.0, -1.0, 0.8]


@pytest.mark.parametrize("penalty", ["auto", "lasso"])
def test_mutations_do_not_hold_the_panel_at_one_marker(penalty):
    rng = np.random.default_rng(0)
    x_new, y_new = exclusive_mutations(rng, 4000)
    indices = []
    for _ in range(5):
        called = sm.YoudenClassifier(penalty=penalty).fit(*exclusive_mutations(rng, 200)).predict(x_new)
        indices.append(called[y_new == 1].mean() - called[y_new == 0].mean())
    assert np.mean(indices) > 0.67


def test_a_capped_gaussian_fit_is_the_ridge_fit_on_its_markers():
    rng, x, signal = linear(0)
    y = signal + rng.normal(size=len(x))
    fit = sm.GLMRegressor(max_markers=3).fit(x, y)
    assert fit.selected_ == ["x0", "x1", "x2"]
    z = (x[:, :3] - x[:, :3].mean(axis=0)) / x[:, :3].std(axis=0)
    expected = np.linalg.solve(z.T @ z / len(z) + fit.lam_ * np.eye(3), z.T @ y / len(z))
    assert_allclose(fit.coef_[:3] * x[:, :3].std(axis=0), expected, rtol=1e-6)


def test_a_capped_gaussian_fit_beats_the_stopped_lasso():
    rng, x, signal = linear(1, rows=2200)
    y = signal + rng.normal(size=len(x))
    subset, lasso = (
        sm.GLMRegressor(max_markers=3, penalty=penalty).fit(x[:200], y[:200]).score(x[200:], y[200:])
        for penalty in ("auto", "lasso")
    )
    assert subset > lasso


def test_a_capped_cox_fit_is_nearer_the_truth_than_the_stopped_lasso():
    rng, x, signal = linear(2)
    y = np.column_stack([rng.exponential(np.exp(-signal)), rng.random(len(x)) < 0.8])
    subset, lasso = (
        np.var(sm.CoxRegressor(max_markers=3, penalty=penalty).fit(x, y).predict(x) - signal)
        for penalty in ("auto", "lasso")
    )
    assert subset < lasso / 2


def test_each_class_gets_its_marker():
    rng, x, _ = linear(3, rows=300)
    y = rng.integers(3, size=len(x))
    x[:, :3] += 1.5 * np.eye(3)[y]
    assert sm.GLMClassifier(max_markers=3).fit(x, y).selected_ == ["x0", "x1", "x2"]


def test_an_offset_leaves_its_column_nothing_to_add():
    rng, x, signal = linear(4)
    y = signal + 0.3 * rng.normal(size=len(x))
    assert sm.GLMRegressor(max_markers=2).fit(x, y, offset=x[:, 0]).selected_ == ["x1", "x2"]


@pytest.mark.parametrize("kind", [sm.YoudenClassifier, sm.GLMClassifier])
def test_forced_markers_levels_and_sizes(kind):
    rng, x, signal = linear(5, rows=400, columns=10)
    site = rng.choice(["a", "b", "c"], len(x))
    y = signal + 4 * (site == "b") - 4 * (site == "c") + rng.normal(size=len(x)) > 0
    table = pl.from_numpy(x, [f"x{j}" for j in range(10)]).with_columns(site=pl.Series(site).cast(pl.Categorical))
    fit = kind(max_markers=3, penalty_factor={"x9": 0, "x0": np.inf}).fit(table, y)
    assert {"x9", "site"} <= set(fit.selected_)
    assert "x0" not in fit.selected_
    assert fit.size_results_["n_markers"].to_list() == [1, 2, 3]


def test_the_smallest_panel_that_does_as_well_is_one_keyword():
    rng, x, signal = linear(6)
    y = signal + rng.normal(size=len(x)) > 0
    assert sm.YoudenClassifier(max_markers=12, select="1se").fit(x, y).selected_ == ["x0", "x1", "x2"]


def test_the_subset_search_has_no_lam():
    _, x, signal = linear(7)
    with pytest.raises(ValueError, match="subset search"):
        sm.YoudenClassifier(penalty="subset", lam=0.1).fit(x, signal > 0)


def test_the_path_is_drawn_by_size_from_the_forced_markers():
    _, x, signal = linear(8)
    fit = sm.GLMRegressor(max_markers=4, penalty_factor={"x8": 0, "x9": 0}).fit(x, signal)
    assert fit.size_results_["max_markers"].to_list() == [2, 3, 4]
    line = sm.plot.path(fit).lines[0]
    assert line.get_xdata().tolist() == [2, 3, 4]
    assert line.get_ydata()[0] == 0 != line.get_ydata()[-1]


def test_one_small_weight_is_nearly_no_weight():
    _, x, signal = linear(9)
    small, none = (
        sm.YoudenClassifier(max_markers=3).fit(x, signal > 0, sample_weight=np.r_[first, np.ones(len(x) - 1)])
        for first in (0.01, 0.0)
    )
    assert small.lam_ == pytest.approx(none.lam_, rel=1e-3)


@pytest.mark.parametrize("keywords", [{"max_markers": 4}, {"missing": "impute"}, {"max_markers": 3, "cutoff": 0.0}])
def test_screening_a_wide_table_changes_nothing(keywords):
    rng, x, signal = linear(10, rows=60, columns=2500)
    x[:, 100:900] = np.exp(x[:, 100:900])
    x[:, 2400], x[:, 2499] = 2 * x[:, 2], 1.0
    if "missing" in keywords:
        x[rng.random(x.shape) < 0.02] = np.nan
    table = pl.from_numpy(x, [f"x{j}" for j in range(2500)]).with_columns(
        site=pl.Series(rng.choice(["a", "b", "c"], 60))
    )
    # A forced column turns the screening off, and a constant one does nothing else.
    with pytest.warns(sm.DataNotice):
        screened, whole = (
            sm.YoudenClassifier(penalty_factor={"x1": np.inf, "x2499": factor}, **keywords).fit(table, signal > 0)
            for factor in (1, 0)
        )
    assert screened.notices_ == whole.notices_
    assert screened.fitted_path_.terms == whole.fitted_path_.terms
    assert_allclose(screened.coef_, whole.coef_, rtol=1e-6)
    assert screened.lam_ == pytest.approx(whole.lam_)
    assert screened.cv_results_["smoothed_youden"].to_list() == pytest.approx(
        whole.cv_results_["smoothed_youden"].to_list(), abs=1e-3
    )


def test_splits_that_share_a_table_fit_as_if_each_had_its_own():
    rng, x, signal = linear(11, rows=80, columns=8)
    table = pl.from_numpy(np.exp(x)).with_columns(y=signal > 0, w=rng.uniform(1, 2, 80), id=np.arange(80) // 2)
    panel, rows = sm.YoudenClassifier(max_markers=2), {"sample_weight": "w", "groups": "id"}
    check = sm.validate(panel, table, "y", cv=[(np.arange(60), np.arange(60, 80))], **rows)
    alone = panel.fit(table[:60], "y", **rows).model_.predict(table[60:])
    assert check.predictions["score"].to_list() == alone["score"].to_list()
