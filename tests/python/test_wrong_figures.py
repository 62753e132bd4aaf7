"""A validated figure is about the whole rule on the weighted population, and getting it touches nothing else."""

import re
import subprocess
import sys
import threading
import warnings
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import joblib
import matplotlib
import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from matplotlib.figure import Figure
from nested import VISITS, Opaque, search
from polars.testing import assert_frame_equal
from recorded import case
from running import estimate
from scipy import integrate, stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    LeaveOneOut,
    PredefinedSplit,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

BASE = case("base")
LASSO = sm.GLMClassifier(lam=0.05)
SPARSE = sm.GLMClassifier(lam=0.2)


def validate(estimator, X, y="y", **keywords):
    return sm.validate(estimator, X, y, **{"repeats": 5, "n_jobs": 1} | keywords)


def text_of(result):
    return unescape(re.sub(r'src="[^"]*"', "", sm.report(result)))


def limits(table, measure):
    return table.filter(measure=measure).row(0)[2:]


def kish(weights):
    return weights.sum() ** 2 / (weights**2).sum()


class Threshold(ClassifierMixin, BaseEstimator):
    """A rule that learns nothing, so that its held-out figures are those of the whole table."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        chances = stats.norm.cdf(np.asarray(X)[:, 0])
        return np.column_stack([1 - chances, chances])

    def predict(self, X):
        return (np.asarray(X)[:, 0] >= 0).astype(int)


def survey():
    """Early cases, which the marker misses, are rare in the sample and common in the population."""
    rng = np.random.default_rng(0)
    kind = np.repeat([0, 1, 2], [200, 190, 10])
    x = rng.normal(size=400) + np.array([-1.5, 2, -1])[kind]
    return pl.DataFrame({"x": x, "y": (kind > 0).astype(int), "w": np.array([3.0, 1, 20])[kind]})


def test_12_binary_figures_are_those_of_the_weighted_population():
    x, y, w = (column.to_numpy() for column in survey())
    check = validate(Threshold(), survey(), sample_weight="w", repeats=25)
    specificity, sensitivity = metrics.recall_score(y, x >= 0, average=None, sample_weight=w)
    expected = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "youden": sensitivity + specificity - 1,
        "accuracy": metrics.accuracy_score(y, x >= 0, sample_weight=w),
        "ppv": metrics.precision_score(y, x >= 0, sample_weight=w),
        "mcc": metrics.matthews_corrcoef(y, x >= 0, sample_weight=w),
    }
    for measure, value in expected.items():
        assert estimate(check.summary, measure) == pytest.approx(value), measure
        assert estimate(check.apparent, measure) == pytest.approx(value), measure
    auc = metrics.roc_auc_score(y, x, sample_weight=w)
    assert estimate(check.apparent, "auc") == pytest.approx(auc)
    assert estimate(check.summary, "auc") == pytest.approx(auc, abs=0.02)
    assert integrate.trapezoid(check.roc["sensitivity"], check.roc["false_positive_rate"]) == pytest.approx(
        auc, abs=0.03
    )
    passes, alarms, misses, hits = metrics.confusion_matrix(y, x >= 0, sample_weight=w).ravel()
    assert check.confusion.drop("rows").to_numpy() == pytest.approx(np.array([[hits, alarms, passes, misses]] * 2))
    assert f"apparent (AUC {auc:.3f})" in [
        line.get_label() for line in sm.plot.roc(check, ax=Figure().subplots()).lines
    ]
    [point] = sm.plot.calibration(check, bins=1, ax=Figure().subplots()).lines[1].get_xydata()
    assert point == pytest.approx([np.average(stats.norm.cdf(x), weights=w), np.average(y, weights=w)])


def test_12_intervals_rest_on_the_effective_size():
    table = survey().with_columns(x=2.0 * pl.col("y") - 1)
    cases = kish(table.filter(y=1)["w"].to_numpy())
    check = validate(Threshold(), table, sample_weight="w")
    assert limits(check.summary, "sensitivity") == pytest.approx((0.025 ** (1 / round(cases)), 1))
    fixed = sm.metrics.evaluate(table["y"], table["x"], 0, sample_weight=table["w"])
    assert limits(fixed, "sensitivity") == pytest.approx((0.025 ** (1 / cases), 1))
    assert limits(fixed, "accuracy") == pytest.approx((0.025 ** (1 / kish(table["w"].to_numpy())), 1))


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
def test_12_equal_weights_change_nothing_and_zero_weights_are_not_judged(unit):
    table = survey().drop("w")
    ghosts = table.head(50).with_columns(y=1 - pl.col("y"))
    check = validate(Threshold(), ghosts.vstack(table), sample_weight=np.r_[np.zeros(50), np.full(400, unit)])
    assert_frame_equal(check.summary, validate(Threshold(), table).summary)
    assert sorted(check.predictions["row"]) == list(range(50, 450))
    assert (check.n_rows, check.n_dropped, check.n_weightless) == (400, 0, 50)
    weighted = sm.metrics.evaluate(table["y"], table["x"], 0, sample_weight=np.full(400, unit))
    assert_frame_equal(weighted, sm.metrics.evaluate(table["y"], table["x"], 0))


@pytest.mark.parametrize("bad", [-1.0, np.inf])
def test_12_bad_weights_are_refused(bad):
    with pytest.raises(ValueError, match=r"sample_weight.*row 4"):
        validate(Threshold(), BASE, sample_weight=np.where(np.arange(80) == 3, bad, 1))


def harrell(said, sample_weight):
    time, died, risk = (said[name].to_numpy() for name in ("time", "status", "score"))
    pairs = np.outer(sample_weight * died, sample_weight) * (time[:, None] < time)
    return np.average((np.sign(risk[:, None] - risk) + 1) / 2, weights=pairs)


def of_predictions(measure):
    return lambda said, sample_weight: measure(said["observed"], said["prediction"], sample_weight=sample_weight)


@pytest.mark.parametrize(
    ("estimator", "family", "measure", "by_hand"),
    [
        (sm.GLMRegressor(lam=0.01), "gaussian", "r2", of_predictions(metrics.r2_score)),
        (sm.GLMRegressor(lam=0.01), "gaussian", "mae", of_predictions(metrics.mean_absolute_error)),
        (
            sm.GLMRegressor(lam=0.01, family="poisson"),
            "poisson",
            "poisson_deviance",
            of_predictions(metrics.mean_poisson_deviance),
        ),
        (LASSO, "multinomial", "balanced_accuracy", of_predictions(metrics.balanced_accuracy_score)),
        (LASSO, "multinomial", "log_loss", lambda said, **w: metrics.log_loss(said["observed"], said[:, -3:], **w)),
        (sm.CoxRegressor(lam=0.01), "cox", "concordance", harrell),
    ],
)
def test_12_every_kind_of_outcome_is_weighted(estimator, family, measure, by_hand):
    table, weights = sm.simulate.additive(120, 4, family=family).table, 1.0 + 9 * (np.arange(120) % 4 == 0)
    check = validate(estimator, table, ("time", "status") if family == "cox" else "y", sample_weight=weights)
    expected = [by_hand(said, sample_weight=weights[said["row"]]) for said in check.predictions.partition_by("repeat")]
    assert check.by_repeat.filter(measure=measure)["test"].to_list() == pytest.approx(expected)


def test_12_weights_count_when_each_split_holds_one_row():
    y, weights = np.arange(12.0), np.arange(1.0, 13) ** 2
    zero = DummyRegressor(strategy="constant", constant=0)
    check = validate(zero, y[:, None], y, sample_weight=weights, cv=LeaveOneOut(), repeats=None)
    assert estimate(check.summary, "mae") == pytest.approx(np.average(y, weights=weights))
    assert estimate(check.summary, "rmse") == pytest.approx(np.average(y**2, weights=weights) ** 0.5)


def test_12_figures_before_and_after_covariates_are_weighted():
    table, weights = case("by_sex"), 1.0 + 4 * (np.arange(80) % 3 == 0)
    check = validate(sm.AdjustedCutoff("marker", covariates="sex", tau=0), table, sample_weight=weights)
    said = check.predictions.filter(repeat=0)
    y, score, cutoff = (said[name].to_numpy() for name in ("observed", "score", "cutoff"))
    w = weights[said["row"]]
    before = check.by_repeat.filter(repeat=0, stage="before", measure="auc")["test"].item()
    assert before == pytest.approx(metrics.roc_auc_score(y, score, sample_weight=w))
    line = np.polyfit(cutoff[y == 0], score[y == 0], 1, w=w[y == 0] ** 0.5)
    residuals = score - np.polyval(line, cutoff)
    variance = np.average(residuals[y == 0] ** 2, weights=w[y == 0]) / (1 - 2 / kish(w[y == 0]))
    adjusted = np.average(stats.norm.cdf(residuals[y == 1] / variance**0.5), weights=w[y == 1])
    assert check.adjusted.filter(repeat=0, measure="adjusted_auc")["test"].item() == pytest.approx(adjusted)


@pytest.mark.parametrize(
    "wrapped",
    [
        CalibratedClassifierCV(SPARSE, cv=2),
        CalibratedClassifierCV(make_pipeline(SelectKBest(k=2), KNeighborsClassifier()), ensemble=False),
        RFE(LogisticRegression(), n_features_to_select=2),
        make_pipeline(StandardScaler(), RFE(LogisticRegression(), n_features_to_select=2)),
        search(make_pipeline(SelectFromModel(SPARSE, threshold=1e-9), CalibratedClassifierCV(LogisticRegression()))),
        TunedThresholdClassifierCV(SPARSE, cv=2),
        VotingClassifier([("lasso", SPARSE), ("stump", DecisionTreeClassifier(max_depth=1))]),
        sm.AdjustedCutoff(RFE(LogisticRegression(), n_features_to_select=2), tau=0),
    ],
    ids=lambda wrapped: type(wrapped).__name__,
)
def test_14_selection_looks_through_wrappers(wrapped):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    table = pl.DataFrame(rng.normal(size=(300, 5)) + np.outer(y, [0, 2, 0, 2, 0]), schema=list("abcde"))
    check = validate(wrapped, table, y, repeats=2)
    assert check.selection.select("marker", "frequency", "in_model").rows() == [("b", 1, True), ("d", 1, True)]
    assert check.fits["n_markers"].to_list() == [2, 2]


def test_14_an_unknown_selection_is_said_to_be():
    result = sm.compare({"own": Opaque(SPARSE), "lasso": SPARSE}, BASE, "y", truth=["m1"], repeats=2, n_jobs=1)
    check = result["own"]
    assert check.selection.drop("marker", "role").unique().rows() == [(None, None, None)]
    assert check.fits["n_markers"].null_count() == check.recovery["false_selected"].null_count() == 2
    assert "unknown" in repr(check)
    assert "unknown" in repr(result)
    assert "Which markers were chosen is unknown" in text_of(result)
    assert not sm.plot.selection(check, ax=Figure().subplots()).patches


def indices(sensitivity, specificity):
    return {
        "youden": sensitivity + specificity - 1,
        "weighted_youden": 0.2 * sensitivity + 1.8 * specificity - 1,
        "trivial_weighted_youden": 0.8,
    }


def test_18_validation_gives_the_plain_index_and_the_weighted_one_beside_the_trivial_rule_s():
    result = sm.compare({"a": sm.YoudenClassifier(weight=0.1, lam=0.05), "b": LASSO}, BASE, "y", repeats=3, n_jobs=1)
    for table in result["a"].summary, result["a"].apparent:
        for measure, value in indices(estimate(table, "sensitivity"), estimate(table, "specificity")).items():
            assert estimate(table, measure) == pytest.approx(value)
    assert limits(result["a"].summary, "trivial_weighted_youden") == (None, None)
    assert "weighted_youden" in result.differences["measure"]
    for text in repr(result), repr(result["a"]), text_of(result):
        assert re.search(r"\bweighted_youden.*trivial_weighted_youden.*0\.800", text, re.DOTALL)
    assert "weighted_youden" not in validate(LASSO, BASE).summary["measure"]


def test_18_measures_and_expressions_give_the_plain_index():
    best = sm.metrics.best_cutoff(BASE["y"], BASE["m1"], weight=0.1)
    table = sm.metrics.evaluate(BASE["y"], BASE["m1"], best.cutoff, weight=0.1)
    expected = indices(best.sensitivity, best.specificity)
    for measure, value in expected.items():
        assert getattr(best, measure) == pytest.approx(value)
        assert estimate(table, measure) == pytest.approx(value)
    for cutoff in None, best.cutoff:
        found = BASE.select(
            sm.expr.youden("y", "m1", cutoff, weight=0.1),
            sm.expr.weighted_youden("y", "m1", cutoff, weight=0.1),
            sm.expr.trivial_weighted_youden(0.1),
        )
        assert found.row(0, named=True) == pytest.approx(expected)


IDS = 987_000 + np.arange(80) % 4


def test_20_settings_are_described_and_not_listed():
    methods = {
        "labels": sm.GLMClassifier(cv=[f"patient-{each}" for each in IDS], lam=[0.1, 0.05]),
        "step": make_pipeline(StandardScaler(), sm.GLMClassifier(cv=IDS, n_lam=3)),
        "start": sm.YoudenClassifier(lam=0.1, start=[0.987001] * 6),
        "own": Opaque(LASSO, notes={"splitter": PredefinedSplit(IDS), "weights": IDS / 10}),
        "splitter": Opaque(LASSO, notes=PredefinedSplit(IDS)),
        "series": Opaque(LASSO, notes=pl.Series(IDS)),
    }
    text = text_of(sm.compare(methods, BASE, "y", repeats=2, n_jobs=1))
    assert "98700" not in text
    assert "cv=<fold labels for 80 rows>" in text
    assert "lam=[0.1, 0.05]" in text
    assert "PredefinedSplit(test_fold=<80 values>)" in text


def test_20_index_lists_are_not_listed():
    text = text_of(validate(search(LogisticRegression()), VISITS, groups="patient", repeats=2))
    assert "cv=<2 splits>" in text
    assert not re.search(r"\d+,\s+\d+,\s+\d+", text)


class Indiscreet(LinearRegression):
    def fit(self, X, y):
        if "Abbott" not in X["name"]:
            raise ValueError("column 'x' lacks Abbott, whose value is 987.125 and whose address is 'Elm Road'")
        return super().fit(X[["x"]], y)

    def predict(self, X):
        return super().predict(X[["x"]])


def test_20_errors_lose_the_values_that_they_quote():
    table = pl.DataFrame({"name": ["Abbott"] + ["Other"] * 19, "x": np.arange(20.0), "y": np.sin(np.arange(20))})
    with pytest.warns(RuntimeWarning, match="1 of 5 fits failed"):
        check = validate(Indiscreet(), table)
    assert "Abbott, whose value is 987.125" in check.failures["error"].item()
    text = text_of(check)
    assert "ValueError: column 'x' lacks …, whose value is … and whose address is …" in text
    assert not re.search("Abbott|987|Elm", text)


def test_20_no_figure_has_a_point_for_each_row():
    table = sm.simulate.contaminated(80, 8).table
    page = sm.report(validate(sm.TrimmedRegressor(n_starts=10, n_lam=3), table, repeats=2))
    figures = [b64decode(svg).decode() for svg in re.findall(r'base64,([^"]*)"', page)]
    assert figures
    assert not [svg for svg in figures if ">residual<" in svg]


def global_state():
    return list(warnings.filters), warnings.showwarning, dict(dict.items(matplotlib.rcParams))


@pytest.mark.parametrize("call", ["validate", "fit_by"])
def test_21_fits_run_under_the_user_s_own_filters(call):
    seen = []

    class Watcher(sm.GLMClassifier):
        def fit(self, X, y):
            seen.append(warnings.filters)
            return super().fit(X, y)

    if call == "validate":
        validate(Watcher(lam=0.1), BASE, n_jobs=2)
    else:
        sm.fit_by(Watcher(lam=0.1), BASE.with_columns(site=0), "y", by="site")
    assert seen
    assert all(filters is warnings.filters for filters in seen)


def test_21_reports_from_threads_are_alike_and_change_nothing_meanwhile():
    def page(_):
        return sm.report(validate(LASSO, BASE.with_columns(constant=1.0), repeats=2))

    alone, before, is_done = page(0), global_state(), threading.Event()

    def is_ever_changed():
        while not is_done.wait(0.002):
            if dict(dict.items(matplotlib.rcParams)) != before[2]:
                return True
        return False

    with ThreadPoolExecutor(3) as pool:
        watch = pool.submit(is_ever_changed)
        try:
            pages = list(pool.map(page, range(2)))
        finally:
            is_done.set()
    assert not watch.result()
    assert pages == [alone] * 2
    assert global_state() == before


def test_21_the_report_ignores_matplotlib_settings(tmp_path, monkeypatch):
    check = validate(LASSO, BASE, repeats=2)
    plain = sm.report(check)
    (tmp_path / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\n")
    monkeypatch.setenv("MATPLOTLIBRC", str(tmp_path))
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.grid": True}):
        assert sm.report(check) == plain


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_21_another_library_s_warnings_reach_the_user_s_filters(n_jobs):
    with pytest.warns(RuntimeWarning, match="5 of 5 fits warned"), pytest.warns(ConvergenceWarning) as caught:
        validate(LogisticRegression(max_iter=1), BASE, n_jobs=n_jobs)
    assert sum(each.category is ConvergenceWarning for each in caught) > 1


def test_22_a_cluster_of_one_thread_gives_the_same_numbers():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = validate(LASSO, BASE, n_jobs=None)
    assert_frame_equal(remote.predictions, validate(LASSO, BASE).predictions, check_exact=True)


UNDER_MULTIPROCESSING = """
import joblib, sparsemark as sm
from sklearn.model_selection import GridSearchCV
table = sm.simulate.glm(80, [1.0, 0.5], family="binomial").table
methods = {"own": sm.GLMClassifier(), "search": GridSearchCV(sm.GLMClassifier(), {"lam": [0.1, 0.01]}, cv=2)}
expected = sm.compare(methods, table, "y", repeats=3, n_jobs=1)
with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
    assert sm.compare(methods, table, "y", repeats=3).predictions.equals(expected.predictions)
"""


def test_22_the_multiprocessing_backend_gives_the_same_numbers():
    # In a process of its own, since a fork would hang.
    subprocess.run([sys.executable, "-c", UNDER_MULTIPROCESSING], check=True, timeout=120)


@pytest.mark.parametrize(
    ("estimator", "first", "reads_output"),
    [
        (make_pipeline(StandardScaler(), LASSO), "StandardScaler()", True),
        (make_pipeline(SelectKBest(k=2), LASSO), "SelectKBest(k=2)", True),
        (make_pipeline(sm.HuberScreen(k=2), LASSO), "HuberScreen(k=2)", False),
        (search(make_pipeline(FunctionTransformer(np.tanh), LASSO)), "FunctionTransformer(func=tanh)", True),
        (sm.AdjustedCutoff(make_pipeline(StandardScaler(), LASSO), covariates="m5", tau=0), "StandardScaler()", True),
    ],
)
def test_06_the_whole_rule_is_shown(estimator, first, reads_output):
    check = validate(estimator, BASE, repeats=2)
    page = text_of(check)
    assert page.index(first) < page.index("score =")
    for text in page, repr(check):
        assert first in text
        assert ("reads the output of the steps before it" in text) == reads_output
        assert ("only select columns" in text) != reads_output
