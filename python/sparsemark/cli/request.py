"""The options of `fit` and `compare`, as a table and estimators."""

import csv
import json
from dataclasses import dataclass, field
from typing import Any

import polars as pl

import sparsemark as sm
from sparsemark._feedback._notices import notify
from sparsemark._inputs._text import looks_numeric
from sparsemark._types import Label
from sparsemark.cli import rows
from sparsemark.cli.cohort import Cohort
from sparsemark.estimators.kinds import FLOOR_KEYWORDS

#: An outcome of whole numbers with more values than this is a quantity, unless --task says otherwise.
_MOST_CLASSES = 10
_TWO_CLASSES = ("youden", "cutoff", "svm", "auc")
_CLASSES = {
    "youden": {"classes": "YoudenClassifier", "survival": "YoudenClassifier"},
    "cutoff": {"classes": "AdjustedCutoff"},
    "logistic": {"classes": "GLMClassifier"},
    "svm": {"classes": "SVMClassifier"},
    "auc": {"classes": "AUCClassifier"},
    "linear": {"numbers": "GLMRegressor"},
    "poisson": {"numbers": "GLMRegressor"},
    "cox": {"survival": "CoxRegressor"},
    "pliable": {"classes": "PliableClassifier", "numbers": "PliableRegressor", "survival": "PliableCox"},
    "cosso": {"classes": "CossoClassifier", "numbers": "CossoRegressor", "survival": "CossoCox"},
    "trimmed": {"classes": "TrimmedClassifier", "numbers": "TrimmedRegressor"},
}


def _value(text: str) -> Any:
    """A number, list or truth value if the text is one in JSON, and otherwise the text."""
    try:
        return json.loads(text)
    except ValueError:
        return text


def _notice_if_patients(name: str, text: pl.Series) -> None:
    levels = text.n_unique()
    if max(_MOST_CLASSES, len(text) / 10) < levels < len(text) and not looks_numeric(text):
        notify(
            f"{name!r} is taken for a marker with {levels} levels. If it names patients, give it as --group, "
            "or the validated figures will be flattered"
        )


