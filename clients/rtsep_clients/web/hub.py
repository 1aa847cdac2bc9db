"""Shares one subscription among the open pages, and keeps the finals for those that come later."""

import queue
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from rtsep_clients import formats, wire
from rtsep_clients.timeline import Timeline
from rtsep_clients.wire import Message

KEPT_FINALS = 20_000
REPLAYED_FINALS = 200
# About four seconds of two talkers.
BACKLOG_MESSAGES = 600


class Viewer:
    """One page's queue of server-sent events. A page that lets it fill is dropped, and reconnects to the present."""

    def __init__(self, *, with_audio: bool) -> None:
        self.with_audio = with_audio
        self.fell_behind = False
        self._events: queue.Queue[bytes] = queue.Queue(BACKLOG_MESSAGES)

    def put(self, event: bytes) -> None:
        try:
            self._events.put_nowait(event)
        except queue.Full:
            self.fell_behind = True

    def take(self, timeout_seconds: float) -> bytes:
        """Every event that is waiting, or nothing if none comes in time."""
        try:
            first = self._events.get(timeout=timeout_seconds)
        except queue.Empty:
            return b""
        return first + b"".join(self._events.get() for _ in range(self._events.qsize()))


class Hub:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._timeline = Timeline()
        self._finals: deque[Message] = deque(maxlen=KEPT_FINALS)
        self._viewers: set[Viewer] = set()

    def publish(self, message: Message) -> None:
        """Never waits for a page."""
        message = self._timeline.place(message)
        is_audio = wire.family(message) == "audio"
        with self._lock:
            if formats.is_spoken_final(message):
                self._finals.append(message)
            if viewers := [viewer for viewer in self._viewers if viewer.with_audio or not is_audio]:
                event = _event(message)
                for viewer in viewers:
                    viewer.put(event)

    def finals(self) -> list[Message]:
        with self._lock:
            return list(self._finals)

    @contextmanager
    def viewer(self, *, with_audio: bool) -> Iterator[Viewer]:
        viewer = Viewer(with_audio=with_audio)
        with self._lock:
            for final in list(self._finals)[-REPLAYED_FINALS:]:
                viewer.put(_event(final | {"replayed": True}))
            self._viewers.add(viewer)
        try:
            yield viewer
        finally:
            with self._lock:
                self._viewers.remove(viewer)


def _event(message: Message) -> bytes:
    return f"data: {wire.to_json(message)}\n\n".encode()
