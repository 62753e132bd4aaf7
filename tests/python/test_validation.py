"""Validated figures come from held-out rows alone, and say how far they can be trusted."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from running import estimate
from scipy import stats
from sklearn import metrics
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BASE = case("base")
LASSO = sm.GLMClassifier(lam=0.05)


def validate(estimator, X, y="y", **keywords):
    return sm.validate(estimator, X, y, **{"repeats": 5, "n_jobs": 1} | keywords)


def parts(check, table):
    """Each split's training rows, held-out rows and recorded predictions."""
    for said in check.predictions.partition_by("repeat", "fold"):
        yield table.filter(~pl.int_range(pl.len()).is_in(said["row"].to_list())), table[said["row"]], said


@pytest.mark.parametrize("estimator", [sm.YoudenClassifier(weight=0.7), sm.GLMClassifier(missing="impute")])
def test_each_split_is_a_fresh_fit_measured_on_its_own_held_out_rows(estimator):
    table = case("null_and_nan") if estimator.missing == "impute" else BASE
    check, weight, by_hand = validate(estimator, table), getattr(estimator, "weight", 0.5), []
    weighted = "youden" if weight == 0.5 else "weighted_youden"
    for train, test, said in parts(check, table):
        own = clone(estimator).fit(train, "y").model_.predict(test)
        assert_frame_equal(said[own.columns], own)
        specificity, sensitivity = metrics.recall_score(test["y"], own["prediction"], average=None)
        youden = 2 * (weight * sensitivity + (1 - weight) * specificity) - 1
        auc = metrics.roc_auc_score(test["y"], own["score"])
        by_hand.append((sensitivity + specificity - 1, youden, auc, sensitivity, specificity))
    found = [estimate(check.summary, name) for name in ("youden", weighted, "auc", "sensitivity", "specificity")]
    assert found == pytest.approx(np.mean(by_hand, axis=0))
    assert sorted(check.predictions["row"]) == list(range(table.height))
    assert check.fitted.model_ == clone(estimator).fit(table, "y").model_
    assert not hasattr(estimator, "model_")


@pytest.mark.parametrize("estimator", [sm.YoudenClassifier(), make_pipeline(SelectKBest(k=10), LogisticRegression())])
def test_noise_shows_no_skill(estimator):
    tables = [sm.simulate.glm(60, np.zeros(500), family="binomial", seed=seed).table for seed in range(6)]
    checks = [validate(estimator, table) for table in tables]
    assert abs(np.mean([estimate(check.summary, "youden") for check in checks])) < 0.15
    assert max(estimate(check.apparent, "youden") for check in checks) > 0.6


def test_the_interval_is_nadeau_and_bengio_s_and_does_not_vanish_with_repeats():
    table = sm.simulate.glm(100, [1.0, 0.5]).table
    check = validate(LinearRegression(), table, repeats=100)
    values = check.by_repeat.filter(measure="mae")["test"].to_numpy()
    limits = stats.t.interval(0.95, 99, values.mean(), np.sqrt(1 / 100 + 20 / 80) * values.std(ddof=1))
    optimism = values.mean() - check.by_repeat.filter(measure="mae")["train"].mean()
    assert check.summary.filter(measure="mae").row(0)[2:] == pytest.approx((limits[0] - optimism / 2 / 5, limits[1]))


def test_intervals_cover_a_known_truth():
    rng, y, covered = np.random.default_rng(0), np.arange(60) % 2, []
    truth = {"youden": 2 * stats.norm.cdf(0.75) - 1, "auc": stats.norm.cdf(1.5 / 2**0.5)}
    for _ in range(40):
        summary = validate(sm.GLMClassifier(lam=0.0), (rng.normal(size=60) + 1.5 * y)[:, None], y, repeats=10).summary
        covered += [
            lower <= truth[name] <= upper and upper - lower < 0.9 for name, _, lower, upper in summary[:2].rows()
        ]
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    ("keywords", "fits", "cases"),
    [({"cv": 4, "repeats": 2}, 8, 10), ({"test_size": 0.3}, 5, 12), ({"repeats": 7}, 7, 8)],
)
def test_splits_are_stratified(keywords, fits, cases):
    held = validate(LASSO, BASE, **keywords).predictions.group_by("repeat", "fold").agg(pl.sum("observed"), pl.len())
    assert held.select("observed", "len").rows() == [(cases, 2 * cases)] * fits


class Spy(LogisticRegression):
    """Fails if a patient, whose number is the last column, is both learnt from and scored."""

    def fit(self, X, y):
        self.patients_ = set(np.asarray(X)[:, -1])
        return super().fit(X, y)

    def score(self, X, y):
        assert self.patients_.isdisjoint(np.asarray(X)[:, -1])
        return super().score(X, y)


