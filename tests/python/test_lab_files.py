"""Laboratory and omics files, through the library and the command. Each refusal's advice is followed."""

import gzip
import itertools

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
import xlsxwriter
from polars.testing import assert_frame_equal
from running import CASES, command, predict_file, refusal
from sklearn.metrics import roc_auc_score
from sparsemark.files import write_table

LAB = CASES / "lab"
STATUS = ("--outcome", "status", "--positive", "case")
QUICK = ("--method", "logistic", "--lam", 0.01, "--no-validate")
ROWS = ("--markers-in-rows", "--id", "sample")
#: The first marker of the first three samples, in every gene table.
GENEA = [7.11, 6.24, 4.34]


def fit(folder, data, *words):
    command("fit", data, *QUICK, "--model", folder / "model.json", *words)
    return sm.load(folder / "model.json")


def read(folder, text, name="a.csv", **keywords):
    (folder / name).write_text(text)
    return sm.read_table(folder / name, **keywords)


def genes(path, **keywords):
    clinic = path.parent / "pheno.csv"
    return sm.read_table(path, markers_in_rows=True, outcome_file=clinic, id="sample", outcome="status", **keywords)


@pytest.fixture
def model_of_a(tmp_path):
    """A saved model that calls a case where `a` is high."""
    a, b = np.random.default_rng(0).normal(size=(2, 60))
    sm.GLMClassifier(lam=0).fit(pl.DataFrame({"a": a, "b": b}), a + b[::-1] / 2 > 0).model_.save(
        tmp_path / "model.json"
    )
    return tmp_path


def test_a_typed_cell_is_never_parsed_again(tmp_path):
    folder = LAB / "workbook_comma_limit"
    values = sm.read_table(folder / "new.xlsx")["crp"].to_list()
    assert {"4.625", "<4.5"} <= set(values)
    model = fit(tmp_path, folder / "train.csv", *STATUS, "--below-limit", "half")
    expected = model.predict(pl.DataFrame({"crp": values}))
    assert predict_file(tmp_path, folder / "new.xlsx")["score"].to_list() == pytest.approx(expected["score"])
    assert sm.read_table(folder / "lab.xlsx")["crp"].str.strip_prefix("<").cast(pl.Float64).max() < 20


def test_text_in_a_workbook_follows_the_file_s_mark_and_numbers_do_not(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([["a", "b"], [1.625, "1.625"], ["2,5", "0,5"]]):
            sheet.write_row(at, 0, row)
    assert sm.read_table(tmp_path / "a.xlsx").rows() == [(1.625, 1625), (2.5, 0.5)]


def test_predict_reads_the_training_file_as_fit_did(tmp_path):
    path = LAB / "mark_in_other_column/lab.csv"
    assert sm.read_table(path, columns="platelets")["platelets"][0] == 272921
    model = fit(tmp_path, path, "--outcome", "y", "--id", "id", "--markers", "platelets")
    calls = predict_file(tmp_path, path)["prediction"]
    assert calls.to_list() == model.predict(sm.read_table(path, id="id"))["prediction"].to_list()
    assert calls.sum() > 20


def test_points_between_thousands(tmp_path):
    folder = LAB / "dot_thousands"
    with pytest.raises(ValueError, match=r"1\.308 or 1308.*decimal=','"):
        sm.read_table(folder / "counts_only.csv")
    for table in (sm.read_table(folder / "counts_only.csv", decimal=","), sm.read_table(folder / "train.csv")):
        assert roc_auc_score(table["status"] == "case", table["ferritin"]) == pytest.approx(0.9289, abs=1e-4)
    fit(tmp_path, folder / "train.csv", *STATUS, "--markers", "ferritin")
    assert "1.48 or 1480" in refusal("predict", tmp_path / "model.json", folder / "new.csv")
    calls = predict_file(tmp_path, folder / "new.csv", "--decimal", ",")["prediction"]
    assert calls.to_list() == ["case", "control", "case"]
    assert read(tmp_path, "id,a\nx,1.480\ny,520\n")["a"].to_list() == [1.48, 520]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1 234,5", 1234.5),
        ("1\u202f234", 1234),
        ("1'234.5", 1234.5),
        ("1,234,567", 1234567),
        ("1.234.567", 1234567),
        ("12,34,567", 1234567),
        ("−0,5", -0.5),
        ("1,5E-3", 0.0015),
        ("0,125", 0.125),
    ],
)
def test_numbers_in_any_locale(tmp_path, cell, value):
    assert read(tmp_path, f"id;a\nx;{cell}\ny;7\n")["a"].to_list() == [value, 7]


