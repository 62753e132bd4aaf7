"""The command, from a file to a saved model and its calls."""

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from running import CASES, command, fit_file, predict_file, python, refusal

BASE = CASES / "base.csv"


def test_the_demo_prints_a_panel_and_its_validated_figures(tmp_path):
    printed = command("demo", "--jobs", 1, "--model", tmp_path / "panel.json").stdout
    panel = sm.load(tmp_path / "panel.json")
    assert str(panel) in printed
    assert len(panel.markers) <= 4
    assert float(next(line for line in printed.splitlines() if line.startswith("youden")).split()[1]) > 0.85


def test_fit_prints_what_the_library_finds(tmp_path):
    done = command("fit", BASE, "--outcome", "y", "--repeats", 5, "--seed", 3, "--report", tmp_path / "r.html")
    check = sm.validate(sm.YoudenClassifier(random_state=3), case("base"), "y", repeats=5, random_state=3, n_jobs=1)
    assert str(check.fitted.model_) in done.stdout
    assert str(check) in done.stdout
    assert "Validated performance" in (tmp_path / "r.html").read_text()


def test_compare_prints_each_method_and_pair():
    printed = command("compare", BASE, "--outcome", "y", "--repeats", 3, "--weight", 0.7, "--jobs", 1).stdout
    assert all(words in printed for words in ("youden - logistic", "logistic - svm", "sensitivity by 0.7"))


@pytest.mark.parametrize("source", ["csv", "parquet"])
@pytest.mark.parametrize("target", ["csv", "tsv", "parquet"])
def test_predict_writes_the_model_s_calls_with_their_identifiers(tmp_path, source, target):
    model = fit_file(tmp_path, BASE)[0]
    new = pl.DataFrame({"score": ["007", "010", "011"], "m2": [4.0, 6.0, 5.0], "m1": [7.0, 4.0, np.nan]})
    new = new.with_columns(m3=5.0, m4=5.0, m5=5.0)
    getattr(new, f"write_{source}")(data := tmp_path / f"new.{source}")
    words = "predict", tmp_path / "model.json", data, "--id", "score", "--output", (out := tmp_path / f"out.{target}")
    assert "--prefix" in refusal(*words)
    assert "1 rows lack a value" in command(*words, "--prefix", "p_").stderr
    written = sm.read_table(out, id="score", outcome="p_prediction")
    assert_frame_equal(written, new.select("score").hstack(model.predict(new, prefix="p_")))
    assert written["p_prediction"].to_list() == [1, 0, None]


def test_a_streamed_file_is_checked_like_any_other(tmp_path):
    fit_file(tmp_path, CASES / "by_sex.csv", "--covariates", "sex")
    for values, message in [([1.0, np.inf], "'marker' has the value inf in row 2"), (["1", "lost"], "'lost' in row 2")]:
        pl.DataFrame({"sex": ["F", "M"], "marker": values}).write_parquet(tmp_path / "new.parquet")
        assert message in refusal("predict", tmp_path / "model.json", tmp_path / "new.parquet")
    case("by_sex_new").write_parquet(tmp_path / "new.parquet")
    assert "'U'" in refusal("predict", tmp_path / "model.json", tmp_path / "new.parquet")
    assert predict_file(tmp_path, tmp_path / "new.parquet", "--unseen", "null")["prediction"][4] is None


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_any_column_name_is_literal(tmp_path, kind):
    table = case("by_sex").with_columns(id=pl.format("p{}", pl.int_range(pl.len())), y=pl.format("c{}", "y"))
    getattr(table.rename({"y": "^y.$", "sex": "^s$", "marker": "*", "id": "^i$"}), f"write_{kind}")(
        data := tmp_path / f"a.{kind}"
    )
    words = "--outcome", "^y.$", "--positive", "c1", "--covariates", "^s$", "--id", "^i$", "--repeats", 2, "--jobs", 1
    command("fit", data, *words, "--model", tmp_path / "model.json", "--report", tmp_path / "r.html")
    expected = sm.YoudenClassifier(covariates="sex").fit(table.drop("id"), "y").predict(table)
    assert predict_file(tmp_path, data, "--id", "^i$")["prediction"].to_list() == expected.tolist()


def test_an_empty_model_still_calls_every_row(tmp_path):
    assert fit_file(tmp_path, BASE, "--lam", 1000)[0].columns == []
    assert predict_file(tmp_path, CASES / "new_panel_only.csv").height == 4


