"""What must hold for every estimator, on every kind of column, under the options that touch them."""

import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from running import command
from tables import OUTCOMES, RECIPES, awkward, by_hand

each_recipe = pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
RULES = {"below_limit": "half", "above_limit": 2, "missing_values": [-999, "not done"]}


def with_gaps(table, seed):
    """Nulls and NaN in markers of every type, and one row that has nothing."""
    rng = np.random.default_rng(seed)
    for name in ("skewed", "normal", "capped", "count", "smoker", "site", "grade", "age"):
        is_gap = pl.Series((rng.random(table.height) < 0.06) | (np.arange(table.height) == 3))
        gap = float("nan") if name == "normal" else None
        table = table.with_columns(pl.when(is_gap).then(gap).otherwise(name).cast(table[name].dtype).alias(name))
    return table


def as_a_laboratory_writes(table):
    row, skewed = pl.int_range(pl.len()), pl.col("skewed")
    text = pl.when(skewed < 0.3).then(pl.lit("< 0.3")).when(skewed > 6).then(pl.lit("≥6"))
    return table.with_columns(
        skewed=text.when(row == 11).then(pl.lit("Not done")).otherwise(skewed.cast(pl.String)),
        capped=pl.when(row == 12).then(-999).otherwise("capped"),
        site=pl.when(row == 13).then(pl.lit("not done")).otherwise("site"),
    )


SITUATIONS = {
    "clean": lambda table, seed: (table, {}),
    "logs": lambda table, seed: (table, {"transform": "auto"}),
    "imputed": lambda table, seed: (with_gaps(table, seed), {"missing": "impute", "transform": "auto"}),
    "dropped": lambda table, seed: (as_a_laboratory_writes(table), {"missing": "drop"} | RULES),
    "everything": lambda table, seed: (
        as_a_laboratory_writes(with_gaps(table, seed)),
        {"missing": "impute", "transform": {"skewed": "log", "zeros": "auto"}} | RULES,
    ),
}


@cache
def fitted(recipe, situation, seed=0):
    table, keywords = SITUATIONS[situation](awkward(seed=seed), seed)
    return recipe.fit(table, **{name: value for name, value in keywords.items() if recipe.takes(name)})


def scores(fit, table):
    return fit.model_.predict(table).select("^score.*$").to_numpy()


@each_recipe
@pytest.mark.parametrize("situation", SITUATIONS)
def test_every_route_gives_the_same_results(recipe, situation, tmp_path):
    fit = fitted(recipe, situation)
    # New rows have gaps, and values that no training row had.
    new = with_gaps(awkward(60, seed=1), 1).with_columns(pl.col("zeros") - 1, pl.col("normal") * 30)
    new = as_a_laboratory_writes(new) if fit.below_limit else new
    model = fit.model_
    expected = model.predict(new)
    assert model.columns
    assert expected["prediction"].null_count() < 45
    assert_frame_equal(new.lazy().select(model.expr()).collect(), expected, rel_tol=1e-9)

    model.save(tmp_path / "model.json")
    assert sm.load(tmp_path / "model.json") == model == pickle.loads(pickle.dumps(fit)).model_
    new.write_parquet(tmp_path / "new.parquet")
    new.write_csv(tmp_path / "new.csv")
    for name in ("new.parquet", "new.csv"):
        command("predict", tmp_path / "model.json", tmp_path / name, "--output", tmp_path / "out.parquet")
        assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), expected, rel_tol=1e-9)

    is_given = expected["prediction"].is_not_null()
    given, results = new.filter(is_given), expected.filter(is_given)
    column = "score" if isinstance(fit, sm.CoxRegressor) else "prediction"
    assert_allclose(fit.predict(given), results[column])
    if not is_given.all():
        with pytest.raises(ValueError, match=rf"row {is_given.arg_min() + 1}\b|missing values"):
            fit.predict(new)
    path = fit.fitted_path_
    on_path = [path.model(step) for step in range(len(path.lams))]
    assert any(each.columns == model.columns and each.predict(new).equals(expected) for each in on_path)
    if len(set(path.lams)) == len(path.lams):
        assert_allclose(path.predict(given, lam=fit.lam_), np.squeeze(scores(fit, given)))


