"""Strata, start and stop times, relaxed fits, and panels for an event by a horizon."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from recorded import own_reference
from running import command, estimate, refusal
from tables import OUTCOMES, SURVIVAL, awkward

FOLLOW_UP, RECORDED = own_reference("survival/follow-up")
FAMILIES, RELAXED = own_reference("relaxed/families")
MARKERS = [f"x{j}" for j in range(1, 7)]
HORIZON = 0.7


def trial(rows, seed, censoring=1.0):
    """About half of the rows are censored. `true` is whether the event came by the horizon, seen or not."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 6))
    event, end = rng.exponential(np.exp(-x[:, :2] @ [1.0, -0.8])), rng.exponential(censoring, rows)
    table = pl.DataFrame(x, schema=MARKERS).with_columns(time=np.minimum(event, end), status=(event <= end).astype(int))
    return table, event <= HORIZON


TRAIN, _ = trial(500, 0)
COHORT, TRUE = trial(30000, 1)


@pytest.mark.parametrize("case", RECORDED["cases"], ids=lambda case: "{entry}-{strata}-{ties}".format(**case))
def test_strata_and_start_times_match_glmnet_and_survival(case, tmp_path):
    y = ("start", "stop", "status") if case["entry"] else ("stop", "status")
    strata = {"strata": "site"} if case["strata"] else {}
    table = FOLLOW_UP.select(*MARKERS, *y, *strata.values())

    def fit(weights=None, **keywords):
        return sm.CoxRegressor(ties=case["ties"], **keywords).fit(table, y, sample_weight=weights, **strata)

    for lam, coef in zip(RECORDED["lams"], case["weighted_path"], strict=True):
        assert_allclose(fit(FOLLOW_UP["weight"], lam=lam).coef_, coef, atol=2e-6)
    assert_allclose(fit(FOLLOW_UP["weight"], lam=0.0).coef_, case["weighted_coef"], atol=1e-7)
    tuned = fit(lam=RECORDED["lams"], cv=FOLLOW_UP["fold"], tol=1e-8)
    assert_allclose(tuned.cv_results_["deviance"], case["cv_deviance"], rtol=1e-5)
    plain = fit(lam=0.0)
    assert plain.score(table, y) == pytest.approx(case["concordance"], abs=1e-8)
    plain.model_.save(tmp_path / "cox.json")
    curves = sm.load(tmp_path / "cox.json").survival(table[:4], RECORDED["times"])
    assert_allclose(curves["survival"], np.ravel(case["survival"]), atol=1e-7)
    assert_frame_equal(plain.predict_survival(table[:4], RECORDED["times"]), curves)


@pytest.mark.parametrize("kind", [sm.CoxRegressor, sm.PliableCox, sm.CossoCox])
def test_cutting_a_row_in_two_or_rounding_its_time_changes_nothing(kind):
    keywords = {"adaptive": 0, "lam": 0.001, "input_range": (-9, 9)} if kind is sm.CossoCox else {"lam": 0.0}
    keywords |= {"lam": 1e-9} if kind is sm.PliableCox else {}
    y, table = ("start", "stop", "status"), FOLLOW_UP.select("x1", "x2", "start", "stop", "status", "site")
    middle = (pl.col("start") + pl.col("stop")) / 2
    cut = pl.concat(
        [table.with_columns(stop=middle, status=0), table.with_columns(start=middle)], how="vertical_relaxed"
    )
    jitter = 1 + 1e-12 * np.random.default_rng(0).normal(size=table.height)
    whole = kind(**keywords).fit(table, y, strata="site")
    # Twice the rows halve the mean loss.
    halved = keywords | {"lam": keywords["lam"] / 2}
    for fit in (
        kind(**halved).fit(cut, y, strata="site"),
        kind(**keywords).fit(table.with_columns(pl.col("stop") * jitter), y, strata="site"),
    ):
        assert_allclose(fit.predict_survival(table, [9.5]), whole.predict_survival(table, [9.5]), atol=1e-5)


