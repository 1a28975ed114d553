"""Runs fits through joblib, with a progress bar."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel
from tqdm import tqdm


def run_fits(tasks: Iterable[Any], n_tasks: int, n_jobs: int | None, verbose: int) -> Iterator[Any]:
    """The tasks' results, in their order and as they come."""
    yield from tqdm(_results(iter(tasks), n_jobs), total=n_tasks, unit="fit", disable=not verbose)


def _results(tasks: Iterator[Any], n_jobs: int | None) -> Iterator[Any]:
    try:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # this backend returns results only all at once, so it gets a few at a time
        with Parallel(n_jobs=n_jobs) as parallel:
            while batch := list(islice(tasks, 2 * effective_n_jobs(n_jobs))):
                yield from parallel(batch)
    else:
        yield from parallel(tasks)
