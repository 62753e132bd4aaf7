"""Labels, levels, codes and identifiers, once a table is in memory."""

import re
from decimal import Decimal
from unicodedata import normalize

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from running import CASES, command, estimate, fit_file, refusal
from sparsemark._inputs._frames import refuse_codes

LAB = CASES / "lab"
QUICK = ("--repeats", 2, "--jobs", 1)
COX = ("--method", "cox", "--lam", 0)
COMPOSED, DECOMPOSED = "bénin", normalize("NFD", "bénin")


def only_file(folder):
    [path] = (LAB / folder).glob("*.csv")
    return path


VITAL = pl.read_csv(LAB / "status_as_words/vital.csv")
TABLE = pl.read_csv(only_file("pandas_category_outcome"))
CODED = pl.read_csv(LAB / "sentinel_999/lab.csv")
ROW = pl.int_range(pl.len())


def as_pandas(table):
    return pd.DataFrame(table.to_dict(as_series=False))


def lasso(**keywords):
    return sm.GLMClassifier(lam=0.02, **keywords)


def written(table, folder):
    table.write_csv(folder / "data.csv")
    return folder / "data.csv"


@pytest.mark.parametrize(
    ("path", "outcome", "event", "ids"),
    [
        (only_file("cnsr_flag"), ("AVAL", "CNSR"), 0, ["USUBJID"]),
        (LAB / "status_as_words/vital.csv", ("time", "vital"), "Dead", []),
        (LAB / "status_as_words/clinical.tsv", ("OS_MONTHS", "OS_STATUS"), "1:DECEASED", ["PATIENT_ID"]),
    ],
)
def test_positive_names_the_event(path, outcome, event, ids):
    table = pl.read_csv(path, separator="\t" if path.suffix == ".tsv" else ",").drop(ids)
    fit = sm.CoxRegressor(lam=0.0, positive=event).fit(table, outcome)
    assert fit.coef_[0] == pytest.approx(1.0798, abs=1e-4)
    risk = fit.predict(table)
    assert fit.score(table, outcome) == sm.metrics.concordance(*table[list(outcome)], risk, positive=event) > 0.6
    events = (table[outcome[1]] == event).sum()
    counts = f"{events} events ({event!r}) and {table.height - events} censored"
    assert repr(fit).splitlines()[1].startswith(f"# {counts}")
    words = "--outcome", ",".join(outcome), "--id", ",".join(ids), "--positive", event
    printed = command("fit", path, *words, *COX, *QUICK).stdout
    assert printed.startswith(counts)
    assert "1.079" in printed


@pytest.mark.parametrize("make", [sm.CoxRegressor, sm.PliableCox, sm.CossoCox])
def test_every_survival_model_validates_with_a_named_event(make):
    outcome, splits = ("time", "vital"), {"repeats": 2, "n_jobs": 1}
    flags = VITAL.with_columns(pl.col("vital") == "Dead")
    expected = sm.validate(make(cv=3), flags, outcome, **splits).summary
    assert_frame_equal(sm.validate(make(cv=3, positive="Dead"), VITAL, outcome, **splits).summary, expected)
    assert_frame_equal(sm.compare({"a": make(cv=3)}, VITAL, outcome, positive="Dead", **splits)["a"].summary, expected)
    with pytest.raises(ValueError, match="the same positive"):
        sm.validate(make(positive="Dead"), VITAL, outcome, positive="Alive")


@pytest.mark.parametrize(("event", "censored"), [("Dead", "Alive"), (2, 1), (1, -1)])
def test_a_status_that_is_not_a_flag_needs_positive(tmp_path, event, censored):
    table = VITAL.with_columns(pl.col("vital").replace_strict({"Dead": event, "Alive": censored}))
    with pytest.raises(ValueError, match="which is the event with positive="):
        sm.CoxRegressor().fit(table, ("time", "vital"))
    with pytest.raises(ValueError, match="positive is 'gone'"):
        sm.CoxRegressor(positive="gone").fit(table, ("time", "vital"))
    words = "fit", written(table, tmp_path), "--outcome", "time,vital", *COX, "--no-validate"
    assert "--positive" in refusal(*words)
    assert "1.079" in command(*words, "--positive", event).stdout


