"""Locked models on new rows, subgroups, sites, baselines, and the measures of risks."""

import re
from html import unescape

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from recorded import own_reference
from running import command, estimate, refusal
from scipy import stats
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sparsemark import metrics
from tables import OUTCOMES, RECIPES, awkward

COEF = np.r_[1.2, -1.0, 0.8, np.zeros(5)]
TRAIN = sm.simulate.glm(240, COEF, family="binomial", seed=1).table
COHORT = sm.simulate.glm(400, COEF, family="binomial", seed=2).table
PANEL = sm.YoudenClassifier(max_markers=3).fit(TRAIN, "y")


def validate(estimator, table, y="y", **keywords):
    return sm.validate(estimator, table, y, **{"repeats": 5, "n_jobs": 1} | keywords)


def text_of(result):
    return " ".join(unescape(re.sub(r'src="[^"]*"', "", sm.report(result))).split())


@pytest.mark.parametrize("name", ["smooth", "tied"])
@pytest.mark.parametrize("kind", ["plain", "weighted"])
def test_measures_of_risks_match_the_record(name, kind):
    table, recorded = own_reference(f"risks/{name}")
    y, risk, expected = table["y"], table["risk"], recorded[kind]
    weights = {"sample_weight": table["weight"] if kind == "weighted" else None}
    for floor, area in recorded["partial_auc"].items():
        assert metrics.partial_auc(y, risk, min_specificity=float(floor)) == pytest.approx(area, abs=1e-12)
    area = metrics.partial_auc(y, risk, min_specificity=0.8, **weights)
    assert (1 + (area - 0.02) / 0.18) / 2 == pytest.approx(expected["standardised_partial_auc_0.8"], abs=1e-12)
    slope, intercept, brier = metrics.calibration(y, risk, **weights).drop("measure").rows()
    assert_allclose([slope, intercept], [expected["slope"], expected["intercept"]], atol=1e-6)
    assert brier[0] == pytest.approx(expected["brier"], abs=1e-12)
    curve = metrics.net_benefit(y, risk, list(map(float, expected["net_benefit"])), **weights)
    assert_allclose(curve["net_benefit"], list(expected["net_benefit"].values()), atol=1e-12)
    found = metrics.evaluate(y, risk, 0.5, **weights)
    ratios = [estimate(found, f"{sign}_likelihood_ratio") for sign in ("positive", "negative")]
    assert_allclose(ratios, expected["likelihood_ratios_0.5"], atol=1e-12)


def test_calibration_is_undefined_without_a_finite_best_and_refuses_scores():
    assert metrics.calibration([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.9])["estimate"][0] is None
    assert metrics.calibration([0, 1, 0, 1], [0.5] * 4)["estimate"].to_list() == [None, 0, 0.25]
    with pytest.raises(ValueError, match=r"row 2.*probability"):
        metrics.calibration([0, 1], [0.5, 1.5])


def test_evaluate_never_refits_and_has_the_exact_limits(tmp_path):
    PANEL.model_.save(tmp_path / "panel.json")
    called = PANEL.model_.predict(COHORT)
    expected = metrics.evaluate(COHORT["y"], called["score"], PANEL.cutoff_, prevalence=0.1)
    for model in (PANEL, PANEL.model_, tmp_path / "panel.json"):
        found = sm.evaluate(model, COHORT, "y", prevalence=0.1).summary
        assert_frame_equal(found[: expected.height].sort("measure"), expected.sort("measure"))
    risks = metrics.calibration(COHORT["y"], called["probability"])
    assert_allclose(sm.evaluate(PANEL, COHORT, "y").summary[-3:].drop("measure"), risks.drop("measure"))


@pytest.mark.parametrize("name", RECIPES)
def test_a_model_of_any_kind_is_evaluated_as_its_estimator_is(name):
    recipe, cohort = RECIPES[name], awkward(120, seed=1)
    fit = recipe.fit(awkward())
    found = sm.evaluate(fit.model_, cohort, recipe.outcome, by="grade")
    assert_frame_equal(found.summary, sm.evaluate(fit, cohort, recipe.outcome).summary)
    score = next(each for each in ("accuracy", "r2", "concordance") if each in found.summary["measure"])
    _, value, lower, upper = found.summary.filter(measure=score).row(0)
    assert lower < value == pytest.approx(fit.score(cohort, recipe.outcome))
    assert value < upper
    low = cohort.filter(grade="low")
    within = found.by_subgroup.filter(by="grade", subgroup="low")
    assert estimate(within, score) == pytest.approx(fit.score(low, recipe.outcome))
    assert "locked" in repr(found)


