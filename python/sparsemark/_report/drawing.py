"""The process that draws a report's figures: pickled jobs in, one line of JSON out."""

import io
import json
import pickle
import sys
from base64 import b64encode
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from sparsemark import plot

#: The salt fixes the identifiers. The browser sets the text, so names in any script are legible.
_SETTINGS: Any = {"svg.hashsalt": "sparsemark", "svg.fonttype": "none"}
_INCHES = (5.6, 4)


def _svg(name: str, source: Any) -> str:
    figure = Figure(figsize=_INCHES, layout="constrained")
    getattr(plot, name)(source, ax=figure.subplots())
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return b64encode(svg.getvalue()).decode()


def _main() -> None:
    jobs = pickle.load(sys.stdin.buffer)
    # Undoes any matplotlibrc, and whatever the modules of the jobs set when they were imported.
    matplotlib.rcdefaults()
    matplotlib.rcParams.update(_SETTINGS)
    print("\n" + json.dumps([_svg(name, source) for name, source in jobs]))


if __name__ == "__main__":
    _main()
