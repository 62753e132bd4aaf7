"""Which markers are real, their substitutes, assays and signs."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from running import command, refusal
from sklearn.linear_model import Lasso
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sparsemark import _core
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._sample import Sample


def study(rows=200, columns=40, seed=0):
    """`a` and `c` rise with disease and `b` falls. `twin` is a noisy copy of `a`."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % 2
    table = pl.DataFrame(
        rng.normal(size=(rows, columns)), schema=["a", "b", "c", *(f"n{j}" for j in range(columns - 3))]
    )
    table = table.with_columns(y=y, a=table["a"] + 1.4 * y, b=table["b"] - 1.2 * y, c=table["c"] + y)
    return table.with_columns(twin=table["a"] + 0.6 * rng.normal(size=rows))


TABLE = study()
PLAIN = TABLE.drop("twin")


def found(table):
    return set(table.filter(pl.col("q_value") <= 0.1)["marker"])


@pytest.mark.parametrize(
    "estimator",
    [
        sm.YoudenClassifier(),
        sm.YoudenClassifier(max_markers=4, min_specificity=0.99),
        sm.GLMClassifier(max_markers=5),
        sm.GLMClassifier(lam=0.12),
        make_pipeline(StandardScaler(), Lasso(0.12)),
    ],
    ids=["youden", "floor", "subset", "lasso", "pipeline"],
)
def test_stability_finds_the_true_markers_on_any_number_of_threads(estimator):
    table = study(300).drop("twin")
    stable = sm.stability(estimator, table, "y", pairs=6, n_jobs=1)
    assert found(stable) == {"a", "b", "c"}
    assert stable.height == 40
    assert stable["q_value"].is_sorted()
    if isinstance(estimator, sm.YoudenClassifier):
        assert_frame_equal(sm.stability(estimator, table, "y", pairs=6, n_jobs=2), stable)


def test_q_values_by_hand():
    frequencies, q_values = _core.q_values([4, 4, 3, 1, 0], [[4, 2, 2, 3, 2], [4, 2, 2, 2, 2]], 4, [])
    assert frequencies == [1, 1, 0.75, 0.25, 0]
    # The first is forced in. At 3 of 4, one shuffled marker and one for safety stand against 2 shuffles × 2 markers.
    assert q_values == [None, 0.5, 0.5, 1.0, 1.0]


def test_repeated_visits_do_not_make_noise_stable_or_significant():
    rng = np.random.default_rng(0)
    patients = pl.DataFrame(rng.normal(size=(40, 60))).with_columns(y=np.arange(40) % 2).with_row_index("id")
    visits = pl.concat([patients] * 4 + [patients[:10]])
    assert not found(sm.stability(sm.YoudenClassifier(), visits, "y", groups="id"))
    assert sm.validate(sm.YoudenClassifier(max_markers=2), visits.drop("id"), "y", permutations=19).p_value == 0.05
    assert sm.validate(sm.YoudenClassifier(max_markers=2), visits, "y", groups="id", permutations=19).p_value > 0.05


