"""Log lines go to standard error from a thread of their own, since a paused terminal blocks whoever writes to it."""

import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_MAX_WAITING_LINES = 1000
_DRAIN_SECONDS = 0.1


class _DroppingHandler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.lines: queue.Queue[str] = queue.Queue(_MAX_WAITING_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            self.lines.put_nowait(f"rtsepd: {record.getMessage()}\n")


@contextmanager
def logging_without_waiting() -> Iterator[None]:
    handler = _DroppingHandler()
    # A copy of the descriptor stays visible while PortAudio's chatter is hidden.
    writer = threading.Thread(target=_write, args=(handler.lines, os.dup(2)), name="log", daemon=True)
    writer.start()
    logger = logging.getLogger("rtsep_daemons")
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        with suppress(queue.Full):
            handler.lines.put_nowait("")
        writer.join(_DRAIN_SECONDS)


def _write(lines: queue.Queue[str], descriptor: int) -> None:
    for line in iter(lines.get, ""):
        with suppress(OSError):
            os.write(descriptor, line.encode(errors="replace"))
    os.close(descriptor)
