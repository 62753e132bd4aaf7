"""How each kind of outcome is predicted and measured."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from sparsemark import _core
from sparsemark._bridge import _settings
from sparsemark._bridge._expressions import ZONES
from sparsemark._inputs import _outcome, _spelling, _survival
from sparsemark._inputs._sample import Arguments
from sparsemark._inputs._times import Times
from sparsemark._types import Codes, Flags, Floats, Label, Table
from sparsemark.estimators.base import Estimator
from sparsemark.estimators.foreign import case_scores
from sparsemark.estimators.kinds import Classifier
from sparsemark.estimators.nesting import last_step
from sparsemark.estimators.survival import Survival
from sparsemark.validation.locked import Locked

Columns = dict[str, NDArray[Any]]
Measures = dict[str, float | None]

#: The false-positive rates at which ROC curves are recorded.
RATES: list[float] = np.linspace(0, 1, 21).tolist()
#: These can be undefined or wild on one split, so they come from all held-out calls together.
POOLED = (
    *("ppv", "npv", "fdr", "mcc", "positive_likelihood_ratio", "negative_likelihood_ratio"),
    *("calibration_slope", "calibration_intercept"),
)
#: Recipes are compared by the first of these that the outcome has. Each is steadier than a measure of calls.
STEADIEST = ("auc", "concordance", "r2", "balanced_accuracy")
#: What calling every row or none would score. It is a constant, and no estimate.
TRIVIAL = "trivial_weighted_youden"
#: Two classes have these too, at a weight other than ½.
WEIGHTED = ("weighted_youden", TRIVIAL)


@dataclass
class Said:
    """What one fit said of some rows, as the crate measures it. Each outcome uses only the fields that concern it."""

    rows: Codes
    scores: Floats = field(default_factory=lambda: np.empty(0))
    #: The position of each call among the labels.
    calls: Codes = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    means: list[Floats] = field(default_factory=list)
    is_ruled_out: Flags = field(default_factory=lambda: np.empty(0, dtype=bool))
    #: What the same fit measured on its own training rows.
    apparent: dict[str, float] = field(default_factory=dict)


@dataclass
class Task(ABC):
    """The outcome of every row of a study."""

    observed: Columns
    target: _outcome.Target
    #: Each row's `sample_weight`, which is above zero.
    weights: Floats | None
    #: How many rows each class has, or how many had the event, in words.
    counts: str
    groups: Codes | None = field(default=None, kw_only=True)
    #: The settings of the crate's `Assessment` that the user chose.
    asked: dict[str, Any] = field(default_factory=dict, kw_only=True)

    def ask(self, prevalence: float | None, estimators: list[Any], *, counts_rows: bool = False) -> None:
        """Sets what is measured. A floor on specificity that all estimators share adds the partial AUC above it."""
        lasts = [last_step(estimator)[1] for estimator in estimators]
        floors = set(map(_floor_of, lasts))
        floor = floors.pop() if len(floors) == 1 else None
        self.asked = {"prevalence": prevalence, "min_specificity": floor, "counts_rows": counts_rows}
        if prevalence is not None and not (isinstance(prevalence, Real) and 0 < prevalence < 1):
            raise ValueError(f"prevalence must be between 0 and 1, such as 0.01, not {prevalence!r}")
        if prevalence is not None and not isinstance(self, Binary):
            raise ValueError("prevalence is for an outcome of two classes. Leave it out")

    def measured_weights(self) -> Floats | None:
        """What each row counts for in a measure."""
        return self.weights

    def weights_of(self, rows: Codes) -> Floats | None:
        weights = self.measured_weights()
        return None if weights is None else weights[rows]

    def shown(self, rows: Codes) -> dict[str, Any]:
        """What was observed of these rows, for a table of predictions."""
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return weights | {name: values[rows] for name, values in self.observed.items()}

    def assessment(self) -> dict[str, Any]:
        """What the crate measures, beyond what the kind of outcome settles."""
        return self.asked

    def measure(self, said: Said) -> Measures:
        return dict(_core.measures(self, _settings.to_json(self.assessment()), said))

    @abstractmethod
    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        """What a fitted estimator, which is not a pipeline, says of each row."""

    @abstractmethod
    def said(self, rows: Codes, found: Columns) -> Said:
        """What `predict` found for these rows."""


@dataclass
class Binary(Task):
    #: The control's label, then the case's.
    labels: list[Label]
    weight: float
    #: That of the rows which another library's classifier learnt its risks from, if it is known.
    training_prevalence: float | None = None
    is_case: Flags = field(init=False)

    def __post_init__(self) -> None:
        self.is_case = self.observed["observed"] == self.labels[1]

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        if isinstance(fitted, Locked | Estimator) and fitted.model_._has_cutoff:
            found, prevalence = self._of_rule(fitted, X, offset), fitted.model_.prevalence
        else:
            found, prevalence = self._of_classifier(fitted, X), self.training_prevalence
        if "probability" not in found or self.asked.get("prevalence") is None:
            return found
        risks = found.pop("probability")
        if prevalence is None:
            # Nothing says what population these risks are for.
            return found
        return found | {"probability": _core.at_prevalence(risks, prevalence, self.asked["prevalence"])}

    def _of_rule(self, fitted: Locked | Estimator, X: Table, offset: dict[str, Any]) -> Columns:
        own = fitted._predictions(X, **offset)
        sign = fitted.model_._sign
        calls = np.array(self.labels)[own.classes]
        found = {"score": sign * own.scores[0], "cutoff": sign * own.cutoffs, "prediction": calls}
        if own.imputed is not None:
            found["n_imputed"] = own.imputed
        if own.means:
            found["probability"] = own.means[0]
        if len(own.zones):
            found["zone"] = np.array(ZONES)[own.zones]
        return found

    def _of_classifier(self, fitted: Any, X: Table) -> Columns:
        """Of another library's, or of a multinomial fit to two classes."""
        positive = self.labels[1]
        found = {}
        if hasattr(fitted, "predict_proba"):
            risks = fitted.predict_proba(X)[:, list(fitted.classes_).index(positive)]
            found["probability"] = np.clip(risks, 0, 1, dtype=float)
        calls = np.asarray(fitted.predict(X)) == positive
        if isinstance(fitted, Locked | Classifier):
            scores = found["probability"]
        else:
            scores = case_scores(fitted, X, positive) if found or hasattr(fitted, "decision_function") else calls
        return {
            "score": np.asarray(scores, dtype=float),
            "prediction": np.array(self.labels)[calls.astype(int)],
        } | found

    def ranking(self, found: Columns) -> Floats:
        """What the ROC curve is drawn from: the score, less the cut-off if that differs between rows."""
        cutoffs = found.get("cutoff")
        is_moving = cutoffs is not None and (cutoffs != cutoffs[:1]).any()
        return np.ascontiguousarray(found["score"] - found["cutoff"] if is_moving else found["score"])

    def assessment(self) -> dict[str, Any]:
        return self.asked | {"weight": self.weight}

    def said(self, rows: Codes, found: Columns) -> Said:
        said = Said(rows, self.ranking(found), (found["prediction"] == self.labels[1]).astype(np.int64))
        if "probability" in found:
            said.means = [found["probability"]]
        if "zone" in found:
            said.is_ruled_out = found["zone"] == ZONES[0]
        return said

    def curve(self, rows: Codes, found: Columns) -> list[float]:
        """NaN for rows of one class."""
        weights = self.weights_of(rows)
        if len(set(self.is_case[rows if weights is None else rows[weights > 0]])) < 2:
            return [np.nan] * len(RATES)
        return _core.sensitivities(self.is_case[rows], self.ranking(found), RATES, self.weights_of(rows))

    def with_one_cutoff(self, rows: Codes, scores: Floats, new_scores: Floats) -> Columns:
        """Calls from the best single cut-off on the `scores` of `rows`, as if there were no covariates."""
        goal = json.dumps({"youden": self.weight})
        cutoff = _core.best_cutoff(self.is_case[rows], scores, goal, self.weights_of(rows))[0][0]
        return {"score": new_scores, "prediction": np.array(self.labels)[(new_scores >= cutoff).astype(int)]}


