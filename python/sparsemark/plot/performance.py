"""Figures of scores, calls and validated performance."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from sparsemark import _core, metrics
from sparsemark._inputs import _frames
from sparsemark._inputs._outcome import respelt
from sparsemark._inputs._sample import Arguments
from sparsemark._inputs._survival import times_of
from sparsemark._types import Column, Flags, Floats, Label, Table
from sparsemark.plot import canvas
from sparsemark.plot.canvas import BLUE, COLOURS, GREY, RED
from sparsemark.validation import Comparison, Evaluation, Validation

#: The axis of scores shows the cut-off and the rows between these quantiles, and this many such widths on each side.
_BODY = (0.2, 0.8)
_TAIL_WIDTHS = 3


class _Scored:
    """Each row's score, cut-off and class under a binary rule."""

    def __init__(self, source: Any, X: Table, y: Column) -> None:
        self.weights: Floats | None = None
        if isinstance(source, Validation | Evaluation):
            self.labels: list[Label] = source._binary().labels
            trial = source._apparent if isinstance(source, Validation) else source._trial
            table = source._said([trial])
            observed, self.scores = source._task.observed["observed"][trial.rows], table["score"].to_numpy()
            self.sign = trial.sign
            self.weights = source._task.weights_of(trial.rows)
            self.cutoffs: Floats | None = table["cutoff"].to_numpy() if "cutoff" in table else None
        else:
            if X is None or y is None:
                raise TypeError("give a Validation, or a fitted estimator or model with X and y")
            model = getattr(source, "model_", source)
            found = source._predictions(X) if model is not source else model._predict(model._read(X))
            if len(model.labels) != 2 or len(found.scores) != 1:
                raise ValueError("this figure needs a rule for two classes")
            self.labels, self.scores, self.cutoffs = model.labels, found.scores[0], found.cutoffs
            self.sign = model._sign
            if model.horizon is None:
                observed = respelt(Arguments.of(X, y).single_outcome()[1], self.labels)
            else:
                times = times_of(
                    Arguments.of(X, y).y, None if model is source else source.positive, horizon=model.horizon
                )
                observed, self.weights = _core.at_horizon(times, None)
        self.is_case: Flags = observed == self.labels[1]
        if (is_other := ~self.is_case & (observed != self.labels[0])).any():
            raise ValueError(f"row {is_other.argmax() + 1} has an outcome other than {self.labels}. Drop it")
        self.is_moving = self.cutoffs is not None and bool((self.cutoffs != self.cutoffs[0]).any())

    def margins(self) -> tuple[Floats, float | None]:
        """Scores, and the one cut-off that applies to them."""
        if self.cutoffs is None:
            return self.scores, None
        return (self.scores - self.cutoffs, 0.0) if self.is_moving else (self.scores, float(self.cutoffs[0]))

    def classes(self) -> list[tuple[Flags, str, str]]:
        parts = (~self.is_case, BLUE, "control"), (self.is_case, RED, "case")
        return [
            (rows, colour, f"{role}: {canvas.name(label)}")
            for (rows, colour, role), label in zip(parts, self.labels, strict=True)
        ]


def _mean_curve(ax: Axes, check: Validation, colour: str, label: str, *, band: bool) -> None:
    curve, found = check.roc, dict(check.summary.select("measure", "estimate").iter_rows())
    if found["auc"] is None:
        raise ValueError("a repeat failed, or none held both classes, so there is no validated curve. See failures")
    rates = curve["false_positive_rate"]
    ax.plot([0, *rates], [0, *curve["sensitivity"]], color=colour, label=f"{label} (AUC {found['auc']:.3f})")
    if band:
        limits = curve["lower"].to_numpy(), curve["upper"].to_numpy()
        ax.fill_between(rates, *limits, color=colour, alpha=0.15, linewidth=0, label=f"{100 * check.level:g}% limits")
    point = "held-out calls" if band else None
    ax.plot(1 - found["specificity"], found["sensitivity"], "o", color=colour, mec="white", label=point, clip_on=False)


