"""Models and measures inside Polars queries and scikit-learn pipelines."""

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

#: Names that Polars would take for patterns, and one that is also a result's.
ODD = {"x1": "*", "x2": "^a$", "x3": "score"}
MODELS = {
    "youden": ("binomial", lambda: sm.YoudenClassifier(lam=0.1)),
    "youden with covariates": ("binomial", lambda: sm.YoudenClassifier(lam=0.1, covariates=["z1", "site"], tau=0.0)),
    "adjusted marker": ("binomial", lambda: sm.AdjustedCutoff("*", covariates=["z1", "site"], tau=0.0)),
    "adjusted classifier": ("binomial", lambda: sm.AdjustedCutoff(sm.GLMClassifier(lam=0.01), covariates="z1")),
    "logistic": ("binomial", lambda: sm.GLMClassifier(lam=0.001)),
    "multinomial": ("multinomial", lambda: sm.GLMClassifier(lam=0.01)),
    "svm": ("binomial", lambda: sm.SVMClassifier(lam=0.01)),
    "auc": ("binomial", lambda: sm.AUCClassifier()),
    "linear": ("gaussian", lambda: sm.GLMRegressor(lam=0.01)),
    "poisson": ("poisson", lambda: sm.GLMRegressor(family="poisson", lam=0.01)),
    "cox": ("cox", lambda: sm.CoxRegressor(lam=0.01)),
    "pliable": ("gaussian", lambda: sm.PliableRegressor(modifiers=["z1", "site"], lam=0.01)),
    "pliable classifier": ("binomial", lambda: sm.PliableClassifier(modifiers="z1", n_lam=8, cv=3)),
    "pliable cox": ("cox", lambda: sm.PliableCox(modifiers="z1", lam=0.01)),
    "cosso": ("gaussian", lambda: sm.CossoRegressor(interactions=[("score", "z1")], n_lam=8, cv=3)),
    "cosso classifier": ("binomial", lambda: sm.CossoClassifier(lam=0.001, adaptive=0)),
    "cosso cox": ("cox", lambda: sm.CossoCox(lam=0.001, adaptive=0)),
    "adjusted cosso": (
        "binomial",
        lambda: sm.AdjustedCutoff(sm.CossoClassifier(lam=0.001, adaptive=0), covariates="z1"),
    ),
    "trimmed": ("gaussian", lambda: sm.TrimmedRegressor(n_starts=20, n_lam=5)),
    "trimmed multinomial": ("multinomial", lambda: sm.TrimmedClassifier(n_starts=20, lam=0.02, l1_ratio=1.0)),
}


def design(family):
    table = sm.simulate.pliable(150, 4, 2, family=family).table.rename(ODD)
    table = table.with_columns(site=pl.Series(["north", "south", "west"] * 50), a=pl.Series(np.sin(np.arange(150))))
    return table, ("time", "status") if family == "cox" else "y"


@pytest.mark.parametrize("name", MODELS)
def test_expressions_stream_and_agree_with_predict(tmp_path, name):
    family, make = MODELS[name]
    table, y = design(family)
    make().fit(table, y).model_.save(tmp_path / "model.json")
    model = sm.load(tmp_path / "model.json")
    gaps = table["*"].cast(pl.Float32).scatter(0, None).scatter(1, np.nan)
    new = table.with_columns(gaps, unused=pl.lit("text"))
    new.write_parquet(tmp_path / "new.parquet")
    query = pl.scan_parquet(tmp_path / "new.parquet").select(model.expr("p_"))
    assert f"PROJECT {len(model.columns)}/{new.width} COLUMNS" in query.explain()
    assert "python" not in query.explain().lower()
    query.sink_parquet(tmp_path / "called.parquet")
    called = pl.read_parquet(tmp_path / "called.parquet")
    assert_frame_equal(called, model.predict(new, prefix="p_"), rel_tol=1e-9, abs_tol=1e-9)
    calls = called["p_prediction"] if "p_prediction" in called else called["p_score"]
    assert calls.is_null().arg_true().to_list() == [0, 1]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_validated_and_reported(name):
    family, make = MODELS[name]
    check = sm.validate(make(), *design(family), repeats=2, n_jobs=1)
    assert check.failures.is_empty()
    assert "*" in check.selection["marker"]
    assert type(check.fitted).__name__ in sm.report(check)


def test_measures_by_group():
    table = case("by_sex")
    measures = sm.expr.auc("y", "marker"), sm.expr.youden("y", "marker"), sm.expr.best_cutoff("y", "marker")
    found = table.lazy().group_by("sex").agg(measures).sort("sex").collect()
    assert found["youden"].to_list() == pytest.approx([0.85, 0.6])
    assert found["best_cutoff"].to_list() == pytest.approx([10.8, 18.3])
    spread = table.select("sex", *(measure.over("sex") for measure in measures))
    assert_frame_equal(spread.unique().sort("sex"), found)


def test_fit_by_equals_a_fit_to_each_group():
    table = case("base").with_columns(site=pl.int_range(pl.len()) % 2, index=pl.lit("a"))
    fits = sm.fit_by(sm.GLMClassifier(), table.lazy(), "y", by=cs.by_name("site", "index"))
    assert list(fits) == [(0, "a"), (1, "a")]
    assert fits[1, "a"].model_ == sm.GLMClassifier().fit(case("base")[1::2], "y").model_


def test_fit_by_names_the_group_at_fault():
    table = case("base").with_columns(site=pl.int_range(pl.len()) % 2)
    with pytest.warns(sm.DataNotice, match="with site = 1.*'m5'"):
        sm.fit_by(sm.GLMClassifier(), table.with_columns(pl.col("m5") * (1 - pl.col("site"))), "y", by="site")
    with pytest.raises(ValueError, match=r"site = 0.*one class"):
        sm.fit_by(sm.GLMClassifier(), table.with_columns(pl.col("y") * pl.col("site")), "y", by="site")


def test_selectors_name_columns():
    table = sm.simulate.panel_with_covariates(80, 8, 4, n_test=0).table
    named = sm.YoudenClassifier(lam=0.2, covariates=["z1", "z2", "z3", "z4"]).fit(table, "y")
    assert sm.YoudenClassifier(lam=0.2, covariates=cs.starts_with("z")).fit(table, cs.integer()).model_ == named.model_


def test_polars_output_of_a_pipeline_keeps_its_names():
    table = case("base").select("m5", "m2", "m4", "m1", "y")
    pipeline = make_pipeline(StandardScaler(), SelectKBest(k=2), sm.YoudenClassifier()).set_output(transform="polars")
    assert pipeline.fit(table.drop("y"), table["y"])[-1].selected_ == ["m2", "m1"]
