"""Groups and weights reach every part of a nested estimator."""

import warnings

import numpy as np
import pytest
import sklearn
import sparsemark as sm
from nested import PATIENTS, VISITS, Opaque, search
from polars.testing import assert_frame_equal
from recorded import case
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, StackingClassifier
from sklearn.feature_selection import RFECV, SelectFromModel, SelectKBest
from sklearn.linear_model import LassoCV, LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    ShuffleSplit,
    StratifiedKFold,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

BASE = case("base")
LASSO = sm.GLMClassifier(lam=0.05)


def validate(estimator, X, y="y", **keywords):
    return sm.validate(estimator, X, y, **{"repeats": 5, "n_jobs": 1} | keywords)


def patients_of(X):
    """Each row's patient, whose number is the first column."""
    return [PATIENTS[value] for value in np.asarray(X)[:, 0]]


class OwnSpy(sm.GLMClassifier):
    """Fails unless it is given each row's own group."""

    def fit(self, X, y, *, sample_weight=None, groups=None):
        assert groups is not None
        assert list(groups) == patients_of(X)
        self.was_weighted_ = sample_weight is not None
        return super().fit(X, y, sample_weight=sample_weight, groups=groups)


class ForeignSpy(LogisticRegression):
    """Fails if it is scored on a patient that it learnt from."""

    def fit(self, X, y, sample_weight=None):
        self.patients_ = set(patients_of(X))
        return super().fit(X, y, sample_weight)

    def score(self, X, y, sample_weight=None):
        assert self.patients_.isdisjoint(patients_of(X))
        return super().score(X, y, sample_weight)


OWN = OwnSpy(n_lam=3, cv=2)
NESTED = {
    "search": search(OWN),
    "search by a scorer": search(OWN, scoring="roc_auc"),
    "search with a group splitter": search(OWN, cv=GroupKFold(2)),
    "calibrated": CalibratedClassifierCV(OWN, cv=2),
    "earlier step": make_pipeline(SelectFromModel(OWN, threshold=-1), LogisticRegression()),
    "earlier folds": make_pipeline(
        RFECV(ForeignSpy(), min_features_to_select=3, cv=2, scoring=ForeignSpy.score), LogisticRegression()
    ),
    "earlier elimination": make_pipeline(RFECV(OWN, min_features_to_select=3, cv=2), OWN),
    "earlier step in a search": search(make_pipeline(SelectFromModel(OWN, threshold=-1), OWN)),
    "folds in an earlier step": make_pipeline(
        SelectFromModel(LassoCV(alphas=[0.1, 0.01, 0.001], cv=2), threshold=-1), OWN
    ),
    "elimination": RFECV(OWN, min_features_to_select=3, cv=2),
    "pipeline in a search": search(make_pipeline(SelectKBest(k=3), OWN)),
    "search in a calibration": CalibratedClassifierCV(search(ForeignSpy()), cv=2),
    "splitter that ignores groups": search(ForeignSpy(), cv=StratifiedKFold(3, shuffle=True, random_state=0)),
    "stack": StackingClassifier([("own", LASSO)], cv=2),
    "threshold": TunedThresholdClassifierCV(OwnSpy(lam=[0.01, 0.02], cv=2), cv=2),
    "adjusted": sm.AdjustedCutoff(search(OWN), covariates="age", tau=0),
}


@pytest.mark.parametrize("is_routing", [False, True])
@pytest.mark.parametrize("name", NESTED)
def test_13_groups_reach_every_part(name, is_routing):
    with sklearn.config_context(enable_metadata_routing=is_routing):
        assert validate(NESTED[name], VISITS, groups="patient", repeats=2).failures.is_empty()
        fits = sm.fit_by(NESTED[name], VISITS.with_columns(site=0), "y", by="site", groups="patient")
        assert len(fits[0].predict(VISITS.drop("y", "patient"))) == 72


@pytest.mark.parametrize("name", NESTED)
def test_13_metadata_routing_changes_no_number(name):
    def run(is_routing):
        with sklearn.config_context(enable_metadata_routing=is_routing):
            return validate(NESTED[name], VISITS, groups="patient", sample_weight=1.0 + np.arange(72) % 3, repeats=2)

    off, on = run(False), run(True)
    assert off.failures.is_empty()
    assert_frame_equal(off.predictions, on.predictions, check_exact=True)
    if isinstance(on.fitted, GridSearchCV) and name != "splitter that ignores groups":
        best = on.fitted.best_estimator_
        assert (best[-1] if hasattr(best, "steps") else best).was_weighted_


def test_13_weights_pass_through_nested_wrappers():
    nested = CalibratedClassifierCV(search(make_pipeline(StandardScaler(), LASSO)), cv=2)
    with warnings.catch_warnings(action="error", category=UserWarning):
        weighted = validate(nested, BASE, sample_weight=1.0 + np.arange(80) % 3, repeats=2)
    inner = [
        check.fitted.calibrated_classifiers_[0].estimator.best_estimator_[-1].model_
        for check in (weighted, validate(nested, BASE, repeats=2))
    ]
    assert inner[0] != inner[1]


def test_13_groups_that_cannot_arrive_are_refused():
    with pytest.raises(
        ValueError, match=r"folds of GLMClassifier.*Opaque does not pass.*Use a wrapper whose fit takes `groups`"
    ):
        validate(Opaque(sm.GLMClassifier()), VISITS, groups="patient")
    with pytest.raises(ValueError, match="StackingClassifier does not pass"):
        validate(StackingClassifier([("own", OWN)]), VISITS, groups="patient")
    mixed = GridSearchCV(make_pipeline(OWN), {"ownspy": [OWN, LogisticRegression()]})
    with pytest.raises(ValueError, match="GridSearchCV does not pass"):
        validate(mixed, VISITS, groups="patient")
    with pytest.raises(ValueError, match="both sides"), pytest.warns(UserWarning, match="ignored"):
        validate(search(LogisticRegression(), cv=ShuffleSplit(2, random_state=0)), VISITS, groups="patient")
    # Neither has folds inside.
    for estimator in Opaque(LASSO), GridSearchCV(AdaBoostClassifier(), {"n_estimators": [2]}, cv=2):
        assert validate(estimator, VISITS, groups="patient", repeats=2).failures.is_empty()
