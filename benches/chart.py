"""Draws the README's chart from the times that speed.py kept: `python chart.py target/speed.jsonl docs/speed.svg`."""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

GROUPS = {
    "Youden panel, lasso": "Youden lasso",
    "Youden panel, default": "Youden default",
    "Youden panel, at most 5 markers": "Youden max_markers",
    "GLM cross-validation": "GLM CV",
    "GLM path": "GLM path",
}


def main(source, target):
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    ax = figure.subplots()
    for place, prefix in enumerate(GROUPS.values()):
        own = [row for row in rows if row["work"].startswith(prefix)]
        heights = [place + 0.1 * (at % 5 - 2) for at in range(len(own))]
        ax.scatter([row["ratio"] for row in own], heights, s=24, color="#0072B2", alpha=0.75, linewidth=0)
    ax.axvline(1, color="black", linewidth=1)
    ax.set_xscale("log")
    ax.set_xticks(ticks := [1, 2, 4, 10, 30, 100], [f"{tick}×" for tick in ticks])
    ax.set_yticks(range(len(GROUPS)), GROUPS)
    ax.invert_yaxis()
    ax.set_xlabel("Speed over the fastest of glmnet, adelie, skglm and scikit-learn; a dot for each table", loc="right")
    ax.grid(axis="x", color="#E0E0E0")
    ax.set_axisbelow(True)
    ax.spines[["top", "right", "left"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "sparsemark"}):
        figure.savefig(target, metadata={"Date": None} if target.suffix == ".svg" else None)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