def test_the_jackknife_of_a_mean_error_is_student_s_interval():
    table = sm.simulate.glm(80, [1.0, 0.5]).table
    fit = sm.GLMRegressor(lam=0.1).fit(sm.simulate.glm(80, [1.0, 0.5], seed=5).table, "y")
    errors = np.abs(fit.predict(table) - table["y"].to_numpy())
    limits = stats.t.interval(0.95, 79, errors.mean(), stats.sem(errors))
    assert sm.evaluate(fit, table, "y").summary.filter(measure="mae").row(0)[2:] == pytest.approx(limits)


def test_a_pipeline_is_evaluated_on_its_own_columns():
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(TRAIN.drop("y"), TRAIN["y"])
    found = sm.evaluate(pipeline, COHORT.with_columns(site=pl.lit("a")).reverse(), "y", by="site")
    assert estimate(found.summary, "accuracy") == pytest.approx(pipeline.score(COHORT.drop("y"), COHORT["y"]))
    with pytest.raises(ValueError, match="fitted estimator"):
        sm.evaluate(sm.YoudenClassifier(), COHORT, "y")


def test_shifts_and_gaps_are_shown_and_said():
    cohort = COHORT.with_columns(pl.col("x1") + 3, x2=pl.when(pl.int_range(400) >= 7).then("x2"))
    with pytest.warns(sm.DataNotice) as caught:
        found = sm.evaluate(PANEL.model_, cohort, "y")
    assert [str(each.message) for each in caught] == found.notices
    assert "outside the training range of 'x1'." in found.notices[0]
    assert (found.n_uncalled, found.predictions["row"][0]) == (7, 7)
    moved = found.shift.row(by_predicate=pl.col("marker") == "x1", named=True)
    assert moved["training_median"] == pytest.approx(TRAIN["x1"].median())
    assert moved["shift"] == pytest.approx(3, abs=0.4)
    assert moved["above"] == (cohort["x1"] > np.quantile(TRAIN["x1"], 0.975)).mean()
    assert found.shift.filter(marker="x2")["n_missing"].item() == 7
    assert "own training rows" in sm.evaluate(PANEL, TRAIN, "y").notices[0]


def test_a_cohort_of_cases_alone_and_a_label_that_the_model_lacks():
    cases = COHORT.filter(y=1)
    found = sm.evaluate(PANEL.model_, cases, "y")
    assert estimate(found.summary, "sensitivity") == PANEL.predict(cases).mean()
    assert estimate(found.summary, "specificity") is None
    assert "cleared" not in text_of(found)
    with pytest.raises(ValueError, match=r"label 2 \(first in row 1\)"):
        sm.evaluate(PANEL.model_, cases.with_columns(y=2), "y")


def test_validate_says_that_it_refits():
    with pytest.raises(TypeError, match="use evaluate"):
        sm.validate(PANEL.model_, COHORT, "y")
    for cohort in (COHORT, COHORT[:240]):
        with pytest.warns(sm.DataNotice, match="use evaluate"):
            validate(PANEL, cohort)
    check = validate(PANEL, TRAIN)
    assert not check.notices
    assert "afresh" in repr(check)


