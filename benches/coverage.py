"""How often the intervals of `validate` cover the truth, over simulated studies.

    python benches/coverage.py [--studies 200] [--jobs 1]

The truth is the performance, on 20,000 new rows, of the model that each study fits to all its rows.
"""

import argparse
import sys
import warnings

import numpy as np
import polars as pl
import sparsemark as sm
from scipy.special import expit

MEASURES = ("youden", "auc")
LEAST_COVERAGE = 0.92
#: The coefficients of the markers that matter.
EFFECTS = (1.2, -1.0, 0.8)
#: Rows, markers, and the intercept of the log-odds. At −3, a tenth of the rows are cases.
DESIGNS = ((60, 30, 0), (200, 30, 0), (60, 500, 0), (200, 30, -3))


def study(rows, markers, intercept, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, markers))
    is_case = rng.random(rows) < expit(intercept + x[:, : len(EFFECTS)] @ EFFECTS)
    return pl.DataFrame(x).with_columns(y=is_case)


def one_design(design, studies, jobs):
    """For each measure: each study's truth, estimate, lower limit and upper limit."""
    fresh = study(20_000, *design[1:], seed=10**6)
    found = {measure: [] for measure in MEASURES}
    for seed in range(studies):
        check = sm.validate(sm.YoudenClassifier(), study(*design, seed), "y", random_state=seed, n_jobs=jobs)
        truth = dict(sm.evaluate(check.fitted, fresh, "y").summary.select("measure", "estimate").rows())
        for measure in MEASURES:
            found[measure].append((truth[measure], *check.summary.filter(measure=measure).row(0)[1:]))
    return fresh["y"].mean(), {measure: np.array(values).T for measure, values in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sm.DataNotice)
    print("| Rows | Markers | Cases | Measure | Mean truth | Mean estimate | Mean width | Covered | Truth below |")
    print("| --- " * 9 + "|")
    coverages = []
    for design in DESIGNS:
        prevalence, found = one_design(design, options.studies, options.jobs)
        for measure, (truth, estimate, lower, upper) in found.items():
            coverages.append(np.mean((lower <= truth) & (truth <= upper)))
            means = " | ".join(f"{values.mean():.3f}" for values in (truth, estimate, upper - lower))
            shares = f"{coverages[-1]:.1%} | {np.mean(truth < lower):.1%}"
            print(f"| {design[0]} | {design[1]} | {prevalence:.0%} | `{measure}` | {means} | {shares} |", flush=True)
    sys.exit(int(min(coverages) < LEAST_COVERAGE))


if __name__ == "__main__":
    main()
