"""Fourteen kinds of fault that users of other tools report, through the library and the command."""

import math
import re

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from running import CASES, METHODS, command, estimate, fit_file, predict_file, refusal

BASE = case("base")
LASSO = "--method", "logistic", "--lam", 0.05
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def both(folder, method, name, *words, **keywords):
    """The library's fit, once the command has been seen to save the same model; and the command's notices."""
    fit = method.make(**keywords).fit(case(name), "y")
    model, done = fit_file(folder, CASES / f"{name}.csv", *method.words, *words)
    assert model == fit.model_
    return fit, done.stderr


def rates(observed, calls, positive=1):
    is_case, is_called = np.asarray(observed) == positive, np.asarray(calls) == positive
    return is_called[is_case].mean(), 1 - is_called[~is_case].mean()


def one_marker(folder, name, marker, *words):
    """The command's cut-off for one marker, and the sensitivity and specificity of its calls."""
    model = fit_file(folder, CASES / f"{name}.csv", "--method", "cutoff", "--markers", marker, *words)[0]
    calls = predict_file(folder, CASES / f"{name}.csv")["prediction"]
    return model, rates(case(name)["y"].filter(calls.is_not_null()), calls.drop_nulls(), model.positive)


def by_hand(model, row):
    """A linear rule's call, from its printed text alone."""
    formula, case_label, cutoff = re.fullmatch(
        r"(?s)score =(.*?)\n(?:prob.*\n)?call '(.*?)' when score >= (.*?),.*", str(model)
    ).groups()
    return case_label if eval(" ".join(formula.split()), {"log": math.log}, row) >= float(cutoff) else None


def test_1_direction_is_stated_and_never_flipped(tmp_path):
    y, marker = case("direction")
    best = sm.metrics.best_cutoff(y, marker, positive="case", direction="lower")
    assert (best.sensitivity, best.specificity, best.rule) == (pytest.approx(10 / 12), pytest.approx(17 / 18), "<=")
    assert 40.3 <= best.cutoff < 41.1
    assert sm.metrics.auc(y, marker, positive="case") == pytest.approx(0.104167, abs=1e-6)
    found = one_marker(tmp_path, "direction", "marker", "--positive", "case", "--direction", "lower")[1]
    assert found == pytest.approx((10 / 12, 17 / 18))


@each_method
def test_1_the_named_class_is_the_case(tmp_path, method):
    fit, table = both(tmp_path, method, "direction", "--positive", "Case", positive="case")[0], case("direction")
    assert "call 'case' when score >=" in str(fit.model_)
    auc = sm.metrics.auc(table["y"], fit.model_.predict(table)["score"], positive="case")
    assert auc == pytest.approx(0.895833, abs=0.03 * (not method.is_linear) + 1e-6)
    assert "--positive" in refusal("fit", CASES / "direction.csv", "--outcome", "y", *method.words)


@each_method
def test_2_tied_cut_offs_are_not_averaged(tmp_path, method):
    table = case("tied_cutoffs")
    fit, notices = both(
        tmp_path, method, "tied_cutoffs", "--set", "cutoff=youden", "--lam", 0.001, cutoff="youden", lam=0.001
    )
    turned = method.make(cutoff="youden", lam=0.001).fit(table.reverse(), "y")
    assert (fit.predict(table) == turned.predict(table)).all()
    if method.is_linear:
        assert rates(table["y"], fit.predict(table)) in [pytest.approx((1, 0.6)), pytest.approx((0.7, 0.9))]
        assert "tie" in notices


def test_2_the_tie_is_shown(tmp_path):
    table = case("tied_cutoffs")
    assert sm.metrics.best_cutoff(*table["y", "marker"]).ties["cutoff"].sort().to_list() == [6.5, 12.5]
    model, done = fit_file(tmp_path, CASES / "tied_cutoffs.csv", "--method", "cutoff")
    assert model.cutoff in (6.5, 12.5)
    assert "tie" in done.stderr