def test_a_stand_in_never_crosses_its_limit(tmp_path):
    folder = LAB / "below_limit_log_scale"
    assert "limit" in refusal("fit", folder / "log2.csv", *STATUS, *QUICK, "--below-limit", "half")
    fit(tmp_path, folder / "log2.csv", *STATUS, "--below-limit", "limit")
    below, above = predict_file(tmp_path, folder / "new.csv")["score"]
    assert below < above


def test_results_above_the_range(tmp_path):
    path = LAB / "above_range/lab.csv"
    assert "above_limit" in refusal("fit", path, *STATUS, *QUICK).replace("-", "_")
    model = fit(tmp_path, path, *STATUS, "--above-limit", 1.5)
    plain = pl.read_csv(path).with_columns(pl.col("ddimer").replace(">1200", "1800").cast(pl.Float64))
    assert predict_file(tmp_path, path)["score"].to_list() == pytest.approx(model.predict(plain)["score"])


def test_a_code_for_missing_is_refused_until_it_is_declared(tmp_path):
    folder = LAB / "sentinel_999"
    with pytest.raises(ValueError, match=r"'m1'.*-999"):
        sm.read_table(folder / "lab.csv")
    assert sm.read_table(folder / "lab.csv", missing_values=-999)["m1"].null_count() == 4
    assert sm.read_table(folder / "lab.csv", missing_values=[])["m1"].min() == -999
    assert "-999" in refusal("fit", folder / "lab.csv", *STATUS, *QUICK)
    fit(tmp_path, folder / "lab.csv", *STATUS, "--missing-values", "none")
    fit(tmp_path, folder / "lab.csv", *STATUS, "--markers", "m1", "--missing-values", -999, "--missing", "drop")
    assert predict_file(tmp_path, folder / "new.csv")["prediction"].to_list() == [None, "case"]


@pytest.mark.parametrize(("name", "word"), [("clinical.csv", "[Not Available]"), ("sas.csv", ".")])
def test_words_for_missing(tmp_path, name, word):
    path = LAB / "missing_words" / name
    assert "--missing-values" in refusal("fit", path, *STATUS, *QUICK)
    table = sm.read_table(path, missing_values=word)
    assert table.dtypes[1:] == [pl.Float64] * 2
    assert sum(table.null_count().row(0)) > 0
    fit(tmp_path, path, *STATUS, "--missing-values", word, "--missing", "impute")
    assert predict_file(tmp_path, path).height == table.height


@pytest.mark.parametrize("name", ["default.txt", "tabs.tsv"])
def test_tables_from_r(tmp_path, name):
    path = LAB / "r_write_table" / name
    assert sm.read_table(path, id="sample").row(0) == ("S001", "case", 7.11, 3.93)
    fit(tmp_path, path, *STATUS)
    assert predict_file(tmp_path, path, "--id", "sample")["sample"][:2].to_list() == ["S001", "S002"]
    assert genes(LAB / "r_write_table/genes.tsv")["GENEA"][:3].to_list() == GENEA


def test_a_short_header_shifts_no_column(model_of_a):
    path = LAB / "short_header_empty_last/new.tsv"
    assert sm.read_table(path, id="row")["a"].to_list() == [5, -3]
    assert predict_file(model_of_a, path)["prediction"].to_list() == [True, False]
    with pytest.raises(ValueError, match="start the header with ','"):
        read(model_of_a, "a,b\n5,0,\n3,1,\n")
    assert read(model_of_a, "a,b,\n5,0,\n3,1,\n").rows() == [(5, 0), (3, 1)]


def test_a_blank_patient_keeps_a_row(model_of_a):
    path = LAB / "blank_patient/new.csv"
    assert sm.read_table(path).rows() == [(5, 0), (None, None), (-3, 1)]
    done = command("predict", model_of_a / "model.json", path)
    assert pl.read_csv(done.stdout.encode())["prediction"].to_list() == [True, None, False]
    assert "1 rows lack a value" in done.stderr
    assert read(model_of_a, "a\n5\n\n-3\n")["a"].to_list() == [5, None, -3]


def test_lone_quotes_merge_no_rows(model_of_a):
    assert predict_file(model_of_a, LAB / "ditto_marks/new.tsv", "--id", "id")["id"].to_list() == list("ABCD")
    assert read(model_of_a, 'id,size\nA,5" wide\nB,7" wide\n')["id"].to_list() == ["A", "B"]
    with pytest.raises(ValueError, match="line 2 opens a quote"):
        read(model_of_a, 'id,a,note\nA,1,"low\nB,2,\nC,3,high"\n')


