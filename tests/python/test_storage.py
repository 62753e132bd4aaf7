"""Sparse, single-precision and integer tables give the fits of their copies as doubles."""

import os
import re
import subprocess
import sys
from functools import cache

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from scipy import sparse
from sparsemark._core import MOST_COPIED_CELLS

ROWS = 160


@cache
def genotypes():
    """So many that even four fifths of the rows are read in place."""
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(ROWS, MOST_COPIED_CELLS // 125), dtype=np.int8)
    return x, (x[:, :3] @ [2, -2, 2] + rng.normal(size=ROWS) > 2).astype(int)


@cache
def expected(kind):
    x, y = genotypes()
    return kind(max_markers=3, cv=3).fit(x.astype(float), y)


def mapped(x, folder):
    np.save(folder / "x.npy", x.astype(np.float32))
    return np.load(folder / "x.npy", mmap_mode="r")


@pytest.mark.parametrize("kind", [sm.YoudenClassifier, sm.GLMClassifier])
@pytest.mark.parametrize(
    "store",
    [lambda x, _: x, lambda x, _: np.asfortranarray(x, np.uint16), mapped, lambda x, _: sparse.csr_array(x)],
    ids=["int8 by rows", "uint16 by columns", "float32 mapped", "csr"],
)
def test_a_large_table_in_any_storage(kind, store, tmp_path):
    x, y = genotypes()
    table = store(x, tmp_path)
    fit = kind(max_markers=3, cv=3).fit(table, y)
    assert {"x1", "x2"} <= set(fit.selected_)
    assert_allclose(fit.coef_, expected(kind).coef_, atol=1e-7)
    assert_allclose(fit.predict_risk(table), expected(kind).predict_risk(x.astype(float)), atol=1e-7)


def test_a_large_frame_with_gaps_and_logarithms():
    rng = np.random.default_rng(1)
    x = rng.lognormal(size=(MOST_COPIED_CELLS // 99, 100)).astype(np.float32)
    y = np.log(x[:, 0]) + rng.normal(size=len(x))
    x[::7, 0] = np.nan
    frame = pl.DataFrame(x).fill_nan(None)
    estimator = sm.GLMRegressor(lam=0.1, transform="auto", missing="impute")
    narrow = estimator.fit(frame, y).coef_
    assert narrow[0] > 0.8
    assert_allclose(narrow, estimator.fit(frame.cast(pl.Float64), y).coef_, atol=1e-7)


def test_the_splits_of_a_large_table_are_those_of_their_copies():
    x, y = genotypes()
    panel, train, test = sm.YoudenClassifier(max_markers=3, cv=3), np.arange(130), np.arange(130, ROWS)
    check = sm.validate(panel, x, y, cv=[(train, test)])
    assert_allclose(check.predictions["score"], panel.fit(x[train], y[train]).model_.predict(x[test])["score"])


def counts():
    """Mostly zeros, with a column that is empty, one that is full and far from zero, and a copy."""
    rng = np.random.default_rng(2)
    x = rng.poisson(0.15, size=(300, 40)) * rng.lognormal(size=(300, 40))
    x[:, 5], x[:, 6], x[:, 7] = 0, 1e6 + rng.normal(size=300), x[:, 0]
    return x, x[:, :3] @ [2, -2, 2] + (x[:, 6] - 1e6) + rng.normal(size=300)


@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.csr_array, sparse.coo_array])
@pytest.mark.parametrize(
    "estimator",
    [
        sm.GLMRegressor(lam=0.02),
        sm.GLMRegressor(lam=0.5, penalty="ridge", fit_intercept=False),
        sm.GLMClassifier(cv=3, relax=True),
        sm.GLMClassifier(lam=0.02, family="multinomial", transform="auto"),
        sm.CoxRegressor(cv=3, max_markers=4),
        sm.YoudenClassifier(),
        sm.SVMClassifier(lam=0.02),
    ],
    ids=repr,
)
def test_a_sparse_table(estimator, form):
    x, y = counts()
    if isinstance(estimator, sm.CoxRegressor):
        y = np.column_stack([y.argsort().argsort() + 1, np.arange(300) % 4 > 0])
    elif not isinstance(estimator, sm.GLMRegressor):
        y = (y > 0).astype(int)
    weights = np.arange(300) % 3
    dense = estimator.fit(x, y, sample_weight=weights).coef_
    assert_allclose(estimator.fit(form(x), y, sample_weight=weights).coef_, dense, atol=1e-5)
    assert_allclose(estimator.predict(form(x)), estimator.predict(x))


def test_a_sparse_table_with_gaps_is_validated_as_a_dense_one():
    x, y = counts()
    x[::9, 1] = np.nan
    y = (y > 0).astype(int)
    for missing in ("impute", "drop"):
        estimator = sm.GLMClassifier(lam=0.02, missing=missing)
        one, other = (
            sm.validate(estimator, each, y, repeats=3, by=np.arange(300) % 2) for each in (x, sparse.csr_array(x))
        )
        assert_frame_equal(one.summary, other.summary, abs_tol=1e-5)
        assert_frame_equal(one.missing, other.missing)
    fit = sm.GLMClassifier(lam=0.02, missing="impute").fit(x, y)
    assert_frame_equal(*(sm.evaluate(fit, each, y).summary for each in (x, sparse.csr_array(x))))
    with pytest.raises(ValueError, match=r"'x1'.* row 1\b"):
        sm.GLMClassifier().fit(sparse.csc_array(x), y)


def rare_counts():
    """So rare that a column's zeros are never read, and skewed enough to be logged. One has codes and one gaps."""
    rng = np.random.default_rng(3)
    shape = (2000, MOST_COPIED_CELLS // 1500)
    x = (rng.random(shape) < 0.03) * rng.lognormal(0, 2, size=shape)
    y = (np.sign(x[:, :4]) @ [4, 4, 4, 4] + rng.logistic(size=len(x)) > 2).astype(int)
    x[::100, 0], x[::90, 1] = -999, np.nan
    return x, y


@pytest.mark.parametrize(
    "estimator",
    [sm.YoudenClassifier(max_markers=4), sm.GLMClassifier(lam=0.02, transform="log")],
    ids=["youden", "glm"],
)
def test_logarithms_codes_and_gaps_of_a_sparse_table(estimator):
    x, y = rare_counts()
    estimator.set_params(missing="impute", missing_values=-999)
    weights = np.arange(len(y)) % 3
    dense = sm.validate(estimator, x, y, sample_weight=weights, repeats=2)
    other = sm.validate(estimator, sparse.csr_array(x), y, sample_weight=weights, repeats=2)
    assert {"x0", "x1"} <= set(dense.fitted.selected_)
    assert_allclose(other.fitted.coef_, dense.fitted.coef_, atol=1e-6)
    assert_allclose(other.predictions["score"], dense.predictions["score"], atol=1e-5)
    assert_frame_equal(other.missing, dense.missing)


def test_the_zeros_of_a_sparse_table_do_not_count_towards_the_limit():
    rng = np.random.default_rng(4)
    rows, columns = 60_000, 50_000
    noise = (rng.integers(rows, size=200_000), rng.integers(columns - 1, size=200_000))
    marker = rng.random((rows, 1)) < 0.04
    x = sparse.hstack([marker, sparse.coo_array((np.ones(200_000), noise), (rows, columns - 1))])
    y = marker[:, 0] ^ (rng.random(rows) < 0.02)
    assert sm.GLMClassifier(lam=0.01).fit(x, y).selected_ == ["x0"]
    with pytest.raises(ValueError, match="past the limit"), pytest.warns(sm.DataNotice, match="copies the table"):
        sm.SVMClassifier().fit(x, y)


@cache
def mixed_frame():
    """Narrow columns beside doubles, a category with a rare level, text with limits, and codes."""
    x, y = genotypes()
    rng = np.random.default_rng(5)
    level = (np.exp(y + rng.normal(size=ROWS)) * 10).round(1)
    return pl.DataFrame(x, orient="row").with_columns(
        pl.when(pl.int_range(ROWS) % 20 == 0).then(-99).otherwise("column_0").cast(pl.Int8).alias("column_0"),
        age=1e6 + y / 100 + rng.normal(size=ROWS) / 100,
        site=np.where(np.arange(ROWS) == ROWS - 1, "east", np.where(y ^ (rng.random(ROWS) < 0.2), "north", "south")),
        crp=np.where(level < 5, "<5", level.astype(str)),
        smokes=rng.random(ROWS) < 0.5,
        y=y,
    )


def test_a_mixed_frame_is_converted_once_in_its_own_width(monkeypatch):
    frame, to_numpy, converted = mixed_frame(), pl.DataFrame.to_numpy, []

    def recording(self):
        values = to_numpy(self)
        converted.extend([values.itemsize] * (self.width > 100))
        return values

    forced = dict.fromkeys(["column_0", "age", "site", "crp"], 0)
    keywords = {"missing": "impute", "missing_values": -99, "below_limit": "half", "penalty_factor": forced}
    estimator = sm.GLMClassifier(lam=0.2, **keywords)
    train, test = np.arange(130), np.arange(130, ROWS - 1)
    with monkeypatch.context() as patch:
        patch.setattr(pl.DataFrame, "to_numpy", recording)
        check = sm.validate(estimator, frame, "y", cv=[(train, test)])
    assert converted == [2]
    alone = estimator.fit(frame.cast({pl.Int8: pl.Float64})[train], "y").model_
    assert alone.levels == {"site": ["north", "south"]}
    assert_allclose(check.predictions["score"], alone.predict(frame[test])["score"], rtol=1e-5)


CAPPED = """
import re, resource, sys, numpy as np, sparsemark as sm
rows, columns, estimator = int(sys.argv[1]), int(sys.argv[2]), eval(sys.argv[3])
x = np.random.default_rng(0).integers(3, size=(columns, rows), dtype=np.int8).T
for spare in (40, 120, 200):
    used = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
    resource.setrlimit(resource.RLIMIT_AS, (used + spare * 2**20, resource.RLIM_INFINITY))
    try:
        estimator.set_params(n_jobs=1).fit(x, x[:, 0] > x[:, 1])
    except MemoryError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
@pytest.mark.parametrize(
    ("rows", "columns", "estimator"),
    [
        (1000, 200_000, "sm.SVMClassifier()"),
        (3000, 2900, "sm.GLMClassifier(penalty='ridge', lam=0.01)"),
        (4000, 4000, "sm.AUCClassifier()"),
        (200, 20_000, "sm.CossoClassifier()"),
    ],
    ids=["table", "hessian", "equations", "features"],
)
def test_what_memory_cannot_hold_is_an_error_that_gives_the_size(rows, columns, estimator):
    command = [sys.executable, "-c", CAPPED, str(rows), str(columns), estimator]
    # The allocator would otherwise hold a gigabyte of addresses from the start.
    settings = os.environ | {"MIMALLOC_ARENA_RESERVE": "32768"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=settings)
    assert re.match(r"\d+\.\d\d GB of memory could not be had", done.stdout)


def test_a_tuned_path_ends_past_its_best_and_a_grid_stays_whole():
    table = sm.simulate.glm(300, np.r_[1.0, -1.0, np.zeros(400)], family="binomial").table
    tuned, path = sm.GLMClassifier().fit(table, "y"), sm.GLMClassifier().path(table, "y")
    whole = sm.GLMClassifier(lam=path.lams).fit(table, "y")
    assert tuned.path_.height < 60 < whole.path_.height == len(path.lams)
    assert tuned.lam_ == pytest.approx(whole.lam_)


def test_wrappers_and_plots_take_a_sparse_table():
    x, y = counts()
    table, is_case = sparse.csr_array(x), (y > 0).astype(int)
    adjusted = sm.AdjustedCutoff(sm.GLMClassifier(lam=0.02), covariates=[6], tau=0)
    assert_allclose(
        adjusted.fit(table, is_case).decision_function(table), adjusted.fit(x, is_case).decision_function(x)
    )
    assert sm.plot.cutoff(adjusted, table, is_case, "x6", ax=Figure().subplots()).get_xlabel() == "x6"
    assert_allclose(sm.HuberScreen(3).fit_transform(table, y).toarray(), sm.HuberScreen(3).fit_transform(x, y))
    tuned = [sm.GLMRegressor(cv=3, n_lam=6).fit(each, y).cv_results_["deviance"] for each in (x, table)]
    assert_allclose(*tuned, rtol=0.01)