@dataclass
class AtHorizon(Binary):
    """Two classes, an event by the horizon or none, of which some rows' are unknown."""

    #: The status of an event, if one was named.
    event: Label | None = None
    censoring_weights: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def of(cls, times: Times, weights: Floats | None, event: Label | None, weight: float) -> "AtHorizon":
        is_case, counted = _core.at_horizon(times, weights)
        observed: Columns = {"time": times.time, "status": times.event, "observed": is_case.astype(np.int64)}
        return cls(observed, times, weights, _survival.counts(times, event), [0, 1], weight, None, event, counted)

    def measured_weights(self) -> Floats:
        return self.censoring_weights

    def shown(self, rows: Codes) -> dict[str, Any]:
        weights = self.censoring_weights[rows]
        observed = pl.Series(self.observed["observed"][rows]).set(pl.Series(weights == 0), None)
        return super().shown(rows) | {"observed": observed, "censoring_weight": weights}


@dataclass
class MultiClass(Task):
    labels: list[Label]

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        found = {"prediction": np.asarray(fitted.predict(X, **offset))}
        if hasattr(fitted, "predict_proba"):
            chances = np.asarray(fitted.predict_proba(X, **offset)).T
            found |= {f"probability_{label}": each for label, each in zip(fitted.classes_, chances, strict=True)}
        return found

    def said(self, rows: Codes, found: Columns) -> Said:
        places = {label: at for at, label in enumerate(self.labels)}
        calls = np.array([places[label] for label in found["prediction"].tolist()], dtype=np.int64)
        if len(found) == 1:
            return Said(rows, calls=calls)
        # A class that the training rows lacked has no probability.
        means = [found.get(f"probability_{label}", np.zeros(len(rows))).astype(float) for label in self.labels]
        return Said(rows, calls=calls, means=means)


