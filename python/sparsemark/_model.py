"""Fitted models: the portable part of any fit."""

import json
from collections.abc import Sequence
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from sparsemark import _core
from sparsemark._bridge import _expressions
from sparsemark._bridge._expressions import ZONES
from sparsemark._bridge._settings import pick
from sparsemark._inputs import _frames
from sparsemark._inputs._codes import without_codes
from sparsemark._inputs._frames import Matrix
from sparsemark._inputs._reading import denies_codes
from sparsemark._types import Codes, Flags, Floats, Label, Table

_ALLOWS_UNSEEN = {"error": False, "null": True}


class Predictions(NamedTuple):
    scores: list[Floats]
    means: list[Floats]
    cutoffs: Floats
    classes: Codes
    #: Positions in `ZONES`; empty for a rule with one cut-off.
    zones: Codes
    imputed: Codes | None

    def is_given(self) -> Flags:
        """Which rows have a result."""
        cutoffs = [self.cutoffs] if len(self.cutoffs) else []
        return np.asarray(~np.isnan([*self.scores, *cutoffs]).any(axis=0))


class Model:
    """A fitted model. It needs only its own columns, and finds them by name.

    Printing it gives its formula, with every step from a cell to a call and every digit.
    """

    def __init__(self, core: _core.Model, earlier_steps: Sequence[str] = ()) -> None:
        self._core = core
        #: The steps of a pipeline whose output it reads.
        self._earlier_steps = earlier_steps

    @cached_property
    def _content(self) -> dict[str, Any]:
        content: dict[str, Any] = json.loads(self._core.content())
        return content

    @property
    def method(self) -> str:
        """The method that made it."""
        return str(self._content["method"])

    @property
    def columns(self) -> list[str]:
        """The columns that it reads."""
        return [name for name, _ in self._core.inputs()]

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each categorical column."""
        return {name: levels for name, levels in self._core.inputs() if levels is not None}

    @property
    def below_limit(self) -> float | None:
        """The share of a detection limit that stands for a result such as `<0.05`."""
        return self._core.below_limit()

    @property
    def missing_values(self) -> list[str | float]:
        """The words and numbers that mean missing."""
        readings = [source["reading"] for source in self._content["inputs"]]
        return list(
            dict.fromkeys(code for each in readings for code in each["missing_numbers"] + each["missing_words"])
        )

    @property
    def labels(self) -> list[Label]:
        """A classifier's labels. Of two, the second is the case."""
        return list(self._content["output"].get("labels", []))

    @property
    def prevalence(self) -> float | None:
        """The share of cases in the population that a binary rule's `probability` is for."""
        output = self._content["output"]
        share: float | None = output.get("population") or output.get("prevalence")
        return share

    @property
    def horizon(self) -> float | None:
        """For a rule that was fitted to survival times: a case is an event by this time."""
        return self._core.horizon()

    @property
    def strata(self) -> str | None:
        """The column that picks a stratified Cox model's baseline hazard."""
        return self._core.strata()

    def predict(
        self, table: Table, *, prefix: str = "", unseen: str = "error", missing_values: Any = None
    ) -> pl.DataFrame:
        """`score` and `prediction` for each row, and `probability`, `zone`, `cutoff` or `n_imputed` where they apply.

        A row gets nulls if it lacks a column that the model does not impute, or over half of the markers. A level
        that the model has not seen is an error, or gives nulls with `unseen="null"`. What looks like a code for
        a missing value, such as −999, is an error unless `missing_values` declares it or is `[]`.
        """
        if missing_values is not None and self.columns and _frames.has_names(table):
            table = _frames.to_frame(table, self.columns)
        matrix = self._read(without_codes(table, missing_values))
        if not denies_codes(missing_values):
            self._core.refuse_codes(matrix)
        found = self._predict(matrix, allows_unseen=pick("unseen", unseen, _ALLOWS_UNSEEN))

        def column(values: Floats) -> pl.Series:
            return pl.Series(values, nan_to_null=True)

        outputs = _expressions.Outputs([*map(column, found.scores)], [*map(column, found.means)], column(found.cutoffs))
        if self.labels:
            outputs.calls = pl.Series(self.labels).gather(pl.Series(found.classes).replace(-1, None))
        if self._content["output"].get("rule_out") is not None:
            outputs.zones = pl.Series(ZONES).gather(pl.Series(found.zones).replace(-1, None))
        if found.imputed is not None:
            outputs.imputed = pl.Series(found.imputed)
        return pl.DataFrame({prefix + name: values for name, values in outputs.named(self._content).items()})

    def expr(self, prefix: str = "", *, unseen: str = "error") -> list[pl.Expr]:
        """The columns of `predict` as native Polars expressions, for `with_columns` or `select`.

        They do not look for undeclared codes such as −999, which `read_table` and `predict` refuse.
        """
        named = _expressions.outputs(self._content, allows_unseen=pick("unseen", unseen, _ALLOWS_UNSEEN))
        return [value.alias(prefix + name) for name, value in named.items()]

    def transform(self, table: Table) -> pl.DataFrame:
        """Its numeric columns after their limits, fills and logarithms: what the coefficients multiply."""
        columns = zip(self._core.inputs(), self._core.transform(self._read(table)), strict=True)
        return pl.DataFrame({name: values for (name, levels), values in columns if levels is None}, nan_to_null=True)

    def survival(self, table: Table, times: Sequence[float]) -> pl.DataFrame:
        """A Cox model's survival curves: `row`, `time` and `survival`."""
        return self._survival(self._read(table), table, times)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes versioned JSON, which `sparsemark.load` and the Rust crate read."""
        if self._earlier_steps:
            raise ValueError(
                f"this model reads {self._source()}, so alone it is another rule. Pickle the whole pipeline, or fit "
                "without those steps: sparsemark scales, logs and imputes for itself. A step that only selects "
                "columns may stay if they keep their names, as with set_output(transform='polars')"
            )
        self._core.save(path)

    def with_cutoff(self, cutoff: float) -> Self:
        """The same binary rule with one other cut-off on its score."""
        return type(self)(self._core.with_cutoff(cutoff), self._earlier_steps)

    def with_prevalence(self, prevalence: float) -> Self:
        """The same binary rule, with its `probability` for a population in which cases make up this share."""
        return type(self)(self._core.with_prevalence(prevalence), self._earlier_steps)

    def rounded(self, table: Table) -> Self:
        """The same model in the fewest digits that keep every call on these rows, and every risk within 0.005."""
        return type(self)(self._core.rounded(self._read(table)), self._earlier_steps)

    def _at_horizon(self, horizon: Any) -> Self:
        return type(self)(self._core.at_horizon(horizon), self._earlier_steps)

    def _is_same_rule(self, other: "Model") -> bool:
        """Whether both give the same scores and calls, whatever population their risks are for."""

        def rule(content: dict[str, Any]) -> tuple[Any, ...]:
            return content["inputs"], content["predictors"], content["output"].get("cutoff")

        return rule(self._content) == rule(other._content)

    def _source(self) -> str:
        return f"the output of a pipeline's earlier steps ({', '.join(self._earlier_steps)})"

    @property
    def _has_cutoff(self) -> bool:
        return self._core.has_cutoff()

    @property
    def _sign(self) -> float:
        """What makes a binary rule's score higher in cases."""
        return -1.0 if self._core.low_is_positive() else 1.0

    def _read(self, table: Table, names: Sequence[str] | None = None) -> Matrix:
        if names is None and not _frames.has_names(table):
            table = _frames.to_cells(table)
            self._core.require_width(table.shape[1])
        return _frames.select(table, {name: levels is not None for name, levels in self._core.inputs()}, names)

    def _predict(self, matrix: Matrix, *, allows_unseen: bool = False) -> Predictions:
        return Predictions(**self._core.predict(matrix, allows_unseen))

    def _predict_all(self, matrix: Matrix) -> Predictions:
        """NumPy has no null for a class, so a row without a result is refused."""
        found = self._predict(matrix)
        is_given = found.is_given()
        if is_given.all():
            return found
        remedy = "Drop those rows, or use model_.predict, which gives them nulls"
        for name, values in zip(self.columns, self._core.transform(matrix), strict=True):
            if (is_missing := np.isnan(values)).any():
                raise ValueError(
                    f"column {name!r} has {is_missing.sum()} missing values (null or NaN; first in row "
                    f"{is_missing.argmax() + 1}). {remedy}"
                )
        raise ValueError(
            f"{(~is_given).sum()} rows lack over half of the model's markers, which is too many to impute (first in "
            f"row {is_given.argmin() + 1}). {remedy}"
        )

    def _survival(self, matrix: Matrix, source: Table, times: Sequence[float]) -> pl.DataFrame:
        """`matrix` has the model's columns, and `source` any strata."""
        self._core.refuse_codes(matrix)
        if self.strata is not None and self.strata not in self.columns:
            if not _frames.has_names(source):
                raise ValueError(f"each stratum has its own curve. Give a frame with {self.strata!r}, or strata=…")
            strata = _frames.select(source, {self.strata: True}, None)
            if len(strata.values) != len(matrix.values):
                raise ValueError(f"strata has {len(strata.values)} rows and X has {len(matrix.values)}")
            matrix = matrix.after([self.strata], strata.values[:, 0])
            matrix.levels[0] = strata.levels[0]
        times, rows = [float(time) for time in times], len(matrix.values)
        curves = np.array(self._core.survival(matrix, times)).T.ravel()
        columns = {"row": np.repeat(np.arange(rows), len(times)), "time": np.tile(times, rows), "survival": curves}
        return pl.DataFrame(columns, nan_to_null=True)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._core.content() == other._core.content()

    def __hash__(self) -> int:
        return hash(self._core.content())

    def __repr__(self) -> str:
        return f"{self._core}\nits columns are {self._source()}" if self._earlier_steps else str(self._core)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