def test_a_shuffle_keeps_a_patient_s_outcome_whole_and_a_matched_pair_mixed():
    def shuffled(y, groups):
        return y[_core.shuffled(Sample(Matrix(np.zeros((len(y), 1))), [y], groups=groups), 0, 0)]

    groups = np.repeat(np.arange(30), np.arange(30) % 3 + 1)
    outcomes = shuffled(groups.astype(float), groups)
    assert len(set(zip(groups, outcomes, strict=True))) == len(set(outcomes)) == 30
    assert (outcomes != groups).mean() > 0.8
    pairs = shuffled(np.arange(60.0) % 2, np.arange(60) // 2).reshape(30, 2)
    assert (pairs.sum(axis=1) == 1).all()
    assert 5 < pairs[:, 0].sum() < 25


def test_stability_with_other_options():
    rng = np.random.default_rng(1)
    table = PLAIN.with_columns(pl.col("a").exp(), site=rng.choice(["p", "q", "r"], 200), age=rng.normal(size=200))
    table = table.with_columns(pl.when(pl.int_range(200) % 17 > 0).then("b"))
    panel = sm.YoudenClassifier(covariates="age", penalty_factor={"n0": 0, "c": np.inf}, missing="impute")
    stable = sm.stability(panel, table, "y", sample_weight=rng.uniform(0.5, 2, 200))
    assert found(stable) == {"a", "b"}
    assert stable.filter(marker="n0").row(0) == ("n0", 1.0, None)
    assert "age" not in stable["marker"]
    timed = PLAIN.drop("y").with_columns(time=rng.exponential(np.exp(-PLAIN["a"])), status=np.arange(200) % 5 > 0)
    for estimator in sm.CoxRegressor(max_markers=3), sm.YoudenClassifier(horizon=0.4):
        assert found(sm.stability(estimator, timed, ("time", "status"))) == {"a"}
    with pytest.raises(TypeError, match="does not say which"):
        sm.stability(KNeighborsClassifier(), PLAIN, "y")


def test_a_p_value_is_never_zero_and_leaves_the_estimates_alone():
    panel = sm.YoudenClassifier(max_markers=3)
    check = sm.validate(panel, PLAIN, "y", repeats=5, permutations=9)
    assert check.p_value == 0.1
    assert "p = 0.1" in str(check)
    assert_frame_equal(check.summary, sm.validate(panel, PLAIN, "y", repeats=5).summary)
    noise = PLAIN.drop("a", "b", "c")
    one, two = (sm.validate(panel, noise, "y", repeats=5, permutations=19, n_jobs=jobs).p_value for jobs in (1, 2))
    assert one == two > 0.05
    assert sm.validate(Lasso(0.1), PLAIN, "y", cv=np.arange(200) // 50, permutations=4, n_jobs=1).p_value == 0.2


@pytest.mark.parametrize("as_array", [False, True])
def test_a_noisy_copy_is_the_first_substitute_and_costs_less_than_dropping(as_array):
    x, y = TABLE.drop("y"), TABLE["y"]
    x = x.to_numpy() if as_array else x
    fit = sm.YoudenClassifier(max_markers=3, signs={0: 1}, transform={5: "none"}).fit(x, y)
    marker, substitute, correlation, measure, cost, lower, upper, dropping = sm.substitutes(fit, x, y).row(0)
    assert (marker, substitute, measure) == (("x0", "x40", "auc") if as_array else ("a", "twin", "auc"))
    assert correlation == pytest.approx(np.corrcoef(TABLE["a"], TABLE["twin"])[0, 1])
    assert lower < cost < min(upper, dropping)
    assert sm.substitutes(fit, x, y, measure="brier")["cost_of_dropping"][0] > 0


@pytest.mark.parametrize("kind", [sm.YoudenClassifier, sm.GLMClassifier])
@pytest.mark.parametrize("penalty", ["subset", "lasso"])
def test_an_assay_counts_once_wherever_its_columns_are(kind, penalty):
    assays = {"pair": ["a", "c"], "noise": ["n3", "n30"]}
    fit = kind(max_markers=2, penalty=penalty, assays=assays).fit(PLAIN, "y")
    assert set(fit.selected_) == {"a", "b", "c"}
    side_by_side = PLAIN.select("a", "c", pl.exclude("a", "c"))
    assert_allclose(
        kind(**fit.get_params()).fit(side_by_side, "y").decision_function(PLAIN), fit.decision_function(PLAIN)
    )
    assert np.sign(fit.coef_.ravel()[:4]).tolist() == [1, -1, 1, 0]


def test_with_a_lasso_an_assay_is_a_group():
    table = PLAIN.with_columns(site=pl.Series(["p", "q", "r", "s", "t"] * 40))
    fit = sm.GLMRegressor(lam=0.03, assays={"pair": ["a", "n9"], "site": "site"}).fit(table, "y")
    x = table["a", "n9"].to_numpy()
    gradient = ((x - x.mean(axis=0)) / x.std(axis=0)).T @ (table["y"].to_numpy() - fit.predict(table)) / 200
    coef = fit.coef_[[0, 12]] * x.std(axis=0)
    assert_allclose(gradient, 0.03 * np.sqrt(2) * coef / np.linalg.norm(coef), atol=1e-6)
    with pytest.raises(ValueError, match="no other assay"):
        sm.GLMRegressor(assays={"one": ["a", "b"], "two": ["b"]}).fit(table, "y")


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"max_markers": 3},
        {"min_specificity": 0.9},
        {"penalty": "lasso"},
        {"penalty": "mcp", "weight": 0.7},
        {"lam": 0.05, "solver": "apg"},
    ],
    ids=str,
)
def test_signs_hold(keywords):
    signs = {"b": 1, "c": 1} | {f"n{j}": -1 for j in range(30)}
    coef = dict(zip(PLAIN.columns, sm.YoudenClassifier(signs=signs, **keywords).fit(PLAIN, "y").coef_[0], strict=False))
    assert all(sign * coef[name] >= 0 for name, sign in signs.items())
    assert coef["b"] == 0 < coef["c"]


