"""Figures show the fit's own numbers, and the report keeps users' text as text."""

import io
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
import sparsemark as sm
from matplotlib.figure import Figure
from recorded import case
from running import estimate

NAMES = {"m1": "<script>alert(1)</script>$_{$", "m2": "_ENSG00000141510.18|TP53|tumor_protein_p53_variant_12"}
TABLE = case("base").rename(NAMES).with_columns(pl.col("y").replace_strict({0: "<i>$^$", 1: "<b>ill"}))


@pytest.fixture(scope="module")
def result():
    methods = {"<u>youden": sm.YoudenClassifier(max_markers=3), "logistic": sm.GLMClassifier()}
    return sm.compare(methods, TABLE, "y", positive="<b>ill", repeats=5, n_jobs=1)


def drawn(draw, *arguments):
    ax = Figure(layout="constrained").subplots()
    assert draw(*arguments, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="svg")
    return ax


def line(ax, start):
    [found] = [each for each in ax.lines if each.get_label().startswith(start)]
    return np.array(found.get_data(), dtype=float)


def test_path_and_cv_curve(result):
    fit = result["logistic"].fitted
    ax = drawn(sm.plot.path, fit)
    lams, values = line(ax, "_ENSG")
    assert values[lams == fit.lam_] == fit.coefficients_.filter(term=NAMES["m2"])["standardised"].item()
    assert any(text.get_text().endswith("variant_12") for text in ax.get_legend().get_texts())
    chosen = fit.cv_results_.filter("chosen").select("lam", "deviance").row(0)
    assert tuple(line(drawn(sm.plot.cv, fit), "chosen").ravel()) == chosen
    assert drawn(sm.plot.coefficients, fit).patches[0].get_width() == fit.coefficients_["standardised"].max()
    with pytest.raises(ValueError, match="not cross-validated"):
        drawn(sm.plot.cv, sm.GLMClassifier(lam=0.1).fit(TABLE, "y"))


def test_two_settings_give_a_heat_map():
    fit = sm.GLMClassifier(penalty="elastic_net", l1_ratio=[0.3, 1.0], n_lam=6).fit(TABLE, "y")
    cells = np.concatenate([mesh.get_array().ravel() for mesh in drawn(sm.plot.cv, fit).collections])
    assert sorted(cells) == sorted(fit.cv_results_["deviance"])


def test_figures_of_a_validation(result):
    check = result["<u>youden"]
    point = 1 - estimate(check.summary, "specificity"), estimate(check.summary, "sensitivity")
    assert line(drawn(sm.plot.roc, check), "held-out calls").ravel() == pytest.approx(point)
    ax = drawn(sm.plot.scores, check.fitted, TABLE, "y")
    assert line(ax, "cut-off")[0, 0] == check.fitted.cutoff_
    called = sum(bar.get_height() for bar in ax.patches if bar.get_center()[0] > check.fitted.cutoff_)
    assert called == (check.fitted.predict(TABLE) == "<b>ill").sum()
    assert [bar.get_width() for bar in drawn(sm.plot.selection, check).patches] == check.selection[
        "frequency"
    ].to_list()
    assert len(check.fitted.selected_) <= line(drawn(sm.plot.panel_size, check.fitted), "chosen")[0, 0] <= 3
    assert drawn(sm.plot.comparison, result).lines[0].get_xdata().tolist() == list(check.summary.row(0)[2:])
    assert drawn(sm.plot.calibration, result["logistic"]).lines[1].get_ydata().mean() == pytest.approx(0.5)
    with pytest.raises(ValueError, match="probabilities"):
        drawn(sm.plot.calibration, sm.validate(sm.SVMClassifier(lam=0.1), case("base"), "y", repeats=2))


def test_the_cut_off_of_each_level():
    table = case("by_sex")
    fit = sm.AdjustedCutoff("marker", covariates="sex").fit(table, "y")
    levels = [segment[0, 1] for segment in drawn(sm.plot.cutoff, fit, table, "y", "sex").collections[-1].get_segments()]
    assert levels == fit.predict_cutoff(pl.DataFrame({"sex": ["F", "M"], "marker": 0.0})).tolist()


def test_the_pliable_path_marks_interactions():
    fit = sm.PliableRegressor(modifiers=["z1", "z2"], n_lam=10).fit(sm.simulate.pliable(200, 6, 2).table, "y")
    crosses = sum(len(marks.get_offsets()) for marks in drawn(sm.plot.pliable_path, fit).collections)
    assert crosses == fit.path_["n_modified"].sum() > 0


def test_cosso_s_norms_and_curves():
    table = sm.simulate.additive(300, 4, noise=0.1).table
    fit = sm.CossoRegressor().fit(table, "y")
    lams, norms = line(drawn(sm.plot.norm_path, fit), "x2")
    assert norms[lams == fit.lam_] == pytest.approx(fit.components_.filter(component="x2")["norm"].item())
    x, curve = drawn(sm.plot.component, fit, table, "x2").lines[0].get_data()
    assert curve - curve.mean() == pytest.approx(np.sin(2 * np.pi * x), abs=0.2)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_flagged_rows_are_ringed(family):
    table = sm.simulate.contaminated(80, 8, family=family).table
    fit = (sm.TrimmedRegressor if family == "gaussian" else sm.TrimmedClassifier)(n_starts=50, n_lam=5).fit(table, "y")
    ringed = drawn(sm.plot.residuals, fit).collections[-1].get_offsets()[:, 0]
    assert ringed.tolist() == (np.flatnonzero(fit.outliers_) + 1).tolist()
    assert len(drawn(sm.plot.diagnostic, fit, table, "y").collections[-1].get_offsets()) == len(ringed) > 0


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_whole_and_inert(result, tmp_path):
    sm.report(result, tmp_path / "report.html", title="<em>Study")
    page, check = Page((tmp_path / "report.html").read_text("utf-8")), result["logistic"]
    assert not page.tags & {"script", "i", "b", "u", "em", "link"}
    youden = "{:.3f} ({:.3f} to {:.3f})".format(*check.summary.row(0)[1:])
    for words in (*NAMES.values(), str(check.fitted.model_), youden, "80 rows", "max_markers=3", sm.__version__):
        assert words in page.text
    assert len(page.sources) > 8
    for source in page.sources:
        svg = ElementTree.fromstring(b64decode(source.removeprefix("data:image/svg+xml;base64,")))
        assert not [part for part in svg.iter() if part.tag.endswith("script")]


def test_the_report_of_an_empty_model_is_repeatable():
    pages = [
        sm.report(sm.validate(sm.YoudenClassifier(lam=100.0), case("base"), "y", repeats=2, n_jobs=1)) for _ in "ab"
    ]
    assert pages[0] == pages[1]
    assert "undefined" in pages[0]


def test_distribution_functions_and_budgets():
    table = case("base")
    fit = sm.CossoClassifier().fit(table, "y")
    steps = sm.plot.scores(fit, table, "y", cumulative=True).lines[0]
    assert steps.get_ydata()[-1] == 1
    assert np.isin(steps.get_xdata(), fit.model_.predict(table)["score"]).all()
    assert np.array_equal(sm.plot.norm_path(fit, x="budget").lines[0].get_xdata(), fit.path_["budget"])
