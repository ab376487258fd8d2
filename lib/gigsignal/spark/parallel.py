"""Runs independent Spark jobs at once, so that planning one overlaps running another."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

_JOBS_AT_ONCE = 4


def side_by_side[Result](jobs: Mapping[str, Callable[[], Result]]) -> dict[str, Result]:
    """The first job runs in the calling thread, where Ctrl-C reaches it. If it fails, waiting jobs are dropped."""
    threads = ThreadPoolExecutor(_JOBS_AT_ONCE - 1)
    try:
        started = {name: threads.submit(job) for name, job in list(jobs.items())[1:]}
        return {name: started[name].result() if name in started else job() for name, job in jobs.items()}
    finally:
        threads.shutdown(cancel_futures=True)
