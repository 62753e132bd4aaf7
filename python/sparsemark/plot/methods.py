"""Figures that belong to one method: the pliable lasso, COSSO, or a trimmed fit."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from sparsemark._bridge._settings import pick
from sparsemark._inputs import _frames
from sparsemark._inputs._sample import Arguments
from sparsemark._types import Column, Flags, Floats, Table
from sparsemark.estimators.pliable import MAIN
from sparsemark.plot import canvas
from sparsemark.plot.canvas import BLUE, COLOURS, GREY, RED
from sparsemark.plot.tuning import by_lam, lines

_GRID = 101
_NUMBERED = 12


def pliable_path(fit: Any, *, labelled: int = 8, ax: Axes | None = None) -> Axes:
    """A pliable lasso's main effects against λ, with a cross wherever the marker has an interaction."""
    ax, lams = (
        canvas.axes(ax, "λ (× where the effect varies with a modifier)", "standardised main effect"),
        fit.path_["lam"].to_numpy(),
    )
    table = fit.fitted_path_.coefficients
    table = table if "output" in table else table.with_columns(output=pl.lit(MAIN))
    varying = by_lam(table.filter(pl.col("output") != MAIN), lams, "term", "standardised")
    mains = {term: np.zeros(len(lams)) for term in varying} | by_lam(
        table.filter(output=MAIN), lams, "term", "standardised"
    )
    drawn = lines(ax, lams, mains, fit.lam_, labelled)
    for term, sizes in varying.items():
        ax.scatter(
            lams[sizes != 0], mains[term][sizes != 0], s=18, marker="x", linewidth=0.8, color=drawn[term].get_color()
        )
    return ax


def norm_path(fit: Any, *, x: str = "lam", labelled: int = 8, ax: Axes | None = None) -> Axes:
    """The norm of each COSSO component against λ, or against M with `x="budget"`."""
    ax = canvas.axes(ax, pick("x", x, {"lam": "λ", "budget": "budget M"}), "norm of the component")
    if fit.path_[x].has_nulls():
        raise ValueError("this fit has no budgets. Give kappa, or let it tune lam")
    curves = by_lam(fit.component_path_, fit.path_["lam"].to_numpy(), "component", "norm")
    lines(ax, fit.path_[x].to_numpy(), curves, getattr(fit, f"{x}_"), labelled)
    ax.xaxis.set_inverted(x == "lam")
    return ax


def _sweep(column: pl.Series, levels: list[str] | None) -> pl.Series:
    if levels is not None:
        return pl.Series(column.name, levels)
    values = column.alias("").cast(pl.Float64, strict=False).to_numpy()
    return pl.Series(column.name, np.linspace(np.nanmin(values), np.nanmax(values), _GRID))


def component(fit: Any, X: Table, name: str, *, ax: Axes | None = None) -> Axes:
    """One COSSO component over the range of `X`: a curve, a point for each level, or a map of an interaction."""
    model = fit.model_
    pairs = (
        [model.columns[factor["input"]] for factor in term["factors"]]
        for term in model._content["predictors"][0]["terms"]
    )
    known = {":".join(columns): columns for columns in pairs}
    if name not in known:
        raise ValueError(f"the fit has no component {name!r}, only {', '.join(map(repr, known)) or 'none'}")
    if not _frames.has_names(X):
        X = pl.DataFrame(
            _frames.to_array(X), schema=fit._fitted.inputs.names or _frames.default_names(np.shape(X)[1]), orient="row"
        )
    frame = _frames.to_frame(X, model.columns)
    sweeps = [_sweep(frame[column], model.levels.get(column)) for column in known[name]]
    places = np.indices([len(sweep) for sweep in sweeps]).reshape(len(sweeps), -1)
    # A component reads only its own columns, so any row serves for the rest.
    grid = frame[np.zeros(places.shape[1], dtype=int)].with_columns(
        sweep.alias("").gather(at).alias(sweep.name) for sweep, at in zip(sweeps, places, strict=True)
    )
    terms = zip(model._content["predictors"][0]["terms"], model._core.contributions(model._read(grid)), strict=True)
    values = np.sum(
        [each for term, each in terms if [model.columns[f["input"]] for f in term["factors"]] == known[name]], axis=0
    )
    spots = [np.arange(len(sweep)) if sweep.dtype == pl.String else sweep.to_numpy() for sweep in sweeps]
    ax = canvas.axes(
        ax, canvas.name(sweeps[0].name), canvas.name(sweeps[1].name) if sweeps[1:] else "part of the score"
    )
    if len(sweeps) == 2:
        reach = np.abs(values).max()
        mesh = ax.pcolormesh(*spots, values.reshape(len(spots[0]), -1).T, cmap="RdBu_r", vmin=-reach, vmax=reach)
        ax.figure.colorbar(mesh, ax=ax, label="part of the score")
    elif sweeps[0].dtype == pl.String:
        ax.plot(spots[0], values, "o", color=BLUE)
    else:
        ax.plot(spots[0], values, color=BLUE)
        seen = frame[name].alias("").cast(pl.Float64, strict=False).to_numpy()
        ax.plot(seen, np.full(len(seen), 0.02), "|", color=GREY, alpha=0.4, transform=ax.get_xaxis_transform())
    for axis, sweep, at in zip((ax.xaxis, ax.yaxis), sweeps, spots, strict=False):
        if sweep.dtype == pl.String:
            axis.set_ticks(at, [canvas.name(level) for level in sweep])
    return ax


