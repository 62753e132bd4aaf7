"""Reported faults that gave a wrong rule without a word. `test_laws.py` holds the laws that they broke."""

import warnings

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import case, public
from running import METHODS
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import OUTCOMES, RECIPES, awkward

BASE = case("base")
AWKWARD = awkward().drop(OUTCOMES[1:])
NUMBERS = AWKWARD.select("case", "skewed", "normal", "capped", "zeros", "count")
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def youden(y, called):
    return called[y == 1].mean() - called[y == 0].mean()


def capped_counts(rng, rows):
    y = (rng.random(rows) < 0.08).astype(int)
    level = rng.standard_normal((rows, 12)) + 1.6 * np.outer(y, np.arange(12) < 2)
    return np.minimum(40, 42 - 3 * level), y


def test_01_a_capped_marker_keeps_its_tail():
    rng = np.random.default_rng(0)
    (x, y), (new, new_y) = capped_counts(rng, 5000), capped_counts(rng, 50_000)
    assert youden(new_y, sm.YoudenClassifier().fit(x, y).predict(new)) > 0.66


def test_01_limits_are_part_of_the_model():
    fit = sm.YoudenClassifier(transform="none").fit(NUMBERS, "case")
    assert "max(normal, " in str(fit.model_)
    rows = fit.coefficients_.filter(term="normal").rows(named=True)
    held = fit.model_.transform(AWKWARD)["normal"]
    assert held.min() > -10
    assert rows[0]["coefficient"] * held.std(ddof=0) == pytest.approx(rows[0]["standardised"])
    assert "normal" not in sm.YoudenClassifier(winsorize=False, lam=1).fit(NUMBERS, "case").selected_


def test_01_liver_cancer_keeps_its_specificity():
    table = public("cancerseek").filter(pl.col("tumor").is_in(["Liver", "Normal"]))
    markers, y = table.select("AFP", "OPN", "HGF"), (table["tumor"] == "Liver").to_numpy()
    called = cross_val_predict(sm.YoudenClassifier(), markers, y)
    assert 1 - called[~y].mean() > 0.93


@pytest.mark.parametrize("cell", [">1000", "haemolysed", "inf"])
def test_02_a_query_never_calls_what_predict_refuses(cell):
    model = sm.GLMClassifier(below_limit="half", missing="impute", lam=0.01).fit(case("below_limit"), "y").model_
    with pytest.raises(pl.exceptions.InvalidOperationError):
        case("below_limit").with_columns(marker=pl.lit(cell)).select(model.expr())


def test_03_a_boolean_marker_beside_a_detection_limit():
    model = sm.GLMClassifier(below_limit="half", lam=0.01).fit(AWKWARD, "case").model_
    assert "smoker" in model.columns
    assert AWKWARD.select(model.expr())["prediction"].equals(model.predict(AWKWARD)["prediction"])


def test_04_a_row_without_most_of_its_markers_gets_no_call():
    fit = sm.GLMClassifier(missing="impute", lam=0.0).fit(BASE.drop("m5"), "y")
    gaps = pl.DataFrame({f"m{j + 1}": [None if j < count else 5.0 for count in range(5)] for j in range(4)})
    for found in (fit.model_.predict(gaps), gaps.select(fit.model_.expr())):
        assert found["n_imputed"].to_list() == [0, 1, 2, 3, 4]
        assert found["prediction"].is_null().to_list() == [False, False, False, True, True]
    with pytest.raises(ValueError, match=r"2 rows lack over half.*row 4"):
        fit.predict(gaps)


def test_04_validation_counts_the_rows_without_a_call():
    with pytest.warns(sm.DataNotice, match="4 rows got no call"):
        check = sm.validate(sm.YoudenClassifier(missing="impute"), case("null_and_nan")["y", "m1"], "y", repeats=5)
    assert check.predictions.height == check.confusion.drop("rows").sum_horizontal()[0] == 76
    assert "80 rows, of which 4 (4 cases) lack" in str(check)


def test_codes_for_missing_reach_the_outcome_single_precision_and_other_libraries():
    is_coded = pl.int_range(pl.len()) < 5
    table = BASE.with_columns(pl.when(is_coded).then(-99.9).otherwise("m1").alias("m1"))
    rules = {"missing_values": [-99.9, 0], "missing": "drop"}
    assert sm.GLMRegressor(**rules).fit(table.drop("y"), "m1").n_dropped_ == 5
    assert sm.validate(sm.GLMRegressor(**rules), table.drop("y"), "m1", repeats=2).n_dropped == 5
    single = table.cast({"m1": pl.Float32})
    model = sm.GLMClassifier(**rules).fit(single, "y").model_
    assert model.predict(single)["score"].null_count() == single.select(model.expr())["score"].null_count() == 5
    forest = sm.AdjustedCutoff(RandomForestClassifier(5), missing_values=-99.9).fit(table, "y").estimator_
    assert min(tree.tree_.threshold.min() for tree in forest.estimators_) > -3


