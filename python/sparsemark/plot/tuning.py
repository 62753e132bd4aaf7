"""Figures of a fit: its path, its tuning and its coefficients."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sparsemark._path import Path
from sparsemark._types import Floats
from sparsemark.plot import canvas
from sparsemark.plot.canvas import BLUE, COLOURS, GREY, RED

_SETTINGS = ("lam", "tau", "l1_ratio", "alpha")


def _terms(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(term=pl.format("{} ({})", "term", "output")) if "output" in table else table


def lam_axis(ax: Axes, lams: Floats) -> None:
    """From the sparsest model on the left."""
    if (lams > 0).all():
        ax.set_xscale("log")
    elif (lams > 0).any():
        ax.set_xscale("symlog", linthresh=lams[lams > 0].min())
    ax.xaxis.set_inverted(True)


def lines(
    ax: Axes, lams: Floats, curves: dict[str, Floats], chosen: float | None, labelled: int, *, by_size: bool = False
) -> dict[str, Any]:
    """Curves against λ, or size. Those that are largest at the chosen one, or at the last, are coloured and named."""
    at = -1 if chosen is None else int(np.abs(lams - chosen).argmin())
    order = sorted(curves, key=lambda term: (-abs(curves[term][at]), -np.abs(curves[term]).max()))
    drawn, dots = {}, "o" if len(lams) == 1 else None
    for rank, term in enumerate(order):
        style: dict[str, Any] = {"color": COLOURS[rank % len(COLOURS)], "linewidth": 1.6, "zorder": 3}
        style = style if rank < labelled else {"color": "#C8C8C8", "linewidth": 0.7}
        [drawn[term]] = ax.plot(lams, curves[term], label=canvas.name(term), marker=dots, **style)
    label = "chosen size" if by_size else "chosen λ"
    marks = [] if chosen is None else [ax.axvline(chosen, color=GREY, linestyle="--", linewidth=1, label=label)]
    if by_size:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        lam_axis(ax, lams)
    canvas.legend(ax, [*list(drawn.values())[:labelled], *marks], beside=True)
    return drawn


def by_lam(table: pl.DataFrame, lams: Floats, key: str, value: str) -> dict[str, Floats]:
    """A curve over `lams` for each `key` of a long table, which leaves out zeros."""
    curves: dict[str, Floats] = {}
    places = {lam: at for at, lam in enumerate(lams.tolist())}
    for lam, term, size in table.select("lam", key, value).iter_rows():
        curves.setdefault(term, np.zeros(len(lams)))[places[lam]] = size
    return curves


def path(fit: Any, *, labelled: int = 8, ax: Axes | None = None) -> Axes:
    """Standardised coefficients against λ, or size after the subset search, for a fitted estimator or a `Path`."""
    traced = fit if isinstance(fit, Path) else fit.fitted_path_
    table, by_size = _terms(traced.coefficients), traced._is_by_size
    places, chosen = traced.lams, None if fit is traced else fit.lam_
    if by_size:
        table = table.with_columns(lam=pl.col("n_markers").cast(pl.Float64))
        places = traced.summary["n_markers"].unique(maintain_order=True).cast(pl.Float64).to_numpy()
        chosen = None if fit is traced else len(fit.selected_)
    ax = canvas.axes(ax, "markers" if by_size else "λ", "standardised coefficient")
    lines(ax, places, by_lam(table, places, "term", "standardised"), chosen, labelled, by_size=by_size)
    ax.axhline(0, color="black", linewidth=0.6)
    return ax


def _measure(table: pl.DataFrame, asked: str | None) -> str:
    known = [name for name in table.columns if f"{name}_se" in table]
    if table.is_empty() or not known:
        raise ValueError("this fit was not cross-validated. Leave lam unset, or give it a list")
    if asked is not None and asked not in known:
        raise ValueError(f"the fit has no measure {asked!r}, only {', '.join(known)}. Add it to scoring")
    return asked or known[0]


def _curve(ax: Axes, table: pl.DataFrame, x: str, measure: str) -> None:
    places, means, errors = (table[name].to_numpy() for name in (x, measure, f"{measure}_se"))
    ax.fill_between(
        places, means - errors, means + errors, color=BLUE, alpha=0.15, linewidth=0, label="± 1 standard error"
    )
    ax.plot(places, means, color=BLUE, marker=".")
    # A panel stays the best for every larger allowance.
    chosen = table.filter("chosen").head(1)
    ax.plot(chosen[x], chosen[measure], "o", color=RED, label="chosen")
    canvas.legend(ax)


def cv(fit: Any, measure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The cross-validated measure against λ, or a heat map if two settings were tuned over a grid.

    These values chose the model, so they flatter it.
    """
    table = fit.cv_results_
    measure = _measure(table, measure)
    title = f"cross-validated {canvas.measure(measure)}"
    if "max_markers" in table:
        return panel_size(fit, measure, ax=ax)
    known = [name for name in _SETTINGS if name in table]
    x, *others = [name for name in known if table[name].n_unique() > 1] or known
    if others:
        best = table.filter("chosen").row(0, named=True)
        if (table.group_by(others[0]).len()["len"] > 1).sum() > 1:
            return _heat_map(
                canvas.axes(ax, canvas.measure(x), canvas.measure(others[0])), table, x, others[0], measure
            )
        table = table.filter(pl.col(others[0]) == best[others[0]])
    ax = canvas.axes(ax, canvas.measure(x), title)
    _curve(ax, table.sort(x), x, measure)
    if x in ("lam", "tau"):
        lam_axis(ax, table[x].to_numpy())
    return ax


