"""Figures of predicted risks, risk groups and subgroups."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sparsemark import metrics
from sparsemark.plot import canvas
from sparsemark.plot.canvas import BLUE, GREY, ORANGE, RED
from sparsemark.validation import Evaluation, Validation

#: A bin of risks has at least this many rows.
_LEAST_ROWS = 5
#: Under this prevalence, nearly all risks would lie on the axes unless those are logarithmic.
_RARE = 0.05
#: Numbers at risk stand under about this many times.
_TIMES_MARKED = 6


def _require_risks(check: Validation | Evaluation) -> None:
    if not check._gives("probability"):
        raise ValueError(
            "this figure needs a rule for two classes that gives probabilities. At a fixed lam, fit with cv=5"
        )


def calibration(check: Validation | Evaluation, *, bins: int = 10, ax: Axes | None = None) -> Axes:
    """The share of cases against the risk of unseen rows, in bins of equal size, with any weights or prevalence."""
    _require_risks(check)
    ax = canvas.axes(ax, "predicted risk", "share of cases")
    task = check._binary()
    weights = check._weights()
    counted = check.predictions.filter(pl.col("row").is_in(check._kept[weights > 0].tolist()))
    by_row = counted.group_by("row").agg(pl.col("probability").mean()).sort("probability", "row")
    rows = np.searchsorted(check._kept, by_row["row"].to_numpy())
    risks, is_case, weights = by_row["probability"].to_numpy(), task.is_case[rows], weights[rows]
    parts = np.array_split(np.arange(len(risks)), max(1, min(bins, len(risks) // _LEAST_ROWS)))
    tables = [metrics.evaluate(np.ones(len(own), int), is_case[own], 0.5, sample_weight=weights[own]) for own in parts]
    shares = pl.concat(table.filter(measure="sensitivity") for table in tables).drop("measure").to_numpy().T
    if check.prevalence is not None:
        # Weighting the cases multiplies every bin's odds, and its limits, alike.
        own = np.average(is_case, weights=weights)
        ratio = check.prevalence / (1 - check.prevalence) * (1 - own) / own
        shares = ratio * shares / (ratio * shares + 1 - shares)
        weights = np.where(is_case, ratio * weights, weights)
    share, lower, upper = shares
    means = [np.average(risks[own], weights=weights[own]) for own in parts]
    least = 0.0
    if check.prevalence is not None and check.prevalence < _RARE:
        least = max(min(means) / 2, check.prevalence**3)
        share, lower = np.maximum(share, least), np.maximum(lower, least)
        ax.set(xscale="log", yscale="log")
    ax.plot([least, 1], [least, 1], color=GREY, linewidth=0.8, linestyle=":")
    reach = np.maximum([share - lower, upper - share], 0)
    ax.errorbar(means, share, reach, fmt="o-", color=BLUE, elinewidth=0.8, clip_on=False)
    ax.set(xlim=(least, 1), ylim=(least, 1), aspect="equal")
    return ax


def decision_curve(check: Validation | Evaluation, *, ax: Axes | None = None) -> Axes:
    """The net benefit of acting on the risks of unseen rows, beside treating everyone and nobody."""
    _require_risks(check)
    curve = check.net_benefit
    ax = canvas.axes(ax, "risk at which to treat", "net benefit")
    ax.plot(curve["threshold"], curve["net_benefit"], color=BLUE, label="by the rule's risk")
    ax.plot(curve["threshold"], curve["treat_all"], color=GREY, label="treat everyone")
    ax.axhline(0, color="black", linewidth=0.8, label="treat nobody")
    if (top := curve.select(pl.max_horizontal("net_benefit", "treat_all").max()).item()) > 0:
        ax.set_ylim(-0.15 * top, 1.1 * top)
    ax.set_xlim(left=0)
    canvas.legend(ax, loc="upper right")
    return ax


def survival(check: Validation | Evaluation, *, ax: Axes | None = None) -> Axes:
    """At a horizon: Kaplan–Meier curves of the risk groups of unseen rows, over their numbers at risk."""
    curves = check.survival_curves
    ax = canvas.axes(ax, "time", "share without the event")
    groups = curves.partition_by("group", as_dict=True)
    end = curves["time"][-1]
    ticks = [tick for tick in MaxNLocator(_TIMES_MARKED).tick_values(0, end) if tick <= end]
    lines = [[f"{tick:g}"] for tick in ticks]
    for ((group,), own), colour in zip(
        groups.items(), (BLUE, ORANGE, RED) if len(groups) > 2 else (BLUE, RED), strict=False
    ):
        ax.step(own["time"], own["survival"].to_numpy(), where="post", color=colour, label=str(group).replace("_", " "))
        for line, count in zip(lines, check._survival_at(ticks).filter(group=group)["at_risk"], strict=True):
            line.append(f"{count:.0f}")
    ax.axvline(check.horizon or 0, color=GREY, linewidth=0.8, linestyle="--", label="horizon")
    ax.set_xticks(ticks, ["\n".join(line) for line in lines])
    names = " and ".join(str(group).replace("_", " ") for (group,) in groups)
    ax.set(xlim=(0, end), ylim=(0, 1.02), xlabel=f"time, over the numbers at risk: {names}")
    canvas.legend(ax, loc="lower left")
    return ax


def subgroups(check: Validation | Evaluation, *, ax: Axes | None = None) -> Axes:
    """Sensitivity and specificity within each subgroup, with limits; or for another outcome, its first measure."""
    table = check.by_subgroup.drop_nulls("estimate")
    if table.is_empty():
        raise ValueError("this figure needs subgroups. Pass by=…")
    measures = ["sensitivity", "specificity"] if check.positive is not None else [table["measure"][0]]
    keys = table.select("by", "subgroup").unique(maintain_order=True).with_row_index("place")
    ax = canvas.axes(ax, f"estimate, with {100 * check.level:g}% interval", "")
    for measure, colour, shift in zip(measures, (RED, BLUE), (-0.12, 0.12), strict=False):
        own = table.filter(measure=measure).join(keys, on=["by", "subgroup"])
        heights = own["place"].to_numpy() + shift * (len(measures) - 1)
        ax.hlines(heights, own["lower"].to_numpy(), own["upper"].to_numpy(), color=colour)
        ax.plot(own["estimate"], heights, "o", color=colour, label=canvas.measure(measure), clip_on=False)
    canvas.rows(ax, [f"{by}: {name}" for _, by, name in keys.rows()])
    canvas.legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=2)
    return ax
