"""Files as people save them give the clean table, or an error that names the cause."""

import re

import polars as pl
import pytest
import sparsemark as sm
import xlsxwriter
from polars.testing import assert_frame_equal
from sparsemark.files import write_table

CLEAN = "id,y,m1,m2,sex\n007,case,1.5,20.25,F\n008,control,2.5,-3.0,M\n009,case,0.125,1e3,F\n"
TABLE = pl.DataFrame(
    {
        "id": ["007", "008", "009"],
        "y": ["case", "control", "case"],
        "m1": [1.5, 2.5, 0.125],
        "m2": [20.25, -3.0, 1000.0],
        "sex": ["F", "M", "F"],
    }
)
SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "no last line end": CLEAN.strip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1e3", "1.000,0"),
    "a comma between thousands": CLEAN.replace("1e3", '"1,000"'),
    "title": 'Study 7, "final"\n\n' + CLEAN,
    "padded title": "Study 7,,,,\nOutcome,y,,,\n,,,,\n" + CLEAN,
    "title above semicolons": "Study 7, final\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n008", "\n\n  \n,,,,\n008") + "\n,,,,\n",
    "padded": CLEAN.replace(",", " , "),
    "quoted": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "quoted as R does": re.sub(r"[a-zA-Z]\w*(?=[,\n])(?<!1e3)", r'"\g<0>"', CLEAN),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in the data": CLEAN.replace("F\n", "F,\n"),
    "outcome in capitals": CLEAN.replace(",y,", ",Y,"),
    "spellings of a label": CLEAN.replace("007,case", "007,Case").replace("009,case", "009,case "),
    "row names": "".join(f"{n},{line}\n" for n, line in zip(["", 1, 2, 3], CLEAN.splitlines(), strict=True)),
}
REFUSED = {
    "": "is empty",
    "id,y,m1\n": "no rows",
    CLEAN.replace("2.5", "haemolysed"): "'m1' holds numbers.*'haemolysed' in row 2",
    CLEAN.replace("m2", "m1"): "2 columns are called 'm1'",
    CLEAN.replace("m2", ""): "column 4 has a value in row 1 but no name",
    CLEAN.replace("2.5", "2,5"): "line 3.* 6 fields and the header has 5",
    CLEAN.replace(",-3.0", ""): "line 3.* 4 fields",
    CLEAN.replace("2.5", '"2,5"'): "'2,5' in row 2.*one decimal mark",
    'id,y,m1\n007,case,"1,000"\n': "'1,000' in row 1.*decimals or thousands: 1 or 1000",
    CLEAN + "Total,,4.125,1017.25,\n": "row of totals",
    CLEAN.replace(",y,", ",status,"): "no column 'y'",
    CLEAN.replace("008", '"008'): "line 4",
}


def read(folder, content, name="plate[1].csv", **keywords):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return sm.read_table(folder / name, **{"outcome": "y", "id": "id"} | keywords)


@pytest.mark.parametrize("form", SAME)
def test_every_form_gives_the_clean_table(tmp_path, form):
    assert_frame_equal(read(tmp_path, SAME[form]), TABLE, check_exact=True)


@pytest.mark.parametrize(("text", "message"), REFUSED.items(), ids=REFUSED.values())
def test_what_is_unclear_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"plate.*{message}"):
        read(tmp_path, text)