@pytest.mark.parametrize("keywords", [{}, {"test_size": 0.3}])
def test_groups_stay_whole_in_outer_and_inner_folds(keywords):
    table = case("repeated_visits").select("y", "patient", "m1", number=pl.col("patient").rank("dense") / 24)
    search = GridSearchCV(Spy(), {"C": [0.1, 1]}, cv=3, error_score="raise")
    check = validate(search, table, groups="patient", **keywords)
    assert check.failures.is_empty()
    assert all(set(train["patient"]).isdisjoint(test["patient"]) for train, test, _ in parts(check, table))
    with pytest.raises(ValueError, match="on its group"):
        validate(LASSO, table, groups="patient", cv=np.arange(72) % 3, repeats=None)


def test_groups_and_fold_labels_reach_the_estimator_s_own_folds():
    table = case("repeated_visits")
    train, test, said = next(parts(validate(sm.GLMClassifier(), table, groups="patient"), table))
    assert said["score"].equals(sm.GLMClassifier().fit(train, "y", groups="patient").model_.predict(test)["score"])
    table = BASE.with_columns(fold=pl.int_range(pl.len()) % 3)
    train, test, said = next(parts(validate(sm.GLMClassifier(cv=table["fold"]), BASE), table))
    assert said["score"].equals(
        sm.GLMClassifier(cv=train["fold"]).fit(train.drop("fold"), "y").model_.predict(test)["score"]
    )


@pytest.mark.parametrize("estimator", [LASSO, LogisticRegression(), KNeighborsClassifier()])
def test_the_case_is_asked_for_and_followed(estimator):
    table = case("direction")
    with pytest.raises(ValueError, match="positive"):
        validate(estimator, table)
    check = validate(estimator, table, positive="case")
    calls = check.predictions.filter(observed="case")["prediction"]
    assert estimate(check.summary, "sensitivity") == pytest.approx((calls == "case").mean(), abs=0.05)
    assert estimate(check.summary, "auc") > 0.75
    assert check.confusion.row(0)[1] == (calls == "case").sum()


@pytest.mark.parametrize(
    "estimator",
    [
        sm.YoudenClassifier(covariates="sex"),
        sm.AdjustedCutoff("marker", covariates="sex"),
        sm.AdjustedCutoff(LASSO, covariates="sex"),
        sm.AdjustedCutoff(LogisticRegression(), covariates="sex"),
    ],
)
def test_covariates_are_measured_before_and_after(estimator):
    check = validate(estimator, case("by_sex"))
    assert estimate(check.summary, "youden") > estimate(check.summary_before, "youden") + 0.1
    assert set(check.by_repeat["stage"]) == {"before", "final"}
    assert check.selection.select("marker", "role", "count").rows() == [
        ("marker", "marker", 5),
        ("sex", "covariate", 5),
    ]


def test_a_level_that_the_training_rows_lack_is_reported():
    table = case("by_sex").vstack(pl.DataFrame({"y": [1], "sex": ["U"], "marker": [12.0]}))
    with pytest.warns(sm.DataNotice, match="1 rows got no call"):
        check = validate(sm.AdjustedCutoff("marker", covariates="sex"), table)
    assert sorted(check.predictions["row"]) == list(range(80))


def test_dropped_rows_keep_the_others_positions():
    check = validate(sm.YoudenClassifier(missing="drop"), case("null_and_nan"))
    assert (check.n_rows, check.n_dropped) == (76, 4)
    assert set(range(80)) - set(check.predictions["row"]) == {4, 17, 30, 55}


@pytest.mark.parametrize("last", [LASSO, LogisticRegression()])
def test_markers_keep_their_names_through_a_pipeline(last):
    check = validate(make_pipeline(StandardScaler(), SelectKBest(k=2), last), BASE.select("y", "m5", "m2", "m3", "m1"))
    assert check.selection.select("marker", "frequency").rows() == [("m1", 1), ("m2", 1)]
    assert (check.coefficients.filter(term="m2")["coefficient"] < 0).sum() == 5


def test_recovery_roc_and_fits():
    check = validate(sm.GLMClassifier(lam=0.15), BASE, truth=["m1", "m3"])
    assert check.recovery.drop("repeat", "fold").unique().rows() == [(1, 1, 1, 2)]
    assert check.fits.select("lam", "n_markers").unique().rows() == [(0.15, 2)]
    curves = [
        sm.metrics.roc_curve(test["y"], said["score"], grid=21)["sensitivity"] for _, test, said in parts(check, BASE)
    ]
    assert check.roc["sensitivity"].to_numpy() == pytest.approx(np.mean(curves, axis=0))


