"""Work that is too slow for a hop. It takes effect at a hop fixed beforehand, so a file always gives one result."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Background:
    """On a `live` stream nothing is waited for: work that is late takes effect when it is done.

    With more `threads` than one, no job may depend on another.
    """

    def __init__(self, live: bool, threads: int = 1) -> None:
        self.live, self._hops = live, 0
        self._thread = ThreadPoolExecutor(threads, "rtsep")
        self._jobs: deque[tuple[int, Future[Any], Callable[[Any], None]]] = deque()

    def start(self, work: Callable[[], _Result], then: Callable[[_Result], None], hops: int) -> None:
        """`then` is given the result in a later `push`, on its thread."""
        self._jobs.append((self._hops + hops, self._thread.submit(work), then))

    @property
    def job_count(self) -> int:
        """Those that have yet to take effect."""
        return len(self._jobs)

    def finish(self) -> None:
        """Waits for all that has been started."""
        while self._jobs:
            _, job, then = self._jobs.popleft()
            then(job.result())

    def push(self) -> None:
        """Once for each hop."""
        self._hops += 1
        while self._jobs and self._jobs[0][0] <= self._hops and (not self.live or self._jobs[0][1].done()):
            _, job, then = self._jobs.popleft()
            then(job.result())
