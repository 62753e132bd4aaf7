"""Reported faults at the edges: written files, unusual models and keywords, and new rows."""

import json
import os
import stat
import threading
from functools import partial

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from numpy.testing import assert_allclose
from recorded import case
from running import CASES, METHODS, command, fit_file, predict_file, python
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sparsemark.files import write_table
from tables import OUTCOMES, RECIPES, awkward, by_hand

BASE = case("base")
AWKWARD = awkward().drop(OUTCOMES[1:])
NUMBERS = AWKWARD.select("case", "skewed", "normal", "capped", "zeros", "count")
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")
@pytest.mark.parametrize("writer", ["model", "table"])
def test_19_a_write_keeps_modes_links_and_pipes(writer, tmp_path):
    model = sm.GLMClassifier(lam=0.05).fit(BASE, "y").model_
    write = model.save if writer == "model" else lambda path: write_table(BASE, path)
    private, link, pipe = (tmp_path / name for name in ("private", "link", "pipe"))
    private.touch(0o600)
    link.symlink_to("private")
    write(link)
    assert link.is_symlink()
    assert stat.S_IMODE(private.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    received = []
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    write(pipe)
    reader.join(10)
    assert received == [private.read_bytes()]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "pipe", "private"]
    with pytest.raises(FileNotFoundError, match=r"cannot write '.*absent"):
        write(tmp_path / "absent" / "file")


#: The command, in a process that cannot write more than 200 bytes to a file.
SHORT_OF_SPACE = """
import resource
from sparsemark.cli import main, fitting, scoring
resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of files")
def test_19_a_failed_write_names_its_file(tmp_path):
    fit = "fit", CASES / "base.csv", "--outcome", "y", "--no-validate", "--model"
    command(*fit, tmp_path / "model.json")
    for words in (fit, ("predict", tmp_path / "model.json", fit[1], "--output")):
        [line] = python(SHORT_OF_SPACE, *words, "out", cwd=tmp_path).stderr.splitlines()
        assert "cannot write 'out'" in line
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def with_checksum(model):
    """The file of an edited model, by the checksum's definition: FNV-1a over its values."""
    state = 0xCBF29CE484222325

    def add(tag, content=b""):
        nonlocal state
        for byte in bytes([tag]) + content:
            state = (state ^ byte) * 0x100000001B3 % 2**64

    def feed(value):
        if isinstance(value, dict):
            for key in sorted(value):
                add(5, key.encode())
            value = [value[key] for key in sorted(value)]
        elif isinstance(value, list):
            add(4, len(value).to_bytes(8, "little"))
        elif isinstance(value, bool):
            add(1, bytes([value]))
        elif isinstance(value, str):
            add(3, value.encode())
        else:
            add(0) if value is None else add(2, np.float64(value).tobytes())
        for item in value if isinstance(value, list) else ():
            feed(item)

    feed(model)
    return json.dumps({"format": "sparsemark-model", "format_version": 2, "checksum": f"{state:016x}", "model": model})


def places(value):
    """Every container of a model's content, with each of its keys."""
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", ["youden-covariates", "multinomial", "cosso", "cox"])
def test_23_a_model_that_the_crate_accepts_works_in_python(name, tmp_path):
    table, path, rng = awkward(200), tmp_path / "model.json", np.random.default_rng(0)
    small = table.select("skewed", "site", "age", *OUTCOMES)
    original = json.dumps(RECIPES[name].fit(small, missing="impute").model_._content)
    path.write_text(with_checksum(json.loads(original)))
    assert sm.load(path).columns
    strange = [None, [], "", "oslo", "^a$", True, 0, 1, 2, -1, 0.5, 1e308, -1e308, 2**63]
    for _ in range(250):
        content = json.loads(original)
        options = [place for place in places(content) if not isinstance(place[1], int) or place[1] < 3]
        container, key = options[rng.integers(len(options))]
        container[key] = strange[rng.integers(len(strange))]
        path.write_text(with_checksum(content))
        try:
            model = sm.load(path)
            found = model.predict(table)
        except ValueError as error:
            assert "usable" in str(error) or "column" in str(error)  # noqa: PT017
            continue
        assert str(model)
        assert [each.meta.output_name() for each in model.expr()] == found.columns


def test_groups_may_be_a_short_list_of_distinct_words():
    groups = [f"p{row}" for row in range(40)]
    assert sm.GLMClassifier(cv=3).fit(BASE[::2], "y", groups=groups).n_rows_ == 40


@pytest.mark.parametrize("recipe", ["youden", "cutoff", "logistic", "svm", "pliable", "cosso", "trimmed", "cox"])
@pytest.mark.parametrize("value", ["x", [[1, 2]]])
def test_a_keyword_of_the_wrong_type_is_refused_in_its_own_name(recipe, value):
    table, recipe = awkward(40), RECIPES[recipe]
    # Two lists of numbers are a split.
    for name in set(recipe.make().get_params()) - {"progress", "cv" if value != "x" else ""}:
        try:
            recipe.fit(table, **{name: value})
        except (ValueError, TypeError) as error:
            said = str(error)
            assert name in said or "column" in said, (name, said)
            assert not any(word in said for word in ("f64", "invalid type", "variant", "enum")), (name, said)


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("in_cases", [0.1, 0.3])
def test_a_rare_mutation_gets_a_cutoff_without_a_warning(in_cases):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = rng.random(200) < 0.3
        table = pl.DataFrame({"y": y, "mutation": y & (rng.random(200) < in_cases), "age": rng.normal(60, 10, 200)})
        assert (
            sm.AdjustedCutoff("mutation", covariates="age").fit(table, "y").predict(table)
            == table["mutation"].to_numpy()
        ).all()


