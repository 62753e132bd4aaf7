import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import names, reference
from sklearn.linear_model import LinearRegression


def estimator_for(given, **settings):
    settings |= {
        "modifiers": cs.starts_with("z"),
        "alpha": given["alpha"],
        "penalty_factor": given["penalty_factor"],
        "linear_modifiers": given["zlinear"],
        "standardize": False,
    }
    if given["family"] == "cox":
        return sm.PliableCox(ties="breslow", **settings), {"y": ("time", "status")}
    kind = sm.PliableRegressor if given["family"] == "gaussian" else sm.PliableClassifier
    return kind(**settings), {"y": "y", "sample_weight": given.get("weights")}


@pytest.mark.parametrize("name", [name for name in names("pliable") if not name.endswith("prox")])
def test_optima_match_the_record(name):
    table, expected = reference(name)
    model, arguments = estimator_for(expected["parameters"], tol=1e-10)
    assert model.set_params(n_lam=1).path(table, **arguments).lams[0] == pytest.approx(expected["lambda_max"], rel=1e-6)
    x, z = (table.select(cs.starts_with(prefix)).to_numpy() for prefix in "xz")
    x, z = x - x.mean(0), z - z.mean(0)
    for optimum in expected["optimum"]:
        fit, theta = model.set_params(lam=optimum["lambda"]).fit(table, **arguments), np.array(optimum["theta"])
        slopes = optimum["beta"] + z @ theta.T
        eta = optimum["intercept"] + z @ optimum["gamma"] + (x * slopes).sum(axis=1)
        # The record's Cox loss leaves the weights 1/n out of the logarithm.
        shift = table["status"].mean() * np.log(len(table)) if "status" in table else 0
        assert fit.objective_ + shift == pytest.approx(optimum["objective"], abs=1e-8)
        assert_allclose(fit.theta_, theta, atol=1e-4)
        assert ((np.abs(fit.theta_) > 1e-8) == (np.abs(theta) > 1e-8)).all()
        assert_allclose(fit.model_.predict(table)["score"], eta, atol=1e-3)
        if fit.selected_:
            assert_allclose(fit.slopes(table), slopes[:, [int(name[1:]) - 1 for name in fit.selected_]], atol=1e-3)


@pytest.mark.parametrize("name", ["pliable/gaussian", "pliable/binomial"])
def test_cross_validation_matches_the_record(name):
    table, expected = reference(name)
    curve, given = expected["optimum_cv"], expected["parameters"]
    model, arguments = estimator_for(given, lam=curve["lambda"], cv=given["folds"], tol=1e-8)
    assert_allclose(
        model.fit(table, **arguments).cv_results_["deviance", "deviance_se"].to_numpy().T,
        [curve["cvm"], curve["cvsd"]],
        rtol=1e-4,
    )


def sample(rows=300):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(rows, 6)) * 10 + 50, schema=list("abcdef"))
    table = table.with_columns(sex=rng.choice(["F", "M"], rows), noise=rng.normal(size=rows))
    slope = 0.2 + 0.3 * (pl.col("sex") == "M")
    return table.with_columns(y=(pl.col("a") - 50) * slope - 0.2 * pl.col("b") + pl.col("noise")).drop("noise")


def test_a_categorical_modifier_gives_each_level_its_slope():
    table = sample()
    fit = sm.PliableRegressor(modifiers=["sex", "f"]).fit(table, "y")
    assert fit.interactions_.sort(pl.col("standardised").abs()).row(-1)[:2] == ("a", "sex=M")
    assert_allclose(fit.slopes(table)["a"], np.where(table["sex"] == "M", 0.5, 0.2), atol=0.05)
    assert_allclose(table.select(fit.model_.expr())["prediction"], fit.predict(table))
    path = fit.path(table, "y")
    assert_allclose(path.predict(table, lam=fit.lam_), fit.predict(table), atol=0.01)
    assert path.summary["deviance_explained"].is_sorted()


def test_the_cap_and_the_screen_limit_the_model():
    table = sample()
    counts = sm.PliableRegressor(modifiers=["sex", "f"], max_interactions=3).path(table, "y").summary["n_interactions"]
    assert counts[-1] >= 3 > counts[-2]
    assert sm.PliableRegressor(modifiers="sex", screen=0.7, lam=0.001).fit(table, "y").selected_ == ["a", "b"]


def test_unobserved_modifiers_are_predicted_inside_each_fold():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(200, 3))
    z = x[:, 1] + rng.normal(size=200)
    table = pl.DataFrame(x, schema=list("abc")).with_columns(z=z, y=x[:, 0] * (1 + 2 * z) + rng.normal(size=200))
    observed = sm.PliableRegressor(modifiers="z").fit(table, "y")
    fit = sm.PliableRegressor(modifiers="z", modifier_predictor=LinearRegression()).fit(table, "y")
    guessed = table.with_columns(z=LinearRegression().fit(x, z).predict(x))
    assert_allclose(fit.predict(table.drop("z")), fit.model_.predict(guessed)["prediction"])
    assert fit.cv_results_["deviance"].min() > 3 * observed.cv_results_["deviance"].min()


def test_slopes_use_the_imputed_modifier():
    table = sm.simulate.pliable(150, 6, 2).table
    table = table.with_columns(z1=pl.when(pl.int_range(pl.len()) > 0).then("z1"))
    fit = sm.PliableRegressor(modifiers=["z1", "z2"], lam=0.05, missing="impute").fit(table, "y")
    assert_allclose(fit.slopes(table[:1]), fit.slopes(table.fill_null(table["z1"].median())[:1]))