@pytest.mark.parametrize("name", ["counts.tsv", "expression.tsv"])
def test_annotation_columns_are_no_samples(tmp_path, name):
    path = LAB / "annotation_columns" / name
    with pytest.warns(sm.DataNotice, match="describe the markers"):
        assert genes(path).shape == (60, 5)
    assert genes(path, exclude="S001").height == 59
    fit(tmp_path, path, *STATUS, *ROWS, "--outcome-file", path.parent / "pheno.csv")
    assert predict_file(tmp_path, path, "--markers-in-rows").height == 60


def test_a_series_matrix_is_read_as_it_is(tmp_path):
    path = LAB / "geo_series_matrix/series_matrix.txt"
    table = genes(path)
    assert table["1_at"][:3].to_list() == GENEA
    assert_frame_equal(sm.read_table(path, markers_in_rows=True, outcome="status"), table, check_column_order=False)
    (packed := tmp_path / "GSE1_series_matrix.txt.gz").write_bytes(gzip.compress(path.read_bytes()))
    model = fit(tmp_path, packed, *STATUS, "--markers-in-rows")
    assert predict_file(tmp_path, packed, "--markers-in-rows")["score"].to_list() == pytest.approx(
        model.predict(table)["score"]
    )


def test_a_symbol_on_two_rows(tmp_path):
    path = LAB / "duplicate_genes/genes.tsv"
    words = *STATUS, *ROWS, "--outcome-file", path.parent / "pheno.csv"
    assert "2 rows are called 'GENEA'" in refusal("fit", path, *words)
    assert genes(path, duplicates="mean")["GENEA"][0] == pytest.approx((7.11 + 4.99) / 2)
    assert genes(path, duplicates="separate").select("GENEA", "GENEA.1").row(0) == (7.11, 4.99)
    for rule in ("mean", "separate"):
        model = fit(tmp_path, path, *words, "--duplicates", rule)
        scores = predict_file(tmp_path, path, "--markers-in-rows", "--duplicates", rule)["score"]
        assert scores.to_list() == pytest.approx(model.predict(genes(path, duplicates=rule))["score"])


def test_a_row_for_each_sample_and_assay(tmp_path):
    path = LAB / "long_format/npx.csv"
    table = sm.read_table(path, outcome="Group", id="SampleID", long=("Assay", "NPX"))
    assert table.height == 40
    assert roc_auc_score(table["Group"] == "case", table["PROT1"] - table["PROT2"]) == 1
    long = "--long", "Assay,NPX", "--id", "SampleID"
    model = fit(tmp_path, path, "--outcome", "Group", "--positive", "case", *long)
    assert predict_file(tmp_path, path, *long)["score"].to_list() == pytest.approx(model.predict(table)["score"])


def test_a_long_table_with_gaps_and_repeats(tmp_path):
    text, long = "s,visit,assay,v\nA,1,x,1\nB,1,y,2\nA,1,y,3\nA,2,y,5\n", ("assay", "v")
    with pytest.raises(ValueError, match="'A' has the assay 'y' again in row 4"):
        read(tmp_path, text, id="s", long=long)
    assert read(tmp_path, text, id="s", long=long, duplicates="mean").rows() == [("A", 1, 4), ("B", None, 2)]
    assert read(tmp_path, text, id=["s", "visit"], long=long).height == 3


def test_an_assay_on_two_panels_is_never_told_apart_by_order(tmp_path):
    text = "s,assay,panel,v\nA,IL6,Inf,1\nA,IL6,Onc,30\nB,IL6,Onc,40\nB,IL6,Inf,2\n"
    with pytest.raises(ValueError, match="Add the column that does to long"):
        read(tmp_path, text, id="s", long=("assay", "v"), duplicates="separate")
    table = read(tmp_path, text, id="s", long=("assay", "panel", "v"))
    assert table.select("IL6_Inf", "IL6_Onc").rows() == [(1, 30), (2, 40)]


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("g,S1,S2\nA,-999,5\nA,7,6\n", {"markers_in_rows": True, "duplicates": "mean"}),
        ("id,a\nx,-999\n", {}),
        ("id,a\nx,-999\ny,-888\nz,-998\nw,5\n", {}),
    ],
)
def test_nothing_hides_a_code(tmp_path, text, keywords):
    with pytest.raises(ValueError, match="-999"):
        read(tmp_path, text, **keywords)


def test_a_code_with_a_decimal_comma(tmp_path):
    assert read(tmp_path, "id;a\nx;-99,9\ny;9,8\n", missing_values="-99,9")["a"].to_list() == [None, 9.8]


def test_a_version_number_does_not_settle_a_column_of_counts(tmp_path):
    with pytest.raises(ValueError, match=r"1\.48 or 1480"):
        read(tmp_path, "a;version\n1.480;2.1\n980;2.1\n", columns="a")