def test_a_named_decimal_mark_settles_thousands(tmp_path):
    text = "id;y;m\na;0;1,234\nb;1;2,500\n"
    assert read(tmp_path, text, decimal=",")["m"].to_list() == [1.234, 2.5]
    assert read(tmp_path, text, decimal=".")["m"].to_list() == [1234, 2500]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_an_encoding_is_named_and_never_guessed(tmp_path, encoding):
    content = CLEAN.replace("m1", "µg").encode(encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read(tmp_path, content)
    assert read(tmp_path, content, encoding=encoding)["µg"].to_list() == [1.5, 2.5, 0.125]


def test_missing_words_limits_and_truth_values(tmp_path):
    table = read(tmp_path, "id;y;a;b;c\nNA;1;NA;<0,05;TRUE\nx;0;NaN;0,5;false\nz;1,0;2;n/a;\n")
    assert table.rows() == [("NA", 1, None, "<0.05", True), ("x", 0, None, "0.5", False), ("z", 1, 2.0, None, None)]
    assert table["y"].dtype == pl.Int64


@pytest.mark.parametrize("form", ["{}%", "{}.5 mg/L", "1 {}00"])
def test_numbers_with_units_are_not_categories(tmp_path, form):
    with pytest.raises(ValueError, match="'m' holds numbers"):
        read(tmp_path, "id,y,m\n" + "".join(f"p{at},{at % 2},{form.format(at % 15)}\n" for at in range(30)))


def test_an_accent_is_one_label_however_it_is_stored(tmp_path):
    assert read(tmp_path, "id,y\na,t\u00e9moin\nb,te\u0301moin\nc,cas\nd,t\u00e9moin\n")["y"].n_unique() == 2
    with pytest.raises(ValueError, match="'y' has no values"):
        read(tmp_path, "id,y\na,\nb,NA\n")


@pytest.mark.parametrize(
    ("cell", "text"), [('"a""b"', 'a"b'), ('"a,b"', "a,b"), ('"a\nb"', "a\nb"), ('a "b"', 'a "b"')]
)
def test_quotes_that_matter_are_kept(tmp_path, cell, text):
    assert read(tmp_path, f'id,y\n"c",0\n{cell},1\n')["id"].to_list() == ["c", text]


def test_categories_keep_their_spelling(tmp_path):
    table = read(tmp_path, "id,y,stage,allele\na,0,01,Aa\nb,1,3a,AA\nc,1,2,aa\n", categorical="stage")
    assert table["stage"].dtype == pl.Categorical
    assert table.select("stage", "allele").rows() == [("01", "Aa"), ("3a", "AA"), ("2", "aa")]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_a_workbook_keeps_every_digit_and_finds_its_sheet(tmp_path):
    table = TABLE.with_columns(m1=pl.Series([1.234567890123e-12, 0.1234567890123, 1e15]))
    rows = [["Study 7"], [], table.columns, *table.rows()]
    path = workbook(tmp_path / "a.XLSX", notes=[["read me"]], data=rows)
    assert_frame_equal(sm.read_table(path, outcome="y", id="id"), table, check_exact=True)
    path = workbook(tmp_path / "b.xlsx", first=rows, second=rows[:-1])
    with pytest.raises(ValueError, match=r"'first', 'second'.*--sheet"):
        sm.read_table(path, outcome="y")
    assert sm.read_table(path, outcome="y", sheet="second").height == 2


@pytest.mark.parametrize("word", ["<LOD", "lost"])
def test_a_late_word_in_a_workbook_is_not_made_null(tmp_path, word):
    path = workbook(tmp_path / "a.xlsx", data=[["y", "m"], *([at % 2, at / 7] for at in range(1500)), [1, word]])
    with pytest.raises(ValueError, match=f"'{word}' in row 1501"):
        sm.read_table(path, outcome="y")


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    with pytest.raises(ValueError, match=name):
        read(tmp_path, CLEAN, name)


def test_parquet_is_tidied_like_text(tmp_path):
    TABLE.with_columns(y=pl.Series(["Case", "control", "case "])).rename({"y": "Y"}).write_parquet(
        tmp_path / "[a].parquet"
    )
    assert_frame_equal(sm.read_table(tmp_path / "[a].parquet", outcome="y", id="id"), TABLE)


@pytest.mark.parametrize("corner", ["gene", ""])
def test_markers_in_rows_are_joined_by_identifier_and_not_by_order(tmp_path, corner):
    clinic = tmp_path / "clinic.csv"
    clinic.write_text("id,sex,y,died\n009,F,case,1\n010,M,case,1\n007,F,case,1\n008,M,control,0\n")
    text = f"{corner}\t007\t008\t009\nm1\t1.5\t2.5\t0.125\nm2\t20.25\t-3\t1000\n"
    with pytest.warns(sm.DataNotice, match="1 rows of clinic.csv have no markers"):
        table = read(tmp_path, text, markers_in_rows=True, outcome_file=clinic, include="sex")
    assert_frame_equal(table, TABLE, check_column_order=False)
    with pytest.raises(ValueError, match="lacks 1 of the 3 samples, such as '7'"):
        read(tmp_path, text.replace("007", "7"), markers_in_rows=True, outcome_file=clinic)
    with pytest.raises(ValueError, match="repeated or missing 'id'"):
        read(tmp_path, text.replace("007", "008"), markers_in_rows=True, outcome_file=clinic)


def test_text_cannot_run_as_a_formula(tmp_path):
    table = pl.DataFrame({"=head": ["=1+1", "@a", "-2+3", "\tx", "-5", "plain"], "*": [-1.5] * 6})
    write_table(table, tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv").to_dict(as_series=False)
    assert written == {"'=head": ["'=1+1", "'@a", "'-2+3", "'\tx", "-5", "plain"], "*": [-1.5] * 6}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        write_table(pl.LazyFrame({"a": ["x"]}).cast(pl.Float64), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
