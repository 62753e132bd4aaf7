"""Floors on specificity and sensitivity, grey zones, risks, and balanced cut-offs."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from running import CASES, METHODS, command, estimate, fit_file, predict_file, refusal
from scipy import stats
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier
from tables import OUTCOMES, RECIPES, awkward

COEF = np.r_[1.2, -1.0, 0.8, np.zeros(7)]
FRESH = sm.simulate.glm(20_000, COEF, family="binomial", seed=99).table
TRAIN = sm.simulate.glm(300, COEF, family="binomial", seed=1).table
BINARY = [name for name, recipe in RECIPES.items() if recipe.outcome == "case"]


def rates(calls, y):
    calls, y = np.asarray(calls), np.asarray(y)
    return {"sensitivity": calls[y == 1].mean(), "specificity": 1 - calls[y == 0].mean()}


@pytest.mark.parametrize("measure", ["specificity", "sensitivity"])
def test_a_floor_holds_on_average_where_training_scores_would_miss_it(measure):
    coef = np.r_[COEF, np.zeros(190)]
    fresh = sm.simulate.glm(5000, coef, family="binomial", seed=99).table
    held, naive = [], []
    for seed in range(40):
        table = sm.simulate.glm(120, coef, family="binomial", seed=seed).table
        fit = sm.YoudenClassifier(max_markers=8, n_jobs=1, **{f"min_{measure}": 0.9}).fit(table, "y")
        held.append(rates(fit.predict(fresh), fresh["y"])[measure])
        cutoff = sm.metrics.best_cutoff(table["y"], fit.model_.predict(table)["score"], **{f"min_{measure}": 0.9})
        naive.append(rates(fit.model_.with_cutoff(cutoff.cutoff).predict(fresh)["prediction"], fresh["y"])[measure])
    assert 0.885 <= np.mean(held) <= 0.93
    assert np.mean(naive) < 0.8


def test_confidence_holds_a_single_marker_s_floor_as_the_binomial_law_says():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    estimator = sm.AdjustedCutoff(0, min_specificity=0.9, confidence=0.95, n_jobs=1)
    cutoffs = [estimator.fit((rng.normal(size=200) + y)[:, None], y).cutoff_ for _ in range(300)]
    # Of 100 controls, the 96th is the first that is past the 90th centile with a chance of 95%.
    assert np.mean(stats.norm.cdf(cutoffs) >= 0.9) >= 0.95
    assert np.mean(stats.norm.cdf(cutoffs)) == pytest.approx(96 / 101, abs=0.006)


@pytest.mark.parametrize("method", METHODS)
def test_every_classifier_holds_a_floor_and_gives_calibrated_risks(method):
    fit = METHODS[method].make(min_specificity=0.95, n_jobs=1).fit(TRAIN, "y")
    assert rates(fit.predict(FRESH), FRESH["y"])["specificity"] == pytest.approx(0.955, abs=0.035)
    risks = fit.predict_risk(FRESH)
    assert risks.tolist() == fit.model_.predict(FRESH)["probability"].to_list()
    assert abs(risks.mean() - FRESH["y"].mean()) < 0.05
    # Trimming sets aside the rows that temper a logistic fit.
    assert (0.3 if method == "trimmed" else 0.7) < estimate(sm.metrics.calibration(FRESH["y"], risks), "slope") < 1.4


@pytest.mark.parametrize("name", BINARY)
def test_zones_and_risks_are_saved_and_mirrored_on_awkward_columns(name, tmp_path):
    table = awkward(240)
    fit = RECIPES[name].fit(
        table, min_specificity=0.9, min_sensitivity=0.95, **({"cutoff": 0.5} if name == "logistic" else {})
    )
    fit.model_.save(tmp_path / "model.json")
    model = sm.load(tmp_path / "model.json")
    found = model.predict(table)
    assert_frame_equal(table.select(model.expr()), found, rel_tol=1e-9)
    assert (found["zone"] == "rule_in").to_list() == (fit.predict(table) == 1).tolist()
    assert rates(found["zone"] == "rule_in", table["case"])["specificity"] >= 0.9
    assert rates(found["zone"] != "rule_out", table["case"])["sensitivity"] >= 0.95
    assert "grey" in found["zone"]
    by_risk = found.group_by("zone").agg(pl.col("probability").mean()).sort("probability")
    assert by_risk["probability"].is_unique().all()
    assert by_risk["zone"].to_list() == [zone for zone in ("rule_out", "grey", "rule_in") if zone in found["zone"]]
    short = model.rounded(table)
    assert_frame_equal(short.predict(table)["prediction", "zone"], found["prediction", "zone"])
    assert len(str(short)) < len(str(model))


def test_floors_that_one_cutoff_holds_leave_no_grey_zone():
    fit = sm.YoudenClassifier(min_specificity=0.55, min_sensitivity=0.55).fit(TRAIN, "y")
    assert fit.model_.rule_out_cutoff == fit.model_.cutoff
    assert set(fit.model_.predict(FRESH)["zone"]) == {"rule_in", "rule_out"}
    assert "zone" not in fit.model_.with_cutoff(0.0).predict(TRAIN)


@pytest.mark.parametrize("method", ["youden", "logistic", "svm"])
def test_tied_scores_never_break_a_floor(method):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    mutation = (rng.random(400) < 0.15 + 0.5 * y).astype(float)[:, None]
    with pytest.warns(sm.DataNotice, match="same call"):
        assert not METHODS[method].make(min_specificity=0.9).fit(mutation, y).predict([[0], [1]]).any()
    assert METHODS[method].make(min_specificity=0.7).fit(mutation, y).predict([[0], [1]]).tolist() == [0, 1]
    assert METHODS[method].make(min_sensitivity=0.9).fit(mutation, y).predict([[0], [1]]).all()


def test_a_cutoff_over_a_classifier_holds_the_floor_that_either_was_given():
    table = TRAIN.with_columns(age=pl.col("x10")).drop("x10")
    fresh = FRESH.with_columns(age=pl.col("x10"))
    for estimator in (
        sm.AdjustedCutoff(sm.GLMClassifier(min_specificity=0.95), covariates="age"),
        sm.AdjustedCutoff(sm.SVMClassifier(lam=0.01), covariates="age", tau=0.0, min_specificity=0.95),
        sm.AdjustedCutoff(RandomForestClassifier(30, random_state=0), covariates="age", min_specificity=0.95),
    ):
        assert rates(estimator.fit(table, "y").predict(fresh), fresh["y"])["specificity"] > 0.92


def test_too_few_rows_say_how_many_a_floor_takes():
    with pytest.raises(ValueError, match=r"min_specificity=0.999 takes at least 999 controls"):
        sm.YoudenClassifier(min_specificity=0.999).fit(TRAIN, "y")
    with pytest.raises(ValueError, match=r"confidence=0.95 takes at least 299 cases"):
        sm.GLMClassifier(min_sensitivity=0.99, confidence=0.95).fit(TRAIN, "y")
    with pytest.raises(ValueError, match=r"takes at least 49 controls, and these rows count as 30"):
        sm.YoudenClassifier(min_specificity=0.98).fit(TRAIN, "y", groups=np.arange(300) % 30)


def test_floors_refuse_what_contradicts_them():
    with pytest.raises(ValueError, match=r"cutoff=0\.3"):
        sm.GLMClassifier(min_specificity=0.9, cutoff=0.3).fit(TRAIN, "y")
    with pytest.raises(ValueError, match="two classes"):
        sm.GLMClassifier(min_specificity=0.9).fit(awkward().drop(set(OUTCOMES) - {"kind"}), "kind")
    with pytest.raises(ValueError, match="confidence must be given with"):
        sm.YoudenClassifier(confidence=0.9).fit(TRAIN, "y")
    with pytest.raises(ValueError, match="positive="):
        sm.YoudenClassifier(min_specificity=0.9).fit(
            TRAIN.cast({"y": pl.String}).with_columns(y="c" + pl.col("y")), "y"
        )


def test_the_search_aims_at_the_floor():
    """One marker shifts every case a little, and the other is far out in two fifths of them."""
    rng, y = np.random.default_rng(0), np.arange(3000) % 2
    x = rng.normal(size=(3000, 2)) + np.c_[1.5 * y, 4 * y * (rng.random(3000) < 0.4)]
    assert sm.YoudenClassifier(max_markers=1).fit(x, y).selected_ == ["x0"]
    assert sm.YoudenClassifier(max_markers=1, min_specificity=0.99).fit(x, y).selected_ == ["x1"]


def test_a_fixed_lam_runs_folds_only_when_asked():
    plain = sm.YoudenClassifier(lam=0.05).fit(TRAIN, "y")
    assert plain.cv_results_.is_empty()
    with pytest.raises(ValueError, match="cv=5"):
        plain.predict_risk(TRAIN)
    folded = sm.YoudenClassifier(lam=0.05, cv=5).fit(TRAIN, "y")
    assert np.array_equal(folded.coef_, plain.coef_)
    assert 0.7 < estimate(sm.metrics.calibration(FRESH["y"], folded.predict_risk(FRESH)), "slope") < 1.4


@pytest.mark.parametrize("method", ["youden", "logistic"])
def test_risks_move_to_a_prevalence_by_bayes_rule(method):
    fit = METHODS[method].make().fit(TRAIN, "y")
    expected = expit(logit(fit.predict_risk(TRAIN)) + logit(0.02) - logit(TRAIN["y"].mean()))
    assert fit.predict_risk(TRAIN, prevalence=0.02) == pytest.approx(expected)
    moved = fit.model_.with_prevalence(0.3).with_prevalence(0.02)
    assert TRAIN.select(moved.expr())["probability"].to_numpy() == pytest.approx(expected)
    assert moved.predict(TRAIN)["prediction"].to_list() == fit.predict(TRAIN).tolist()


def test_risks_on_noise_stay_near_the_prevalence():
    rng = np.random.default_rng(0)
    fresh, y = rng.normal(size=(1000, 300)), np.arange(100) < 30
    fits = [sm.YoudenClassifier().fit(rng.normal(size=(100, 300)), y) for _ in range(20)]
    assert np.mean([np.abs(fit.predict_risk(fresh) - 0.3).mean() for fit in fits]) < 0.05


@pytest.mark.parametrize("make", [lambda **own: sm.AdjustedCutoff("marker", **own), sm.YoudenClassifier])
def test_a_balanced_cutoff_follows_the_drift_and_not_the_prevalence(make):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 4000)
    ill = rng.random(4000) < expit(0.08 * (age - 50))
    table = pl.DataFrame({"marker": 0.03 * age + 1.5 * ill + rng.normal(size=4000), "age": age, "ill": ill})

    def drift(**keywords):
        fit = make(covariates="age", tau=0.0, **keywords).fit(table, "ill")
        return fit.cutoff_coefficients_["coefficient"].sum() / fit.coef_[0, 0]

    assert drift(balance=True) == pytest.approx(0.03, abs=0.008)
    assert drift() < 0


def test_the_command_takes_floors_and_a_prevalence(tmp_path):
    TRAIN.write_csv(data := tmp_path / "train.csv")
    words = "--min-specificity", 0.9, "--min-sensitivity", 0.9, "--confidence", 0.8
    model, _ = fit_file(tmp_path, data, *words)
    assert model == sm.YoudenClassifier(min_specificity=0.9, min_sensitivity=0.9, confidence=0.8).fit(TRAIN, "y").model_
    assert_frame_equal(predict_file(tmp_path, data, "--prevalence", 0.1), model.with_prevalence(0.1).predict(TRAIN))
    assert "takes at least 99 controls" in refusal(
        "fit", CASES / "base.csv", "--outcome", "y", "--min-specificity", 0.99
    )
    words = "--method", "logistic", "--covariates", "x10", "--balance", "--repeats", 2
    assert "x10  over" in command("fit", data, "--outcome", "y", "--min-specificity", 0.9, *words).stdout
