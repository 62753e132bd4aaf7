"""Whether `stability` and `permutations` hold their error rates.

python benches/false_markers.py DATA
"""

import sys
import warnings
from pathlib import Path

import accuracy
import numpy as np
import polars as pl
import sparsemark as sm
import workloads

Q = 0.1
STUDIES = 200
REAL = ("covid_olink", "yachida_crc_mtb")
PLANTED = 10


def simulated(seed, shift=0.7):
    table = workloads.planted(np.random.RandomState(seed), shift=shift)
    truth = set(range(0, 1000, 100)) if shift else set()
    return table.drop("y").to_numpy(), table["y"].to_numpy(), truth


def planted_in(x, seed):
    """Real columns and random classes. In cases, ten columns are moved by 0.7 sd of their normal scores."""
    rng = np.random.default_rng(seed)
    y = (rng.random(len(x)) < 0.4).astype(int)
    truth = rng.choice([j for j in range(x.shape[1]) if len(np.unique(x[:, j])) > len(x) / 2], PLANTED, replace=False)
    x = x.copy(order="F")
    for j in truth:
        ranks = x[:, j].argsort().argsort()
        scores = np.sort(rng.normal(size=len(x)))[ranks] + 0.7 * rng.choice([-1, 1]) * y
        x[:, j] = np.sort(x[:, j])[scores.argsort().argsort()]
    return x, y, set(truth.tolist())


def summarise(label, studies):
    rows = []
    for x, y, truth in studies:
        table = sm.stability(sm.YoudenClassifier(), x, y).filter(pl.col("q_value") <= Q)
        found = {int(name[1:]) for name in table["marker"]}
        rows.append([len(found & truth), len(found - truth) / max(len(found), 1), bool(found)])
    true, false, any_found = np.mean(rows, axis=0)
    print(f"{label}: {true:.2f} true, {false:.1%} false, and {any_found:.1%} of studies report any", flush=True)


def p_values():
    found = []
    for seed in range(STUDIES):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(60, 30)), np.arange(60) % 2
        found.append(sm.validate(sm.YoudenClassifier(max_markers=3), x, y, repeats=5, permutations=20).p_value)
    print(f"On noise, p is below 0.05 in {np.mean(np.array(found) < 0.05):.1%} of {STUDIES} studies")


def main(data):
    summarise("planted", map(simulated, range(STUDIES)))
    summarise("no signal", (simulated(seed, 0.0) for seed in range(STUDIES)))
    for name in REAL:
        x = accuracy.real_table(name, data)[0]
        x = np.where(np.isnan(x), np.nan_to_num(np.nanmedian(x, axis=0)), x)
        summarise(f"{name}, {x.shape[0]} × {x.shape[1]}", (planted_in(x, seed) for seed in range(STUDIES // 4)))
    p_values()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]))