def test_other_causes_are_censored_with_a_notice_and_a_swapped_outcome_is_refused():
    table = VITAL.with_columns(pl.col("vital").replace("Alive", None).fill_null((ROW % 2).cast(pl.String)))
    with pytest.warns(sm.DataNotice, match="'0', '1' count as censored"):
        fit = sm.CoxRegressor(lam=0.0, positive="Dead").fit(table, ("time", "vital"))
    assert fit.coef_[0] == pytest.approx(1.0798, abs=1e-4)
    with pytest.raises(ValueError, match="the time first"):
        fit.fit(VITAL, ("vital", "time"))


def test_the_first_declared_level_is_the_reference(tmp_path):
    levels, table = ["never", "former", "current"], pl.read_csv(only_file("reference_level"))
    ordered = table.cast({"smoking": pl.Enum(levels)})
    for each in (ordered, as_pandas(table).astype({"smoking": pd.CategoricalDtype(levels)})):
        fit = sm.GLMRegressor(lam=0.1).fit(each, "y")
        assert fit.coefficients_["term", "coefficient"].rows() == [("smoking=current", pytest.approx(0.7206, abs=1e-4))]
    ordered.write_parquet(tmp_path / "data.parquet")
    assert fit_file(tmp_path, tmp_path / "data.parquet", "--method", "linear", "--lam", 0.1)[0].levels == {
        "smoking": levels
    }


@pytest.mark.parametrize("levels", [[0, 1], [1, 0], [False, True], [0.0, 1.0]])
def test_the_labels_of_a_pandas_category_keep_their_type(levels):
    frame = as_pandas(TABLE).astype({"y": type(levels[0])}).astype({"y": pd.CategoricalDtype(levels)})
    for X, y in ((frame, "y"), (frame, frame["y"]), (frame[["m1", "m2"]], frame[["y"]])):
        fit = lasso().fit(X, y)
        assert repr(fit.classes_.tolist()) == repr(sorted(levels))
        assert (fit.predict(X) == frame["y"]).mean() == fit.score(X, y) == pytest.approx(0.7667, abs=1e-4)
    assert sm.validate(lasso(), frame, "y", repeats=2).positive == 1
    assert sm.fit_by(lasso(), frame.assign(site="a"), "y", by="site")["a"].positive_ == 1


