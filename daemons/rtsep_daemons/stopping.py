"""SIGINT and SIGTERM as a request that the daemon's loop looks at."""

import math
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Leaves time, within two seconds, to close the socket and the interpreter.
GRACE_SECONDS = 1.4


class Stop:
    def __init__(self) -> None:
        self._deadline = math.inf
        self._interrupting = False
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)

    @property
    def requested(self) -> bool:
        return self._deadline < math.inf

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """For slow steps of start-up, where there is nothing to flush: a request exits from within them."""
        self._interrupting = True
        try:
            if self.requested:
                raise SystemExit(0)
            yield
        finally:
            self._interrupting = False

    def _on_signal(self, *_: object) -> None:
        self._deadline = min(self._deadline, time.monotonic() + GRACE_SECONDS)
        if self._interrupting:
            raise SystemExit(0)
