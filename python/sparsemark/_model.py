"""Fitted models: the portable part of any fit."""

import json
from collections.abc import Sequence
from functools import cached_property
from html import escape
from os import PathLike
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from sparsemark import _core, _expressions, _frames
from sparsemark._frames import Matrix
from sparsemark._settings import pick
from sparsemark._types import Codes, Floats, Label, Table


class Predictions(NamedTuple):
    scores: list[Floats]
    means: list[Floats]
    cutoffs: Floats
    classes: Codes


class Model:
    """A fitted model. It needs only its own columns, and finds them by name.

    Printing it gives its formula in the data's units, with every digit.
    """

    def __init__(self, core: _core.Model) -> None:
        self._core = core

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
        return [name for name, *_ in self._core.inputs()]

    @property
    def levels(self) -> dict[str, list[str]]:
        """The levels of each categorical column."""
        return {name: levels for name, levels, _ in self._core.inputs() if levels is not None}

    @property
    def below_limit(self) -> float | None:
        """The share of a detection limit that stands for a result such as `<0.05`."""
        return self._core.below_limit()

    @property
    def labels(self) -> list[Label]:
        """A classifier's labels. Of two, the second is the case."""
        return list(self._content["output"].get("labels", []))

    def predict(self, table: Table, *, prefix: str = "", unseen: str = "error") -> pl.DataFrame:
        """`score` and `prediction` for each row, and `probability` or `cutoff` where they apply.

        A row that lacks one of the model's columns gets nulls. A level that the model has not seen is an
        error, or gives nulls with `unseen="null"`.
        """
        matrix = self._read(table)
        if pick("unseen", unseen, {"error": False, "null": True}):
            matrix = self._without_unseen(matrix)
        scores, means, cutoffs, classes = self._predict(matrix)
        calls = pl.Series(self.labels).gather(pl.Series(classes).replace(-1, None)) if self.labels else None

        def column(values: Floats) -> pl.Series:
            return pl.Series(values, nan_to_null=True)

        named = _expressions.name_outputs(
            self._content, [*map(column, scores)], [*map(column, means)], column(cutoffs), calls
        )
        return pl.DataFrame({prefix + name: values for name, values in named.items()})

    def expr(self, prefix: str = "", *, unseen: str = "error") -> list[pl.Expr]:
        """The columns of `predict` as native Polars expressions, for `with_columns` or `select`."""
        named = _expressions.outputs(self._content, strict=pick("unseen", unseen, {"error": True, "null": False}))
        return [value.alias(prefix + name) for name, value in named.items()]

    def survival(self, table: Table, times: Sequence[float]) -> pl.DataFrame:
        """A Cox model's survival curves: `row`, `time` and `survival`."""
        return self._survival(self._read(table), times)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes versioned JSON, which `sparsemark.load` and the Rust crate read."""
        self._core.save(path)

    def with_cutoff(self, cutoff: float) -> Self:
        """The same binary rule with another cut-off on its score."""
        return type(self)(self._core.with_cutoff(cutoff))

    def _read(self, table: Table, names: Sequence[str] | None = None) -> Matrix:
        is_categorical = {name: levels is not None for name, levels, _ in self._core.inputs()}
        return _frames.select(table, is_categorical, self.below_limit, names)

    def _predict(self, matrix: Matrix) -> Predictions:
        return Predictions(*self._core.predict(matrix))

    def _survival(self, matrix: Matrix, times: Sequence[float]) -> pl.DataFrame:
        times, rows = [float(time) for time in times], len(matrix.values)
        curves = np.array(self._core.survival(matrix, times)).T.ravel()
        columns = {"row": np.repeat(np.arange(rows), len(times)), "time": np.tile(times, rows), "survival": curves}
        return pl.DataFrame(columns, nan_to_null=True)

    def _without_unseen(self, matrix: Matrix) -> Matrix:
        values, known = np.array(matrix.values), self.levels
        for j, found in matrix.levels.items():
            unseen = [code for code, level in enumerate(found) if level not in known[matrix.labels()[j]]]
            values[np.isin(values[:, j], unseen), j] = np.nan
        return Matrix(values, matrix.names, matrix.levels)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self._core.content() == other._core.content()

    def __hash__(self) -> int:
        return hash(self._core.content())

    def __repr__(self) -> str:
        return str(self._core)

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


class Panel(Model):
    """A weighted sum of markers, and the cut-off at or above which a row is a case."""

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


def wrap(core: _core.Model) -> Model:
    return Panel(core) if core.is_panel() else Model(core)


def load(path: str | PathLike[str]) -> Model:
    """Reads a saved model: a `Panel` if it is a linear rule for two classes."""
    try:
        return wrap(_core.Model.load(path))
    except OSError as error:
        raise type(error)(f"cannot read the model {str(path)!r}: {error}") from None
    except ValueError as error:
        raise ValueError(f"{str(path)!r} is {error}") from None