def test_a_sign_that_the_data_agree_with_changes_nothing_and_bad_ones_are_refused():
    free = sm.YoudenClassifier(max_markers=3).fit(PLAIN, "y")
    assert_allclose(sm.YoudenClassifier(max_markers=3, signs={"a": 1, "b": -1}).fit(PLAIN, "y").coef_, free.coef_)
    with pytest.raises(ValueError, match="signs must be 1"):
        sm.YoudenClassifier(signs={"a": 2}).fit(PLAIN, "y")
    with pytest.raises(ValueError, match="numeric marker"):
        sm.YoudenClassifier(signs={"a": 1}, covariates="a").fit(PLAIN, "y")


def test_the_command_and_the_report(tmp_path):
    TABLE.write_csv(data := tmp_path / "study.csv")
    words = "fit", data, "--outcome", "y", "--max-markers", 2, "--repeats", 5
    more = "--assays", "pair=b,c", "--signs", "a=1,b=-1", "--permutations", 4, "--stability", "--substitutes"
    printed = command(*words, *more, "--report", tmp_path / "report.html").stdout
    page = (tmp_path / "report.html").read_text()
    for text in ("3 markers have a q-value", "p = 0.2", "twin", "cost of dropping it"):
        assert text in printed
        assert text in page
    assert "NAME=1" in refusal(*words, "--signs", "a")


def test_the_noise_that_a_tuned_lasso_keeps_beside_a_signal_is_not_reported():
    false = []
    for seed in range(4):
        x = np.random.default_rng(seed).normal(size=(200, 21))
        reported = found(sm.stability(sm.GLMRegressor(cv=3), x[:, :20], x[:, [0, 1, 2, 20]].sum(axis=1), pairs=10))
        assert reported >= {"x0", "x1", "x2"}
        false.append(1 - 3 / len(reported))
    assert np.mean(false) <= 0.15


def test_an_assay_is_one_discovery_and_forgotten_groups_are_named():
    assay = sm.stability(sm.YoudenClassifier(assays={"kit": ["a", "n1", "n2"]}), PLAIN, "y")
    assert assay.filter(pl.col("marker").is_in(["a", "n2", "b"]))["q_value"].to_list() == pytest.approx([1 / 30] * 3)
    fit = sm.YoudenClassifier().fit(PLAIN, "y", groups=np.arange(200) // 2)
    with pytest.warns(sm.DataNotice, match="fitted with groups"):
        sm.validate(fit, PLAIN, "y", repeats=2)
    with pytest.raises(ValueError, match="not forced in"):
        sm.validate(sm.YoudenClassifier(signs={"a": -1}), PLAIN, "y", baseline="a")
