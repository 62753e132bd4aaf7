import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import names, public, reference
from scipy.special import logsumexp
from scipy.stats import median_abs_deviation
from sklearn.pipeline import make_pipeline


def mad(values):
    return 1.4826 * median_abs_deviation(values)


@pytest.mark.parametrize("name", names("robust"))
def test_q_is_at_or_below_rs(name):
    table, expected = reference(name)
    given = expected["parameters"]
    y = table[given.get("response", "y")].to_numpy()
    x = (table[expected["genes_kept"]] if "genes_kept" in expected else table.drop("y")).to_numpy()
    settings = {"l1_ratio": given["alpha"], "lam": given["lambda"], "reweight": False}
    is_numeric = given["family"] == "gaussian"
    fit = (
        sm.TrimmedRegressor(**settings) if is_numeric else sm.TrimmedClassifier(leverage_guard=False, **settings)
    ).fit(x, y)
    assert len(fit.subset_) == expected["h"]
    eta, b = x @ fit.coef_.T + fit.intercept_, fit.coef_ * mad(x)
    if is_numeric:
        losses = (y - eta) ** 2 / 2
        assert_allclose(sm.huber_correlation(x, y), expected["huber_correlation"], atol=1e-12)
    else:
        eta = np.hstack([np.zeros_like(eta), eta]) if eta.shape[1] == 1 else eta
        losses = logsumexp(eta, axis=1) - eta[np.arange(len(y)), np.unique(y, return_inverse=True)[1]]
    penalty = given["alpha"] * np.abs(b).sum() + (1 - given["alpha"]) * (b**2).sum() / (
        2 * (mad(y) if is_numeric else 1)
    )
    assert fit.objective_ == pytest.approx(losses[fit.subset_].mean() + given["lambda"] * penalty, abs=1e-10)
    assert fit.objective_ <= expected["objective"] + 1e-9


def contaminated(family, seed, bad=10):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(100, 30))
    eta = x[:, :3] @ [-1.5, 1.5, 1.5]
    utilities = np.column_stack([eta, np.ones(100), -eta]) + rng.gumbel(size=(100, 3))
    y = {
        "gaussian": eta + rng.normal(size=100),
        "binomial": eta + rng.logistic(size=100) > 0,
        "multinomial": utilities.argmax(1),
    }[family]
    x[:bad, 0] += 10
    y[:bad] = {"gaussian": y[:bad] + 20, "binomial": True, "multinomial": 0}[family]
    return (sm.TrimmedRegressor if family == "gaussian" else sm.TrimmedClassifier)(), x, y


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_bad_leverage_points_are_flagged_and_steer_nothing(family):
    model, x, y = contaminated(family, 1)
    fit = model.fit(x, y)
    assert fit.outliers_[:10].all()
    assert np.ravel(fit.coef_)[0] < 0
    assert (fit.diagnostics_["outlier"].to_numpy() == fit.outliers_).all()
    for threads in (1, 4):
        assert type(model)(n_jobs=threads).fit(x, y).model_ == fit.model_


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_clean_rows_are_seldom_flagged(family):
    fits = [model.fit(x, y) for model, x, y in (contaminated(family, seed, bad=0) for seed in range(6))]
    assert np.mean([fit.outliers_ for fit in fits]) < 0.045


def test_skewed_tails_and_rare_levels_are_not_leverage():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.lognormal(size=(200, 10)), rng.random(200) < 0.05, np.zeros(200)])
    y = np.where(np.log(x[:, 0]) + rng.logistic(size=200) / 2 > 1, "ill", "well")
    fit = sm.TrimmedClassifier().fit(x, y)
    assert not fit.diagnostics_["isolated"].any()
    assert fit.predict_proba(x)[:, 0].mean() == pytest.approx(np.mean(y == "ill"), abs=0.05)