def roc(source: Any, X: Table = None, y: Column = None, *, ax: Axes | None = None) -> Axes:
    """The ROC curve and its operating point: of a `Validation`, `Comparison` or `Evaluation`, or of a fit on `X`."""
    ax = canvas.axes(ax, "1 − specificity", "sensitivity")
    if isinstance(source, Comparison):
        for at, (method, check) in enumerate(source.results.items()):
            _mean_curve(ax, check, COLOURS[at % len(COLOURS)], canvas.name(method), band=False)
    else:
        scored, is_validated = _Scored(source, X, y), isinstance(source, Validation)
        values, cut = scored.margins()
        values, cut = scored.sign * values, None if cut is None else scored.sign * cut
        curve = metrics.roc_curve(scored.is_case, values, sample_weight=scored.weights)
        area = metrics.auc(scored.is_case, values, sample_weight=scored.weights)
        style: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1} if is_validated else {"color": BLUE}
        label = f"{'apparent' if is_validated else 'these rows'} (AUC {area:.3f})"
        ax.plot(curve["false_positive_rate"], curve["sensitivity"], label=label, **style)
        if is_validated:
            _mean_curve(ax, source, BLUE, "held-out", band=True)
        elif cut is not None:
            weights = np.ones(len(values)) if scored.weights is None else scored.weights
            point = [
                np.average(values[rows] >= cut, weights=weights[rows]) for rows in (~scored.is_case, scored.is_case)
            ]
            ax.plot(*point, "o", color=RED, label="at the cut-off", clip_on=False)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, linestyle=":")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    canvas.legend(ax, loc="lower right")
    return ax


def _readable_range(values: Floats, cut: float | None) -> tuple[float, float]:
    """The range of the scores, without any tail that would squeeze the rest and the cut-off into a few bars."""
    low, high = np.quantile(values, _BODY)
    if cut is not None and np.isfinite(cut):
        low, high = min(low, cut), max(high, cut)
    if low == high:
        return float(values.min()), float(values.max())
    reach = _TAIL_WIDTHS * (high - low)
    return float(max(values.min(), low - reach)), float(min(values.max(), high + reach))


def scores(source: Any, X: Table = None, y: Column = None, *, cumulative: bool = False, ax: Axes | None = None) -> Axes:
    """Each class's scores and the cut-off: of a fit on `X`, of an `Evaluation`, or of a `Validation`'s final fit.

    Far tails are gathered into the end bars. With `cumulative`, it shows the distribution functions, whose gap at the
    cut-off is the Youden index.
    """
    scored = _Scored(source, X, y)
    values, cut = scored.margins()
    # At a mean of one, the weights add up to the number of rows.
    weights = np.ones(len(values)) if scored.weights is None else scored.weights / scored.weights.mean()
    heights = "rows" if scored.weights is None else "weighted rows"
    ax = canvas.axes(
        ax,
        "score less the row's cut-off" if scored.is_moving else "score",
        "share at or below" if cumulative else heights,
    )
    low, high = _readable_range(values, cut)
    if not cumulative and (low > values.min() or high < values.max()):
        ax.set_xlabel(f"{ax.get_xlabel()}; the end bars hold the far tails")
        values = values.clip(low, high)
    edges = np.histogram_bin_edges(values, bins=int(np.clip(2 * np.sqrt(len(values)), 10, 60)))
    if cut is not None and edges[0] < cut < edges[-1]:
        # No bar lies on both sides of the cut-off.
        width = edges[1] - edges[0]
        edges = np.r_[edges[0] - width, edges] + (cut - edges[0]) % width
    for rows, colour, label in scored.classes():
        if cumulative:
            ax.ecdf(values[rows], None if scored.weights is None else weights[rows], color=colour, label=label)
        else:
            ax.hist(values[rows], edges.tolist(), weights=weights[rows], color=colour, alpha=0.55, label=label)
    if cumulative and (low > values.min() or high < values.max()):
        ax.set_xlim(low, high)
    if cut is not None and np.isfinite(cut):
        ax.axvline(cut, color="black", linestyle="--", linewidth=1, label="cut-off")
    canvas.legend(ax)
    return ax