@each_method
def test_3_equal_scores_get_one_call_which_the_printed_rule_gives(tmp_path, method):
    table = case("ordinal_score")
    fit = both(tmp_path, method, "ordinal_score", "--set", "cutoff=youden", "--lam", 0.001, cutoff="youden", lam=0.001)[
        0
    ]
    calls = predict_file(tmp_path, CASES / "ordinal_score.csv")["prediction"]
    assert rates(table["y"], calls) == pytest.approx((13 / 16, 14 / 20))
    if method.is_linear:
        assert [by_hand(fit.model_, row) == "1" for row in table.iter_rows(named=True)] == (calls == 1).to_list()


@each_method
def test_4_folds_go_down_to_a_small_class(tmp_path, method):
    assert "3 folds" in both(tmp_path, method, "rare_class", "--set", "cv=5", cv=5)[1]
    if method is METHODS["auc"]:
        # Its inner folds would have one case, from which no variance can be had.
        with pytest.raises(ValueError, match="needs two training rows of each class"):
            sm.validate(method.make(), case("rare_class"), "y", cv=5, repeats=1, n_jobs=1)
        return
    with pytest.warns(sm.DataNotice, match="in validation.*3 folds"):
        check = sm.validate(method.make(), case("rare_class"), "y", cv=5, repeats=1, n_jobs=1)
    assert check.predictions.group_by("fold").agg(pl.sum("observed"))["observed"].to_list() == [1, 1, 1]
    assert check.summary[:4].null_count().sum_horizontal().item() == 0


def test_4_one_marker_and_its_bootstrap(tmp_path):
    model, found = one_marker(tmp_path, "rare_class", "m1")
    assert 5.82 < model.cutoff <= 6.0
    assert sum(found) - 1 == pytest.approx(0.729730, abs=1e-6)
    assert sm.metrics.adjusted_auc(*case("rare_class")["y", "m1", "m2"], draws=100)["lower"].null_count() == 0


@each_method
def test_5_constant_and_copied_columns_are_named_and_change_nothing(tmp_path, method):
    # The trimmed fit's default, the elastic net, rightly shares a coefficient between copies.
    words, keywords = (("--penalty", "lasso"), {"penalty": "lasso"}) if method is METHODS["trimmed"] else ((), {})
    fit, notices = both(tmp_path, method, "constant_duplicate", *words, **keywords)
    assert all(name in notices for name in ("'flat'", "'zero'", "'m1_copy'"))
    assert not {"flat", "zero", "m1_copy"} & set(fit.selected_)
    plain = method.make(**keywords).fit(BASE, "y")
    assert_frame_equal(fit.model_.predict(case("constant_duplicate")), plain.model_.predict(BASE))


@each_method
def test_6_separation_ends_finite_and_its_interval_stays_open(tmp_path, method):
    table = case("separation")
    fit, notices = both(tmp_path, method, "separation")
    assert "separat" in notices
    assert np.isfinite(fit.decision_function(table)).all()
    assert rates(table["y"], fit.predict(table)) == (1, 1)
    summary = sm.validate(method.make(), table, "y", repeats=3, n_jobs=1).summary
    assert summary.filter(~pl.col("measure").str.ends_with("ratio"))["lower"].max() < 0.95
    assert summary.filter(measure="sensitivity")["lower"].item() <= 0.691503


def test_6_the_lasso_and_the_midpoint(tmp_path):
    fit = sm.GLMClassifier(lam=0.05).fit(case("separation"), "y")
    assert [*fit.intercept_, *fit.coef_[0]] == pytest.approx([-5.838796, 1.119355, 0], rel=1e-5)
    assert one_marker(tmp_path, "separation", "m1")[0].cutoff == pytest.approx(5.35)


@pytest.mark.parametrize("name", ["new_reordered", "new_panel_only"])
def test_7_the_lasso_s_probabilities(tmp_path, name):
    model, expected = fit_file(tmp_path, CASES / "base.csv", *LASSO)[0], [0.933135, 0.039861, 0.499599, 0.449164]
    assert model.predict(case(name))["probability"].to_list() == pytest.approx(expected, abs=1e-5)
    assert predict_file(tmp_path, CASES / f"{name}.csv")["probability"].to_list() == pytest.approx(expected, abs=1e-5)


