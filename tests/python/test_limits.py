"""What is past a limit is refused before it is allocated."""

import os
import sys

import pytest
from running import python

CAPPED = """
import resource, numpy as np, polars as pl, sparsemark as sm
from pathlib import Path
sm.validate, pl.LazyFrame({"a": [1]}).sum().collect()
# Allocators reserve address space on import, so the cap is 1 GB beyond that.
cap = 1024 * int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) + (1 << 30)
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))

def refused(work):
    try:
        work()
    except ValueError as error:
        print(error)

y = np.arange(100_000) % 2
for dtype in (float, np.int8):
    refused(lambda: sm.YoudenClassifier().fit(np.broadcast_to(np.ones(1, dtype), (100_000, 100_000)), y))
column = pl.Series(y, dtype=pl.Int8)
wide = pl.DataFrame([column.alias(f"m{j}") for j in range(30_000)])
refused(lambda: sm.GLMClassifier().fit(wide, y))
refused(lambda: sm.validate(sm.GLMClassifier(), wide, y))
refused(lambda: sm.GLMClassifier().fit(pl.DataFrame({"lot": [f"lot{at // 2}" for at in range(100_000)]}), y))
refused(lambda: sm.simulate.panel(10**6, 10**6))
Path("wide.csv").write_text("y," + ",".join(f"m{j}" for j in range(50_000)) + "\\n1" * 50_000)
refused(lambda: sm.read_table("wide.csv", outcome="y"))
pl.LazyFrame().select(pl.repeat(True, 2_100_000).alias(f"m{j}") for j in range(1000)).sink_parquet("tall.parquet")
refused(lambda: sm.read_table("tall.parquet"))
with open("model.json", "wb") as file:
    file.truncate(2 << 30)
refused(lambda: sm.load("model.json"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on data")
def test_limits_hold_under_a_memory_cap(tmp_path):
    done = python(CAPPED, cwd=tmp_path, env=os.environ | {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    assert ["limit" in line for line in done.stdout.splitlines()] == [True] * 9, done.stdout
