"""Seeded tables whose truth is known, and grids of λ. See `docs/validation.md`."""

from sparsemark.simulate.grids import lam_for_size, lam_grid, lam_max
from sparsemark.simulate.panels import correlated, panel, panel_with_covariates
from sparsemark.simulate.regressions import additive, contaminated, glm, pliable
from sparsemark.simulate.simulation import Simulation

__all__ = [
    "Simulation",
    "additive",
    "contaminated",
    "correlated",
    "glm",
    "lam_for_size",
    "lam_grid",
    "lam_max",
    "panel",
    "panel_with_covariates",
    "pliable",
]
