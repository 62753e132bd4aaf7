"""Timing, and running a peer on the same numbers."""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import sparsemark as sm
from scipy.special import logsumexp

PEERS = Path(__file__).parent / "peers"


def seconds(call, clock=time.process_time):
    """The least time of several calls; of one, if it takes seconds."""
    times = []
    while not times or (len(times) < 3 and times[0] < 2) or sum(times) < 0.2:
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


@dataclass
class Job:
    """A GLM fit, as a peer reads it."""

    rows: int
    family: str
    lams: list[float] | None = None
    folds: int = 0
    grouped: bool = False
    penalty: str = "lasso"
    l1_ratio: float = 1.0
    relax: bool = False
    sparse: bool = False
    #: The columns of a Cox outcome.
    times: tuple[str, ...] = ("stop", "status")


@dataclass
class Peers:
    rscript: str
    python: str

    def run(self, peer, job, x, y):
        """The peer's CPU time, and its coefficients by linear predictor, λ and column, the intercept last."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            x.T.tofile(folder / "x")
            np.asarray(y, dtype=float).T.tofile(folder / "y")
            (folder / "job.json").write_text(json.dumps(asdict(job)))
            command = (
                [self.rscript, PEERS / "glmnet.R", name]
                if peer == "glmnet"
                else [self.python, PEERS / "python_peers.py", name, peer]
            )
            single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")
            subprocess.run(command, check=True, env=os.environ | single, capture_output=True)
            result = np.fromfile(folder / "result")
        return result[0], result[2:].reshape(int(result[1]), -1, x.shape[1] + 1) if result[1] else None


def objectives(job, x, y, coefs):
    """The objective at each λ, computed here for every solver alike."""
    values = []
    for lam, beta in zip(job.lams, coefs.transpose(1, 2, 0), strict=False):
        used = np.flatnonzero(beta[:-1].any(axis=1))
        eta = x[:, used] @ beta[used] + beta[-1]
        size = np.linalg.norm(beta[used], axis=1) if job.grouped else beta[used]
        kinds = {"scad": sm.penalties.SCAD(lam), "mcp": sm.penalties.MCP(lam)}
        values.append(
            _loss(job.family, y, eta) + kinds.get(job.penalty, sm.penalties.ElasticNet(lam, job.l1_ratio)).value(size)
        )
    return np.array(values)


def _loss(family, y, eta):
    if family == "multinomial":
        return np.mean(logsumexp(eta, axis=1) - eta[np.arange(len(y)), y.astype(int)])
    eta = eta[:, 0]
    if family == "cox":
        order = np.argsort(-y[:, 0])
        return np.mean(y[order, 1] * (np.logaddexp.accumulate(eta[order]) - eta[order]))
    if family == "poisson":
        return np.mean(np.exp(eta) - y * eta - (y - y * np.log(np.maximum(y, 1))))
    return np.mean((y - eta) ** 2 / 2 if family == "gaussian" else np.logaddexp(0, eta) - y * eta)


def print_table(heads, rows):
    """Markdown, a row at a time."""
    print("\n| " + " | ".join(heads) + " |", "| --- " * len(heads) + "|", sep="\n", flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def milliseconds(time):
    return f"{1e3 * time:,.{0 if time > 0.01 else 1 if time > 0.001 else 2}f}"
