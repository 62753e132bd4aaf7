"""The generators' distributions and invariants."""

from functools import partial

import numpy as np
import polars.selectors as cs
import pytest
import sparsemark as sm
from recorded import case
from running import METHODS
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sparsemark import simulate


def linear(study, prefix):
    return sum(study.table[name].to_numpy() * value for name, value in study.coefficients.items() if name[0] == prefix)


@pytest.mark.parametrize(
    "make",
    [
        partial(simulate.panel, p=8),
        partial(simulate.panel_with_covariates, p=8),
        partial(simulate.glm, 20, [1.0]),
        simulate.additive,
        simulate.pliable,
        simulate.contaminated,
    ],
)
def test_a_seed_fixes_the_table(make):
    assert make(seed=1).table.equals(make(seed=1).table)
    assert not make(seed=1).table.equals(make(seed=2).table)


@pytest.mark.parametrize("rho", [0.5, -0.4])
def test_a_panel_has_correlated_quarters_and_a_noiseless_outcome(rho):
    study = simulate.panel(50, 12, n_test=19_950, rho=rho, mean=2.0)
    x = study.table.drop("y").to_numpy()
    assert np.cov(x.T) == pytest.approx(np.kron(np.eye(4), np.full((3, 3), rho) + (1 - rho) * np.eye(3)), abs=0.04)
    assert x.mean(axis=0) == pytest.approx(2, abs=0.04)
    assert list(study.coefficients.values()) == [-16, -4, 12, 8, -8, -12, 4, 16]
    assert [(int(name[1:]) - 1) // 3 for name in study.truth] == [0, 0, 1, 1, 2, 2, 3, 3]
    assert (study.table["y"].to_numpy() == (linear(study, "x") > study.cutoff)).all()
    assert (study.table["y"].mean(), study.train.height) == (0.3, 50)
    with pytest.raises(ValueError, match=r"rho must be from -0\.5"):
        simulate.panel(p=12, rho=-0.6)


def test_long_loadings_still_give_unit_variances():
    values = simulate.correlated(5000, 200, 20, max_loading=0.95, factors=8, covariate_mean=3).to_numpy()
    assert values.var(axis=0) == pytest.approx(1, abs=0.1)
    assert values.mean(axis=0) == pytest.approx([0] * 200 + [3] * 20, abs=0.1)
    assert np.corrcoef(values.T)[np.triu_indices(220, 1)].std() > 0.15


@pytest.mark.parametrize(("n", "least"), [(12, 6), (30, 10)])
def test_training_rows_hold_both_classes_even_if_one_is_rare(n, least):
    study = simulate.panel_with_covariates(n, 8, 4, covariate_mean=[12, 0, 0, 0])
    assert study.train["y"].sum() == least
    assert study.table["y"].mean() < 0.15
    assert (study.table["y"].to_numpy() == (linear(study, "x") >= linear(study, "z"))).all()
    assert study.cutoff == pytest.approx(linear(study, "z"))


@pytest.mark.parametrize(
    ("family", "peer"), [("binomial", LogisticRegression(C=1e6)), ("poisson", PoissonRegressor(alpha=0))]
)
def test_an_independent_fit_recovers_the_coefficients(family, peer):
    table = simulate.glm(20_000, [1.0, 0.0, -0.5], intercept=0.3, family=family).table
    peer.fit(table.drop("y"), table["y"])
    assert np.r_[peer.intercept_, peer.coef_.ravel()] == pytest.approx([0.3, 1, 0, -0.5], abs=0.06)


def test_noise_class_shares_and_censoring():
    study = simulate.glm(20_000, [2.0])
    assert np.std(study.table["y"].to_numpy() - study.score) == pytest.approx(0.5, abs=0.01)
    labels = simulate.glm(20_000, np.zeros((1, 3)), intercept=[3, 0, 0], family="multinomial").table["y"]
    assert np.bincount(labels) / 20_000 == pytest.approx(softmax([3, 0, 0]), abs=0.01)
    assert simulate.additive(20_000, family="cox").table["status"].mean() == pytest.approx(0.75, abs=0.01)


def test_the_stated_truth_gives_the_score():
    study = simulate.pliable()
    terms = (np.prod([study.table[n] for n in term.split(":")], axis=0) * v for term, v in study.coefficients.items())
    assert study.score == pytest.approx(sum(terms))
    study = simulate.contaminated(n_test=50)
    errors = study.table["y"].to_numpy() - linear(study, "x")
    assert study.outliers.sum() == 10
    assert ((np.abs(errors) > 10) == study.outliers).all()


@pytest.mark.parametrize("method", ["youden", "logistic", "svm"])
@pytest.mark.parametrize("size", [0, 2])
def test_the_lam_of_a_size_is_where_the_model_outgrows_it(method, size):
    make, table = METHODS[method].make, case("base")
    lam = simulate.lam_for_size(make(), table, "y", size)
    assert len(make(lam=lam).fit(table, "y").selected_) <= size < len(make(lam=0.98 * lam).fit(table, "y").selected_)


def test_lam_max_is_the_closed_form():
    table = simulate.glm(50, [100.0, 1.0]).table
    x, y = table.select(cs.starts_with("x")).to_numpy(), table["y"].to_numpy()
    largest = np.abs((x / x.std(axis=0)).T @ (y - y.mean())).max() / 50
    assert simulate.lam_max(sm.GLMRegressor(), table, "y") == pytest.approx(largest, rel=2e-3)
    with pytest.raises(ValueError, match="0 < smallest"):
        simulate.lam_grid(10, 0)
