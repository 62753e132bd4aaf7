"""How often the intervals of `validate` cover the truth, over simulated studies.

    python benches/coverage.py [--studies 200] [--rows 60 200] [--markers 30] [--jobs 1]

The truth is the performance, on 20,000 new rows, of the model that each study fits to all its rows.
"""

import argparse
import sys
import warnings

import numpy as np
import sparsemark as sm

MEASURES = ("youden", "auc")
LEAST_COVERAGE = 0.9
#: The coefficients of the markers that matter.
EFFECTS = (1.2, -1.0, 0.8)


def true_values(fitted, fresh):
    scores = fitted.model_.predict(fresh)["score"]
    table = sm.metrics.evaluate(fresh["y"], scores, fitted.model_.cutoff)
    return dict(table.select("measure", "estimate").iter_rows())


def one_size(rows, markers, studies, jobs):
    """For each measure: each study's truth, estimate, lower limit and upper limit."""
    coef = np.r_[EFFECTS, np.zeros(markers - len(EFFECTS))]
    fresh = sm.simulate.glm(20_000, coef, family="binomial", seed=10**6).table
    found = {measure: [] for measure in MEASURES}
    for seed in range(studies):
        table = sm.simulate.glm(rows, coef, family="binomial", seed=seed).table
        check = sm.validate(sm.YoudenClassifier(), table, "y", random_state=seed, n_jobs=jobs)
        truth = true_values(check.fitted, fresh)
        for measure in MEASURES:
            found[measure].append((truth[measure], *check.summary.filter(measure=measure).row(0)[1:]))
    return {measure: np.array(values).T for measure, values in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--rows", type=int, nargs="+", default=[60, 200])
    parser.add_argument("--markers", type=int, default=30)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", sm.DataNotice)
    print("| Rows | Measure | Mean truth | Mean estimate | Mean width | Covered | Truth below the interval |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    coverages = []
    for rows in options.rows:
        for measure, (truth, estimate, lower, upper) in one_size(
            rows, options.markers, options.studies, options.jobs
        ).items():
            coverages.append(np.mean((lower <= truth) & (truth <= upper)))
            means = " | ".join(f"{values.mean():.3f}" for values in (truth, estimate, upper - lower))
            print(f"| {rows} | {measure} | {means} | {coverages[-1]:.1%} | {np.mean(truth < lower):.1%} |", flush=True)
    sys.exit(int(min(coverages) < LEAST_COVERAGE))


if __name__ == "__main__":
    main()