@each_method
def test_7_columns_are_matched_by_name(tmp_path, method):
    fit, new = both(tmp_path, method, "base")[0], case("new_reordered")
    expected = fit.model_.predict(new.select(BASE.columns))
    assert_frame_equal(predict_file(tmp_path, CASES / "new_reordered.csv"), expected)
    assert fit.predict(new[fit.selected_[::-1]]).tolist() == expected["prediction"].to_list()
    new.drop("m1").write_csv(tmp_path / "short.csv")
    assert "no column 'm1'" in refusal("predict", tmp_path / "model.json", tmp_path / "short.csv")
    with pytest.raises(ValueError, match="no column 'm1'"):
        fit.predict(new.drop("m1"))


@pytest.mark.parametrize("method", ["cutoff", "youden", "logistic", "svm", "auc"])
def test_8_levels_are_matched_by_label(tmp_path, method):
    model, new = (
        fit_file(tmp_path, CASES / "by_sex.csv", "--method", method, "--covariates", "sex")[0],
        case("by_sex_new"),
    )
    assert re.search("'sex'.*'U'", refusal("predict", tmp_path / "model.json", CASES / "by_sex_new.csv"))
    expected = [0, 1, 1, 0, None]
    assert predict_file(tmp_path, CASES / "by_sex_new.csv", "--unseen", "null")["prediction"].to_list() == expected
    for dtype in (pl.String, pl.Categorical, pl.Enum(["U", "M", "F"])):
        table = new.cast({"sex": dtype})
        assert model.predict(table, unseen="null")["prediction"].to_list() == expected
        assert table.select(model.expr(unseen="null"))["prediction"].to_list() == expected
        with pytest.raises(ValueError, match=r"'sex'.*'U'"):
            model.predict(table)


@each_method
def test_8_an_unseen_level_of_a_marker_is_never_the_reference(method):
    table = case("by_sex").with_columns(pl.col("marker") + 6 * (pl.col("sex") == "F") * pl.col("y"))
    fit = method.make(lam=1e-4).fit(table, "y")
    with pytest.raises(ValueError, match=r"'sex'.*'U'"):
        fit.predict(case("by_sex_new"))


def test_8_each_group_s_own_cut_off():
    fits = sm.fit_by(sm.AdjustedCutoff("marker"), case("by_sex"), "y", by="sex")
    assert 10.6 < fits["F"].cutoff_ <= 11.0
    assert 18.2 < fits["M"].cutoff_ <= 18.4


@each_method
def test_9_null_and_nan_are_both_missing(tmp_path, method):
    table, data = case("null_and_nan"), CASES / "null_and_nan.csv"
    with pytest.raises(ValueError, match="'m1' has 4 missing"):
        method.make().fit(table, "y")
    assert "'m1' has 4 missing" in refusal("fit", data, "--outcome", "y", *method.words)
    fit, notices = both(tmp_path, method, "null_and_nan", "--missing", "drop", missing="drop")
    assert (fit.n_rows_, "76 remain" in notices) == (76, True)
    assert predict_file(tmp_path, data)["prediction"].is_null().arg_true().to_list() == [4, 17, 30, 55]
    model = both(tmp_path, method, "null_and_nan", "--missing", "impute", missing="impute")[0].model_
    filled = table.with_columns(pl.col("m1").fill_nan(None).fill_null(pl.col("m1").fill_nan(None).median()))
    found = predict_file(tmp_path, data)
    assert_frame_equal(found.drop("n_imputed"), model.predict(filled).drop("n_imputed"))
    assert (found["n_imputed"] == 1).arg_true().to_list() == [4, 17, 30, 55]


def test_9_the_marker_on_its_76_rows(tmp_path):
    model, found = one_marker(tmp_path, "null_and_nan", "m1", "--missing", "drop")
    assert 5.58 < model.cutoff <= 5.59
    assert sum(found) - 1 == pytest.approx(0.711111, abs=1e-6)


@each_method
def test_10_offsets_and_units_change_nothing(tmp_path, method):
    fit, plain, table = both(tmp_path, method, "offset_scale")[0], method.make().fit(BASE, "y"), case("offset_scale")
    calls = plain.predict(BASE).tolist()
    assert fit.selected_ == plain.selected_
    assert predict_file(tmp_path, CASES / "offset_scale.csv")["prediction"].to_list() == calls
    if method.is_linear:
        assert [int(by_hand(fit.model_, row) == "1") for row in table.iter_rows(named=True)] == calls