@dataclass
class Regression(Task):
    is_poisson: bool
    quantile: float | None

    @classmethod
    def of(cls, arguments: Arguments, *, is_poisson: bool, quantile: float | None) -> "Regression":
        responses = [_outcome.to_floats(name, values) for name, values in arguments.y.items()]
        names = ["observed"] if len(responses) == 1 else [f"observed_{name}" for name in arguments.y]
        observed = dict(zip(names, responses, strict=True))
        return cls(observed, responses, arguments.row_weights(), "", is_poisson, quantile)

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        means = np.asarray(fitted.predict(X, **offset), dtype=float).reshape(-1, len(self.observed)).T
        return {
            name.replace("observed", "prediction", 1): each for name, each in zip(self.observed, means, strict=True)
        }

    def assessment(self) -> dict[str, Any]:
        return self.asked | {"is_count": self.is_poisson, "quantile": self.quantile}

    def said(self, rows: Codes, found: Columns) -> Said:
        return Said(rows, means=list(found.values()))


@dataclass
class TimeToEvent(Task):
    #: The status of an event, if one was named.
    event: Label | None

    @classmethod
    def of(cls, times: Times, weights: Floats | None, event: Label | None) -> "TimeToEvent":
        observed: Columns = {"time": times.time, "status": times.event}
        if times.entry is not None:
            observed = {"start": times.entry} | observed
        return cls(observed, times, weights, _survival.counts(times, event), event)

    def predict(self, fitted: Any, X: Table, offset: dict[str, Any]) -> Columns:
        return {"score": np.asarray(fitted.predict(X, **offset), dtype=float)}

    def said(self, rows: Codes, found: Columns) -> Said:
        return Said(rows, found["score"])


def is_survival(estimator: Any) -> bool:
    last = last_step(estimator)[1]
    return isinstance(last, Survival) or (isinstance(last, Estimator) and last._horizon() is not None)