def test_05_a_cutoff_for_low_values_is_on_the_marker_s_own_scale():
    table = case("direction")
    fit = sm.AdjustedCutoff("marker", direction="lower", positive="case").fit(table, "y")
    assert 40.3 <= fit.cutoff_ == fit.model_.cutoff < 41.1
    assert f"score = 1.0 * marker\ncall 'case' when score <= {fit.cutoff_}" in str(fit.model_)
    assert (fit.model_.with_cutoff(45).predict(table)["prediction"] == "case").equals(table["marker"] <= 45)
    assert ((fit.decision_function(table) > 0) == (fit.predict(table) == "control")).all()
    check = sm.validate(fit, table, "y", repeats=5)
    for ax in (sm.plot.roc(check), sm.plot.roc(fit, table, "y")):
        assert "AUC 0.896" in ax.lines[0].get_label()
    assert check.predictions["cutoff"].is_between(30, 50).all()
    assert check.summary.filter(measure="auc")["estimate"].item() > 0.8


def test_05_covariates_move_it_on_that_scale():
    table = case("by_sex")
    high = sm.AdjustedCutoff("marker", covariates="sex", tau=0).fit(table, "y")
    low = sm.AdjustedCutoff("marker", covariates="sex", tau=0, direction="lower")
    low.fit(table.with_columns(marker=100 - pl.col("marker")), "y")
    assert_allclose([100 - low.cutoff_, *-low.cutoff_coef_], [high.cutoff_, *high.cutoff_coef_])


@pytest.mark.parametrize("output", ["default", "polars"])
@pytest.mark.parametrize("searched", [False, True])
def test_06_the_last_step_of_a_pipeline_is_not_saved_as_the_rule(output, searched, tmp_path):
    last = GridSearchCV(sm.YoudenClassifier(), {"lam": [1]}) if searched else sm.YoudenClassifier()
    last = make_pipeline(StandardScaler().set_output(transform=output), last).fit(BASE.drop("y"), BASE["y"])[-1]
    model = getattr(last, "best_estimator_", last).model_
    assert "standardscaler" in str(model)
    for each in (model, model.with_cutoff(0)):
        with pytest.raises(ValueError, match=r"standardscaler.*Pickle the whole pipeline"):
            each.save(tmp_path / "model.json")


def test_06_a_screen_that_keeps_names_leaves_the_rule_whole(tmp_path):
    markers, y = BASE.drop("y"), BASE["y"]
    pipeline = make_pipeline(sm.HuberScreen(k=2), sm.YoudenClassifier())
    pipeline.fit(markers, y)[-1].model_.save(tmp_path / "model.json")
    assert_allclose(sm.load(tmp_path / "model.json").predict(BASE)["prediction"], pipeline.predict(markers))
    with pytest.raises(ValueError, match="huberscreen"):
        pipeline.fit(markers.to_numpy(), y)[-1].model_.save(tmp_path / "model.json")


@pytest.mark.parametrize("estimator", [sm.GLMClassifier(), sm.AdjustedCutoff(0, covariates=1), sm.CossoClassifier()])
def test_06_a_model_of_an_array_checks_the_width_of_the_next(estimator, tmp_path):
    x = BASE.drop("y").to_numpy()
    estimator.fit(x[:, :3], BASE["y"]).model_.save(tmp_path / "model.json")
    model = sm.load(tmp_path / "model.json")
    assert model.predict(x[:, :3]).height == 80
    with pytest.raises(ValueError, match="array of 3 columns, and this one has 5"):
        model.predict(x)


@each_method
def test_07_a_refit_that_fails_late_leaves_the_old_fit(method):
    fit = method.make().fit(BASE, "y")
    said = fit.predict(BASE)
    relabelled = BASE.with_columns(y=pl.col("y").replace_strict({0: "b", 1: "a"}), flat=1.0)
    with warnings.catch_warnings(action="error"), pytest.raises(sm.DataNotice):
        fit.fit(relabelled, "y")
    assert (fit.predict(BASE) == said).all()


