"""Whether figures at a horizon are those that full follow-up would give.

python benches/horizon.py
"""

import warnings

import numpy as np
import polars as pl
import sparsemark as sm

HORIZON = 0.7
STUDIES = 100
MARKERS = [f"x{j}" for j in range(1, 21)]
OUTCOME = ("time", "status")


def study(rows, seed):
    """A table with half of its rows censored, and whether each row's event came by the horizon, seen or not."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, len(MARKERS)))
    event, end = rng.exponential(np.exp(-x[:, :3] @ [0.8, -0.7, 0.6])), rng.exponential(1.0, rows)
    table = pl.DataFrame(x, schema=MARKERS).with_columns(time=np.minimum(event, end), status=(event <= end).astype(int))
    return table, event <= HORIZON


def main():
    fresh, is_case = study(50_000, 10**6)
    print(f"{1 - fresh['status'].mean():.0%} of rows are censored")
    for kind in (sm.YoudenClassifier, sm.CoxRegressor):
        found = []
        for seed in range(STUDIES):
            check = sm.validate(kind(max_markers=5, horizon=HORIZON), study(400, seed)[0], OUTCOME, repeats=5)
            estimates = dict(check.summary.select("measure", "estimate").rows())
            called = check.fitted.model_.predict(fresh)["prediction"].to_numpy() == 1
            truth = called[is_case].mean(), 1 - called[~is_case].mean()
            found.append([estimates["sensitivity"], estimates["specificity"], *truth])
        print(kind.__name__, "validated sensitivity and specificity, then the true:", np.mean(found, axis=0).round(3))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