def _kind(estimator: Any) -> str:
    if is_survival(estimator):
        return "survival model"
    if not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(f"{type(estimator).__name__} is not a classifier, a regressor or a Cox model")
    return "classifier" if is_classifier(estimator) else "regressor"


def _floor_of(last: Any) -> float | None:
    if isinstance(last, Locked):
        floor: float | None = last.model_._content["output"].get("min_specificity")
        return floor
    return last._floors().get("min_specificity") if isinstance(last, Estimator) else None


def _shared(given: list[Any], name: str) -> Any:
    """The value that the estimators give a keyword which decides how they are measured."""
    values = set(given) - {None}
    if len(values) > 1:
        raise ValueError(f"the estimators differ in {name}, so their measures do not compare. Pass {name}=…")
    return next(iter(values), None)


def _time_to_event(estimators: list[Any], arguments: Arguments, positive: Label | None, weight: float | None) -> Task:
    named = [label for label in (positive, *(last_step(each)[1].positive for each in estimators)) if label is not None]
    event = next(iter(named), None)
    for other in named:
        if _spelling.position(other, [event]) is None:
            raise ValueError(f"positive names both {event!r} and {other!r} as the event. Give all the same positive")
    lasts = [last_step(estimator)[1] for estimator in estimators]
    if len(horizons := {last._horizon() for last in lasts}) > 1:
        raise ValueError("the estimators differ in horizon, so their measures do not compare. Pass horizon=…")
    if arguments.strata and not all(isinstance(last, Survival) for last in lasts):
        raise ValueError("strata are for a Cox model. For a Youden panel, give that column in covariates")
    if weight is None:
        weight = _shared([getattr(last, "weight", None) for last in lasts], "weight")
    return survival_task(arguments, event, horizons.pop(), weight)


def survival_task(arguments: Arguments, event: Label | None, horizon: float | None, weight: float | None) -> Task:
    times = _survival.times_of(arguments.y, event, arguments.strata, horizon)
    if horizon is None:
        return TimeToEvent.of(times, arguments.row_weights(), event)
    return AtHorizon.of(times, arguments.row_weights(), event, 0.5 if weight is None else weight)


def task_for(estimators: list[Any], arguments: Arguments, positive: Label | None, weight: float | None) -> Task:
    kinds = sorted({_kind(estimator) for estimator in estimators})
    if len(kinds) > 1:
        raise ValueError(f"a {kinds[0]} and a {kinds[1]} have no measure in common. Compare models of one kind")
    weights = arguments.row_weights()
    if kinds == ["survival model"]:
        return _time_to_event(estimators, arguments, positive, weight)
    if arguments.strata:
        raise ValueError("strata are for a Cox model. For results within each, use by=…")
    if kinds == ["regressor"]:
        lasts = [last_step(estimator)[1] for estimator in estimators]
        is_poisson = all(getattr(last, "family", None) == "poisson" for last in lasts)
        quantiles = {getattr(last, "quantile", None) for last in lasts}
        return Regression.of(
            arguments, is_poisson=is_poisson, quantile=quantiles.pop() if len(quantiles) == 1 else None
        )
    classes = _outcome.Classes.of(*arguments.single_outcome())
    classes.require_several()
    labels = classes.labels.tolist()
    observed = {"observed": np.array(labels)[classes.codes]}
    if len(labels) > 2:
        return MultiClass(observed, classes.target(), weights, classes.counts(None), labels)
    if positive is None:
        lasts = [last_step(estimator)[1] for estimator in estimators]
        positive = _shared([last._positive() for last in lasts if isinstance(last, Classifier)], "positive")
    case = classes.case(positive, must_be_clear=True)
    if weight is None:
        weight = _shared([getattr(last_step(estimator)[1], "weight", None) for estimator in estimators], "weight")
    pair = [labels[1 - case], labels[case]]
    weight = 0.5 if weight is None else weight
    prevalence = float(np.average(classes.codes == case, weights=weights))
    return Binary(observed, classes.target(case), weights, classes.counts(case), pair, weight, prevalence)