def cutoff(fit: Any, X: Table, y: Column, covariate: str, *, ax: Axes | None = None) -> Axes:
    """A fitted estimator's scores and cut-offs against a covariate. They make a line if no other moves them."""
    scored = _Scored(fit, X, y)
    if _frames.has_names(X):
        column = _frames.to_frame(X, [covariate]).to_series()
    else:
        column = pl.Series(_frames.select(X, {covariate: False}, fit._fitted.inputs.names).values[:, 0])
    marker = getattr(fit, "estimator", None)
    ax = canvas.axes(ax, canvas.name(covariate), canvas.name(marker) if isinstance(marker, str) else "score")
    is_number, cutoffs = column.dtype.is_numeric(), np.asarray(scored.cutoffs)
    levels, codes = np.unique((column if is_number else column.cast(pl.String)).to_numpy(), return_inverse=True)
    places = column.to_numpy() if is_number else codes + np.random.default_rng(0).uniform(-0.25, 0.25, len(codes))
    for rows, colour, label in scored.classes():
        ax.scatter(places[rows], scored.scores[rows], s=12, color=colour, alpha=0.55, linewidth=0, label=label)
    by_level = np.zeros(len(levels))
    by_level[codes] = cutoffs
    if set(getattr(fit, "selected_covariates_", ())) - {covariate}:
        ax.scatter(places, cutoffs, s=14, marker="_", color="black", linewidth=1, label="each row's cut-off")
    elif is_number:
        ax.plot(levels, by_level, color="black", label="cut-off")
    else:
        ax.hlines(
            by_level, np.arange(len(levels)) - 0.35, np.arange(len(levels)) + 0.35, color="black", label="cut-off"
        )
    if not is_number:
        ax.set_xticks(range(len(levels)), [canvas.name(level) for level in levels])
    canvas.legend(ax, beside=True)
    return ax


def selection(check: Validation, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """How often the splits chose each of the commonest markers and covariates."""
    table = check.selection.drop_nulls("count").head(top)
    ax = canvas.axes(ax, "splits that chose it", "")
    ax.barh(range(table.height), table["frequency"], color=[BLUE if kept else "#C8C8C8" for kept in table["in_model"]])
    names = [name + " (covariate)" * (role == "covariate") for name, role in table.select("marker", "role").iter_rows()]
    canvas.rows(ax, names)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    keys = [Patch(color=BLUE, label="in the final model"), Patch(color="#C8C8C8", label="not in it")]
    canvas.legend(ax, keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    if not check._knows_markers:
        return canvas.note(ax, "which markers were chosen is unknown")
    return ax if names else canvas.note(ax, "no marker was chosen")


def stability(table: pl.DataFrame, *, q: float = 0.1, top: int = 20, ax: Axes | None = None) -> Axes:
    """The steadiest markers in a result of `stability`, and which have a q-value of at most `q`."""
    table = table.filter(pl.col("frequency") > 0).head(top)
    ax = canvas.axes(ax, "halves that chose it", "")
    is_found = (table["q_value"] <= q).fill_null(False)
    ax.barh(range(table.height), table["frequency"], color=[BLUE if found else "#C8C8C8" for found in is_found])
    canvas.rows(ax, table["marker"].to_list())
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    keys = [Patch(color=BLUE, label=f"q ≤ {q:g}"), Patch(color="#C8C8C8", label="the others")]
    canvas.legend(ax, keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    return ax if table.height else canvas.note(ax, "no marker was chosen")


def comparison(result: Comparison, measure: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each method's estimate and interval, over its values on the single splits."""
    known = result.summary["measure"].unique(maintain_order=True).to_list()
    if (measure := measure or known[0]) not in known:
        raise ValueError(f"measure must be one of {', '.join(known)}, not {measure!r}")
    level = next(iter(result.results.values())).level
    ax = canvas.axes(ax, f"held-out {canvas.measure(measure)}, with {100 * level:g}% interval", "")
    for at, check in enumerate(result.results.values()):
        values = check.by_repeat.filter(measure=measure, stage="final")["test"].to_numpy()
        ax.scatter(values, at + np.linspace(0.12, 0.3, len(values)), s=8, color=GREY, alpha=0.5, linewidth=0)
        for estimate, lower, upper in check.summary.filter(measure=measure).drop("measure").to_numpy():
            ax.plot([lower, upper], [at, at], color=BLUE, linewidth=2)
            ax.plot(estimate, at, "o", color=BLUE)
    canvas.rows(ax, list(result.results))
    return ax
