"""SIGINT, SIGTERM and SIGHUP as a request that the daemon's loop looks at."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rtsep_clients.signals import exit_if_stuck
from rtsep_clients.systems import PARENT_VARIABLE, stop_signals

# Leaves time, within two seconds, to close the socket and the interpreter.
GRACE_SECONDS = 1.4
# The first part of the grace, for sound that is waiting. The rest is for the last words.
_BACKLOG_SECONDS = 0.5
_STUCK_SECONDS = 4.0
_PARENT_POLL_SECONDS = 0.5


class Stop:
    def __init__(self) -> None:
        self._deadline = math.inf
        self._interrupting = False
        for number in stop_signals():
            signal.signal(number, self._on_signal)
        exit_if_stuck(_STUCK_SECONDS)
        if parent := os.environ.get(PARENT_VARIABLE):
            threading.Thread(target=_stop_when_orphaned, args=[parent], name="parent", daemon=True).start()

    @property
    def requested(self) -> bool:
        return self._deadline < math.inf

    @property
    def overdue(self) -> bool:
        return time.monotonic() >= self._deadline

    @property
    def leaves_time_for_sound(self) -> bool:
        return time.monotonic() < self._deadline - GRACE_SECONDS + _BACKLOG_SECONDS

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """For steps that may be slow: a request exits from within them."""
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


def _stop_when_orphaned(parent: str) -> None:
    """A command that is killed must not leave its daemon listening to the room."""
    while str(os.getppid()) == parent:
        time.sleep(_PARENT_POLL_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