def test_pandas_indexes_in_two_orders_are_refused():
    X = pd.read_csv(LAB / "pandas_index_order/markers.csv", index_col="sample")
    y = pd.read_csv(LAB / "pandas_index_order/outcome.csv", index_col="sample")["y"]
    aligned = y.reindex(X.index)
    assert sm.metrics.auc(aligned, X["m1"]) == pytest.approx(0.8661, abs=1e-4)
    fit = lasso().fit(X, aligned)
    calls = [
        lambda y: lasso().fit(X, y),
        lambda y: lasso().fit(X, aligned, sample_weight=y + 1),
        lambda y: lasso().fit(X, aligned, groups=y),
        lambda y: lasso().fit(X, aligned, offset=y / 10),
        lambda y: sm.CoxRegressor(lam=0.1).fit(X, (X["m2"].abs(), y)),
        lambda y: sm.validate(lasso(), X, y, repeats=2),
        lambda y: sm.HuberScreen(1).fit(X, y),
        lambda y: fit.score(X, y),
        lambda y: fit.score(X, aligned, y + 1),
        lambda y: sm.metrics.auc(y, X["m1"]),
        lambda y: sm.metrics.best_cutoff(y, X["m1"]),
        lambda y: sm.metrics.roc_curve(y, X["m1"]),
        lambda y: sm.metrics.evaluate(aligned, X["m1"], 5.0, by=y),
        lambda y: sm.metrics.compare_auc(aligned, X["m1"], y),
        lambda y: sm.metrics.adjusted_auc(y, X["m1"], X[["m2"]], draws=0),
        lambda y: sm.metrics.concordance(X["m2"].abs(), y, X["m1"]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match="pandas index 'sample'"):
            call(y)
        call(aligned)
        call(y.to_numpy())
    assert lasso().fit(X.reset_index(drop=True), aligned).model_ == fit.model_
    with pytest.raises(ValueError, match="pandas index"):
        lasso().fit(X[1:], aligned[:-1])


def test_an_id_that_repeats_groups_its_rows(tmp_path):
    path = only_file("replicate_ids")
    words = "--outcome", "y", "--method", "logistic", "--lam", 0.02, "--jobs", 1
    printed = command("fit", path, *words, "--id", "sample").stdout
    assert "The id 'sample' repeats" in printed
    check = sm.validate(lasso(), pl.read_csv(path), "y", groups="sample")
    assert str(check) in printed
    assert estimate(check.summary, "auc") < 0.6
    table = pl.read_csv(path).with_columns(visit=ROW % 3, tube=ROW)
    words = written(table, tmp_path), "--outcome", "y", "--lam", 0.02, "--id", "tube,visit,sample", *QUICK
    assert "'sample' repeats" in command("compare", *words, "--methods", "logistic").stdout
    assert "repeats" not in command("fit", *words, "--method", "logistic", "--group", "tube").stdout
    written(table.with_columns(pl.when(ROW > 2).then("sample")), tmp_path)
    assert f"in {table.height // 3 + 2} groups" in command("fit", *words, "--method", "logistic").stdout


def test_a_code_is_refused_until_it_is_declared_or_denied():
    with pytest.raises(ValueError, match=r"'m1' has -999 in 4 of its rows \(first in row 1\).*missing_values=\[-999\]"):
        lasso(missing_values="not done").fit(CODED, "status")
    fit = lasso(positive="case", missing_values=[-999], missing="drop").fit(CODED, "status")
    assert fit.coefficients_["coefficient"][0] > 1
    for remedy in ({"missing_values": []}, {"trust": "m1"}, {"trust": True}, {"penalty_factor": {"m1": np.inf}}):
        sm.validate(lasso(positive="case", **remedy), CODED, "status", repeats=2)
    words = "fit", LAB / "sentinel_999/lab.csv", "--outcome", "status", "--positive", "case", "--no-validate"
    assert "--missing-values=-999" in refusal(*words)
    assert "4 dropped" in command(*words, "--missing-values=-999", "--missing", "drop").stdout
    command(*words, "--missing-values", "none")


@pytest.mark.parametrize(
    "model",
    [
        sm.YoudenClassifier(),
        sm.SVMClassifier(),
        sm.CossoClassifier(),
        sm.TrimmedClassifier(),
        sm.AdjustedCutoff(0),
        sm.AdjustedCutoff(lasso()),
    ],
)
def test_every_method_refuses_a_code_in_an_array(model):
    with pytest.raises(ValueError, match="'x0' has -999"):
        model.fit(CODED.drop("status").to_numpy(), CODED["status"] == "case")


def test_a_code_in_an_outcome_or_a_time_is_refused_by_the_users_own_row():
    table = VITAL.with_columns(pl.when(ROW == 5).then(9999).otherwise("time").alias("time"), pl.when(ROW > 0).then("a"))
    for model, y in ((sm.GLMRegressor(), "time"), (sm.CoxRegressor(positive="Dead"), ("time", "vital"))):
        for rule in ("impute", "drop"):
            model.set_params(lam=0.1, missing=rule, missing_values=None, trust=False)
            with pytest.raises(ValueError, match=r"'time' has 9999 .* row 6"):
                sm.validate(model, table, y)
        model.set_params(trust="time").fit(table, y)
        assert model.set_params(trust=False, missing_values=9999).fit(table, y).n_dropped_ == 2


@pytest.mark.parametrize(
    ("values", "width", "is_code"),
    [
        ([-999, 7.5], 1, True),
        ([-99, 0, 5000], 1, True),
        ([-9999, -999, -3, None], 1, True),
        ([999, 20, 85], 1, True),
        ([999, 20, 120], 1, False),
        ([-99, -40, 60], 1, False),
        ([99, 0, 1], 1, False),
        ([999, 0, 3], 200, False),
        ([999, 999, 3], 200, True),
        ([-999, 0, 3], 200, True),
    ],
)
def test_what_looks_like_a_code(values, width, is_code):
    frame = pl.DataFrame({f"m{j}": values for j in range(width)}, strict=False).with_columns(id=pl.lit("-999"))
    if is_code:
        with pytest.raises(ValueError, match=f"'m0' has {values[0]} "):
            refuse_codes(frame)
    else:
        refuse_codes(frame)


def test_a_lone_negative_code_passes_among_intensities_of_its_size():
    frame = pl.DataFrame({f"m{j}": [-60 - j, 11, 400] for j in range(10)} | {f"n{j}": [5, 6, 7] for j in range(100)})
    refuse_codes(frame.with_columns(lone=pl.Series([-99, 11, 400])))
    with pytest.raises(ValueError, match="'twice' has -99 "):
        refuse_codes(frame.with_columns(twice=pl.Series([-99, -99, 400])))


def test_printed_results_start_with_the_counts(tmp_path):
    table = TABLE.filter((pl.col("y") == 0) | (ROW % 2 == 0))
    counts = f"{table['y'].sum()} cases (1) and {(1 - table['y']).sum()} controls (0)"
    comparison = sm.compare({"a": lasso()}, table, "y", repeats=2)
    words = written(table, tmp_path), "--outcome", "y", *QUICK
    printed = [
        command(*each).stdout for each in (("fit", *words), ("fit", *words, "--no-validate"), ("compare", *words))
    ]
    for text in (repr(comparison), repr(comparison["a"]), repr(comparison["a"].fitted).split("\n# ")[1], *printed):
        assert text.startswith(counts)
    three = sm.validate(lasso(), TABLE.with_columns(y=ROW % 3), "y", repeats=2)
    assert repr(three).startswith("20 of class 0, 20 of class 1, 20 of class 2\n")


def test_an_ordered_category_is_a_score():
    levels, y, ranks = ["low", "mid", "high"], [0, 0, 0, 1, 1, 1], [0, 0, 1, 1, 2, 2]
    grades = [levels[rank] for rank in ranks]
    enum = pl.Series("grade", grades, pl.Enum(levels))
    for score in (enum, pd.Series(pd.Categorical(grades, levels, ordered=True))):
        assert sm.metrics.auc(y, score) == sm.metrics.auc(y, ranks)
        assert_frame_equal(sm.metrics.evaluate(y, score, "mid"), sm.metrics.evaluate(y, ranks, 1))
    assert pl.DataFrame({"y": y, "grade": enum}).select(sm.expr.auc("y", "grade")).item() == sm.metrics.auc(y, ranks)
    assert sm.metrics.best_cutoff([0, 1], pl.Series(["6", "8"], dtype=pl.Enum(["6", "8"]))).cutoff == 7
    for score in (grades, pd.Categorical(grades)):
        with pytest.raises(ValueError, match="no declared order"):
            sm.metrics.auc(y, score)


def test_an_adjusted_cutoff_says_how_to_number_a_category():
    grade = pl.when(pl.col("m1") > 5.5).then(pl.lit("high")).otherwise(pl.lit("low"))
    table = TABLE.with_columns(m1=grade.cast(pl.Enum(["low", "high"])))
    model = sm.AdjustedCutoff("m1", covariates="m2")
    with pytest.raises(TypeError, match=re.escape("pl.col('m1').to_physical()")):
        model.fit(table, "y")
    model.fit(table.with_columns(pl.col("m1").to_physical()), "y")


@pytest.mark.parametrize(
    ("case", "other", "control"), [(COMPOSED, DECOMPOSED, "sain"), ("1", "1.0", "2"), ("2.5", "2.50", "02.5")]
)
def test_a_label_is_the_same_however_it_is_spelt(case, other, control):
    labels = np.where(TABLE["y"], case, control)
    mixed = np.where(TABLE["y"].to_numpy() & (np.arange(TABLE.height) % 2), other, labels)
    X = TABLE.drop("y")
    fit = lasso(positive=other).fit(X, mixed)
    assert fit.model_ == lasso(positive=case).fit(X, labels).model_
    assert fit.score(X, mixed) == fit.score(X, labels)
    assert sm.metrics.auc(mixed, X["m1"], positive=other) == sm.metrics.auc(TABLE["y"], X["m1"])
    assert sm.validate(lasso(positive=other, cutoff=0.4), X, pl.Series(mixed), repeats=2).positive == case


@pytest.mark.parametrize("positive", [0, 0.0, "0", "0.0", Decimal("0.00")])
def test_positive_is_a_number_however_it_is_spelt(positive):
    for dtype in (pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.Decimal(3, 1)):
        fit = lasso(positive=positive).fit(TABLE.cast({"y": dtype}), "y")
        assert float(fit.positive_) == 0
        assert fit.score(TABLE, "y") == pytest.approx(0.7667, abs=1e-4)


@pytest.mark.parametrize(
    ("trained", "given", "meant"),
    [
        ([COMPOSED, DECOMPOSED, "b"], [DECOMPOSED, "b", "c"], [COMPOSED, "b", None]),
        ([DECOMPOSED, "b"], [COMPOSED], [DECOMPOSED]),
        (["1", "1.0", "2"], [1.0, 2.0, 10.0], ["1", "2", None]),
        (["1.0", "0.50", "0.0"], ["1", "+0.5", "00", ".5"], ["1.0", "0.50", "0.0", None]),
        (["01", "02", "-3"], [1, 2, -3, 3], ["01", "02", "-3", None]),
        (["01", "1"], ["01", "1", "1.0", "001"], ["01", "1", "1", None]),
        (["1E3", "100"], ["1000", "100.0", "1"], [None, "100", None]),
    ],
)
def test_a_level_is_the_same_however_it_is_spelt(trained, given, meant):
    table = pl.DataFrame({"site": pl.Series(trained * 4, dtype=pl.Categorical)}).with_columns(y=ROW**2)
    model = sm.GLMRegressor(lam=0.0).fit(table, "y").model_
    new = pl.DataFrame({"site": given})
    expected = model.predict(pl.DataFrame({"site": meant}))
    assert set(filter(None, meant)) <= set(model.levels["site"])
    assert_frame_equal(model.predict(new, unseen="null"), expected)
    assert_frame_equal(new.select(model.expr(unseen="null")), expected)


def test_integer_column_names_are_names():
    frame = as_pandas(TABLE).rename(columns={"y": 9, "m1": 7157, "m2": 672})
    fit = lasso(penalty_factor={672: 0}).fit(frame, 9)
    assert fit.selected_ == ["7157", "672"]
    assert_allclose(fit.predict_proba(frame[[672, 7157]]), fit.predict_proba(frame))
    with pytest.raises(ValueError, match="no column '672'"):
        fit.predict(frame.rename(columns={672: 675}))
    with pytest.raises(ValueError, match="name of one column and the position of another"):
        lasso(penalty_factor={0: 0}).fit(frame.rename(columns={672: 0}), 9)


def test_a_masked_cell_is_missing():
    X, y = np.ma.array(TABLE.drop("y").to_numpy()), np.ma.array(TABLE["y"].to_numpy(), copy=True)
    X[3, 0] = y[5] = np.ma.masked
    with pytest.raises(ValueError, match=r"'x0' has 1 missing .* row 4"):
        lasso().fit(X, y.data)
    fit = lasso(missing="drop").fit(X, y)
    assert fit.n_dropped_ == 2
    with pytest.raises(ValueError, match="row 4"):
        fit.predict(X)
    with pytest.raises(ValueError, match="row 4"):
        sm.metrics.auc(y.data, X[:, 0])


def test_the_bins_of_pd_cut_are_levels_scores_and_labels():
    frame = as_pandas(TABLE)
    frame["m1"] = pd.cut(frame["m1"], [-20, 5, 6, 20])
    assert lasso().fit(frame, "y").model_.levels == {"m1": ["(-20, 5]", "(5, 6]", "(6, 20]"]}
    assert sm.metrics.auc(frame["y"], frame["m1"]) == sm.metrics.auc(frame["y"], frame["m1"].cat.codes)
    assert len(lasso().fit(frame, "m1").classes_) == 3


@pytest.mark.parametrize("missing", ["error", "drop"])
@pytest.mark.parametrize("cells", [ROW * 0.37 % 1, (ROW % 3).cast(pl.String).cast(pl.Categorical), pl.lit(None)])
@pytest.mark.parametrize("make", [sm.GLMClassifier, sm.YoudenClassifier, sm.PliableClassifier])
def test_gaps_in_a_column_that_is_left_out_do_not_matter(make, cells, missing):
    table = TABLE.with_columns(spare=pl.when(ROW > 9).then(cells))
    model = make(lam=0.02, penalty_factor={"spare": np.inf}, missing=missing)
    for each in (model, sm.AdjustedCutoff(model, tau=0.0)):
        check = sm.validate(each, table, "y", repeats=2)
        assert check.n_rows == check.fitted.n_rows_ == table.height
        assert "spare" not in check.fitted.model_.columns
        assert check.failures.is_empty()


def test_gaps_in_an_array_matter_only_in_the_columns_that_may_be_used():
    X = TABLE.select(pl.when(ROW > 0).then("m1"), pl.when(ROW > 9).then("m2")).to_numpy()
    model = lasso(penalty_factor=[1, np.inf], missing="drop")
    for each in (model, sm.AdjustedCutoff(model, tau=0.0)):
        assert sm.validate(each, X, TABLE["y"], repeats=2).n_dropped == 1


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%d-%b-%Y", "%d%b%Y", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%y %H:%M"],
)
def test_dates_as_text_are_refused(form):
    table = TABLE.with_columns(drawn=pl.datetime(2020, 1, 1 + ROW % 4).dt.strftime(form))
    with pytest.raises(TypeError, match="'drawn' holds dates"):
        lasso().fit(table, "y")
    lasso().fit(table.cast({"drawn": pl.Categorical}), "y")


