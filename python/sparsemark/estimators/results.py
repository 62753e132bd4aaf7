"""What the crate returns, and the one immutable record of a fit that an estimator keeps."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sparsemark import _core
from sparsemark._bridge._steps import Steps, Terms
from sparsemark._model import Model
from sparsemark._path import Path
from sparsemark._types import Codes, Flags, Floats
from sparsemark.estimators.prediction import Inputs
from sparsemark.estimators.preparing import Outcome
from sparsemark.estimators.search import Search


@dataclass(frozen=True)
class YoudenDetails:
    smoothed_cutoff: float
    #: The covariates' own λ, if it was apart from the markers'.
    tau: float | None


@dataclass(frozen=True)
class RelaxedDetails:
    gamma: float


@dataclass(frozen=True)
class AucDetails:
    largest_raw_coefficient: float


@dataclass(frozen=True)
class PliableDetails:
    #: The term of each modifier, in the order of the linear predictors after the first.
    modifier_terms: Codes


@dataclass(frozen=True)
class CossoDetails:
    weights: Floats
    #: NaN if no ridge pilot was fitted and none was given.
    kappa: float


@dataclass(frozen=True)
class RowFlags:
    """How far each row lies from a trimmed fit."""

    residual: Floats
    outlyingness: Floats
    is_outlier: Flags


@dataclass(frozen=True)
class TrimmedDetails:
    """Rows are counted among those that the fit used."""

    raw_model: Model
    raw_lam: float
    raw_objective: float
    subset: Codes
    isolated: Codes
    limit: float
    raw: RowFlags
    reweighted: RowFlags


Details = YoudenDetails | RelaxedDetails | AucDetails | PliableDetails | CossoDetails | TrimmedDetails
D = TypeVar("D", bound=Details)


class Notice(NamedTuple):
    #: Whether it says that a solver stopped short.
    is_short: bool
    text: str


@dataclass(frozen=True)
class Result:
    """What the crate returned."""

    model: Model
    blueprint: _core.Blueprint
    chosen: Steps
    path: Steps
    terms: Terms
    search: Search
    notices: list[Notice]
    l1_ratio: float | None
    #: What only this method finds.
    details: Details | None

    def details_as(self, kind: type[D]) -> D:
        assert isinstance(self.details, kind)
        return self.details

    def is_in(self, columns: list[int]) -> Flags:
        """Which terms belong to these columns."""
        return np.isin(self.terms.columns, columns)

    def selected(self, among: Flags) -> list[str]:
        """The columns of the chosen fit that have one of these terms."""
        terms = self.chosen.terms[among[self.chosen.terms]]
        return list(dict.fromkeys(self.terms.column(term) for term in terms.tolist()))

    def by_term(self) -> Floats:
        """The chosen coefficients, by term and linear predictor."""
        return np.asarray(self.chosen.dense(len(self.terms))[0])


@dataclass(frozen=True)
class Estimates:
    """The chosen rule as the fitted attributes give it."""

    model: Model
    lam: float
    selected: list[str]
    #: By linear predictor and column of `X`. None if the score is not linear in them.
    coef: Floats | None
    intercept: Floats
    cutoff: float | None = None
    #: The covariates that move the cut-off, and the strength of their penalty.
    covariates: list[str] = field(default_factory=list)
    tau: float | None = None


@dataclass(frozen=True)
class Inner:
    """Another estimator that was fitted along the way, and the columns that it reads."""

    estimator: Any
    columns: list[str]


@dataclass(frozen=True)
class Fit:
    """Everything that `fit` learns."""

    result: Result
    estimates: Estimates
    path: Path
    inputs: Inputs
    outcome: Outcome
    #: The positions of the rows that were used, among `rows`.
    kept: Codes
    rows: int
    #: Which terms are not the penalised markers of `coefficients_`.
    is_side: Flags
    inner: Inner | None = None
    #: Which of `groups` and `sample_weight` it was given.
    row_roles: tuple[str, ...] = ()
