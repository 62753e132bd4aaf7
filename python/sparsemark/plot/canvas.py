"""What all figures share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY, GREY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#8C8C8C"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, "#000000", "#882255", "#999933", "#332288")

_LONGEST = 30
_TITLES = {
    "youden": "Youden index",
    "smoothed_youden": "smoothed Youden index",
    "weighted_youden": "weighted Youden index",
    "smoothed_weighted_youden": "smoothed weighted Youden index",
    "r2": "R²",
    "lam": "λ",
    "tau": "τ",
}


def axes(ax: Axes | None, x: str, y: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.set(xlabel=x, ylabel=y)
    return ax


def name(text: object) -> str:
    """A user's name as literal text. A long one loses its middle, since gene names often differ at the end."""
    plain = "".join(each if each.isprintable() else " " for each in str(text))
    short = plain if len(plain) <= _LONGEST else f"{plain[: _LONGEST - 12]}…{plain[-11:]}"
    return short.replace("$", r"\$")


def measure(key: str) -> str:
    return _TITLES.get(key, key.upper() if key in ("auc", "rmse", "mae", "mse", "mcc") else key.replace("_", " "))


def rows(ax: Axes, names: Sequence[object]) -> None:
    """Names down the side, from the top."""
    ax.set_yticks(range(len(names)), [name(each) for each in names], fontsize="small")
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)


def legend(ax: Axes, handles: Sequence[Any] | None = None, *, beside: bool = False, **keywords: Any) -> None:
    if beside:
        keywords |= {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    handles = ax.get_legend_handles_labels()[0] if handles is None else handles
    # Matplotlib would hide a marker whose name starts with an underscore.
    labels = [f" {handle.get_label()}" for handle in handles]
    if labels:
        ax.legend(handles, labels, frameon=False, fontsize="small", **keywords)


def note(ax: Axes, text: str) -> Axes:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", color=GREY)
    return ax