def test_no_output_replaces_an_input(tmp_path):
    data, link = tmp_path / "data.csv", tmp_path / "link.csv"
    data.write_bytes(BASE.read_bytes())
    link.symlink_to(data)
    fit_file(tmp_path, data)
    assert "would replace" in refusal("fit", data, "--outcome", "y", "--model", link)
    assert "would replace" in refusal(
        "fit", data, "--outcome", "y", "--model", tmp_path / "a", "--report", tmp_path / "a"
    )
    assert "would replace" in refusal("predict", tmp_path / "model.json", data, "--output", data)
    assert "would replace" in refusal("predict", tmp_path / "model.json", data, "--output", tmp_path / "model.json")
    assert data.read_bytes() == BASE.read_bytes()


def test_markers_in_rows_give_the_same_model(tmp_path):
    table = case("id_column").cast({"sample_id": pl.String})
    table.drop("y").transpose(include_header=True, column_names="sample_id").write_csv(tmp_path / "omics.csv")
    table.select("sample_id", "y").reverse().write_csv(tmp_path / "clinic.csv")
    expected = fit_file(tmp_path, CASES / "id_column.csv", "--id", "sample_id")[0]
    words = "--markers-in-rows", "--id", "sample_id"
    assert fit_file(tmp_path, tmp_path / "omics.csv", *words, "--outcome-file", tmp_path / "clinic.csv")[0] == expected
    assert_frame_equal(predict_file(tmp_path, tmp_path / "omics.csv", *words)[:, 1:], expected.predict(table))


@pytest.mark.parametrize(
    ("method", "family", "more", "measure"),
    [
        ("linear", "gaussian", [], "rmse"),
        ("poisson", "poisson", [], "poisson_deviance"),
        ("cox", "cox", [], "concordance"),
        ("logistic", "multinomial", [], "balanced_accuracy"),
        ("pliable", "gaussian", ["--modifiers", "z1,z2"], "rmse"),
        ("pliable", "cox", ["--modifiers", "z1,z2"], "concordance"),
        ("cosso", "binomial", [], "youden"),
        ("cosso", "cox", [], "concordance"),
        ("cosso", "gaussian", ["--set", "quantile=0.9"], "pinball_loss"),
        ("trimmed", "poisson", ["--task", "numbers"], "rmse"),
    ],
)
def test_the_outcome_decides_the_form_and_the_measures(tmp_path, method, family, more, measure):
    table = sm.simulate.pliable(90, 4, 2, family=family).table
    table.write_csv(data := tmp_path / "data.csv")
    outcome = "time,status" if family == "cox" else "y"
    words = "--outcome", outcome, "--method", method, "--repeats", 2, "--jobs", 1, "--model", tmp_path / "model.json"
    assert measure in command("fit", data, *words, *more).stdout
    assert_frame_equal(predict_file(tmp_path, data), sm.load(tmp_path / "model.json").predict(table))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--outcome", "z"], "no column 'z'"),
        (["--outcome", "m1"], "needs two classes"),
        (["--outcome", "y", "--positive", "yes"], "positive is 'yes'"),
        (["--outcome", "y", "--method", "cox"], "TIME,STATUS"),
        (["--outcome", "y", "--method", "cutoff"], "--markers"),
        (["--outcome", "y", "--set", "colour=red"], "colour is not a setting of youden"),
        (["--outcome", "y", "--penalty", "laso"], "'lasso'"),
        (["--outcome", "y", "--id", "y"], "another role"),
        (["--outcome", "y", "--model", "no/such/folder/m.json"], "folder that exists"),
    ],
)
def test_bad_options_get_one_line(words, message):
    assert message in refusal("fit", BASE, *words)


def test_absent_and_wrong_files_get_one_line(tmp_path):
    assert "cannot read" in refusal("fit", tmp_path / "absent.parquet", "--outcome", "y")
    assert "base.csv" in refusal("predict", BASE, BASE)


def test_help_and_predict_import_neither_scikit_learn_nor_matplotlib(tmp_path):
    fit_file(tmp_path, CASES / "by_sex.csv", "--covariates", "sex")
    code = """
import sys, polars as pl, sparsemark as sm
from sparsemark.cli import main
model, data = sys.argv[1:]
main(["fit", "--help"], standalone_mode=False)
main(["predict", model, data], standalone_mode=False)
pl.scan_csv(data).select(sm.load(model).expr()).collect()
assert not {"sklearn", "matplotlib", "scipy"} & set(sys.modules)
"""
    done = python(code, tmp_path / "model.json", CASES / "by_sex.csv")
    assert done.returncode == 0, done.stderr
    assert "score,prediction,probability,cutoff" in done.stdout
