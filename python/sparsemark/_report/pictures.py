"""The figures of a report, drawn by a process of their own.

Matplotlib reads one table of settings for all threads. Figures drawn here would either follow the user's settings,
or need them changed under the user's other threads.
"""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from typing import Any

from joblib import wrap_non_picklable_objects


@dataclass
class Picture:
    #: The name of a function of `sparsemark.plot`, and its argument.
    plot: str
    source: Any
    caption: str
    #: In base 64, once drawn. As an image, a figure can neither run a script nor clash with another's identifiers.
    svg: str = ""


def draw_all(pictures: list[Picture]) -> None:
    """Fills in each picture's `svg`."""
    if not pictures:
        return
    # The wrapper lets a class that was defined in a notebook or a function travel too.
    jobs = wrap_non_picklable_objects([(each.plot, each.source) for each in pictures], keep_wrapper=False)
    # The process must find the modules that this one does.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "MPLBACKEND": "svg"}
    command = [sys.executable, "-P", "-m", "sparsemark._report.drawing"]
    done = subprocess.run(command, input=pickle.dumps(jobs), capture_output=True, env=environment, check=False)
    if done.returncode:
        raise RuntimeError(f"the report's figures could not be drawn:\n{done.stderr.decode(errors='replace')}")
    # A module of the user's may have printed something first.
    for picture, svg in zip(pictures, json.loads(done.stdout.splitlines()[-1]), strict=True):
        picture.svg = svg