@pytest.mark.parametrize(
    ("estimator", "family", "measure", "by_hand"),
    [
        (sm.GLMRegressor(), "gaussian", "r2", lambda said: metrics.r2_score(said["observed"], said["prediction"])),
        (
            sm.GLMRegressor(family="poisson"),
            "poisson",
            "poisson_deviance",
            lambda said: metrics.mean_poisson_deviance(said["observed"], said["prediction"]),
        ),
        (sm.GLMClassifier(), "multinomial", "log_loss", lambda said: metrics.log_loss(said["observed"], said[:, -3:])),
        (
            sm.CoxRegressor(),
            "cox",
            "concordance",
            lambda said: sm.metrics.concordance(*said["time", "status", "score"]),
        ),
    ],
)
def test_other_outcomes_get_their_own_measures(estimator, family, measure, by_hand):
    table = sm.simulate.additive(120, 4, family=family).table
    check = validate(estimator, table, ("time", "status") if family == "cox" else "y")
    _, value, lower, upper = check.summary.filter(measure=measure).row(0)
    assert value == pytest.approx(np.mean([by_hand(said) for said in check.predictions.partition_by("repeat")]))
    assert lower < value < upper


def test_rmse_is_not_flattered_by_small_held_out_parts():
    check = validate(LinearRegression(), sm.simulate.glm(20, [1.0]).table, cv=KFold(20), repeats=None)
    expected = metrics.root_mean_squared_error(*check.predictions["observed", "prediction"])
    assert estimate(check.summary, "rmse") == pytest.approx(expected)


def test_an_offset_reaches_fit_and_prediction():
    table = sm.simulate.glm(80, [1.0, 50.0]).table
    assert (
        estimate(validate(sm.GLMRegressor(lam=0.0), table.with_columns(pl.col("x2") * 50), offset="x2").summary, "rmse")
        < 1
    )


class Fussy(LinearRegression):
    def fit(self, X, y):
        if 0 not in X[:, 0]:
            raise ArithmeticError("the first row is gone")
        return super().fit(X, y)


def test_a_failed_repeat_is_reported_and_not_averaged_away():
    with pytest.warns(RuntimeWarning, match="1 of 4 fits failed"):
        check = validate(Fussy(), np.arange(20.0)[:, None], np.sin(np.arange(20.0)), cv=KFold(4), repeats=None)
    assert check.failures.rows() == [(0, 0, "ArithmeticError: the first row is gone")]
    assert check.summary["estimate"].is_null().all()
    assert "1 of 4 fits failed" in repr(check)
    assert "the first row is gone" in sm.report(check)


def test_a_fit_that_stops_short_in_the_repeats_is_reported():
    with pytest.warns(RuntimeWarning, match="5 of 5 fits warned"), pytest.warns(UserWarning, match="max_iter"):
        validate(sm.GLMClassifier(lam=0.001, max_iter=1), BASE)


def test_compare_pairs_methods_on_the_same_splits():
    methods = {"lasso": LASSO, "empty": sm.GLMClassifier(lam=10.0), "same": LASSO}
    result = sm.compare(methods, BASE, "y", repeats=10, n_jobs=1)
    assert_frame_equal(result["lasso"].summary, validate(LASSO, BASE, repeats=10).summary)
    gain, nothing, _ = result.differences.filter(measure="auc").rows(named=True)
    assert gain["estimate"] == pytest.approx(estimate(result["lasso"].summary, "auc") - 0.5)
    assert gain["lower"] > 0.3
    assert gain["p_value"] < 1e-3
    assert (nothing["estimate"], nothing["p_value"]) == (0, None)
    with pytest.raises(ValueError, match="no measure in common"):
        sm.compare({"a": LASSO, "b": sm.GLMRegressor()}, BASE, "y")


def test_progress_counts_the_fits(capsys):
    validate(LASSO, BASE, progress=True)
    assert "validating" in capsys.readouterr().err


def test_adjusted_measures_come_from_each_splits_held_out_rows():
    result = sm.validate(sm.AdjustedCutoff("marker", covariates="sex", tau=0), case("by_sex"), "y", repeats=3)
    rows = result.predictions.filter(repeat=2)
    expected = sm.metrics.adjusted_auc(rows["observed"], rows["score"], rows["cutoff"], draws=0)
    assert result.adjusted.filter(repeat=2)["test"].to_list() == expected["estimate"].to_list()
