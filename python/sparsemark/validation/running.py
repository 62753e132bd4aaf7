"""`validate` and `compare`."""

from collections.abc import Mapping
from typing import Any

from sparsemark._types import Column, Columns, Label, Table
from sparsemark.validation.comparison import Comparison
from sparsemark.validation.results import Validation
from sparsemark.validation.study import Design, run_study, run_with_baseline


def validate(
    estimator: Any,
    X: Table,
    y: Column,
    *,
    by: Column = None,
    prevalence: float | None = None,
    baseline: Columns = None,
    permutations: int | None = None,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    strata: Column = None,
    horizon: float | None = None,
    repeats: int | None = None,
    cv: Any = None,
    test_size: float | None = None,
    positive: Label | None = None,
    weight: float | None = None,
    truth: Columns = None,
    trust: Columns = None,
    level: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Validation:
    """Fits afresh on each split, selection, tuning and cut-off included, and measures on its held-out rows.

    `estimator` is any scikit-learn classifier, regressor or pipeline, fitted or not; it is left as it was. What is
    judged is its recipe, and never the rule that it holds: for that, use `evaluate`.

    Parameters
    ----------
    by
        Columns, or values, that give the subgroups of `by_subgroup`. They are not markers.
        Covariates give theirs unasked.
    prevalence
        The share of cases in the population that predictive values, risks and zones are to be for.
    baseline
        Columns that are always in, beside `max_markers` others. `added_value` is the gain over them alone.
    permutations
        How many times the outcome is shuffled and the whole recipe judged again, for `p_value`.
    groups
        Rows with the same value stay together, in the splits and in the folds that tune each fit.
    sample_weight, offset
        Passed to each fit. The weights also weight every measure and interval; rows of weight zero are left out.
    strata
        For a Cox model: passed to each fit; by default, a fitted one's own. Concordance is that within strata.
    horizon
        For survival: a case is an event by this time, in the fits and the measures. By default, the estimator's.
    repeats, cv, test_size
        By default, 25 repeats that each hold out the next fifth of a stratified shuffle. With `test_size`, each
        holds out that share at random. With a number for `cv`, each is a whole cross-validation. `cv` may also
        be a splitter, index pairs or fold labels; or the name of a column, such as a site, to leave out each value.
    positive, weight
        The label of a case or an event, and sensitivity's weight in `weighted_youden`; by default, the estimators' own.
    truth
        The columns that really matter, for `recovery`.
    trust
        For a pipeline or another library's estimator: true markers that look like the outcome or an identifier.
    n_jobs
        The fits that run at once, each on one thread; by default, joblib's setting or every core.
    level
        Of the intervals.
    random_state
        Seeds the splits, and any estimator whose own is None.
    progress
        Whether to show a bar; by default, on a terminal.

    Examples
    --------
    >>> import numpy as np
    >>> from sparsemark import GLMClassifier
    >>> x = np.random.default_rng(0).normal(size=(100, 5))
    >>> validate(GLMClassifier(lam=0.1), x, x[:, 2] > 0, repeats=5).selection.row(0)
    ('x2', 'marker', 5, 1.0, True)
    """
    design = Design.of(locals())
    if baseline is None:
        return run_study({"": estimator}, X, y, design)[""]
    return run_with_baseline(estimator, baseline, X, y, design)


def compare(
    estimators: Mapping[str, Any],
    X: Table,
    y: Column,
    *,
    by: Column = None,
    prevalence: float | None = None,
    groups: Column = None,
    sample_weight: Column = None,
    offset: Column = None,
    strata: Column = None,
    horizon: float | None = None,
    repeats: int | None = None,
    cv: Any = None,
    test_size: float | None = None,
    positive: Label | None = None,
    weight: float | None = None,
    truth: Columns = None,
    trust: Columns = None,
    level: float = 0.95,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Comparison:
    """Validates each named estimator on the same splits, and pairs their results.

    The keywords are `validate`'s, less `baseline` and `permutations`.
    """
    if not isinstance(estimators, Mapping) or not estimators:
        raise TypeError("compare takes a dict of names and estimators, such as {'youden': YoudenClassifier()}")
    design = Design.of(locals())
    return Comparison(run_study(estimators, X, y, design))
