"""The speed targets: sparsemark beside the fastest peer, in CPU time on one thread. `make bench` runs it."""

import argparse
import json
import statistics
import warnings
from collections import defaultdict
from functools import partial
from pathlib import Path

import glm_cases
import method_cases
from harness import Peers, milliseconds, print_table

SUITES = {
    name: getattr(method_cases, name)
    for name in ("youden", "panels", "stability", "recorded", "elnglm", "measures", "threads")
} | {name: partial(glm_cases.rows, name) for name in [*glm_cases.MAIN, *glm_cases.OTHERS, *glm_cases.REAL]}
SUITES |= {"survival": glm_cases.survival_and_relaxed, "large": glm_cases.large}


def measured(suites, peers, data):
    for suite in suites:
        for row in SUITES[suite](peers, data):
            times = row["times"]
            peer = min(set(times) - {"sparsemark"}, key=times.get)
            yield row | {"peer": peer, "ratio": times[peer] / times["sparsemark"]}


def cells(row):
    times, peer, target = row["times"], row["peer"], row["target"]
    excess = " / ".join(f"{row['excess'][solver]:.0e}" for solver in ("sparsemark", peer)) if "excess" in row else ""
    verdict = f"{target:,}{'' if row['ratio'] >= target else ', missed'}"
    ratio = f"{row['ratio']:,.{0 if row['ratio'] >= 100 else 1 if row['ratio'] >= 3 else 2}f}"
    return row["work"], milliseconds(times["sparsemark"]), f"{peer} {milliseconds(times[peer])}", ratio, verdict, excess


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has glmnet and jsonlite")
    parser.add_argument("--python", required=True, help="a Python that has abess, adelie, skglm and scikit-learn")
    parser.add_argument("--only", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--output", type=Path, help="where to keep every time, as JSON lines")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    peers, rows = Peers(arguments.rscript, arguments.python), []

    def kept():
        for row in measured(arguments.only, peers, arguments.data):
            rows.append(row)
            if arguments.output:
                arguments.output.write_text("".join(json.dumps(row) + "\n" for row in rows))
            yield cells(row)

    print_table(["Work", "sparsemark, ms", "Fastest peer, ms", "Ratio", "Target", "Excess: ours / peer's"], kept())
    if paths := [row["ratio"] for row in rows if row["work"].removeprefix("GLM path, ") in glm_cases.MAIN]:
        print(f"\nGeometric mean of {len(paths)} main GLM paths: {statistics.geometric_mean(paths):.2f} (target 4)")
    by_work = defaultdict(list)
    for row in rows:
        if "mean_target" in row:
            by_work[row["work"].partition(",")[0], row["mean_target"]].append(row["ratio"])
    for (work, target), ratios in by_work.items():
        mean = statistics.geometric_mean(ratios)
        spread = f"{min(ratios):.2f} to {max(ratios):.1f}"
        print(f"{work}, {len(ratios)} tables: {spread}, geometric mean {mean:.2f} (target {target})")


if __name__ == "__main__":
    main()
