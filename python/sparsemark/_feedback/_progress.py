"""Progress bars and thread counts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sparsemark._bridge._settings import count


@contextmanager
def progress_bar(wanted: bool | None, label: str) -> Iterator[Callable[[int, int], None] | None]:
    """A callback that shows steps done of steps planned. By default only on a terminal, after a second."""
    if not (sys.stderr is not None and sys.stderr.isatty() if wanted is None else wanted):
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=label, delay=0 if wanted else 1, leave=False, unit="fit", miniters=0) as bar:

        def show(done: int, planned: int) -> None:
            bar.total = planned
            bar.update(done - bar.n)

        yield show


def threads(n_jobs: int | None) -> int:
    """As in scikit-learn, −1 is every core and −2 all but one. The crate reads 0 as every core."""
    if n_jobs is None or n_jobs == -1:
        return 0
    if isinstance(n_jobs, int) and n_jobs < 0:
        from joblib import cpu_count

        return max(int(cpu_count()) + 1 + n_jobs, 1)
    return count("n_jobs", n_jobs)
