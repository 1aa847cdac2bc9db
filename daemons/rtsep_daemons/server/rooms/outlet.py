"""Carries a room's messages from its thread to its own client, and to its followers. Sending never waits."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator

from rtsep.app.messages import Fields
from rtsep_clients import wire
from rtsep_daemons.publisher import Publisher
from rtsep_daemons.server.metrics import Metrics

# A client that does not read loses sound first, and words only after minutes more.
_MAX_WAITING_SOUND, _MAX_WAITING = 1000, 3000
_PERISHABLE = ("audio/", "speakers/", wire.MICROPHONE, wire.topic(wire.MENDED))


class Outlet:
    """The client gets the messages under `topics`. It stands in for the daemon's `Publisher`."""

    def __init__(self, topics: tuple[str, ...], followers: Publisher | None, metrics: Metrics, started_ms: int) -> None:
        self.followers = followers
        self._topics, self._metrics, self._stamper = topics, metrics, wire.Stamper(started_ms)
        self._waiting: deque[wire.Message] = deque()
        self._loop, self._woken = asyncio.get_running_loop(), asyncio.Event()
        self._wake_is_due = self._ended = False

    @property
    def wants_microphone(self) -> bool:
        return bool(self.followers and self.followers.wants_microphone)

    def is_wanted(self, topic: str) -> bool:
        return bool(self.followers) or topic.startswith(self._topics)

    def send(self, topic: str, fields: Fields) -> list[bytes]:
        """Returns the frames that the followers got."""
        if topic.startswith(self._topics):
            self._send_to_client(topic, fields)
        return self.followers.send(topic, fields) if self.followers else []

    def _send_to_client(self, topic: str, fields: Fields) -> None:
        message = self._stamper.stamp(topic, fields)
        if len(self._waiting) >= (_MAX_WAITING_SOUND if topic.startswith(_PERISHABLE) else _MAX_WAITING):
            self._metrics.lost_messages.inc()
        else:
            self._waiting.append(message)
            self._wake_is_due = True

    def has_newcomer(self) -> bool:
        return bool(self.followers and self.followers.has_newcomer())

    def deliver(self) -> None:
        """Once for a batch of messages, since waking the loop costs more than a message does."""
        if self._wake_is_due:
            self._wake_is_due = False
            self._loop.call_soon_threadsafe(self._woken.set)

    def end(self) -> None:
        """For the event loop's thread, once the room has ended."""
        self._ended = True
        self._woken.set()

    async def messages(self) -> AsyncIterator[wire.Message]:
        while self._waiting or not self._ended:
            if self._waiting:
                yield self._waiting.popleft()
            else:
                await self._woken.wait()
                self._woken.clear()