def test_keeping_every_row_is_the_elastic_net_and_small_classes_fit():
    _, x, y = contaminated("gaussian", 0, bad=0)
    fit = sm.TrimmedRegressor(keep=1, l1_ratio=1, lam=0.1, reweight=False).fit(x, y)
    assert_allclose(fit.coef_, sm.GLMRegressor(lam=0.1, standardize=False).fit(x / mad(x), y).coef_ / mad(x), atol=1e-7)
    assert len(sm.TrimmedClassifier().fit(x[:16], list("aaabbbbbcccccccc")).classes_) == 3


def test_the_nci60_example_keeps_what_holds_at_every_seed_of_r():
    table, expected = public("nci60"), reference("robust/nci60")[1]
    screen = sm.HuberScreen().set_output(transform="polars")
    fit = make_pipeline(screen, sm.TrimmedRegressor()).fit(table.drop("protein92"), table["protein92"])[-1]
    assert screen.feature_names_in_[screen.ranking_].tolist() == expected["genes_kept"]
    assert {"g8502", "g1106", "g8510", "g10193", "g9269"} <= set(fit.selected_)
    assert fit.outliers_[[11, 16, 38, 50, 56]].all()


def test_the_fruit_example_runs():
    table = public("fruit")
    fit = sm.TrimmedClassifier().fit(table, "cultivar")
    assert (pl.Series(fit.predict(table)) == table["cultivar"].cast(pl.String)).mean() > 0.85


def test_the_folds_see_no_skill_in_noise():
    rng = np.random.default_rng(0)
    model = sm.TrimmedClassifier(
        scoring=["deviance", "auc"], l1_ratio=0.5, lam=[0.1, 0.05], reweight=False, n_starts=80
    )
    found = [model.fit(rng.normal(size=(100, 40)), np.arange(100) % 2).cv_results_["auc"].mean() for _ in range(8)]
    assert np.mean(found) < 0.56


def test_a_ridge_is_tuned_far_enough():
    study = sm.simulate.contaminated(60, 10)
    clean = study.table[6:]
    assert sm.TrimmedRegressor(penalty="ridge").fit(study.table, "y").score(clean, "y") > 0.85


@pytest.mark.parametrize("seed", [2, 6, 7])
def test_outliers_that_share_a_fold_do_not_reach_the_curve(seed):
    fit = sm.TrimmedRegressor(random_state=seed).fit(sm.simulate.contaminated(60, 10).table, "y")
    assert fit.cv_results_["deviance"].min() < 2


def test_without_an_intercept_the_fit_passes_through_the_origin():
    rng = np.random.default_rng(0)
    x = rng.normal(3, 1, size=(80, 3))
    y = x @ [1, 2, 0] + rng.normal(0, 0.1, 80) + 30 * (np.arange(80) < 5)
    fit = sm.TrimmedRegressor(fit_intercept=False, lam=1e-4, l1_ratio=1).fit(x, y)
    assert fit.intercept_ == 0
    assert_allclose(fit.coef_, [1, 2, 0], atol=0.05)


def test_screened_markers_keep_their_names():
    table = sm.simulate.glm(100, [0, 0, 0, 2, 0, -2]).table
    steps = make_pipeline(sm.HuberScreen(2), sm.GLMRegressor())
    assert steps.fit(table.drop("y"), table["y"])[-1].selected_ == ["x4", "x6"]
    with pytest.raises(ValueError, match="outcome apart from the markers"):
        steps.fit(table, "y")


@pytest.mark.parametrize(("rows", "columns"), [(2500, 8), (80, 900)])
def test_outliers_are_found_from_starts_on_part_of_a_large_table(rows, columns):
    study = sm.simulate.contaminated(rows, columns)
    flagged = sm.TrimmedRegressor(n_starts=100, l1_ratio=1).fit(study.table, "y").outliers_
    assert flagged[: rows // 10].all()
    assert flagged[rows // 10 :].mean() < 0.08
