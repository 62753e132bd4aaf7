"""Keywords and arguments that could mislead if they were taken in silence."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import case

TABLE = case("base")


def test_an_outcome_taken_from_the_table_is_not_a_marker():
    frame = pd.DataFrame(TABLE.to_dict(as_series=False))
    assert "m1" not in sm.GLMRegressor().fit(frame, frame["m1"]).feature_names_in_
    for y in (TABLE.select("m3", "y"), (TABLE["m3"], TABLE["y"])):
        assert sm.CoxRegressor().fit(TABLE, y).feature_names_in_.tolist() == ["m1", "m2", "m4", "m5"]


@pytest.mark.parametrize(
    ("model", "notice"),
    [
        (sm.GLMClassifier(l1_ratio=0.3), "l1_ratio has no effect"),
        (sm.YoudenClassifier(tau=0.1), "tau has no effect"),
        (sm.YoudenClassifier(covariates="m3", max_markers=2, tau=[1, 0]), "tau has no effect"),
        (sm.GLMClassifier(grouped=True), "grouped has no effect"),
        (sm.YoudenClassifier(penalty="subset", solver="apg"), "solver has no effect"),
        (sm.GLMClassifier(max_markers=1, lam=0.001), "the path stopped at"),
        (sm.AdjustedCutoff("m2", covariates="m3"), "Check direction"),
    ],
)
def test_a_setting_that_cannot_hold_gets_a_notice(model, notice):
    with pytest.warns(sm.DataNotice, match=notice):
        model.fit(TABLE, "y")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (sm.YoudenClassifier(max_markers=1, lam=[0.1, 0.05]), "every lam given has more markers"),
        (sm.SVMClassifier(max_markers=2, penalty="ridge"), "max_markers must be left out"),
        (sm.YoudenClassifier(kernel="bell"), "kernel: there is no `bell`"),
        (sm.GLMClassifier(lam=np.nan), "lam must be a finite number"),
        (sm.AUCClassifier(scoring="deviance"), "scoring must be .* not deviance"),
    ],
)
def test_a_setting_that_cannot_work_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(TABLE, "y")


def test_covariates_are_not_counted_as_markers():
    fit = sm.YoudenClassifier(max_markers=2, covariates="m2").fit(TABLE, "y")
    assert fit.size_results_["n_markers"].to_list() == fit.path_["n_markers"].to_list() == [1, 2]


def test_a_fixed_lam_holds_for_the_reweighted_fit():
    assert sm.TrimmedClassifier(lam=100.0).fit(TABLE, "y").selected_ == []


def test_a_quantile_moves_with_its_outcome():
    table = TABLE.with_columns(y=pl.col("m1") ** 2 + pl.col("y"))
    near, far = (sm.CossoRegressor(quantile=0.5).fit(table.with_columns(pl.col("y") + by), "y") for by in (0, 1e9))
    assert_allclose(far.predict(table) - 1e9, near.predict(table), atol=1e-3)


@pytest.mark.parametrize(
    "model",
    [
        sm.AdjustedCutoff(sm.GLMClassifier(), covariates=["m5", "m2"], tau=0),
        sm.PliableClassifier(modifiers=["m5", "m2"], lam=0.01),
        sm.GLMClassifier(),
    ],
)
def test_pandas_columns_in_any_order_give_the_same_results(model):
    backwards = pd.DataFrame(TABLE[TABLE.columns[::-1]].to_dict(as_series=False))
    fit = model.fit(TABLE, "y")
    assert_allclose(fit.decision_function(backwards), fit.decision_function(TABLE))
    if isinstance(fit, sm.GLMClassifier):
        assert_allclose(fit.fitted_path_.predict(backwards), fit.fitted_path_.predict(TABLE))


@pytest.mark.parametrize("forced", ["m1", "m4"])
def test_a_forced_marker_leaves_room_for_the_others(forced):
    assert {forced, "m1", "m2"} <= set(sm.YoudenClassifier(penalty_factor={forced: 0}).fit(TABLE, "y").selected_)


def test_a_wrapped_classifier_takes_gaps_and_a_rare_level():
    table = case("null_and_nan").with_columns(site=pl.Series(["z"] + ["a", "b"] * 39 + ["a"]))
    fit = sm.AdjustedCutoff(sm.GLMClassifier(lam=0.001), covariates="m3", missing="drop").fit(table, "y")
    assert (fit.n_rows_, fit.n_dropped_) == (76, 4)