def test_empty_descriptions_and_unnamed_markers_are_left_out(tmp_path):
    with pytest.warns(sm.DataNotice, match="1 markers have no name"):
        table = read(tmp_path, "Name\tDescription\tS1\tS2\nA\tna\t1\t2\n\tna\t3\t4\n", markers_in_rows=True)
    assert table.rows() == [("S1", 1), ("S2", 2)]


def test_gzip(tmp_path):
    path = LAB / "gzipped_table/results.tsv.gz"
    assert sm.read_table(path).height == 60
    fit(tmp_path, path, *STATUS)
    assert predict_file(tmp_path, path).height == 60


@pytest.mark.parametrize(("name", "column", "level"), [("study.csv", "region", "NA"), ("gstm1.csv", "GSTM1", "null")])
def test_a_named_category_keeps_a_level_that_looks_missing(tmp_path, name, column, level):
    path = LAB / "label_na" / name
    table = sm.read_table(path, categorical=column)
    assert level in table[column]
    model = fit(tmp_path, path, *STATUS, "--categorical", column, "--lam", 0)
    assert predict_file(tmp_path, path)["score"].to_list() == pytest.approx(model.predict(table)["score"])


@pytest.mark.parametrize(
    "text",
    [
        "# Program: counts, v2\n# Command: -a x\nid\ta\nx\t1\ny\t2\n",
        "#id\ta\nx\t1\ny\t2\n",
        "id\ta\nx\t1\ny\t2\n# end of table\n",
    ],
)
def test_comments_are_no_rows(tmp_path, text):
    assert read(tmp_path, text).to_dict(as_series=False) == {"id": ["x", "y"], "a": [1, 2]}


def test_a_tab_can_be_spelt(tmp_path):
    assert read(tmp_path, "a,b\tc\n1\t2\n", separator="\\t").columns == ["a,b", "c"]


def test_a_grade_called_average_is_no_total(tmp_path):
    assert read(tmp_path, "grade,a\nhigh,1\nlow,2\naverage,7\n").height == 3
    with pytest.raises(ValueError, match="row of totals"):
        read(tmp_path, "grade,a\nhigh,1\nlow,2\naverage,1.5\n")


def test_plus_and_minus_are_written_as_they_are(tmp_path):
    write_table(pl.DataFrame({"call": ["+", "-", "+a"]}), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "call\n+\n-\n'+a\n"


@pytest.mark.parametrize(
    ("content", "wrong"), [*itertools.product(["parquet", "xlsx"], ["csv"]), ("csv", "xlsx"), ("csv", "parquet")]
)
def test_a_misnamed_file_reads_once_it_is_renamed_as_advised(tmp_path, content, wrong):
    table, path = pl.DataFrame({"a": [1.5, 2.5], "b": [3.5, 4.5]}), tmp_path / f"a.{content}"
    {"parquet": table.write_parquet, "xlsx": table.write_excel, "csv": table.write_csv}[content](path)
    misnamed = path.rename(path.with_suffix(f".{wrong}"))
    with pytest.raises(ValueError, match=rf"not what its name says.*ename it to \.{content}"):
        sm.read_table(misnamed)
    assert_frame_equal(sm.read_table(misnamed.rename(path)), table)


def spelt(value, digits, decimal, thousands):
    return f"{value:,.{digits}f}".translate({ord(","): thousands, ord("."): decimal})


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
@pytest.mark.parametrize(("decimal", "thousands"), [(".", ""), (".", ","), (",", ""), (",", "."), (",", " ")])
@pytest.mark.parametrize("seed", range(3))
def test_any_subset_of_columns_reads_as_it_does_within_the_whole(tmp_path, separator, decimal, thousands, seed):
    random, digits = np.random.default_rng(seed), {"counts": 0, "ratios": 3, "levels": 1, "large": 2}
    truth = {name: np.round(random.uniform(1, 9 if name == "ratios" else 9000, 6), at) for name, at in digits.items()}
    cells = {name: [spelt(value, digits[name], decimal, thousands) for value in truth[name]] for name in digits}
    cells |= {"limits": ["<" + cells["ratios"][0], *cells["ratios"][1:]], "note": ["1.5", "a", "b,c", "d", "e", "f"]}
    pl.DataFrame(cells).write_csv(path := tmp_path / "a.txt", separator=separator)
    whole = sm.read_table(path)
    assert_frame_equal(whole.select(*digits), pl.DataFrame(truth))
    for size in (1, 2, 5):
        names = sorted(random.choice(whole.columns, size, replace=False).tolist(), key=whole.columns.index)
        assert_frame_equal(sm.read_table(path, columns=names), whole.select(names))
        assert_frame_equal(sm.read_table(path, exclude=names), whole.drop(names))