@each_recipe
def test_the_printed_formula_gives_the_same_results(recipe):
    fit, new = fitted(recipe, "logs"), awkward(60, seed=1).with_columns(pl.col("skewed", "zeros") - 1)
    if isinstance(fit, sm.CossoRegressor) or recipe.outcome == "kind":
        pytest.skip("the formula is not one sum")
    worked, expected = by_hand(fit.model_, new), fit.model_.predict(new)
    assert_allclose(worked["score"], expected["score"], rtol=1e-9, atol=1e-12)
    if "cutoff" in worked:
        sign = -1 if "score <=" in str(fit.model_) else 1
        assert_allclose(sign * worked["score"] >= sign * worked["cutoff"], expected["prediction"])


@each_recipe
@pytest.mark.parametrize("situation", ["clean", "everything"])
@pytest.mark.parametrize("cell", [float("inf"), -float("inf"), "haemolysed", "<-2", "new level"])
def test_every_route_refuses_the_same_cells(recipe, situation, cell):
    fit = fitted(recipe, situation)
    model, new = fit.model_, awkward(10, seed=2).head(1)
    for name in model.columns:
        if (name in model.levels) != (cell == "new level"):
            continue
        bad = new.with_columns(pl.lit(cell).alias(name))
        for route in (fit.predict, model.predict):
            with pytest.raises(ValueError, match=f"'{name}'.*row 1"):
                route(bad)
        try:
            assert bad.select(model.expr())["prediction"].to_list() == [None]
        except pl.exceptions.InvalidOperationError:
            continue
        # Infinity times a modifier of zero, or less infinity, is NaN, which a query cannot tell from a gap.
        assert "pliable" in model.method


@each_recipe
@pytest.mark.parametrize("situation", ["clean", "imputed"])
def test_an_unseen_level_is_null_on_request_and_never_imputed(recipe, situation):
    model = fitted(recipe, situation).model_
    new = awkward(10, seed=2).with_columns(site=pl.lit("rome"), grade=pl.lit("top"))
    expected = model.predict(new, unseen="null")
    assert_frame_equal(new.select(model.expr(unseen="null")), expected, rel_tol=1e-9)
    assert expected["prediction"].null_count() == (10 if model.levels else 0)


def assert_same_rule(fit, table, other, other_table, rate=1.0):
    assert other.selected_ == fit.selected_
    first, second = scores(fit, table), scores(other, other_table) / rate
    if hasattr(fit, "classes_"):
        assert (other.predict(other_table) == fit.predict(table)).all()
        first, second = (each - each.mean(axis=0) for each in (first, second))
        second = second * first.std() / second.std()
    assert_allclose(second, first, atol=2e-3 * first.std())


@each_recipe
@pytest.mark.parametrize("seed", range(2))
def test_results_do_not_depend_on_the_units_of_markers(recipe, seed):
    table, keywords = awkward(seed=seed), {"transform": "auto"} if recipe.takes("transform") else {}
    rates = {"skewed": 1e9, "normal": 1e-12, "capped": 7.0, "zeros": 1e-6, "count": 0.001, "age": 365.25}
    rescaled = table.with_columns(pl.col(name) * rate for name, rate in rates.items())
    assert_same_rule(recipe.fit(table, **keywords), table, recipe.fit(rescaled, **keywords), rescaled)


