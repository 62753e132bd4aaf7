"""Times one job of speed.py with abess, adelie, skglm or scikit-learn, in their own environment."""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np


def abess(x, y, job):
    """Five markers, with a ridge that the folds tune."""
    from abess import LogisticRegression

    model = LogisticRegression(support_size=[5], alpha=[0.001, 0.01, 0.1, 1.0], cv=job["folds"], thread=1)
    return lambda: model.fit(x, y), None


def adelie(x, y, job):
    import adelie as ad

    lams, options = np.array(job["lams"]), {"progress_bar": False, "early_exit": False, "alpha": job["l1_ratio"]}
    if job["family"] == "multinomial":
        classes = int(y.max()) + 1
        family, lams = ad.glm.multinomial(np.eye(classes)[y.astype(int)]), lams / classes**1.5
    elif job["family"] == "cox":
        family = ad.glm.cox(np.zeros(len(x)), y[: len(x)], y[len(x) :], tie_method="breslow")
    else:
        family = getattr(ad.glm, job["family"])(y)
    if job["folds"]:
        return lambda: ad.cv_grpnet(x, family, n_folds=job["folds"], min_ratio=lams[-1] / lams[0], **options), None

    def unpack(state):
        intercepts = np.reshape(state.intercepts, (len(state.lmdas), 1, -1))
        return np.hstack([state.betas.toarray().reshape(len(intercepts), x.shape[1], -1), intercepts]).transpose(
            2, 0, 1
        )

    return lambda: ad.grpnet(x, family, lmda_path=lams, intercept=job["family"] != "cox", **options), unpack


def sklearn(x, y, job):
    from sklearn.linear_model import ElasticNetCV, enet_path

    options = {"alphas": job["lams"], "l1_ratio": job["l1_ratio"]}
    if job["folds"]:
        return lambda: ElasticNetCV(cv=job["folds"], **options).fit(x, y), None
    return lambda: enet_path(x, y - y.mean(), **options)[1], lambda coefs: np.vstack(
        [coefs, np.full(coefs.shape[1], y.mean())]
    ).T[None]


def skglm(x, y, job):
    from skglm import datafits, penalties, solvers

    is_gaussian = job["family"] == "gaussian"
    penalty = {
        "lasso": penalties.L1,
        "mcp": lambda lam: penalties.MCPenalty(lam, 3.0),
        "scad": lambda lam: penalties.SCAD(lam, 3.7),
    }
    solver = (solvers.AndersonCD if is_gaussian else solvers.ProxNewton)(fit_intercept=True, warm_start=True)
    target, datafit = (y, datafits.Quadratic()) if is_gaussian else (2 * y - 1, datafits.Logistic())

    def path(lams):
        fits = [np.zeros(x.shape[1] + 1)]
        for lam in lams:
            start = fits[-1].copy()
            fits.append(
                solver.solve(x, target, datafit, penalty[job["penalty"]](lam), start, x @ start[:-1] + start[-1])[0]
            )
        return np.array(fits[1:])[None]

    path(job["lams"][:3])  # Compiles.
    return lambda: path(job["lams"]), lambda coefs: coefs


def ipss(x, y, job):
    from ipss import ipss

    return lambda: ipss(x, y, selector="l1", n_jobs=1), None


def main(folder, peer):
    warnings.simplefilter("ignore")
    job = json.loads((folder / "job.json").read_text())
    x, y = np.fromfile(folder / "x").reshape(job["rows"], -1, order="F"), np.fromfile(folder / "y")
    run, unpack = {each.__name__: each for each in (abess, adelie, ipss, sklearn, skglm)}[peer](x, y, job)
    times = []
    while not times or (len(times) < 3 and times[0] < 2) or sum(times) < 0.2:
        start = time.process_time()
        fit = run()
        times.append(time.process_time() - start)
    coefs = unpack(fit) if unpack else np.empty(0)
    np.concatenate([[min(times), len(coefs)], coefs.ravel()]).tofile(folder / "result")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
