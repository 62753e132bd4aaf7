"""GLM paths and cross-validation, beside the peers on one grid of λ."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import polars.selectors as cs
import sparsemark as sm
import workloads
from harness import Job, objectives, seconds
from scipy.sparse import random_array

SHAPES = {"small": (500, 12), "square": (2000, 1000), "wide": (200, 20_000), "tall": (100_000, 100)}
REAL = {"srbct": "multinomial", "fruit": "multinomial", "nci60": "gaussian", "leukemia": "binomial"}
MAIN = [f"{family}-{shape}" for family in ("gaussian", "binomial", "multinomial") for shape in SHAPES]
OTHERS = [
    f"{kind}-{shape}"
    for kind in ("cox", "poisson", "grouped", "scad", "mcp", "enet")
    for shape in ("small", "square", "wide")
]


def standardised(x):
    return np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0))


def inputs(name, data):
    """The standardised columns, the outcome, and the job with its grid."""
    kind = name.split("-")[0]
    family = REAL.get(name) or {
        "grouped": "multinomial",
        "scad": "gaussian",
        "mcp": "gaussian",
        "enet": "binomial",
    }.get(kind, kind)
    if name in REAL:
        table = pl.read_parquet(data / f"{name}.parquet")
        y = table.drop_in_place(next(column for column in ("class", "cultivar", "protein92") if column in table))
        x, y = table.to_numpy(), y.to_numpy() if family == "gaussian" else y.rank("dense").to_numpy() - 1.0
    else:
        rng = np.random.RandomState(1)
        table = workloads.glm(rng, *SHAPES[name.split("-")[1]], "gaussian" if family == "poisson" else family)
        x, y = (
            table.select(cs.starts_with("x")).to_numpy(),
            table.drop(cs.starts_with("x")).to_numpy().squeeze().astype(float),
        )
        y = rng.poisson(np.exp(y / 3)).astype(float) if family == "poisson" else y
    x, penalty = standardised(x), kind if kind in ("scad", "mcp") else "lasso"
    job = Job(len(x), family, grouped=kind == "grouped", penalty=penalty, l1_ratio=0.5 if kind == "enet" else 1.0)
    top = estimator(job).set_params(n_lam=1).path(x, y).lams[0]
    return x, y, replace(job, lams=np.geomspace(top, top * (1e-3 if len(x) > 4 * x.shape[1] else 1e-2), 100).tolist())


def estimator(job):
    penalty = "elastic_net" if job.l1_ratio < 1 else job.penalty
    shared = {"lam": job.lams, "cv": job.folds or None, "penalty": penalty, "l1_ratio": job.l1_ratio, "n_jobs": 1}
    if job.family == "cox":
        return sm.CoxRegressor(ties="breslow", **shared)
    if job.family in ("binomial", "multinomial"):
        return sm.GLMClassifier(grouped=job.grouped, **shared)
    return sm.GLMRegressor(family=job.family, **shared)


def coefficients(path):
    coefs = np.atleast_3d(path.coefs)
    return np.hstack([coefs, path.intercepts.reshape(len(coefs), 1, -1)]).transpose(2, 0, 1)


def peers_for(name, job):
    if job.penalty != "lasso":
        return ["skglm"]
    peers = (
        ["glmnet"]
        + ["adelie"] * (job.family != "multinomial" or job.grouped)
        + ["sklearn"] * (job.family == "gaussian")
    )
    # skglm takes many seconds on the other logistic shapes.
    return peers + ["skglm"] * (job.family == "gaussian" or name in ("binomial-small", "binomial-wide"))


def rows(name, peers, data):
    """The path's row, and for the main and real tables that of 10-fold cross-validation."""
    x, y, job = inputs(name, data)
    runs = {peer: peers.run(peer, job, x, y) for peer in peers_for(name, job)}
    runs["sparsemark"] = seconds(lambda: estimator(job).path(x, y)), coefficients(estimator(job).path(x, y))
    reached = {solver: objectives(job, x, y, coefs) for solver, (_, coefs) in runs.items()}
    tight = objectives(job, x, y, coefficients(estimator(job).set_params(tol=1e-8).path(x, y)))
    best = np.min([np.r_[values, np.full(100 - len(values), np.inf)] for values in [*reached.values(), tight]], axis=0)
    excess = {solver: float(np.max(values / best[: len(values)] - 1)) for solver, values in reached.items()}
    times = {solver: time for solver, (time, _) in runs.items()}
    yield {"work": f"GLM path, {name}", "target": 2, "times": times, "excess": excess}
    if name in MAIN or name in REAL:
        job = replace(job, folds=10)
        rivals = [peer for peer in ("glmnet", "adelie", "sklearn") if times.get(peer, np.inf) <= times["glmnet"]]
        times = {peer: peers.run(peer, job, x, y)[0] for peer in rivals}
        yield {
            "work": f"GLM CV, {name}",
            "target": 4,
            "times": times | {"sparsemark": seconds(lambda: estimator(job).fit(x, y))},
        }