def test_a_large_risk_that_leaves_the_risk_set_leaves_no_trace():
    table = FOLLOW_UP.select("x1", "start", "stop", "status", offset=0.0)
    later = table.with_columns(pl.col("start", "stop") + 1000, offset=45.0)
    y = ("start", "stop", "status")
    both = sm.CoxRegressor(lam=0.0).fit(pl.concat([table, later]), y, offset="offset")
    assert both.coef_ == pytest.approx(sm.CoxRegressor(lam=0.0).fit(table, y, offset="offset").coef_)


def test_a_patient_s_rows_stay_in_one_fold_or_a_notice_says_how():
    table = FOLLOW_UP.select(*MARKERS, "stop", "status", start=0.0).with_row_index("id")
    half = pl.col("stop") / 2
    cut = pl.concat([table.with_columns(stop=half, status=0), table.with_columns(start=half)], how="vertical_relaxed")
    y = ("start", "stop", "status")
    check = sm.validate(sm.CoxRegressor(cv=3), cut, y, groups="id", strata=[0, 1] * 160, repeats=5, n_jobs=1)
    held_out = check.predictions.group_by("repeat", pl.col("row") % 160).len()
    assert (held_out["len"] == 2).all()
    assert estimate(check.summary, "concordance") > 0.6
    with pytest.warns(sm.DataNotice, match="give groups="):
        sm.CoxRegressor(cv=3).fit(cut.drop("id"), y)
    with pytest.raises(ValueError, match=r"'stop' is \S+ in row 1.*must stop after it starts"):
        sm.CoxRegressor().fit(cut.drop("id"), ("stop", "start", "status"))


def test_strata_as_values_and_one_that_the_model_lacks():
    x, y = FOLLOW_UP[MARKERS].to_numpy(), FOLLOW_UP["stop", "status"]
    fit = sm.CoxRegressor(lam=0.05).fit(x, y, strata=FOLLOW_UP["site"].to_numpy())
    named = sm.CoxRegressor(lam=0.05).fit(FOLLOW_UP[[*MARKERS, "site"]], y, strata="site")
    assert_frame_equal(fit.predict_survival(x, [9], strata=FOLLOW_UP["site"]), named.predict_survival(FOLLOW_UP, [9]))
    assert "where site is b" in str(named.model_)
    with pytest.raises(ValueError, match="strata="):
        fit.predict_survival(x, [9])
    with pytest.raises(ValueError, match="level 'z' in row 1"):
        named.predict_survival(FOLLOW_UP.with_columns(site=pl.lit("z")), [9])


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "multinomial", "cox"])
def test_relaxed_fits_match_glmnet(family):
    expected, y = RELAXED[family], SURVIVAL if family == "cox" else family
    table = FAMILIES.select("^x.*$", *np.atleast_1d(y).tolist())
    kind = {"cox": sm.CoxRegressor, "binomial": sm.GLMClassifier, "multinomial": sm.GLMClassifier}.get(family)

    def fit(**keywords):
        estimator = sm.GLMRegressor(family=family) if kind is None else kind()
        return estimator.set_params(relax=True, **keywords).fit(table, y)

    for gamma, wanted in expected["predictions"].items():
        found = fit(lam=0.07, gamma=float(gamma)).model_.predict(table[:5])
        scores = found["probability_0" if family == "multinomial" else "score"].to_numpy()
        assert_allclose(scores - scores[0] * (family == "cox"), wanted, rtol=1e-5, atol=1e-5)
    tuning = {"lam": RELAXED["lams"], "cv": FAMILIES["fold"], "tol": 1e-8}
    tuned = fit(**tuning)
    assert_allclose(
        tuned.cv_results_.sort("lam", "gamma", descending=[True, False])["deviance"],
        np.ravel(expected["cv"]),
        rtol=1e-4,
    )
    assert (tuned.lam_, tuned.gamma_) == (expected["lam"], expected["gamma"])
    assert tuned.path_["lam"].to_list() == RELAXED["lams"]
    sparse = fit(select="1se", **tuning)
    assert (sparse.lam_, sparse.gamma_) == (expected["lam_1se"], expected["gamma_1se"])