def test_a_component_may_have_any_name():
    table = BASE.rename({"m1": "^a$"})
    assert sm.plot.component(sm.CossoClassifier().fit(table, "y"), table, "^a$").lines


@pytest.mark.parametrize("name", [name for name in RECIPES if name != "ridge"])
def test_coef_lines_up_with_the_columns(name):
    fit = RECIPES[name].fit(awkward())
    is_used = np.atleast_2d(fit.coef_).any(axis=0)
    assert set(fit.feature_names_in_[is_used]) == set(fit.selected_)
    assert (SelectFromModel(fit, prefit=True, threshold=1e-300).get_support() == is_used).all()


def test_coef_of_a_wrapped_classifier_lines_up_too():
    fit = sm.AdjustedCutoff(LogisticRegression(), covariates="m1").fit(BASE, "y")
    assert_allclose(fit.coef_, np.c_[0, fit.estimator_.coef_])


def test_the_command_s_formula_has_logs_that_can_be_worked_by_hand(tmp_path):
    table = awkward(600).select("skewed", "zeros", "capped", y="case")
    table.write_csv(tmp_path / "old.csv")
    new = table.with_columns(pl.col("skewed", "zeros") - 1)
    new.write_csv(tmp_path / "new.csv")
    model, done = fit_file(tmp_path, tmp_path / "old.csv")
    assert f"log(max(skewed, {table['skewed'].min() / 2!r}))" in done.stdout
    worked = by_hand(model, new)
    assert_allclose(worked["score"] >= worked["cutoff"], predict_file(tmp_path, tmp_path / "new.csv")["prediction"])
    assert "log(" not in fit_file(tmp_path, tmp_path / "old.csv", "--transform", "none")[1].stdout
    printed = fit_file(tmp_path, tmp_path / "old.csv", "--method", "logistic", "--transform", "zeros=log")[1].stdout
    assert printed.count("log(") == printed.count("log(max(zeros") == 1


def test_a_code_in_new_rows_is_not_scored_as_a_measurement():
    fit = sm.GLMClassifier(lam=0.01).fit(NUMBERS, "case")
    coded = NUMBERS.head(20).with_columns(normal=pl.when(pl.int_range(20) == 3).then(999).otherwise("normal"))
    path = fit.path(NUMBERS, "case")
    for predict in (fit.predict, fit.predict_risk, fit.model_.predict, path.predict):
        with pytest.raises(ValueError, match=r"'normal' has 999 .* row 4\b.*missing_values"):
            predict(coded)
    with pytest.raises(ValueError, match=r"row 1\b"):
        fit.predict(coded[3:4])
    assert fit.model_.predict(coded, missing_values=[])["score"].null_count() == 0
    assert fit.model_.predict(coded, missing_values=999)["score"].is_null().arg_true().to_list() == [3]


@pytest.mark.parametrize("keywords", [{}, {"trust": True}, {"missing_values": []}], ids=str)
def test_a_saved_model_takes_the_rows_that_its_fit_took(keywords, tmp_path):
    y = np.arange(300) % 2
    x = np.random.default_rng(0).poisson(3, size=(300, 5 if keywords else 200)).astype(float)
    x[:, 0] += 5 * y
    x[3, 0] = 999
    sm.YoudenClassifier(max_markers=1, **keywords).fit(x, y).model_.save(tmp_path / "model.json")
    assert sm.load(tmp_path / "model.json").predict(x)["prediction"][3] == 1
    assert sm.evaluate(tmp_path / "model.json", x, y).n_uncalled == 0


def test_a_survival_curve_is_refused_for_a_code():
    x = np.random.default_rng(0).normal(size=(100, 1))
    fit = sm.CoxRegressor(lam=0.01).fit(x, np.c_[np.exp(-x[:, 0] + np.sin(np.arange(100))), np.ones(100)])
    with pytest.raises(ValueError, match="'x0' has -999"):
        fit.predict_survival([[-999]], [1])


def test_substitutes_refuses_an_array_of_another_width():
    x, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(ValueError, match="X has 30 features"):
        sm.substitutes(sm.YoudenClassifier(max_markers=1).fit(x[:, 20:], y), x, y)


def test_a_value_whose_size_the_training_rows_came_near_is_no_code():
    x = np.random.default_rng(0).lognormal(3, 1.5, size=(300, 2))
    fit = sm.GLMRegressor(lam=0.01).fit(x, np.log(x[:, 0]))
    assert (np.diff(fit.predict([[-99, 10], [10, 10], [999, 10]])) > 0).all()


@pytest.mark.parametrize(
    "kind",
    [sm.SVMClassifier, sm.AUCClassifier, partial(sm.GLMClassifier, penalty="lasso")],
    ids=["svm", "auc", "glm"],
)
def test_a_cap_that_one_step_of_the_path_jumps_still_gives_a_marker(kind):
    x, y = load_breast_cancer(return_X_y=True)
    assert kind(n_lam=4).path(x, y).coefs[1].astype(bool).sum() > 1
    fit = kind(n_lam=4, max_markers=1).fit(x, y)
    assert fit.path_["n_markers"].to_list() == [0, 1]
    assert_allclose(fit.coef_, kind(lam=fit.lam_).fit(x, y).coef_, atol=1e-6)


def test_a_median_that_jumps_between_two_values_is_no_shift():
    rng = np.random.default_rng(0)
    old, new = (pl.DataFrame({"flag": rng.random(200) < share}) for share in (0.45, 0.55))
    fit = sm.GLMClassifier(lam=0.01).fit(old, old["flag"].to_numpy() ^ (rng.random(200) < 0.2))
    shift = sm.evaluate(fit, new, np.arange(200) % 2 == 0).shift
    assert shift.select("training_median", "median", "shift").row(0) == (0, 1, None)
