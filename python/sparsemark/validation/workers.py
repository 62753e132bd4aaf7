"""Running a study's jobs through joblib."""

import multiprocessing
import os
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import MultiprocessingBackend, get_active_backend

from sparsemark._feedback._progress import progress_bar
from sparsemark.estimators.base import Estimator
from sparsemark.validation.trial import Study

T = TypeVar("T")


def without_fork() -> AbstractContextManager[Any]:
    """joblib's `multiprocessing` backend forks, which Polars does not survive. loky's fresh processes stand in."""
    backend, n_jobs = get_active_backend()
    if isinstance(backend, MultiprocessingBackend):
        context: AbstractContextManager[Any] = parallel_config(backend="loky", n_jobs=n_jobs)
        return context
    return nullcontext()


def _on_cluster(client: Any, study: Study) -> Any:
    """The study as the result of a Dask task: sent once, and unlike scattered data restored if a worker dies."""
    pickler = import_module("cloudpickle")
    return client.submit(pickler.loads, pickler.dumps(study), pure=False)


def _is_alone(caller: int) -> bool:
    """Whether this is the one thread of a worker process, whose warning filters nobody else reads."""
    is_worker = os.getpid() != caller and multiprocessing.parent_process() is not None
    return is_worker and threading.current_thread() is threading.main_thread()


def _job(shared: Any, job: Callable[[Study], T], caller: int) -> tuple[T, list[tuple[str, type[Warning]]]]:
    """Its result, and the warnings that could not reach the caller's own filters."""
    # joblib runs the jobs of a cluster of one thread in the caller, where Dask does not fetch the study for them.
    study = shared if isinstance(shared, Study) else shared.result()
    if not _is_alone(caller):
        return job(study), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        done = job(study)
    return done, [(str(each.message), each.category) for each in caught]


def run_all(
    study: Study, jobs: Sequence[Callable[[Study], T]], n_jobs: int | None, progress: bool | None, label: str
) -> list[T]:
    """What each job gives for the study, in order."""
    with without_fork():
        return _run_all(study, jobs, n_jobs, progress, label)


def _run_all(
    study: Study, jobs: Sequence[Callable[[Study], T]], n_jobs: int | None, progress: bool | None, label: str
) -> list[T]:
    # sparsemark's fits release the GIL, so threads can share one table.
    prefer = "threads" if all(isinstance(each, Estimator) for each in study.estimators) else "processes"
    backend, configured = get_active_backend()
    shared = _on_cluster(backend.client, study) if hasattr(backend, "client") else study
    return_as = "generator" if backend.supports_return_generator else "list"
    pool = Parallel(n_jobs or configured or -1, prefer=prefer, return_as=return_as)
    results: list[T] = []
    relayed = []
    with progress_bar(progress, label) as show:
        for done, caught in pool(delayed(_job)(shared, job, os.getpid()) for job in jobs):
            results.append(done)
            relayed += caught
            if show:
                show(len(results), len(jobs))
    for message, category in dict.fromkeys(relayed):
        warnings.warn(message, category, stacklevel=4)
    return results
