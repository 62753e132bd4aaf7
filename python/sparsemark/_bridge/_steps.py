"""Fits along a path, as the crate returns them."""

import json
from dataclasses import dataclass

import numpy as np
import polars as pl

from sparsemark._types import Codes, Floats


@dataclass
class Terms:
    """What each coefficient belongs to: a column, and perhaps one of its levels."""

    columns: Codes
    level_codes: Codes
    names: list[str] | None
    levels: dict[int, list[str]]

    def __len__(self) -> int:
        return len(self.columns)

    def column(self, term: int) -> str:
        j = int(self.columns[term])
        return f"x{j}" if self.names is None else self.names[j]

    def level(self, term: int) -> str | None:
        return None if self.level_codes[term] < 0 else self.levels[int(self.columns[term])][self.level_codes[term]]

    def labels(self, terms: Codes) -> pl.Series:
        """The terms' names, such as `age` or `sex=M`."""
        used, places = np.unique(terms, return_inverse=True)
        names = [self.column(t) + ("" if self.level(t) is None else f"={self.level(t)}") for t in used.tolist()]
        return pl.Series("term", [names[at] for at in places.tolist()], dtype=pl.String)

    def by_column(self, coef: Floats, width: int) -> Floats:
        """A value for each column from one for each term, along the last axis. Of several levels, the largest."""
        if not self.levels:
            return coef
        out = np.zeros((len(coef), width))
        for output, values in zip(out, coef, strict=True):
            by_size = np.argsort(np.abs(values), kind="stable")
            output[self.columns[by_size]] = values[by_size]
        return out


@dataclass
class Step:
    """One fit of a path, as the crate needs it to give its model."""

    at: int
    intercepts: list[float]
    cutoff: float | None
    terms: Codes
    outputs: Codes
    values: Floats


@dataclass
class Steps:
    """One entry for each fit, and then `counts[i]` entries for the coefficients of fit `i`."""

    lams: Floats
    objectives: Floats
    cutoffs: Floats
    explained: Floats
    iterations: Floats
    residuals: Floats
    stops: str
    intercepts: Floats
    markers: Codes
    counts: Codes
    terms: Codes
    outputs: Codes
    values: Floats
    standardised: Floats

    def __post_init__(self) -> None:
        self.intercepts = self.intercepts.reshape(len(self.lams), -1)

    def step(self, at: int) -> Step:
        start = int(self.counts[:at].sum())
        own = slice(start, start + self.counts[at])
        cutoff = None if np.isnan(self.cutoffs[at]) else float(self.cutoffs[at])
        return Step(at, self.intercepts[at].tolist(), cutoff, self.terms[own], self.outputs[own], self.values[own])

    def owners(self) -> Codes:
        """The fit that each coefficient belongs to."""
        return np.repeat(np.arange(len(self.lams)), self.counts)

    def dense(self, terms: int) -> Floats:
        """The coefficients by fit, term and linear predictor."""
        out = np.zeros((len(self.lams), terms, self.intercepts.shape[1]))
        out[self.owners(), self.terms, self.outputs] = self.values
        return out

    def distinct(self, keys: Codes, among: np.ndarray | slice = slice(None)) -> Codes:
        """For each fit, how many different `keys` its coefficients have."""
        pairs = np.unique(self.owners()[among] * (width := int(keys.max(initial=0)) + 1) + keys[among])
        return np.bincount(pairs // width, minlength=len(self.lams))

    def evidence(self) -> dict[str, pl.Series]:
        return {
            "objective": pl.Series(self.objectives),
            "iterations": pl.Series(self.iterations).cast(pl.Int64),
            "residual": pl.Series(self.residuals),
            "stop": pl.Series(json.loads(self.stops), dtype=pl.String),
        }