def _flagged(ax: Axes, x: Floats, y: Floats, fit: Any, labels: Any = None) -> Axes:
    """The fit's rows, with the flagged ones ringed, and numbered from 1 if they are few."""
    table = fit.diagnostics_
    rows, is_outlier = table["row"].to_numpy(), table["outlier"].to_numpy()
    parts: dict[str, Flags] = {"": np.ones(len(x), dtype=bool)}
    if labels is not None:
        parts = {canvas.name(label): labels == label for label in np.unique(labels)}
    colours = [colour for colour in COLOURS if colour != RED]
    for at, (label, members) in enumerate(parts.items()):
        ax.scatter(x[members], y[members], s=12, color=colours[at % len(colours)], alpha=0.7, linewidth=0, label=label)
    ax.scatter(
        x[is_outlier], y[is_outlier], s=50, facecolor="none", edgecolor=RED, label=f"flagged ({is_outlier.sum()})"
    )
    for at in np.flatnonzero(is_outlier).tolist() if is_outlier.sum() <= _NUMBERED else ():
        ax.annotate(str(rows[at] + 1), (x[at], y[at]), xytext=(5, 3), textcoords="offset points", fontsize="x-small")
    canvas.legend(ax, beside=True)
    return ax


def _scores(fit: Any, X: Table) -> Floats:
    """The linear predictors of the rows that the fit used, by row."""
    if (rows := len(table := _frames.to_frame(X) if _frames.has_names(X) else _frames.to_array(X))) != len(
        fit.outliers_
    ):
        raise ValueError(
            f"X has {rows} rows and the fit had {len(fit.outliers_)}. Give the table that it was fitted to"
        )
    return np.column_stack(fit._predictions(table[fit.diagnostics_["row"].to_numpy()]).scores)


def residuals(fit: Any, X: Table = None, *, ax: Axes | None = None) -> Axes:
    """A trimmed fit's residuals, or losses for classes, against the row number; with `X`, against the fitted score."""
    table = fit.diagnostics_
    x = table["row"].to_numpy() + 1 if X is None else _scores(fit, X).max(axis=1)
    ax = canvas.axes(ax, "row" if X is None else "fitted score", "loss" if hasattr(fit, "classes_") else "residual")
    ax.axhline(0, color=GREY, linewidth=0.6)
    return _flagged(ax, x, table["residual"].to_numpy(), fit)


def diagnostic(fit: Any, X: Table, y: Column, *, ax: Axes | None = None) -> Axes:
    """A trimmed fit's outcome against its score; for more than two classes, the scores' two principal components."""
    scores = _scores(fit, X)
    name, observed = Arguments.of(X, y).single_outcome()
    observed = observed[fit.diagnostics_["row"].to_numpy()]
    if scores.shape[1] > 1:
        centred = scores - scores[~fit.diagnostics_["outlier"].to_numpy()].mean(axis=0)
        first, second = (centred @ np.linalg.svd(centred, full_matrices=False)[2][:2].T).T
        return _flagged(
            canvas.axes(ax, "scores: first component", "scores: second component"), first, second, fit, observed
        )
    if not hasattr(fit, "classes_"):
        ax = canvas.axes(ax, "fitted", canvas.name(name))
        ax.axline((scores.mean(), scores.mean()), slope=1, color=GREY, linewidth=0.6)
        return _flagged(ax, scores[:, 0], observed.astype(float), fit)
    ax, jitter = (
        canvas.axes(ax, "score (log-odds)", canvas.name(name)),
        np.random.default_rng(0).uniform(-0.1, 0.1, len(scores)),
    )
    ax.set_yticks([0, 1], [canvas.name(label) for label in fit.model_.labels])
    return _flagged(ax, scores[:, 0], (observed == fit.positive_) + jitter, fit)
