import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import case, reference
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier

TABLE, EXPECTED = reference("youden/covariates")
Z = cs.starts_with("z")


def index_at(gamma):
    """R's index of a cut-off: the bandwidths are those of the marker alone."""
    x, is_case = TABLE.drop("y").to_numpy(), TABLE["y"].to_numpy() == 1
    widths = sm.smoothed_youden(x[:, :1], is_case, [1], 0).bandwidths
    parts = [
        sm.smoothed_youden(x, is_case, [1, *-np.array(gamma[1:])], gamma[0], weight=w, bandwidth=widths[w])
        for w in (0, 1)
    ]
    return (parts[0].value + parts[1].value) / 2, (parts[0].gradient + parts[1].gradient) / 2


def test_the_index_of_a_given_cutoff_matches_r():
    value, gradient = index_at(EXPECTED["evaluation"]["gamma"])
    assert value == pytest.approx(EXPECTED["evaluation"]["smoothed_youden"], abs=1e-10)
    assert_allclose([gradient[-1], *-gradient[1:-1]], EXPECTED["evaluation"]["gradient"], atol=1e-10)


@pytest.mark.parametrize(
    "start", ["path", "zero", [*EXPECTED["fits"][1]["gamma"][1:], 0]], ids=["path", "zero", "given"]
)
@pytest.mark.parametrize("solver", ["newton", "apg", "apg_nonmonotone"])
def test_the_unpenalised_fit_meets_r(solver, start):
    fit = sm.AdjustedCutoff("marker", covariates=Z, tau=0, solver=solver, start=start).fit(TABLE, "y")
    assert fit.objective_ == pytest.approx(index_at([fit.cutoff_, *fit.cutoff_coef_])[0], abs=1e-10)
    assert fit.objective_ >= EXPECTED["fits"][0]["smoothed_youden"] - 1e-6


@pytest.mark.parametrize(
    "settings",
    [{"penalty": p} for p in ("lasso", "elastic_net", "scad", "mcp", "half")] + [{"kernel": "parzen"}, {"weight": 0.7}],
    ids=str,
)
def test_calls_do_not_depend_on_the_markers_units_origin_or_direction(settings):
    fit = sm.AdjustedCutoff("marker", covariates=Z, **settings).fit(TABLE, "y")
    assert {"z1", "z3"} <= set(fit.selected_covariates_)
    moved = TABLE.with_columns(marker=300 - 1e-3 * pl.col("marker"))
    other = sm.AdjustedCutoff("marker", covariates=Z, direction="lower", **settings).fit(moved, "y")
    assert (other.predict(moved) == fit.predict(TABLE)).all()
    assert ((moved["marker"].to_numpy() <= other.predict_cutoff(moved)) == other.predict(moved)).all()


@pytest.mark.parametrize("scoring", ["adjusted_auc", "adjusted_youden"])
def test_adjusted_measures_can_select_tau(scoring):
    curve = sm.AdjustedCutoff("marker", covariates=Z, scoring=scoring, select="best").fit(TABLE, "y").cv_results_
    assert curve.filter("chosen")[scoring].item() == curve[scoring].max() > curve[scoring][0] + 0.02


@pytest.mark.parametrize("full_grid", [False, True])
@pytest.mark.parametrize(
    "inner",
    [sm.YoudenClassifier(), sm.GLMClassifier(), sm.SVMClassifier(), sm.AUCClassifier(), sm.CossoClassifier()],
    ids=lambda inner: type(inner).__name__,
)
def test_a_wrapped_classifier_gives_one_portable_model(inner, full_grid, tmp_path):
    fit = sm.AdjustedCutoff(inner, covariates=["z1", "z3"], full_grid=full_grid, positive=0).fit(TABLE, "y")
    fit.model_.save(tmp_path / "model.json")
    called = sm.load(tmp_path / "model.json").predict(TABLE)
    assert (called["prediction"].to_numpy() == fit.predict(TABLE)).all()
    assert ((called["score"] >= called["cutoff"]) == (called["prediction"] == 0)).all()
    assert fit.score(TABLE, "y") > 0.8
    assert ("lam" in fit.cv_results_) == full_grid


def test_a_wrapped_classifier_is_refitted_inside_each_fold():
    noise = TABLE.with_columns(pl.col("y").shuffle(seed=0))
    fit = sm.AdjustedCutoff(KNeighborsClassifier(1), covariates="z1", scoring="youden").fit(noise, "y")
    assert fit.score(noise, "y") == 1
    assert fit.cv_results_["youden"].max() < 0.25
    assert (
        sm.AdjustedCutoff(LogisticRegression(), covariates=[1, 3], tau=0)
        .fit(TABLE.drop("y").to_numpy(), TABLE["y"])
        .tau_
        == 0
    )


@pytest.mark.parametrize(
    "settings", [{}, {"full_grid": True}, {"tau": 0}, {"tau": [0.5, 0]}, {"max_markers": 1}, {"lam": 0.2}], ids=str
)
def test_the_joint_fit_gives_each_row_its_own_cutoff(settings):
    fit = sm.YoudenClassifier(covariates=Z, **settings).fit(TABLE, "y")
    assert fit.selected_ == fit.model_.markers == ["marker"]
    terms = fit.cutoff_coefficients_
    assert_allclose(
        fit.model_.predict(TABLE)["cutoff"],
        fit.cutoff_ + TABLE[terms["term"].to_list()].to_numpy() @ terms["coefficient"].to_numpy(),
    )
    assert fit.score(TABLE, "y") > sm.YoudenClassifier().fit(TABLE["y", "marker"], "y").score(TABLE, "y") + 0.03


def test_levels_are_matched_by_label():
    fit, new = sm.YoudenClassifier(covariates="sex").fit(case("by_sex"), "y"), case("by_sex_new")
    assert fit.predict(new[:4]).tolist() == [0, 1, 1, 0]
    assert "[sex = M]" in str(fit.model_)
    with pytest.raises(ValueError, match="'sex' has the level 'U' in row 5"):
        fit.predict(new)


@pytest.mark.parametrize("settings", [{}, {"tau": 0}, {"cv": ShuffleSplit(2, random_state=0)}])
def test_a_classifier_that_memorises_its_rows_still_gets_a_useful_cutoff(settings):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    y = x[:, 0] > 1.5 * x[:, 2]
    forest = RandomForestClassifier(30, random_state=0)
    fit = sm.AdjustedCutoff(forest, covariates=2, **settings).fit(x[:500], y[:500])
    assert fit.score(x[500:], y[500:]) > 0.8


def test_tau_has_its_own_lam_max_and_is_not_the_ridge_of_a_small_panel():
    table, model = case("by_sex"), sm.AdjustedCutoff("marker", covariates="sex")
    top = sm.simulate.lam_max(model, table, "y")
    chosen = [model.set_params(tau=share * top).fit(table, "y").selected_covariates_ for share in (1, 0.98)]
    assert chosen == [[], ["sex"]]
    assert sm.YoudenClassifier(covariates="sex", max_markers=1).fit(table, "y").tau_ is None


def test_a_fixed_tau_needs_no_folds():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y = x[:, 0] > 0
    assert sm.AdjustedCutoff(LogisticRegression(), covariates=1, tau=0.1).fit(x, y, groups=y).score(x, y) == 1
