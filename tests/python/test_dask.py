"""A local Dask cluster gives the same numbers, from one copy of the table, even when a worker dies."""

import os
from pathlib import Path

import joblib
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from sparsemark.validation.trial import Study

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_gives_the_same_numbers(tmp_path, monkeypatch):
    client_pid, sent = os.getpid(), []

    class Doomed(sm.YoudenClassifier):
        """Ends the worker that is about to make the sixth fit."""

        def fit(self, X, y, **keywords):
            if os.getpid() != client_pid:
                for turn in range(100):
                    try:
                        Path(tmp_path, str(turn)).touch(exist_ok=False)
                        break
                    except FileExistsError:
                        continue
                if turn == 5:
                    os._exit(1)
            return super().fit(X, y, **keywords)

    monkeypatch.setattr(Study, "__getstate__", lambda study: sent.append(1) or vars(study), raising=False)
    local = sm.validate(sm.YoudenClassifier(), case("base"), "y", repeats=20, n_jobs=1)
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        remote = sm.validate(Doomed(), case("base"), "y", repeats=20)
    assert len(list(tmp_path.iterdir())) > 20
    assert len(sent) == 1
    for table in ("summary", "predictions", "coefficients", "failures"):
        assert_frame_equal(getattr(remote, table), getattr(local, table), check_exact=True)