def survival_and_relaxed(peers, data):
    """Ten-fold cross-validation with strata, with start times, and relaxed, each side on its own grid."""
    for rows, columns in ((1000, 50), (300, 1000)):
        rng = np.random.RandomState(1)
        table = workloads.glm(rng, rows, columns, "cox")
        x = standardised(table.select(cs.starts_with("x")).to_numpy())
        stop, status = table.drop(cs.starts_with("x")).to_numpy().T
        times = {
            "start": stop * rng.rand(rows) / 2,
            "stop": stop,
            "status": status,
            "strata": rng.randint(4, size=rows),
        }
        cases = {
            "Stratified Cox": Job(rows, "cox", folds=10, times=("stop", "status", "strata")),
            "Start-stop Cox": Job(rows, "cox", folds=10, times=("start", "stop", "status")),
            "Relaxed Cox": Job(rows, "cox", folds=10, relax=True),
            "Relaxed gaussian": Job(rows, "gaussian", folds=10, relax=True),
            "Relaxed logistic": Job(rows, "binomial", folds=10, relax=True),
        }
        for work, job in cases.items():
            if job.relax and columns > rows:
                # glmnet takes many minutes over the unpenalised fits of a wide table.
                continue
            if job.family == "cox":
                y = np.column_stack([times[name] for name in job.times])
            else:
                y = workloads.glm(np.random.RandomState(1), rows, columns, job.family)["y"].to_numpy()
            own = {"y": y[:, :-1], "strata": y[:, -1]} if "strata" in job.times else {"y": y}
            fit = partial(estimator(job).set_params(relax=job.relax).fit, x, **own)
            found = {"glmnet": peers.run("glmnet", job, x, y)[0], "sparsemark": seconds(fit)}
            yield {"work": f"{work} CV, {rows} × {columns}", "target": 4, "times": found}


def large(peers, data):
    """Ten-fold cross-validation of a sparse table and of long ones with 20 true markers, each side on its own grid."""
    rng = np.random.default_rng(1)
    coef = np.resize([1.0, -1.0], 20)
    sparse = random_array((3000, 10_000), density=0.01, format="csc", rng=rng, data_sampler=rng.standard_normal)
    long = rng.standard_normal((600, 15_000)).T
    for work, x, family, score, target in (
        ("Sparse logistic", sparse, "binomial", sparse[:, :20] @ (3 * coef), 3),
        ("Long logistic", long, "binomial", long[:, :20] @ coef / 3, 10),
        ("Long Cox", long, "cox", long[:, :20] @ coef / 3, 10),
    ):
        y = (score + rng.logistic(size=len(score)) > 0).astype(float)
        if family == "cox":
            y = np.column_stack([rng.exponential(np.exp(-score)), rng.random(len(score)) < 0.7])
        job = Job(len(y), family, folds=10, sparse=x is sparse)
        times = {"glmnet": peers.run("glmnet", job, sparse.toarray() if job.sparse else x, y)[0]}
        times["sparsemark"] = seconds(partial(estimator(job).fit, x, y))
        yield {"work": f"{work} CV, {x.shape[0]:,} × {x.shape[1]:,}", "target": target, "times": times}
