"""Work that may take long. It runs beside the pages that wait for it, and stops when none waits any more."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import Any, TypeVar

from cutwise.core.progress import WATCHER, Progress

Result = TypeVar("Result")

KEPT = 6
"""So many results of each kind are remembered."""
ABANDONED_SECONDS = 1.5


class StillWorkingError(Exception):
    """The `job` has not finished yet."""

    def __init__(self, job: "Job") -> None:
        self.job = job


class _AbandonedError(Exception):
    """No page waits for the job."""


class Job:
    """One piece of work in its own thread, with the `stage` that it has reached and the `share` of that stage."""

    def __init__(self, stage: str, work: Callable[[Progress], Any]) -> None:
        self.stage, self.share = stage, 0.0
        self.started = self.wanted_until = time.monotonic()
        self.future: Future[Any] = Future()
        self.thread = threading.Thread(target=copy_context().run, args=(self._run, work), daemon=True)

    @property
    def seconds(self) -> int:
        return int(time.monotonic() - self.started)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        WATCHER.set(lambda share: self._reached(self.stage, share))
        try:
            self.future.set_result(work(self._reached))
        except BaseException as error:  # A panic in Polars is no Exception, and its page must not wait for ever.
            self.future.set_exception(error)

    def _reached(self, stage: str, share: float = 0) -> None:
        self.stage, self.share = stage, share
        if time.monotonic() > self.wanted_until:
            raise _AbandonedError

    @property
    def was_abandoned(self) -> bool:
        return self.future.done() and isinstance(self.future.exception(), _AbandonedError)


class Jobs:
    """The latest jobs, by their kind and by a key that says all that their result depends on."""

    def __init__(self) -> None:
        self._jobs: dict[str, dict[str, Job]] = defaultdict(dict)
        self._lock = threading.Lock()

    def result(self, kind: str, key: object, work: Callable[[Progress], Result], deadline: float) -> Result:
        """What the work gives or raises, if it finishes by the deadline. Its `kind` names its first stage."""
        with self._lock:
            jobs = self._jobs[kind]
            job = jobs.pop(repr(key), None)
            job = Job(kind, work) if job is None or job.was_abandoned else job
            job.wanted_until = max(job.wanted_until, max(deadline, time.monotonic()) + ABANDONED_SECONDS)
            jobs[repr(key)] = job
            if job.thread.ident is None:
                job.thread.start()
            for oldest in [name for name, each in jobs.items() if each.future.done()][:-KEPT]:
                del jobs[oldest]
        if not wait([job.future], max(deadline - time.monotonic(), 0)).done or job.was_abandoned:
            raise StillWorkingError(job)
        result: Result = job.future.result()
        return result