def _heat_map(ax: Axes, table: pl.DataFrame, x: str, y: str, measure: str) -> Axes:
    """Each row may have its own grid of λ, so each is drawn on its own."""
    table = (
        table.unique([x, y], keep="last", maintain_order=True)
        .vstack(table.filter("chosen"))
        .unique([x, y], keep="last")
    )
    levels, values = table[y].unique().sort().to_list(), table[measure].to_numpy()
    floor = np.min(table[x].filter(table[x] > 0).to_numpy()) / 2
    # The worst cells would use up the colours that should tell the good ones apart.
    is_loss = table.filter("chosen")[measure][0] < np.nanmean(values)
    low, high = np.nanquantile(values, [0, 0.6] if is_loss else [0.4, 1])
    for at, level in enumerate(levels):
        row = table.filter(pl.col(y) == level).sort(x)
        logs = np.log(row[x].to_numpy().clip(floor))
        steps = np.diff(logs) / 2 if len(logs) > 1 else np.array([0.1])
        edges = np.exp(np.r_[logs[0] - steps[0], logs[:-1] + steps[: len(logs) - 1], logs[-1] + steps[-1]])
        mesh = ax.pcolormesh(edges, [at - 0.5, at + 0.5], row[measure].to_numpy()[None], vmin=low, vmax=high)
        ax.plot(np.exp(logs[row["chosen"].to_numpy()]), [at] * int(row["chosen"].sum()), "o", color=RED, mec="white")
    step = -(-len(levels) // 12)
    ax.set_yticks(range(0, len(levels), step), [f"{level:.3g}" for level in levels[::step]])
    lam_axis(ax, np.array([floor]))
    ax.figure.colorbar(
        mesh, ax=ax, extend="max" if is_loss else "min", label=f"cross-validated {canvas.measure(measure)}"
    )
    return ax


def panel_size(fit: Any, measure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """What each further marker buys: the cross-validated measure against the size of the panel."""
    table = getattr(fit, "size_results_", None)
    if table is None:
        # Of the fits of one size, the chosen one or else the least shrunk.
        table = fit.cv_results_.sort("chosen", maintain_order=True).unique("n_markers", keep="last").sort("n_markers")
    measure, x = _measure(table, measure), "max_markers" if "max_markers" in table else "n_markers"
    ax = canvas.axes(
        ax, "markers allowed" if x == "max_markers" else "markers", f"cross-validated {canvas.measure(measure)}"
    )
    _curve(ax, table, x, measure)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return ax


def coefficients(fit: Any, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """The largest standardised coefficients."""
    table = _terms(fit.coefficients_).sort(pl.col("standardised").abs(), descending=True).head(top)
    ax, values = canvas.axes(ax, "standardised coefficient", ""), table["standardised"].to_list()
    ax.barh(range(len(values)), values, color=[RED if value > 0 else BLUE for value in values])
    ax.axvline(0, color="black", linewidth=0.6)
    canvas.rows(ax, table["term"].to_list())
    return ax if values else canvas.note(ax, "no marker was chosen")