@pytest.mark.parametrize("shape", [(100, 10), (40, 200)])
@pytest.mark.parametrize("penalty", ["ridge", "elastic_net"])
@pytest.mark.parametrize("responses", [1, 2])
def test_08_a_ridge_does_not_collapse_on_a_large_outcome(penalty, shape, responses):
    rng = np.random.default_rng(0)
    x = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    y = np.squeeze(x[:, :5].sum(axis=1, keepdims=True) + rng.normal(size=(shape[0], responses)))
    fits = [sm.GLMRegressor(penalty=penalty).fit(x, rate * y).score(x, rate * y) for rate in (1, 10, 1000)]
    assert min(fits) > 0.85
    assert responses > 1 or np.ptp(fits) < 1e-6


def test_08_a_ridge_matches_scikit_learn_s_on_the_diabetes_table():
    x, y = load_diabetes(return_X_y=True)
    assert sm.GLMRegressor(penalty="ridge").fit(x, y).score(x, y) > RidgeCV().fit(x, y).score(x, y) - 0.01


def test_08_a_path_that_ends_too_soon_says_so():
    with pytest.warns(sm.DataNotice, match="Lower lam_min_ratio"):
        sm.GLMClassifier(lam_min_ratio=0.5).fit(BASE, "y")


CAPPED = [
    sm.YoudenClassifier(),
    sm.YoudenClassifier(lam=0.05),
    sm.YoudenClassifier(lam=0.05, penalty="mcp", solver="apg"),
    sm.GLMClassifier(lam=0.001),
    sm.GLMClassifier(lam=0.001, penalty="scad"),
    sm.GLMClassifier(lam=0.001, penalty="elastic_net", standardize=False),
    sm.SVMClassifier(lam=0.001),
    sm.AUCClassifier(lam=0.001),
]


@pytest.mark.parametrize("estimator", CAPPED, ids=repr)
@pytest.mark.parametrize("forced", [None, {"site": 0}])
def test_09_a_column_of_levels_is_one_marker(estimator, forced):
    table = awkward(400).select("case", "site", pl.col("skewed", "count", "age") / 10)
    fit = estimator.set_params(max_markers=2, penalty_factor=forced).fit(table, "case")
    assert len(fit.selected_) == fit.path_["n_markers"].max() == 2
    assert fit.coefficients_["term"].str.starts_with("site=").sum() == 3


def test_09_grouped_levels_are_optimal():
    table = awkward(400).select("amount", "site", "skewed")
    fit = sm.GLMRegressor(lam=0.2, max_markers=2).fit(table, "amount")
    terms = fit.coefficients_.filter(pl.col("term") != "skewed")
    levels = np.column_stack([table["site"] == term[5:] for term in terms["term"]])
    pull = (table["amount"].to_numpy() - fit.predict(table)) @ (levels / levels.std(axis=0)) / 400
    sizes = terms["standardised"].to_numpy()
    assert_allclose(pull, 0.2 * np.sqrt(3) * sizes / np.linalg.norm(sizes), atol=1e-7)


def test_10_no_marker_is_selected_on_rounding_error():
    for seed in range(40):
        x = np.random.default_rng(seed).normal(size=(60, 30))
        fit = sm.GLMClassifier(cv=3, cutoff="youden").fit(x, np.arange(60) < 9)
        assert (fit.coefficients_["standardised"].abs() > 1e-6).all()
        assert fit.selected_ or len(set(fit.predict(x))) == 1


@each_method
def test_11_values_too_small_to_square_are_refused_by_name(method):
    with pytest.raises(ValueError, match="'m1' is too small"):
        method.make().fit(BASE.with_columns((pl.col("m1") - 5) * 1e-160), "y")


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_11_the_unstandardised_auc_takes_any_common_unit(unit):
    x, y = np.random.default_rng(0).normal(size=(30, 50)), np.arange(30) % 2
    plain, scaled = (sm.AUCClassifier(standardize=False, lam=0.1).fit(x * rate, y) for rate in (1, unit))
    assert_allclose(scaled.coef_, plain.coef_, atol=1e-7)


@pytest.mark.parametrize("recipe", [each for each in RECIPES.values() if "estimator" not in each.keywords])
def test_15_an_outcome_left_in_the_table_is_refused(recipe):
    names = list(np.atleast_1d(recipe.outcome))
    table = awkward().select(pl.exclude(OUTCOMES), *names)
    y = np.squeeze(table[names].to_numpy())
    with pytest.raises(ValueError, match=f"'{names[0]}' is the outcome again.*trust"):
        recipe.make().fit(table, y)


def test_15_so_is_one_under_other_labels():
    table = BASE.with_columns(status=pl.col("y").replace_strict({0: "well", 1: "ill"}))
    with pytest.raises(ValueError, match="'status' is the outcome again"):
        sm.validate(sm.GLMClassifier(), table, "y")


