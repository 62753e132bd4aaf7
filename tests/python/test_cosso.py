import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import names, reference


@pytest.mark.parametrize("name", [name for name in names("cosso") if not name.endswith("kernels")])
def test_optima_match_the_record(name):
    table, expected = reference(name)
    given, tolerance = expected["parameters"], expected["tolerance"]
    train = table[: given["n_train"]]
    few = [column for column in given["columns"] if train[column].n_unique() <= 6]
    table = table[given["response"] + given["columns"]].with_columns(pl.col(few).cast(pl.String).cast(pl.Categorical))
    train, family = table[: given["n_train"]], given["family"]
    settings = {
        "adaptive": 0,
        "knots": given["knots"],
        "input_range": (0, 1),
        "component_weights": given["weights"],
        "interactions": [pair for pair in given.get("components", []) if len(pair) == 2],
        "kappa": given.get("kappa"),
    }
    kinds = {"binomial": sm.CossoClassifier(), "cox": sm.CossoCox(ties="breslow")}
    model = kinds.get(family, sm.CossoRegressor(quantile=given.get("tau"))).set_params(**settings)
    if family != "quantile":
        assert model.set_params(n_lam=1).path(train, given["response"]).lams[0] == pytest.approx(
            expected["lambda_max"], rel=1e-6
        )
    for optimum in expected["optimum"]:
        fit = model.set_params(lam=optimum["lambda"], budget=None, n_lam=None).fit(train, given["response"])
        shift = train["status"].mean() * np.log(len(train)) if family == "cox" else 0
        assert fit.objective_ + shift == pytest.approx(
            optimum["objective"], abs=tolerance["optimum_objective_abs"] + 1e-9
        )
        assert_allclose(fit.model_.predict(table)["score"], optimum["eta"], atol=tolerance["optimum_eta_abs"] + 1e-4)
        assert_allclose(np.ravel(fit.coef_), optimum["rkhs_norm"], rtol=1e-3, atol=1e-4)
        assert_allclose(fit.components_["sd"], [sd for sd in optimum["sd"] if sd > 1e-9], rtol=1e-3, atol=1e-5)
        if "M" in optimum:
            assert fit.budget_ == pytest.approx(optimum["M"], rel=1e-3)
        if "M" in optimum and family != "quantile":
            assert model.set_params(lam=None, budget=optimum["M"]).fit(train, given["response"]).lam_ == pytest.approx(
                optimum["lambda"], rel=1e-3
            )


def additive(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(size=(rows, 6))
    return rng, x, np.sin(2 * np.pi * x[:, 1]) + 5 * (x[:, 3] - 0.4) ** 2


@pytest.mark.parametrize("select", [None, "bic"])
def test_the_default_recipe_finds_the_curves_in_any_units(select):
    rng, x, eta = additive(300)
    y = eta + 0.5 * rng.normal(size=300)
    fit = sm.CossoRegressor(select=select).fit(x, y)
    assert {"x1", "x3"} <= set(fit.selected_)
    assert np.mean((fit.predict(x) - eta) ** 2) < 0.02
    assert_allclose(
        sm.CossoRegressor(select=select).fit(1e3 * x + 7, 50 * y).predict(1e3 * x + 7), 50 * fit.predict(x), atol=0.05
    )
    weights = fit.adaptive_weights(x, y)["weight"].to_numpy()
    assert weights[[1, 3]].max() < weights[[0, 2, 4, 5]].min() / 10


@pytest.mark.parametrize("quantile", [0.1, 0.9])
def test_a_quantile_covers_its_share_of_new_rows(quantile):
    rng, x, eta = additive(6000)
    y = eta + rng.standard_t(3, 6000)
    fit = sm.CossoRegressor(quantile=quantile).fit(x[:1000], y[:1000])
    assert np.mean(y[1000:] <= fit.predict(x[1000:])) == pytest.approx(quantile, abs=0.025)


def test_a_planted_interaction_is_found_and_scores_the_same_everywhere():
    rng, x, eta = additive(400)
    table = pl.DataFrame(x[:, :4], schema=list("abcd")).with_columns(site=rng.choice(["u", "v", "w"], 400))
    table = table.with_columns(
        y=eta + 12 * (x[:, 0] - 0.5) * (x[:, 2] - 0.5) + (table["site"] == "v").to_numpy() + rng.normal(0, 0.4, 400)
    )
    fit = sm.CossoRegressor(interactions=True).fit(table, "y")
    assert set(fit.components_.top_k(4, by="sd")["component"]) == {"b", "d", "site", "a:c"}
    assert_allclose(table.select(fit.model_.expr())["score"], fit.predict(table), atol=1e-8)
    assert_allclose(fit.predict(table[5:6]), fit.predict(table)[5])
    assert np.ptp(fit.predict(table) - fit.predict_components(table).sum_horizontal().to_numpy()) < 1e-8
    assert_allclose(fit.predict(table.with_columns(b=99.0)), fit.predict(table.with_columns(b=pl.col("b").max())))


def test_awkward_tables_fit():
    rng, x, eta = additive(40)
    table = pl.DataFrame(np.hstack([x, x[:, [1]], np.ones((40, 1)), rng.normal(size=(40, 50))]))
    table = table.with_columns(rare=pl.Series(["a"] * 39 + ["b"]), y=3 * eta)
    weights = np.r_[np.zeros(3), np.ones(37)]
    fit = sm.CossoRegressor().fit(table, "y", sample_weight=weights)
    assert "column_1" in fit.selected_
    assert not {"column_6", "column_7"} & set(fit.selected_)
    assert np.isfinite(
        sm.PliableRegressor(modifiers="rare").fit(table, "y", sample_weight=weights).predict(table)
    ).all()
