"""Validation on `colon`: the time of 1,000 repeats, shuffled labels, and a comparison of four methods.

python benches/study.py DATA_FOLDER
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import sparsemark as sm

#: A tenth of the 193 s recorded for one fit by pye.
LONGEST_SECONDS = 19.3


def thousand_repeats(table):
    estimator = sm.YoudenClassifier(lam=1.0, positive="t")
    wall, cpu = time.perf_counter(), time.process_time()
    summary = sm.validate(estimator, table, "class", repeats=1000, test_size=0.3, n_jobs=1).summary
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"1,000 repeats at lam=1, one job: {wall:.1f} s, {cpu:.1f} s of CPU (target {LONGEST_SECONDS} s)")
    print(f"held-out J {summary['estimate'][0]:.3f}\n")
    return cpu


def shuffled_labels(table, shuffles=20):
    checks = [
        sm.validate(
            sm.YoudenClassifier(positive="t"),
            table.with_columns(table["class"].shuffle(seed)),
            "class",
            repeats=10,
            n_jobs=1,
        )
        for seed in range(shuffles)
    ]
    estimate, lower, upper = np.array([check.summary.row(0)[1:] for check in checks]).T
    apparent = np.mean([check.apparent["estimate"][0] for check in checks])
    print(
        f"{shuffles} shuffles of the labels: mean validated J {estimate.mean():.3f}, apparent J {apparent:.3f}; "
        f"{np.sum((lower <= 0) & (upper >= 0))} intervals hold 0\n"
    )


def four_methods(table):
    methods = {
        "youden": sm.YoudenClassifier(),
        "logistic": sm.GLMClassifier(cutoff="youden"),
        "svm": sm.SVMClassifier(),
        "auc": sm.AUCClassifier(),
    }
    print(sm.compare(methods, table, "class", positive="t", repeats=50, n_jobs=1))


def main():
    warnings.simplefilter("ignore", sm.DataNotice)
    table = sm.read_table(Path(sys.argv[1]) / "colon.parquet", outcome="class")
    seconds = thousand_repeats(table)
    shuffled_labels(table)
    four_methods(table)
    sys.exit(int(seconds > LONGEST_SECONDS))


if __name__ == "__main__":
    main()