def test_the_command_refuses_dates_with_advice_that_works(tmp_path):
    data = written(TABLE.with_columns(drawn=pl.date(2020, 1, 1 + ROW % 4)), tmp_path)
    assert "holds dates" in refusal("fit", data, "--outcome", "y")
    fit_file(tmp_path, data, "--exclude", "drawn")
    fit_file(tmp_path, data, "--categorical", "drawn")


def test_two_of_several_classes_can_be_chosen(tmp_path):
    label = pl.col("y").replace_strict({1: "GC", 0: "HE"})
    table = TABLE.with_columns(pl.when(ROW % 6 == 0).then(pl.lit("BN")).otherwise(label).alias("y"))
    data = written(table, tmp_path)
    for method in ("youden", "logistic"):
        assert "--negative" in refusal("fit", data, "--outcome", "y", "--positive", "GC", "--method", method)
    model, done = fit_file(tmp_path, data, "--positive", "GC", "--negative", "he")
    assert model == sm.YoudenClassifier(positive="GC").fit(table.filter(pl.col("y") != "BN"), "y").model_
    assert "Left out 10 rows of other classes: 10 'BN'" in done.stdout
    for words, message in (
        (["--negative", "HE"], "with --positive"),
        (["--negative", "HE", "--positive", "HE"], "two classes"),
        (["--negative", "XX", "--positive", "GC"], "negative is 'XX'"),
    ):
        assert message in refusal("fit", data, "--outcome", "y", *words)
