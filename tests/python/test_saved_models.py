"""The files in `tests/models` must open in every later release. Never write them again."""

import pickle

import polars as pl
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import TESTS, case, read

FOLDER = TESTS / "models" / "v1"


@pytest.mark.parametrize(
    "path", sorted(FOLDER.parent.glob("*/*.json")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_saved_model_gives_the_results_that_it_gave(path):
    model, rows, expected = sm.load(path), read(path.with_name("rows.csv")), read(path.with_suffix(".csv"))
    assert_frame_equal(model.predict(rows), expected, rel_tol=1e-12)
    assert_frame_equal(rows.lazy().select(model.expr()).collect(), expected, rel_tol=1e-9)
    assert pickle.loads(pickle.dumps(model)) == model


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace('"m1"', '"m3"'), "edited"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "Upgrade"),
        (lambda text: "[1, 2]", "format"),
    ],
)
def test_a_damaged_file_names_itself_and_the_cause(damage, cause, tmp_path):
    (tmp_path / "bad.json").write_text(damage((FOLDER / "youden.json").read_text()))
    with pytest.raises(ValueError, match=f"bad.json.*{cause}"):
        sm.load(tmp_path / "bad.json")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match="limit of 256 MiB"):
        sm.load(tmp_path / "huge.json")


def test_a_new_cutoff_changes_the_calls_and_nothing_else():
    table = case("base")
    panel = sm.YoudenClassifier().fit(table, "y").model_
    called = panel.with_cutoff(float("inf")).predict(table)
    assert called.equals(panel.predict(table).with_columns(prediction=pl.lit(0, pl.Int64)))


def test_a_saved_model_keeps_the_codes_that_it_refuses():
    folder = FOLDER.with_name("v4")
    with pytest.raises(ValueError, match="'b' has -999"):
        sm.load(folder / "codes.json").predict(read(folder / "rows.csv").with_columns(b=-999.0))