@dataclass
class Request(Cohort):
    markers: list[str]
    exclude: list[str]
    covariates: list[str]
    modifiers: list[str]
    categorical: list[str]
    max_markers: int | None
    min_specificity: float | None
    min_sensitivity: float | None
    confidence: float | None
    balance: bool
    strata: str | None
    relax: bool
    assays: tuple[str, ...]
    signs: list[str]
    lam: float | None
    penalty: str | None
    transform: list[str]
    weight: float | None
    direction: str | None
    task: str | None
    settings: tuple[str, ...]
    below_limit: str | None
    above_limit: str | None
    trust: list[str]
    cv: str | None
    repeats: int | None
    seed: int
    jobs: int | None
    baseline: list[str] = field(default_factory=list)
    permutations: int | None = None
    stability: bool = False
    substitutes: bool = False

    def folds(self) -> int | str | None:
        return int(self.cv) if self.cv and self.cv.isdecimal() else self.cv

    def labels(self) -> list[str]:
        """The columns that only name a row's subgroup or site."""
        site = [folds] if isinstance(folds := self.folds(), str) else []
        has_role = {*self.covariates, *self.modifiers, *self.baseline}
        return [name for name in dict.fromkeys(self.by + site) if name not in has_role]

    def table(self) -> pl.DataFrame:
        """The outcome, the group, the labels and the candidate columns."""
        labels = self.labels()
        others = {*self.ids(), self.group, *self.exclude, *self.covariates, *self.modifiers, *self.baseline}
        if both := set(self.outcome) & others:
            raise ValueError(f"{both.pop()!r} is the outcome, so it cannot have another role too")
        labels += [self.strata] if self.strata else []
        table = self.read(
            labels,
            categorical=self.categorical,
            include=self.covariates + self.modifiers + self.baseline,
            exclude=[name for name in self.exclude if name not in labels],
            columns=self.markers or None,
            # Only the estimator knows which columns are trusted, so it is then left to look for codes.
            missing_values=(self.missing_values or []) if self.trust else self.missing_values,
        )
        for name, dtype in zip(table.columns, table.dtypes, strict=True):
            if isinstance(dtype, pl.String) and name not in (*self.outcome, self.group, *labels):
                _notice_if_patients(name, table[name].alias(""))
        return table

    def _form(self, method: str, table: pl.DataFrame) -> str:
        forms, values = _CLASSES[method], table[self.outcome[0]]
        if len(self.outcome) in (2, 3) and method != "linear":
            form = "survival"
        elif method == "youden" or (len(forms) == 1 and method != "cox"):
            form = next(iter(forms))
        else:
            is_quantity = values.dtype.is_float() or (values.dtype.is_integer() and values.n_unique() > _MOST_CLASSES)
            form = self.task or ("numbers" if is_quantity else "classes")
        kinds = values.alias("").drop_nulls().unique().sort()
        if method in _TWO_CLASSES and form == "classes" and len(kinds) > 2:
            raise ValueError(
                f"the method {method} needs two classes, and the outcome {values.name!r} has {len(kinds)} values "
                f"({', '.join(map(repr, kinds[:6]))}{', …' * (len(kinds) > 6)}). Correct it, choose two with "
                "--positive and --negative, or use --method logistic for more classes, or linear for a quantity"
            )
        if method == "youden" and form == "survival" and self.horizon is None:
            raise ValueError("the method youden needs --horizon for a survival outcome. Give it, or use --method cox")
        if form not in forms:
            others = ", ".join(name for name, known in _CLASSES.items() if form in known)
            remedy = (
                "Give --outcome TIME,STATUS" if method == "cox" else f"Use one of {others}, in --method or --methods"
            )
            raise ValueError(f"the method {method} does not fit this outcome. {remedy}")
        return form

    def _case(self, values: pl.Series) -> Label | None:
        """The label that --positive spells, in the outcome's own type."""
        classes = rows.classes_of(values)
        labels: list[Label] = classes.labels.tolist()
        if self.positive is None:
            return None if len(labels) > 2 else labels[classes.case(None, must_be_clear=True)]
        if len(labels) > 2:
            raise ValueError(
                f"--positive is for two classes, and the outcome {values.name!r} has {len(labels)} "
                f"({classes.describe()}). Name the controls with --negative, or leave it out to fit every class"
            )
        return rows.label_for("positive", self.positive, classes)

    def _transform(self) -> str | dict[str, str] | None:
        if all("=" in rule for rule in self.transform):
            return {name: rule for name, _, rule in (each.rpartition("=") for each in self.transform)} or None
        if len(self.transform) > 1:
            raise ValueError("--transform takes one rule for all markers, or NAME=RULE for each of some")
        return self.transform[0]

    def _assays(self) -> dict[str, list[str]] | None:
        if any("=" not in assay for assay in self.assays):
            raise ValueError("--assays takes a name and its columns, such as --assays lipids=hdl,ldl")
        assays: dict[str, list[str]] = {}
        for name, _, columns in (assay.partition("=") for assay in self.assays):
            assays.setdefault(name, []).extend(next(csv.reader([columns], skipinitialspace=True), []))
        return assays or None

    def _signs(self) -> dict[str, int] | None:
        pairs = [rule.rpartition("=") for rule in self.signs]
        if any(not name or sign not in ("1", "+1", "-1") for name, _, sign in pairs):
            raise ValueError("--signs takes NAME=1 or NAME=-1 for each marker, such as --signs crp=1,albumin=-1")
        return {name: int(sign) for name, _, sign in pairs} or None

    def _keywords(self) -> dict[str, Any]:
        """The options that only some methods have."""
        if any("=" not in setting for setting in self.settings):
            raise ValueError("--set takes NAME=VALUE, such as --set cv=10")
        named = {"max_markers": self.max_markers, "lam": self.lam, "penalty": self.penalty, "weight": self.weight}
        more: dict[str, Any] = {
            "direction": self.direction,
            "modifiers": self.modifiers or None,
            "covariates": self.covariates or None,
        }
        more |= {"transform": self._transform(), "balance": self.balance or None}
        more |= {"horizon": self.horizon, "relax": self.relax or None}
        more |= {"assays": self._assays(), "signs": self._signs()}
        more |= {name: getattr(self, name) for name in FLOOR_KEYWORDS}
        pairs = (setting.split("=", 1) for setting in self.settings)
        return {k: v for k, v in (named | more).items() if v is not None} | {k: _value(v) for k, v in pairs}

    def estimators(self, methods: list[str], table: pl.DataFrame) -> dict[str, Any]:
        keywords = self._keywords()
        made = {method: self._estimator(method, table, keywords) for method in methods}
        known = [{path.rpartition("__")[2] for path in each.get_params()} for each in made.values()]
        for name in keywords:
            lacking = [method for method, names in zip(made, known, strict=True) if name not in names]
            if len(lacking) == len(made):
                raise ValueError(f"{name} is not a setting of {' or '.join(lacking)}. Leave it out")
            if lacking:
                notify(f"{name} does not apply to {' or '.join(lacking)}")
        return made

    def _estimator(self, method: str, table: pl.DataFrame, keywords: dict[str, Any]) -> Any:
        form = self._form(method, table)
        shared: dict[str, Any] = {
            "missing": self.missing,
            "below_limit": self.below_limit and _value(self.below_limit),
            "above_limit": self.above_limit and _value(self.above_limit),
            "missing_values": self.missing_values,
            "trust": self.trust or False,
            "random_state": self.seed,
            "n_jobs": self.jobs,
        }
        if form == "classes":
            shared["positive"] = self._case(table[self.outcome[0]])
        elif self.positive is not None:
            if form != "survival":
                raise ValueError("--positive names a class or an event, and this outcome is a quantity. Leave it out")
            shared["positive"] = rows.label_for("positive", self.positive, rows.classes_of(table[self.outcome[-1]]))
        estimator = getattr(sm, _CLASSES[method][form])(**shared)
        if method == "poisson":
            estimator.set_params(family="poisson")
        if method == "pliable" and not self.modifiers:
            notify("without --modifiers the pliable lasso is a plain lasso")
        if method == "cutoff":
            others = {*self.outcome, self.group, *self.covariates, *self.labels()}
            markers = [name for name in table.columns if name not in others]
            if len(markers) != 1:
                raise ValueError(
                    f"the method cutoff takes one marker, and there are {len(markers)}. Give --markers NAME"
                )
            estimator.set_params(estimator=markers[0])
        own = estimator.get_params()
        estimator.set_params(**{name: value for name, value in keywords.items() if name in own})
        if form == "classes" and "covariates" not in own and (self.covariates or self.weight is not None):
            # The classifier gives the score, and the cut-off is then fitted for these covariates and this weight.
            outer = {name: keywords[name] for name in ("covariates", "weight", "tau", "balance") if name in keywords}
            return sm.AdjustedCutoff(estimator, **outer, **shared)
        return estimator
