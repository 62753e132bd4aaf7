"""Fits in threads and other processes, on arrays of any layout, and under Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import numpy as np
import pytest
import sparsemark as sm
from polars.testing import assert_frame_equal
from recorded import case
from running import METHODS
from sklearn.linear_model import LogisticRegression

BASE = case("base")
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


@each_method
def test_fits_in_several_threads_at_once(method):
    def fit(seed):
        return method.make(random_state=seed, n_jobs=2).fit(BASE, "y").model_

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fit, range(4))) == list(map(fit, range(4)))


def test_fits_in_spawned_and_joblib_workers():
    fits = [method.make().fit for method in METHODS.values()]
    expected = [fit(BASE, "y").model_ for fit in fits]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert [pool.submit(fit, BASE, "y").result().model_ for fit in fits] == expected
    assert [fit.model_ for fit in joblib.Parallel(2)(joblib.delayed(fit)(BASE, "y") for fit in fits)] == expected
    one, two = (sm.validate(LogisticRegression(), BASE, "y", repeats=4, n_jobs=jobs) for jobs in (1, 2))
    assert_frame_equal(one.summary, two.summary, check_exact=True)


@each_method
def test_any_array_gives_the_same_model(method):
    # Whole numbers are exact in every type.
    x, y = (100 * BASE.drop("y").to_numpy()).round(), BASE["y"].to_numpy()
    frozen = np.ascontiguousarray(x)
    frozen.flags.writeable = False
    strided, backwards = np.repeat(x, 2, axis=1)[:, ::2], x[::-1].copy()[::-1]
    expected = method.make().fit(x, y)
    for array in (frozen, strided, backwards, x.astype(np.float32), x.astype(np.int16), x.astype(">f8")):
        fit = method.make().fit(array, np.repeat(y, 2)[::2])
        assert fit.model_ == expected.model_
        assert (fit.decision_function(array) == expected.decision_function(x)).all()


ENDLESS = """
import os, sys, threading, time, numpy as np, sparsemark as sm
from sparsemark import _core
fit = _core.fit
def announced(*arguments):
    threading.Timer(0.2, lambda: os.write(1, b"%f\\n" % time.process_time())).start()
    return fit(*arguments)
_core.fit = announced
x = np.random.default_rng(0).normal(size=(4000, 600))
estimator, y = getattr(sm, sys.argv[1])(cv=2000, n_jobs=1), x[:, 0] + x[:, 1] ** 3 > 0
try:
    estimator.fit(x, y)
except KeyboardInterrupt:
    print(time.process_time())
    sys.exit(42)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("name", ["YoudenClassifier", "GLMClassifier"])
def test_ctrl_c_ends_a_fit_that_would_take_many_minutes(name):
    def heed_interrupts():
        # A job in a shell's background inherits SIGINT as ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    words = [sys.executable, "-c", ENDLESS, name]
    with subprocess.Popen(words, stdout=subprocess.PIPE, preexec_fn=heed_interrupts) as child:
        try:
            before = float(child.stdout.readline())
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=30) == 42
            # The promise is one second. The child's own CPU time does not grow with the machine's load.
            assert float(child.stdout.readline()) - before < 1
        finally:
            child.kill()