class Panel(Model):
    """A weighted sum of markers, and the cut-off at or past which a row is a case."""

    @property
    def positive(self) -> Label:
        """The label of a case."""
        return self.labels[1]

    @property
    def markers(self) -> list[str]:
        """The columns of the score, without those that only move the cut-off."""
        columns, terms = self.columns, self._content["predictors"][0]["terms"]
        return list(dict.fromkeys(columns[term["factors"][0]["input"]] for term in terms))

    @property
    def cutoff(self) -> float:
        """The cut-off on the score, or its constant if it depends on covariates."""
        return float(self._content["output"]["cutoff"]["intercept"])

    @property
    def rule_out_cutoff(self) -> float | None:
        """With a grey zone: the second cut-off, short of which a row is ruled out."""
        cutoff: float | None = self._content["output"]["rule_out"]
        return cutoff


def wrap(core: _core.Model, earlier_steps: Sequence[str] = ()) -> Model:
    return (Panel if core.is_panel() else Model)(core, earlier_steps)


def load(path: str | PathLike[str]) -> Model:
    """Reads a saved model: a `Panel` if it is a linear rule for two classes."""
    try:
        return wrap(_core.Model.load(path))
    except OSError as error:
        raise type(error)(f"cannot read the model {str(path)!r}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{str(path)!r} is {error}") from None