def test_relaxing_keeps_limits_and_a_cap_and_survives_separation():
    table = awkward().drop(set(OUTCOMES) - {"case"})
    fit = sm.GLMClassifier(relax=True, gamma=0, max_markers=4, upper_limits={"mutation": 0.2}, cv=3).fit(table, "case")
    assert len(fit.selected_) <= 4
    assert fit.coefficients_.filter(term="mutation")["coefficient"].sum() <= 0.2 + 1e-12
    wide = sm.simulate.glm(40, np.r_[3.0, -3.0, np.zeros(200)], family="binomial").table
    separated = sm.GLMClassifier(relax=True, cv=4).fit(wide, "y")
    assert np.abs(separated.coef_).max() < 30
    assert not [notice for notice in separated.notices_ if "stopped short" in notice]


@pytest.mark.parametrize("times", ["time", "tied"])
@pytest.mark.parametrize("horizon", [1.5, 4.0])
def test_measures_at_a_horizon_match_scikit_survival(times, horizon):
    table, recorded = own_reference("survival/horizon")
    expected, y = recorded[times][str(horizon)], (times, "status")
    assert sm.metrics.time_auc(table[times], table["status"], table["risk"], horizon) == pytest.approx(expected["auc"])
    # A model whose risk is the column's, whatever its baseline.
    table = table.select(*y, offset=(-(1 - pl.col("risk")).log()).log(), none=0.0)
    model = sm.CoxRegressor(lam=1.0, horizon=horizon).fit(table, y, offset="offset").model_
    shift = np.log(-np.log(1 - model.predict(table.with_columns(offset=0.0))["probability"][0]))
    found = sm.evaluate(model, table.with_columns(pl.col("offset") - shift), y)
    assert estimate(found.summary, "auc") == pytest.approx(expected["auc"])
    # Where events tie with censoring, scikit-survival's weights do not sum to the rows, and ours do.
    assert estimate(found.summary, "brier") == pytest.approx(expected["brier"], rel=1e-9 if times == "time" else 0.05)
    weights = found.predictions["censoring_weight"]
    assert (weights * found.predictions["observed"]).sum() / 200 == pytest.approx(1 - expected["survival"])
    one_group = sm.evaluate(model.with_cutoff(np.inf), table, y).survival_curves
    point = one_group.filter(pl.col("time") <= horizon + 1e-9).row(-1)
    assert point[2:] == (pytest.approx(expected["survival"]), (table[times] >= horizon).sum())


@pytest.mark.parametrize("kind", [sm.YoudenClassifier, sm.CoxRegressor, sm.PliableCox, sm.CossoCox])
def test_a_rule_at_a_horizon_is_measured_as_if_nobody_were_censored(kind, tmp_path):
    fit = kind(horizon=HORIZON, min_sensitivity=0.9).fit(TRAIN, SURVIVAL)
    fit.model_.save(tmp_path / "model.json")
    model = sm.load(tmp_path / "model.json")
    found = model.predict(COHORT)
    assert_frame_equal(COHORT.select(model.expr()), found, rel_tol=1e-7)
    assert fit.predict_risk(COHORT).tolist() == found["probability"].to_list()
    assert found["probability"].mean() == pytest.approx(TRUE.mean(), abs=0.05)
    truth = pl.concat(
        [sm.metrics.evaluate(TRUE, found["score"], fit.cutoff_), sm.metrics.calibration(TRUE, found["probability"])]
    )
    summary = sm.evaluate(model, COHORT, SURVIVAL).summary
    for measure in ("sensitivity", "specificity", "auc", "brier"):
        assert estimate(summary, measure) == pytest.approx(estimate(truth, measure), abs=0.015)
    assert 0.86 < estimate(truth, "sensitivity") < 0.96
    assert f"event by time {HORIZON}" in str(model)