def test_15_so_are_finer_categories_and_leaks_behind_a_scaler():
    diagnosis = pl.when(y=0).then(pl.lit("none")).when(pl.col("m5") > 5).then(pl.lit("lung")).otherwise(pl.lit("liver"))
    with pytest.raises(ValueError, match="'diagnosis' is the outcome again"):
        sm.YoudenClassifier().fit(BASE.with_columns(diagnosis=diagnosis), "y")
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    table = BASE.with_columns(status="y")
    with pytest.raises(ValueError, match="'status' is the outcome again"):
        sm.validate(pipeline, table, "y")
    assert sm.validate(pipeline, table, "y", trust="status", repeats=2, n_jobs=1).failures.is_empty()


def test_15_a_shuffled_identifier_is_refused_until_it_is_left_out_or_trusted():
    table = BASE.with_columns(patient_id=np.random.default_rng(0).permutation(90)[:80] + 1000)
    with pytest.raises(ValueError, match=r"'patient_id'.*identifier.*trust"):
        sm.YoudenClassifier().fit(table, "y")
    for remedy in ({"trust": "patient_id"}, {"trust": True}, {"penalty_factor": {"patient_id": np.inf}}):
        assert "m1" in sm.YoudenClassifier(**remedy).fit(table, "y").selected_


def test_15_a_marker_that_misses_one_row_is_validated():
    table = BASE.with_columns(gene=pl.col("y") ^ (pl.int_range(pl.len()) == 0).cast(int))
    assert sm.validate(sm.GLMClassifier(lam=0.05), table, "y", repeats=5).failures.is_empty()


WORDS = BASE.with_columns(y=pl.col("y").replace_strict({0: "control", 1: "case"}))


@pytest.mark.parametrize(
    "estimator",
    [
        sm.GLMClassifier(cutoff=0.1),
        sm.GLMClassifier(scoring="sensitivity"),
        sm.GLMClassifier(lower_limits=0),
        sm.SVMClassifier(cutoff=1.0),
        sm.YoudenClassifier(cutoff=0.3),
        sm.CossoClassifier(cutoff=0.9),
        sm.TrimmedClassifier(scoring=["deviance", "fdr"]),
        sm.AdjustedCutoff("m1"),
        sm.AdjustedCutoff(sm.GLMClassifier(cutoff=0.1), covariates="m3"),
    ],
    ids=repr,
)
def test_16_a_keyword_that_depends_on_the_case_needs_positive(estimator):
    with pytest.raises(ValueError, match="positive="):
        estimator.fit(WORDS, "y")
    assert estimator.set_params(positive="case").fit(WORDS, "y").positive_ == "case"


def test_16_the_case_of_a_classifier_holds_for_what_wraps_it():
    inner = sm.GLMClassifier(positive="case", cutoff=0.1, lam=0.02)
    fit = sm.AdjustedCutoff(inner, covariates="m3").fit(WORDS, "y")
    assert fit.positive_ == sm.validate(fit, WORDS, "y", repeats=2).positive == "case"
    assert (fit.fitted_path_.predict(WORDS, lam=fit.tau_, kind="class") == fit.predict(WORDS)).all()
    with pytest.raises(ValueError, match="another rule"):
        sm.validate(inner, WORDS, "y", positive="control")


def test_16_a_probability_of_a_class_that_nobody_chose_is_named():
    assumed, chosen = (sm.GLMClassifier(positive=label).fit(WORDS, "y").model_ for label in (None, "case"))
    assert WORDS.select(assumed.expr()).columns == ["score", "prediction", "probability_control"]
    assert_allclose(assumed.predict(WORDS)["probability_control"], 1 - chosen.predict(WORDS)["probability"])


def test_17_another_library_s_classifier_always_gives_held_out_scores():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 3))
    y = 3 * x[:, 0] + 0.5 * rng.logistic(size=200) > 2
    forest = RandomForestClassifier(20, random_state=0)
    held_out = cross_val_predict(forest, x, y, cv=KFold(4), method="predict_proba")[:, 1]
    assert sm.metrics.auc(y, held_out) > 0.92
    assert sm.AdjustedCutoff(forest, cv=KFold(4)).fit(x, y).cutoff_ == sm.metrics.best_cutoff(y, held_out).cutoff


def test_18_a_weighted_index_has_its_own_name_in_tuning():
    fit = sm.YoudenClassifier(weight=0.7, scoring="youden").fit(BASE, "y")
    assert "weighted_youden" in fit.size_results_.columns
    assert "youden" not in fit.cv_results_.columns
