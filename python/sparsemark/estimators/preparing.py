"""A fit's rows and columns, checked against the rules for missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsemark import _core
from sparsemark._feedback._notices import notify
from sparsemark._inputs import _outcome
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import Reading
from sparsemark._inputs._sample import Arguments, Named, Sample
from sparsemark._types import Codes, Flags, Floats


@dataclass(frozen=True)
class Layout:
    """The columns that the crate reads, and their roles."""

    matrix: Matrix
    #: The columns that are covariates or modifiers.
    side: list[int] = field(default_factory=list)
    #: The columns that the settings keep out of the model, and whose cells therefore do not matter.
    left_out: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """What a fit remembers of its outcome, which is none of the rows."""

    #: How many rows each class has, or how many had the event, in words.
    counts: str = ""
    classes: NDArray[Any] = field(default_factory=lambda: np.empty(0))
    #: Whether the fit calls one of two classes by a cut-off.
    has_cutoff: bool = False
    #: The position of the case among `classes`.
    case: int = 1
    is_case_assumed: bool = False

    @property
    def positive(self) -> Any:
        return self.classes.tolist()[self.case]

    def to_last_class(self, coef: Floats) -> Floats:
        """Coefficients that point to the case, turned to point to the last class as scikit-learn's do."""
        sign = 1.0 if self.case else -1.0
        # Adding zero turns −0 into 0.
        return sign * coef + 0.0


@dataclass(frozen=True)
class Prepared:
    """A fit's arguments once they are checked."""

    arguments: Arguments
    sample: Sample
    outcome: Outcome
    #: The positions of the rows that are used, among `rows`.
    kept: Codes
    rows: int
    #: As in `Layout`.
    side: list[int]
    left_out: list[int]


@dataclass(frozen=True)
class CellRules:
    """How cells are read, and which columns are spared the checks for codes and leaks."""

    reading: Reading
    trust: bool | str | Sequence[str]
    may_have_codes: bool

    def trusted(self, matrix: Matrix) -> list[int]:
        """A name that the table lacks is passed over, since an earlier step may have screened it out."""
        if isinstance(self.trust, bool | np.bool_):
            return list(range(matrix.values.shape[1])) if self.trust else []
        names = set(map(str, np.ravel(self.trust).tolist()))
        return [j for j, name in enumerate(matrix.labels()) if name in names]

    def refuse_codes(self, layout: Layout) -> None:
        """Refuses a number such as −999 that looks like an undeclared code for missing."""
        matrix = layout.matrix
        suspects = set(range(matrix.values.shape[1])) - {*self.trusted(matrix), *layout.left_out}
        if suspects and self.may_have_codes:
            _core.refuse_codes(matrix, self.reading.json(), sorted(suspects))

    def refuse_outcome_codes(self, quantities: Named) -> None:
        for name, values in quantities.items():
            column = _outcome.to_floats(name, values)[:, None]
            self.refuse_codes(Layout(Matrix(column, [name])))

    def incomplete(self, layout: Layout) -> Flags:
        """Which rows lack a marker that the fit may use."""
        # The fit would refuse codes too, but by then the rows have other numbers.
        self.refuse_codes(layout)
        usable = np.delete(np.arange(layout.matrix.values.shape[1]), layout.left_out)
        return layout.matrix.gaps(self.reading, usable.tolist())[0]

    def sample(
        self, arguments: Arguments, layout: Layout, target: _outcome.Target, outcome: Outcome, *, impute: bool
    ) -> Sample:
        """What the crate fits."""
        matrix = layout.matrix.without_gaps(layout.left_out, self.reading)
        sample = Sample.of(arguments, matrix, target)
        sample.impute = impute
        sample.reading = self.reading.json()
        sample.trusted = self.trusted(matrix)
        sample.may_have_codes = self.may_have_codes
        sample.is_case_assumed = outcome.is_case_assumed
        return sample


def complete_rows(arguments: Arguments, lacks_marker: Flags) -> Codes:
    """The rows that `missing="drop"` keeps, with a notice if it drops any."""
    is_dropped = np.logical_or.reduce([lacks_marker, *arguments.gaps().values()])
    kept = np.flatnonzero(~is_dropped)
    rows = len(is_dropped)
    if len(kept) < rows:
        notify(f"{rows - len(kept)} of {rows} rows have a missing value and were dropped; {len(kept)} remain")
    return kept


def all_rows(arguments: Arguments) -> Codes:
    """Every row, provided that none lacks its outcome, weight, group or offset."""
    for name, is_missing in arguments.gaps().items():
        _outcome.require_complete(name, is_missing)
    return np.arange(len(arguments.markers))