def test_5_10_11_the_lasso_s_coefficients(tmp_path):
    files = {"constant_duplicate": (1, ()), "offset_scale": (1e12, ()), "id_column": (1, ("--id", "sample_id"))}
    for name, (scale, words) in files.items():
        printed = fit_file(tmp_path, CASES / f"{name}.csv", *LASSO, *words)[1].stdout
        found = {term: float(sign + size) for sign, size, term in re.findall(r"([+-]) (\S+) \* (\w+)", printed)}
        assert found == pytest.approx({"m1": 1.425353, "m2": -1.042039 * scale}, rel=1e-5)


@each_method
def test_11_an_identifier_is_refused_or_carried_through(tmp_path, method):
    assert "'sample_id'" in refusal("fit", CASES / "id_column.csv", "--outcome", "y", *method.words)
    assert "'sample_id'" in both(tmp_path, method, "id_column", "--trust", "sample_id", trust="sample_id")[1]
    model, done = fit_file(tmp_path, CASES / "id_column.csv", *method.words, "--id", "sample_id")
    assert "sample_id" not in done.stderr
    assert model == method.make().fit(case("id_column").drop("sample_id"), "y").model_
    assert predict_file(tmp_path, CASES / "id_column.csv", "--id", "sample_id")[:, 0].equals(case("id_column")[:, 0])


@each_method
def test_12_a_detection_limit_needs_a_rule_which_is_saved(tmp_path, method):
    table, data, message = case("below_limit"), CASES / "below_limit.csv", r"'marker'.*'<0\.05' in row 4"
    with pytest.raises(ValueError, match=message):
        method.make().fit(table, "y")
    assert re.search(message, refusal("fit", data, "--outcome", "y", *method.words))
    both(tmp_path, method, "below_limit", "--below-limit", "half", below_limit="half")
    halved = table.with_columns(pl.col("marker").replace("<0.05", "0.025").cast(pl.Float64))
    assert_frame_equal(predict_file(tmp_path, data), method.make().fit(halved, "y").model_.predict(halved))


def test_12_the_marker_at_half_the_limit(tmp_path):
    model, found = one_marker(tmp_path, "below_limit", "marker", "--below-limit", "half")
    assert 0.10 < model.cutoff <= 0.14
    assert sum(found) - 1 == pytest.approx(0.7)


@each_method
def test_13_a_patient_is_never_on_both_sides(method):
    check = sm.validate(method.make(), case("repeated_visits"), "y", groups="patient", repeats=10, n_jobs=1)
    assert estimate(check.summary, "auc") < 0.65
    words = "--outcome", "y", "--group", "patient", "--repeats", 10, "--jobs", 1
    assert str(check) in command("fit", CASES / "repeated_visits.csv", *words, *method.words).stdout


def test_13_splitting_by_row_is_what_flatters():
    check = sm.validate(sm.GLMClassifier(), case("repeated_visits").drop("patient"), "y", repeats=5, n_jobs=1)
    assert estimate(check.summary, "auc") > 0.8
    assert "--group" in command("fit", CASES / "repeated_visits.csv", "--outcome", "y", "--no-validate").stderr


@each_method
def test_14_threads_change_nothing(tmp_path, method):
    words = "fit", CASES / "base.csv", "--outcome", "y", "--seed", 7, "--repeats", 4, *method.words
    printed = {command(*words, "--jobs", jobs, "--model", tmp_path / f"{jobs}.json").stdout for jobs in (1, 2, 4)}
    [saved] = {path.read_text() for path in tmp_path.iterdir()}
    assert len(printed) == 1
    assert sm.__version__ in saved
    assert re.search(r'"seed": ?7', saved)
    one, four = (sm.validate(method.make(), BASE, "y", repeats=4, n_jobs=jobs) for jobs in (1, 4))
    assert_frame_equal(one.predictions, four.predictions, check_exact=True)
    assert_frame_equal(one.summary, four.summary, check_exact=True)
