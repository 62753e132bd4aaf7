"""Logarithms: which columns take them, and that a fit with them is the fit to logged columns."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from scipy.stats import skew
from sklearn.base import clone
from tables import RECIPES, awkward

TABLE = awkward()
LINEAR = {name: recipe for name, recipe in RECIPES.items() if recipe.takes("transform")}


def logged(values):
    return np.log(np.maximum(values, values[values > 0].min() / 2))


def test_auto_logs_the_columns_that_it_makes_less_skewed():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.gamma(shape, size=100) for shape in np.geomspace(0.3, 300, 40)])
    x = np.c_[x, -x[:, :3], x[:, :3].round(), 40 - x[:, :3], x[:, :3] > 1]
    fit = sm.GLMRegressor(penalty="ridge", lam=1, transform="auto").fit(x, rng.normal(size=100))
    is_logged = [column.min() >= 0 and abs(skew(logged(column))) < abs(skew(column)) - 1e-6 for column in x.T]
    assert 10 < sum(is_logged) < 43
    expected = np.column_stack(
        [logged(column) if flag else column for column, flag in zip(x.T, is_logged, strict=True)]
    )
    assert_allclose(fit.model_.transform(x).to_numpy(), expected, rtol=1e-13, atol=1e-15)


@pytest.mark.parametrize("recipe", LINEAR.values(), ids=LINEAR)
def test_a_fit_with_logs_is_the_fit_to_logged_columns(recipe):
    names, table = ["skewed", "zeros"], awkward(500).with_columns(pl.col("normal").clip(-3))
    by_hand = table.with_columns(pl.Series(name, logged(table[name].to_numpy())) for name in names)
    others = dict.fromkeys(["capped", "count", "age"], "none")
    fit, plain = (
        recipe.fit(table, transform=dict.fromkeys(names, "log") | others),
        recipe.fit(by_hand, transform="none"),
    )
    assert_allclose(fit.coef_, plain.coef_, rtol=1e-5, atol=1e-8)
    assert_allclose(fit.predict(table), plain.predict(by_hand), atol=1e-6)
    for row in fit.coefficients_.filter(pl.col("term").is_in(names)).iter_rows(named=True):
        assert row["multiplies"].startswith(f"log(max({row['term']}, ")


def test_scales_are_learnt_from_the_rows_with_weight():
    table = TABLE.select("case", "skewed", "zeros")
    spoilt = table.with_columns(pl.when(pl.int_range(pl.len()) > 0).then("skewed").otherwise(-1.0))
    fit = sm.YoudenClassifier(lam=0.5).fit(spoilt, "case", sample_weight=np.arange(160) > 0)
    assert_allclose(fit.coef_, clone(fit).fit(table[1:], "case").coef_, rtol=1e-6)


def test_covariates_are_logged_only_by_name():
    table = TABLE.select("case", "skewed", "capped")
    usual = sm.YoudenClassifier(covariates="skewed", tau=0).fit(table, "case")
    assert "log(max(skewed" not in str(usual.model_)
    assert "log(max(skewed" in str(usual.set_params(transform={"skewed": "log"}).fit(table, "case").model_)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ("log", "'normal' has the value -400.0 in row 8"),
        ({"site": "log"}, "must be numeric, not .site."),
        ({"absent": "log"}, "no column 'absent'"),
        ("sqrt", "transform must be one of"),
    ],
)
def test_a_transform_that_cannot_work_is_refused(transform, message):
    with pytest.raises(ValueError, match=message):
        RECIPES["logistic"].fit(TABLE, transform=transform)


def test_the_keyword_does_not_make_an_estimator_a_transformer():
    estimator = clone(sm.YoudenClassifier(transform="log"))
    assert not hasattr(estimator, "transform")
    assert estimator.get_params()["transform"] == "log"
    assert repr(estimator) == "YoudenClassifier(transform='log')"
