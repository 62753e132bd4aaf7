"""Every method besides the GLMs, beside glmnet or a recorded time."""

import time
from functools import partial

import accuracy
import numpy as np
import polars as pl
import polars.selectors as cs
import sparsemark as sm
import workloads
from harness import Job, seconds
from sklearn.metrics import roc_auc_score, roc_curve

#: On the machine of the recorded times, 5-fold binomial cv.glmnet took this long on colon.
RECORDED_COLON = 0.136
YOUDEN_TABLES = ["colon", "prostate", "panel-wide", "panel-omics", "glm-binomial-tall"]


def arrays(name, data, seed=1):
    if name in workloads.WORKLOADS:
        table = workloads.make(name, seed)
        markers = cs.starts_with("x", "z")
        return table.select(markers).to_numpy(), table.drop(markers).to_numpy().squeeze()
    table = pl.read_parquet(data / f"{name}.parquet")
    return table.drop("class").to_numpy().astype(float), (table["class"] == table["class"].max()).to_numpy().astype(int)


def fit_time(model, x, y, threads=1, clock=time.process_time):
    return seconds(partial(model.set_params(n_jobs=threads).fit, x, y), clock)


def youden(peers, data):
    for name in YOUDEN_TABLES:
        x, y = arrays(name, data)
        glmnet = peers.run("glmnet", Job(len(x), "binomial", folds=5), x, y)[0]
        times = {"glmnet": glmnet, "sparsemark": fit_time(sm.YoudenClassifier(penalty="lasso"), x, y)}
        yield {"work": f"Youden lasso, {name}", "target": 4, "times": times}
        if name in workloads.WORKLOADS:
            yield from one_panel(name, x, y, glmnet)


def one_panel(name, x, y, glmnet):
    for label, cap in (("default", None), ("max_markers=5", 5)):
        times = {"glmnet": glmnet, "sparsemark": fit_time(sm.YoudenClassifier(max_markers=cap), x, y)}
        yield {"work": f"Youden {label}, {name}", "target": 5, "times": times}


def panels(peers, data):
    """On each real table: one panel beside cv.glmnet and abess, and a whole validation beside one cv.glmnet."""
    panel = sm.YoudenClassifier(max_markers=5)
    for name in accuracy.real_sources(data):
        x, y = accuracy.real_table(name, data)
        x = np.asfortranarray(np.where(np.isnan(x), np.nan_to_num(np.nanmedian(x, axis=0)), x))
        five, ten = (peers.run("glmnet", Job(len(x), "binomial", folds=folds), x, y)[0] for folds in (5, 10))
        for row in one_panel(name, x, y, five):
            yield row | {"mean_target": 12}
        abess = peers.run("abess", Job(len(x), "binomial", folds=5), x, y)[0]
        times = {"abess": abess, "sparsemark": fit_time(panel, x, y)}
        yield {"work": f"Youden beside abess, {name}", "target": 10, "mean_target": 10, "times": times}
        times = {"glmnet": ten, "sparsemark": seconds(partial(sm.validate, panel, x, y, n_jobs=1))}
        yield {"work": f"Youden validated, {name}", "target": 1, "mean_target": 1, "times": times}


def stability(peers, data):
    table = workloads.planted(np.random.RandomState(1))
    x, y = table.drop("y").to_numpy(), table["y"].to_numpy()
    times = {"sparsemark": seconds(partial(sm.stability, sm.YoudenClassifier(), x, y, n_jobs=1))}
    times["ipss"] = peers.run("ipss", Job(len(x), "binomial"), x, y)[0]
    yield {"work": "Stability, planted", "target": 20, "times": times}


