"""Figures. Each function draws on `ax`, or on a new figure, and returns the `Axes`. See `docs/plots.md`."""

from sparsemark.plot.methods import component, diagnostic, norm_path, pliable_path, residuals
from sparsemark.plot.performance import comparison, cutoff, roc, scores, selection, stability
from sparsemark.plot.risk import calibration, decision_curve, subgroups, survival
from sparsemark.plot.tuning import coefficients, cv, panel_size, path

__all__ = [
    "calibration",
    "coefficients",
    "comparison",
    "component",
    "cutoff",
    "cv",
    "decision_curve",
    "diagnostic",
    "norm_path",
    "panel_size",
    "path",
    "pliable_path",
    "residuals",
    "roc",
    "scores",
    "selection",
    "stability",
    "subgroups",
    "survival",
]