def test_subgroups_count_each_patient_once():
    table = TRAIN.with_columns(stage=pl.when(pl.col("y") == 1).then(pl.int_range(240) % 2))
    few, many = (validate(PANEL, table, by="stage", repeats=count) for count in (5, 50))
    assert few.fitted.model_ == PANEL.model_
    rows = table.filter(stage=1).height
    for check in (few, many):
        calls = check.predictions.join(table.with_row_index("row"), on="row").filter(stage=1)["prediction"]
        found = check.by_subgroup.filter(subgroup="1", measure="sensitivity").row(0, named=True)
        exact = stats.binomtest(round(calls.mean() * rows), rows).proportion_ci()
        assert (found["rows"], found["estimate"]) == (rows, pytest.approx(calls.mean()))
        assert (found["lower"], found["upper"]) == pytest.approx(exact)
    passed = 1 - few.predictions.filter(observed=0)["prediction"].mean()
    assert estimate(few.by_subgroup.filter(subgroup="(missing)"), "specificity") == pytest.approx(passed)
    twice = pl.concat([COHORT.with_row_index("id")] * 2)
    once, again = (sm.evaluate(PANEL, each, "y", groups="id").summary for each in (twice[:400], twice))
    assert_frame_equal(again, once, rel_tol=1e-6)


def test_covariates_give_subgroups_unasked():
    table = awkward().drop(set(OUTCOMES) - {"case"})
    found = validate(sm.YoudenClassifier(covariates=["age", "site"], max_markers=2), table, "case", by="site")
    sizes = found.by_subgroup.filter(measure="specificity").group_by("by", maintain_order=True).agg("rows")
    assert sizes.row(0) == ("site", table["site"].value_counts().sort("site")["count"].to_list())
    assert sizes["rows"][1].to_list() == pytest.approx([160 / 3] * 3, abs=8)
    assert "site" in found.fitted.selected_covariates_


def test_predictive_values_and_zones_at_a_prevalence():
    estimator = sm.YoudenClassifier(max_markers=3, min_specificity=0.9, min_sensitivity=0.9)
    plain, rare = (validate(estimator, TRAIN, prevalence=share) for share in (None, 0.02))
    se, sp = (estimate(plain.summary, name) for name in ("sensitivity", "specificity"))
    assert estimate(rare.summary, "ppv") == pytest.approx(0.02 * se / (0.02 * se + 0.98 * (1 - sp)))
    assert rare.predictions["probability"].median() < 0.05
    assert abs(estimate(rare.summary, "calibration_intercept")) < 0.3
    assert rare.net_benefit["treat_all"][0] == pytest.approx(0.02, abs=0.005)
    shares = plain.predictions["zone"].value_counts(normalize=True)
    for check in (plain, rare):
        for zone, share in check.zones.select("zone", "share").rows():
            assert estimate(check.summary, f"{zone}_share") == pytest.approx(share, abs=2e-3)
    assert dict(plain.zones.select("zone", "share").rows()) == pytest.approx(dict(shares.rows()))