def test_without_censoring_a_horizon_gives_the_panel_of_its_classes():
    table, is_case = trial(200, 2, censoring=1e9)
    plain = sm.YoudenClassifier(max_markers=3).fit(table.drop(SURVIVAL), is_case.astype(int))
    timed = sm.YoudenClassifier(max_markers=3, horizon=HORIZON).fit(table, SURVIVAL)
    assert_frame_equal(timed.model_.predict(table), plain.model_.predict(table))
    # A study that ends at the horizon has its controls there.
    ended = table.with_columns(time=pl.col("time").clip(0, HORIZON), status=is_case.astype(int))
    assert sm.YoudenClassifier(max_markers=3, horizon=HORIZON).fit(ended, SURVIVAL).model_ == timed.model_


def test_a_cox_model_s_risk_is_its_survival_curve_in_each_stratum():
    table = awkward(300).drop(set(OUTCOMES) - set(SURVIVAL))
    check = sm.validate(sm.CoxRegressor(max_markers=4), table, SURVIVAL, strata="site", horizon=1, repeats=5, n_jobs=1)
    fit = check.fitted
    risks = fit.predict_risk(table)
    assert_allclose(risks, 1 - fit.predict_survival(table, [1])["survival"])
    is_called = fit.model_.predict(table)["prediction"].to_numpy() == 1
    assert risks[is_called].min() > risks[~is_called].max()
    assert estimate(check.summary, "auc") > 0.65
    assert "Kaplan–Meier" in sm.report(check)
    at_start = check.survival_curves.filter(time=0)
    assert at_start["at_risk"].sum() == pytest.approx(300)
    plain = sm.CoxRegressor(max_markers=4).fit(table, SURVIVAL, strata="site").model_
    assert_allclose(sm.evaluate(plain, table, SURVIVAL, horizon=1).predictions["probability"], risks)


def test_options_meet_at_a_horizon():
    table = awkward(400).drop(set(OUTCOMES) - set(SURVIVAL))
    table = table.with_columns(status=pl.col("status").replace_strict({0: "alive", 1: "dead"}))
    floors = {"min_specificity": 0.9, "min_sensitivity": 0.9, "positive": "dead"}
    methods = {
        "panel": sm.YoudenClassifier(max_markers=3, covariates="age", balance=True, **floors),
        "cox": sm.CoxRegressor(relax=True, transform="auto", cv=3, **floors),
    }
    weights = np.random.default_rng(0).uniform(0.5, 2, 400)
    result = sm.compare(methods, table, SURVIVAL, horizon=1, by="grade", sample_weight=weights, repeats=5, n_jobs=1)
    for check in result.results.values():
        assert estimate(check.summary, "specificity") > 0.85
        assert estimate(check.summary, "rule_out_sensitivity") > 0.85
        at_horizon = check.survival_curves.filter(time=1)
        assert at_horizon["survival"].is_sorted(descending=True)
        assert check.predictions["observed"].null_count() == table.filter(pl.col("time") <= 1, status="alive").height
    assert "concordance" in result.differences["measure"]


def test_a_horizon_that_the_data_cannot_bear_is_refused():
    for kind in (sm.YoudenClassifier, sm.CoxRegressor):
        with pytest.raises(ValueError, match="horizon 1826 is past the follow-up"):
            kind(horizon=1826).fit(TRAIN, SURVIVAL)
    with pytest.raises(ValueError, match="no row has the event by"):
        sm.YoudenClassifier(horizon=1e-6).fit(TRAIN, SURVIVAL)
    with pytest.raises(ValueError, match="give horizon="):
        sm.YoudenClassifier().fit(TRAIN, SURVIVAL)
    panel = sm.YoudenClassifier(horizon=HORIZON).fit(TRAIN, SURVIVAL)
    with pytest.raises(ValueError, match="another horizon"):
        sm.evaluate(panel, COHORT, SURVIVAL, horizon=1)
    with pytest.raises(ValueError, match="past the follow-up"):
        sm.evaluate(panel, COHORT.filter(pl.col("time") < 0.5), SURVIVAL)