def recorded_cases():
    """The work, its workload, the estimator, the peer with its recorded time, and the target."""
    published = sm.YoudenClassifier(lam=1, transform="none", winsorize=False)
    yield "Youden at λ = 1", "colon", published, "pye", 193, 20_000
    yield "Youden at λ = 1", "panel-small", published, "pye", 7.1, 5000
    for name, recorded in (("panel-small", 0.054), ("panel-wide", 0.21)):
        yield "Huberised SVM, tuned", name, sm.SVMClassifier(cv=5), "sparseSVM", recorded, 2
    yield "SCAD SVM at λ = 0.1", "panel-wide", sm.SVMClassifier(penalty="scad", lam=0.1), "penalizedSVM", 0.48, 10
    yield "Penalised AUC at λ = 0.03", "panel-wide", sm.AUCClassifier(lam=0.03), "pye", 1.17, 50
    for name, recorded in {
        "gaussian-small": 10.4,
        "binomial-small": 20.3,
        "gaussian-large": 21.4,
        "binomial-large": 90,
    }.items():
        kind = sm.PliableRegressor if "gaussian" in name else sm.PliableClassifier
        yield (
            "Pliable lasso, tuned",
            f"pliable-{name}",
            kind(modifiers=range(-4 if "small" in name else -10, 0), cv=5),
            "pliable",
            recorded,
            50,
        )
    for family, recorded in {"gaussian": 0.55, "binomial": 2.26, "cox": 18.4, "heavy": 4.06}.items():
        yield "COSSO, tuned", f"additive-{family}-small", cosso(family), "cosso", recorded, 20
        yield "COSSO, tuned", f"additive-{family}-large", cosso(family), "cosso", 90, 50
    for family, recorded in {"gaussian": 71.2, "binomial": 94.3, "multinomial": 65.3}.items():
        yield "Trimmed, tuned", f"robust-{family}", trimmed(family), "enetLTS", recorded, 100
    yield "Trimmed, tuned", "robust-gaussian", trimmed("gaussian"), "sparseLTS", 11.3, 10


def cosso(family):
    kinds = {"binomial": sm.CossoClassifier(), "cox": sm.CossoCox(), "heavy": sm.CossoRegressor(quantile=0.5)}
    return kinds.get(family, sm.CossoRegressor())


def trimmed(family):
    return sm.TrimmedRegressor() if family == "gaussian" else sm.TrimmedClassifier()


def recorded(peers, data):
    x, y = arrays("colon", data)
    rate = peers.run("glmnet", Job(len(x), "binomial", folds=5), x, y)[0] / RECORDED_COLON
    for work, name, model, peer, recorded_time, target in recorded_cases():
        times = {f"{peer} (recorded)": recorded_time * rate, "sparsemark": fit_time(model, *arrays(name, data))}
        yield {"work": f"{work}, {name}", "target": target, "times": times, "objective": model.objective_}


def elnglm(peers, _):
    """elnglm's own test, from a Polars frame."""
    rng = np.random.RandomState(1)
    x = rng.standard_normal((500, 10))
    y = 1 + x[:, :4] @ [6, -6, 2, -0.9] + rng.standard_normal(500)
    table, model = pl.DataFrame(x).with_columns(y=y), sm.GLMRegressor(penalty="elastic_net", cv=5)
    job = Job(500, "gaussian", model.path(table, "y").lams.tolist(), folds=5, l1_ratio=0.5)
    times = {"glmnet": peers.run("glmnet", job, x, y)[0], "sparsemark": fit_time(model, table, "y")}
    yield {"work": "GLM CV, elnglm's test from a frame", "target": 4, "times": times}


def measures(*_):
    rng = np.random.default_rng(1)
    y = (rng.random(10**7) < 0.3).astype(int)
    score = y + rng.normal(size=10**7)
    for work, peer, own in (
        ("AUC", roc_auc_score, sm.metrics.auc),
        ("Best cut-off", roc_curve, sm.metrics.best_cutoff),
    ):
        times = {"sklearn": seconds(partial(peer, y, score)), "sparsemark": seconds(partial(own, y, score))}
        yield {"work": f"{work}, 10⁷ rows", "target": 3, "times": times}


def threads(_, data):
    for model, name in (
        (sm.YoudenClassifier(), "panel-omics"),
        (sm.YoudenClassifier(), "glm-binomial-tall"),
        (sm.GLMClassifier(), "glm-binomial-wide"),
        (sm.GLMClassifier(), "glm-binomial-square"),
        (sm.CossoClassifier(), "additive-binomial-large"),
        (sm.TrimmedClassifier(), "robust-multinomial"),
    ):
        x, y = arrays(name, data)
        one, two = (fit_time(model, x, y, count, time.perf_counter) for count in (1, 2))
        yield {
            "work": f"Two threads, {type(model).__name__}, {name}",
            "target": 1.7,
            "times": {"one thread": one, "sparsemark": two},
        }