def test_sites_are_left_out_in_turn_even_one_of_controls_alone():
    site = pl.when((pl.col("y") == 0) & (pl.int_range(240) < 60)).then(pl.lit("donors"))
    table = TRAIN.with_columns(site=site.otherwise(pl.format("s{}", pl.int_range(240) % 7 // 3)))
    check = sm.validate(PANEL, table, "y", cv="site", n_jobs=1)
    assert "site" not in check.fitted.feature_names_in_
    calls = np.zeros(240)
    for name in table["site"].unique():
        is_out = (table["site"] == name).to_numpy()
        calls[is_out] = sm.YoudenClassifier(max_markers=3).fit(TRAIN.filter(~is_out), "y").predict(TRAIN.filter(is_out))
    expected = metrics.evaluate(TRAIN["y"], calls, 0.5)
    for measure in ("youden", "sensitivity", "specificity", "accuracy"):
        assert estimate(check.summary, measure) == pytest.approx(estimate(expected, measure))
    assert check.summary.filter(measure="auc")["lower"].item() > 0.5
    donors = check.by_subgroup.filter(subgroup="donors")
    assert (estimate(donors, "sensitivity"), estimate(donors, "specificity") > 0.5) == (None, True)
    assert "leaving out each of the 4 values of 'site'" in text_of(check)


@pytest.mark.parametrize("make", [sm.YoudenClassifier, sm.GLMClassifier, sm.SVMClassifier, None])
def test_the_gain_over_a_baseline(make):
    estimator = LogisticRegression() if make is None else make(max_markers=2)
    check = validate(estimator, TRAIN, baseline=["x3", "x8"], repeats=10)
    assert set(check.baseline.selection["marker"]) == {"x3", "x8"}
    assert make is None or set(check.fitted.selected_) == {"x1", "x2", "x3", "x8"}
    _, gain, lower, _, p_value, alone = check.added_value.filter(measure="auc").row(0)
    assert gain == pytest.approx(estimate(check.summary, "auc") - alone)
    assert lower > 0
    assert p_value < 0.01


def test_more_classes_get_a_confusion_matrix():
    check = validate(sm.GLMClassifier(lam=0.02), awkward().select("skewed", "age", "mutation", "kind"), "kind")
    expected = confusion_matrix(check.predictions["observed"], check.predictions["prediction"])
    assert_allclose(check.confusion.filter(rows="validated").drop("rows", "class"), expected)
    assert_allclose(check.by_class["sensitivity"], expected.diagonal() / expected.sum(axis=1))


def test_sample_sizes_are_the_least_that_meet_their_aim():
    def reach(rows):
        return max(0.8 - stats.beta.ppf(0.025, 0.8 * rows, 0.2 * rows + 1), 0)

    def power(rows):
        return stats.binom.sf(stats.binom.isf(0.025, rows, 0.9), rows, 0.95)

    cases, controls, total = sm.sample_size(sensitivity=0.8, specificity=0.95, min_specificity=0.9, prevalence=0.1).row(
        0
    )
    assert reach(cases) <= 0.05 < reach(cases - 1)
    assert power(controls - 1) < 0.8 <= min(map(power, range(controls, 2 * controls)))
    assert total == 10 * cases


def test_the_report_puts_a_cohort_beside_the_validation():
    table = TRAIN.with_columns(x1=pl.when(pl.int_range(240) >= 11).then("x1"))
    check = validate(sm.YoudenClassifier(max_markers=3, missing="impute", min_specificity=0.9), table)
    external = sm.evaluate(check.fitted.model_, COHORT, "y")
    text = text_of([check, external])
    for result in (check, external):
        assert f"found {100 * estimate(result.summary, 'sensitivity'):.3g}% (" in text
    for model in (check.fitted.model_, check.fitted.model_.rounded(table)):
        assert " ".join(str(model).split()) in text
    assert "<td>x1</td><td>11</td><td>11</td>" in text
    assert "cv=10" in text
    assert "=None" not in text
    assert "no better than chance" not in text
    assert "not the rule that was validated" in text_of([check, sm.evaluate(PANEL, COHORT, "y")])


def test_noise_is_said_to_be_no_better_than_chance(tmp_path):
    noise = TRAIN.drop("x1", "x2", "x3")
    assert "no better than chance" in text_of(validate(sm.YoudenClassifier(), noise))
    noise.write_csv(tmp_path / "noise.csv")
    assert "no better than chance" in command("fit", tmp_path / "noise.csv", "--outcome", "y", "--repeats", 5).stdout


def test_the_command_evaluates_as_the_library_does(tmp_path):
    def labelled(table):
        return table.with_columns(site=pl.format("s{}", pl.int_range(pl.len()) % 3))

    labelled(TRAIN).write_csv(data := tmp_path / "train.csv")
    labelled(COHORT).write_csv(cohort := tmp_path / "cohort.csv")
    model, report = tmp_path / "model.json", tmp_path / "report.html"
    words = "--outcome", "y", "--by", "site", "--prevalence", 0.1
    more = "--max-markers", 3, "--cv", "site", "--external", cohort, "--model", model, "--report", report
    printed = command("fit", data, *words, *more).stdout
    expected = repr(sm.evaluate(PANEL, labelled(COHORT), "y", by="site", prevalence=0.1))
    assert repr(sm.validate(PANEL, labelled(TRAIN), "y", cv="site", prevalence=0.1)) in printed
    assert expected in printed
    assert "cohort.csv" in report.read_text("utf-8")
    assert command("evaluate", model, cohort, *words).stdout.strip() == expected
    assert "would replace" in refusal("evaluate", model, cohort, "--outcome", "y", "--report", model)


def test_far_tails_do_not_squeeze_the_scores():
    from matplotlib.figure import Figure

    rng, y = np.random.default_rng(0), np.arange(500) % 2
    x = np.exp(2.5 * rng.normal(size=500) + 2 * y)[:, None]
    ax = sm.plot.scores(sm.AdjustedCutoff(0).fit(x, y), x, y, ax=Figure().subplots())
    assert sum(bar.get_height() for bar in ax.patches) == 500
    assert ax.get_xlim()[1] < x.max() / 10


def test_limits_at_a_prevalence_rest_on_the_cases_that_there_are():
    rng, y = np.random.default_rng(0), np.arange(300) < 100
    found = []
    for _ in range(200):
        risks = expit(logit(0.01) + 1.5 * (rng.normal(size=300) + 1.5 * y - 0.75))
        found.append(metrics.calibration(y, risks, prevalence=0.01).drop("measure").to_numpy())
    values, lower, upper = np.transpose(found)
    assert_allclose((upper - lower).mean(axis=1) / 3.92, values.std(axis=1), rtol=0.3)


def test_a_saved_model_brings_its_prevalence_and_its_floor():
    fit = sm.YoudenClassifier(min_specificity=0.9).fit(TRAIN, "y")
    moved = sm.evaluate(fit.model_.with_prevalence(0.01), COHORT, "y")
    assert_frame_equal(moved.summary, sm.evaluate(fit, COHORT, "y", prevalence=0.01).summary)
    assert "partial_auc" in moved.summary["measure"]


def test_a_case_that_was_only_assumed_gets_no_prevalence():
    def worded(table):
        return table.with_columns(pl.col("y").replace_strict({0: "control", 1: "case"}))

    fit = sm.YoudenClassifier().fit(worded(TRAIN), "y")
    with pytest.raises(ValueError, match="positive="):
        fit.predict_risk(TRAIN, prevalence=0.01)
    with pytest.raises(ValueError, match="positive="):
        sm.evaluate(fit, worded(COHORT), "y")
    with pytest.warns(sm.DataNotice, match="risks of 'control'"):
        fit.predict_risk(TRAIN)


def test_a_cohort_s_own_code_for_missing_is_refused_until_it_is_declared(tmp_path):
    is_coded = pl.int_range(400) < 40
    coded = COHORT.with_columns(x1=pl.when(is_coded).then(-999).otherwise("x1"))
    with pytest.raises(ValueError, match=r"'x1' has -999 in 40.*missing_values"):
        sm.evaluate(PANEL, coded, "y")
    declared = sm.evaluate(PANEL.model_, coded, "y", missing_values=-999)
    assert_frame_equal(declared.summary, sm.evaluate(PANEL, COHORT[40:], "y").summary)
    assert f"of which 40 ({COHORT['y'][:40].sum()} cases) lack" in repr(declared)
    assert sm.evaluate(PANEL, coded, "y", missing_values=[]).n_uncalled == 0
    PANEL.model_.save(tmp_path / "panel.json")
    coded.write_csv(tmp_path / "cohort.csv")
    assert "--missing-values" in refusal("evaluate", tmp_path / "panel.json", tmp_path / "cohort.csv", "--outcome", "y")


def test_sites_of_one_class_say_nothing_of_the_auc():
    sites = (
        pl.when(pl.int_range(240) < 14).then(pl.lit("mixed")).otherwise(pl.format("{}{}", "y", pl.int_range(240) % 3))
    )
    summary = sm.validate(PANEL, TRAIN.with_columns(site=sites), "y", cv="site", n_jobs=1).summary
    width = dict(summary.select("measure", pl.col("upper") - pl.col("lower")).rows())
    assert width["auc"] > 0.3 > width["ppv"]
    product = estimate(summary, "sensitivity") * estimate(summary, "specificity")
    assert estimate(summary, "geometric_mean") == pytest.approx(product**0.5)
    with pytest.raises(ValueError, match="every case has 'clinic'"):
        sm.validate(
            PANEL, TRAIN.with_columns(site=pl.when(y=1).then(pl.lit("clinic")).otherwise(sites)), "y", cv="site"
        )
    with pytest.raises(ValueError, match="both left out by cv and used"):
        sm.validate(sm.YoudenClassifier(covariates="site"), TRAIN.with_columns(site=sites), "y", cv="site")