def test_the_command_fits_and_evaluates_at_a_horizon(tmp_path):
    TRAIN.write_csv(data := tmp_path / "train.csv")
    COHORT[:300].write_csv(cohort := tmp_path / "cohort.csv")
    model, outcome = tmp_path / "model.json", ("--outcome", "time,status")
    command("fit", data, *outcome, "--horizon", HORIZON, "--repeats", 2, "--model", model)
    fit = sm.YoudenClassifier(horizon=HORIZON).fit(TRAIN, SURVIVAL)
    assert command("evaluate", model, cohort, *outcome).stdout.strip() == repr(sm.evaluate(fit, COHORT[:300], SURVIVAL))
    assert "--horizon" in refusal("fit", data, *outcome)
    table = FOLLOW_UP.drop("weight", "fold")
    table.write_csv(data)
    words = "--outcome", "start,stop,status", "--method", "cox", "--strata", "site", "--relax", "--lam", 0.05
    expected = sm.CoxRegressor(lam=0.05, relax=True).fit(table, ("start", "stop", "status"), strata="site")
    for more in (("--no-validate",), ("--repeats", 2)):
        assert str(expected.model_) in command("fit", data, *words, *more, "--model", model).stdout
    printed = command("evaluate", model, data, *words[:2]).stdout
    assert f"{expected.score(table, ('start', 'stop', 'status')):.3f}" in printed


def test_a_site_is_measured_with_its_own_censoring():
    model = sm.CoxRegressor(horizon=HORIZON).fit(TRAIN, SURVIVAL).model_
    brief, long = trial(600, 3, censoring=0.5)[0], trial(600, 4, censoring=9.0)[0]
    both = pl.concat([brief.with_columns(site=pl.lit("brief")), long.with_columns(site=pl.lit("long"))])
    by_site = sm.evaluate(model, both, SURVIVAL, by="site").by_subgroup.filter(subgroup="brief")
    alone = sm.evaluate(model, brief, SURVIVAL).summary
    for measure in ("ppv", "calibration_intercept", "auc"):
        assert estimate(by_site, measure) == pytest.approx(estimate(alone, measure))


@pytest.mark.parametrize("kind", [sm.YoudenClassifier, sm.CoxRegressor])
@pytest.mark.parametrize("event", [0, False, "dead"])
def test_a_saved_model_knows_which_status_is_the_event(kind, event, tmp_path):
    other = {0: True if event is False else 1, "dead": "alive"}[event]
    table = TRAIN.with_columns(pl.col("status").replace_strict({1: event, 0: other}))
    kind(horizon=HORIZON, positive=event).fit(table, SURVIVAL).model_.save(tmp_path / "model.json")
    expected = sm.evaluate(kind(horizon=HORIZON).fit(TRAIN, SURVIVAL), TRAIN, SURVIVAL).summary
    assert_frame_equal(sm.evaluate(tmp_path / "model.json", table, SURVIVAL).summary, expected)


def test_strata_must_reach_the_horizon_and_a_fit_keeps_them_in_validation():
    table = TRAIN.with_columns(site=(pl.col("time") < 0.3).cast(int))
    with pytest.raises(ValueError, match="past the follow-up of the stratum '1'"):
        sm.CoxRegressor(horizon=HORIZON).fit(
            table.with_columns(status=pl.col("status") * (pl.col("time") - 0.27).abs().gt(0.03)),
            SURVIVAL,
            strata="site",
        )
    fit = sm.CoxRegressor(lam=0.05).fit(table, SURVIVAL, strata="site")
    assert sm.validate(fit, table, SURVIVAL, repeats=2).fitted.model_ == fit.model_