@pytest.mark.parametrize("name", [name for name, recipe in RECIPES.items() if recipe.outcome == "amount"])
@pytest.mark.parametrize("rate", [1e-6, 1e3])
def test_results_do_not_depend_on_the_units_of_the_outcome(name, rate):
    table, recipe = awkward(), RECIPES[name]
    rescaled = table.with_columns(pl.col("amount") * rate)
    assert_same_rule(recipe.fit(table), table, recipe.fit(rescaled), rescaled, rate)


@each_recipe
@pytest.mark.parametrize("situation", ["clean", "imputed"])
def test_results_do_not_depend_on_the_spelling_of_levels(recipe, situation):
    table, keywords = SITUATIONS[situation](awkward(), 0)
    keywords = {name: value for name, value in keywords.items() if recipe.takes(name)}
    respelt = table.with_columns(pl.col("site").replace({"kobe": "zurich", "pune": "accra"}))
    fit, other = recipe.fit(table, **keywords), recipe.fit(respelt, **keywords)
    is_given = fit.model_.predict(table)["prediction"].is_not_null()
    assert_same_rule(fit, table.filter(is_given), other, respelt.filter(is_given))


@each_recipe
def test_a_failed_refit_changes_nothing(recipe):
    table = awkward().select(pl.exclude(OUTCOMES), pl.col(recipe.outcome))
    fit = recipe.fit(awkward())
    before, said = pickle.dumps(fit), fit.predict(table)
    outcome = np.atleast_1d(recipe.outcome)[-1]
    turned = table.with_columns(pl.col(outcome).reverse(), age=float("inf"), capped=float("inf"))
    with pytest.raises(ValueError, match="inf"):
        fit.fit(turned.drop("count"), recipe.outcome)
    assert pickle.dumps(fit) == before
    assert (fit.predict(table) == said).all()


@pytest.mark.parametrize("situation", ["clean", "logs", "dropped"])
@pytest.mark.parametrize(
    "keywords",
    [{"lam": 0.3}, {"penalty": "lasso"}, {}, {"max_markers": 3}, {"covariates": "age", "lam": 0.3, "tau": 0.3}],
)
def test_the_saved_panel_reproduces_its_objective(situation, keywords):
    table, options = SITUATIONS[situation](awkward(), 0)
    table = table.filter(~pl.int_range(pl.len()).is_in([11, 12, 13]))
    fit = RECIPES["youden"].fit(table, **options | keywords)
    found = fit.model_.predict(table)
    margins = found["score"] - found.get_column("cutoff", default=fit.model_.cutoff)
    index = sm.smoothed_youden(margins.to_frame(), table["case"], [1.0], 0.0).value
    sizes = pl.concat([fit.coefficients_["standardised"], fit.cutoff_coefficients_["standardised"]]).abs().sum()
    is_penalised = "lam" in keywords or "penalty" in keywords
    assert fit.objective_ == pytest.approx(index - is_penalised * fit.lam_ * sizes, abs=1e-8)


@pytest.mark.parametrize("name", ["logistic", "elastic-net"])
@pytest.mark.parametrize("situation", ["clean", "logs"])
def test_the_saved_glm_reproduces_its_objective(name, situation):
    fit, table = fitted(RECIPES[name], situation), awkward()
    score, y = fit.model_.predict(table)["score"].to_numpy(), table[RECIPES[name].outcome].to_numpy()
    sizes = fit.coefficients_["standardised"].abs().to_numpy()
    if name == "logistic":
        expected = np.mean(np.logaddexp(0, score) - y * score) + fit.lam_ * sizes.sum()
    else:
        expected = np.mean((y - score) ** 2) / 2 + fit.lam_ * (sizes.sum() / 2 + (sizes**2).sum() / 4 / y.std())
    assert fit.objective_ == pytest.approx(expected, rel=1e-9)
    spreads = fit.model_.transform(table).std(ddof=0).row(0, named=True)
    for term, value, standardised in fit.coefficients_.filter(pl.col("term").is_in(list(spreads)))[:, :3].rows():
        assert value * spreads[term] == pytest.approx(standardised)
