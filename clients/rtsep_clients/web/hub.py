"""Shares one subscription among the open pages. All of it runs on the server's event loop."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from rtsep_clients import wire
from rtsep_clients.meetings.keeper import Keeper
from rtsep_clients.web import views
from rtsep_clients.web.live import Live
from rtsep_clients.web.studio import Studio
from rtsep_clients.wire import Message

MAX_VIEWERS = 32
REPLAYED_FINALS, REPLAYED_GAPS = 200, 20
# About four seconds of two talkers.
BACKLOG_MESSAGES = 600


class Viewer:
    """One page's queue of JSON. A page that lets it fill is dropped, and reconnects to the present.

    A `raw` viewer gets the daemon's own messages, and any other gets `views`: of the present meeting, or of the
    saved one whose name is its `channel`.
    """

    def __init__(self, *, raw: bool, with_audio: bool, channel: str | None = None) -> None:
        self.raw, self.with_audio, self.channel = raw, with_audio, channel
        self.is_owner = self.is_dropped = False
        # One that does not gets only the captions as they come, and never the whole meeting.
        self.hears = True
        self._lines: list[str] = []
        self._news = asyncio.Event()

    def put(self, line: str) -> None:
        if self.is_dropped:
            return
        if len(self._lines) < BACKLOG_MESSAGES:
            self._lines.append(line)
        else:
            self.is_dropped = True
        self._news.set()

    def drop(self) -> None:
        self.is_dropped = True
        self._news.set()

    @property
    def has_more(self) -> bool:
        """What was put before the server dropped it is still sent. A backlog is not."""
        return not self.is_dropped or 0 < len(self._lines) < BACKLOG_MESSAGES

    async def take(self, timeout_seconds: float) -> list[str]:
        """Every line that is waiting, or none if none comes in time."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_seconds):
                await self._news.wait()
        self._news.clear()
        lines, self._lines = self._lines, []
        return lines


class Hub:
    def __init__(self, keeper: Keeper, studio: Studio | None = None) -> None:
        self.keeper = keeper
        self.live = Live(keeper, studio)
        self.on_stopped: Callable[[], object] = lambda: None
        self._viewers: set[Viewer] = set()

    @property
    def is_full(self) -> bool:
        return len(self._viewers) >= MAX_VIEWERS

    def publish(self, message: Message) -> None:
        """Never waits for a page."""
        had_stopped = self.live.has_stopped
        self.show(self.live.take(message))
        if self.live.has_stopped and not had_stopped:
            self.on_stopped()
        assert self.keeper.meeting
        if wire.family(message) not in ("microphone", wire.FULL_BAND, wire.MENDED):
            self._send(self.keeper.meeting.timeline.place(message), raw=True)

    def catch_up(self, missed: list[Message]) -> None:
        """Finals and corrections. They may be thousands, so the pages get the whole meeting anew."""
        if sum(len(self.live.take(message)) for message in missed):
            self._send(views.whole(self.keeper.meeting), raw=False)

    def show(self, changes: Iterable[views.View], channel: str | None = None) -> None:
        for view in changes:
            self._send(view, raw=False, channel=channel)

    def is_watched(self, channel: str) -> bool:
        return any(viewer.channel == channel for viewer in self._viewers)

    @contextmanager
    def viewing(self, viewer: Viewer, opening: Iterable[views.View]) -> Iterator[Viewer]:
        for view in opening:
            viewer.put(wire.to_json(view))
        self._viewers.add(viewer)
        try:
            yield viewer
        finally:
            self._viewers.remove(viewer)

    def close(self) -> None:
        """Closes the keeper. If the meeting is over, the pages are told so, and the owner's where its minutes are."""
        try:
            self.keeper.close()
        finally:
            for viewer in self._viewers:
                if (self.live.has_stopped or viewer.channel) and not viewer.raw:
                    minutes = self.keeper.minutes if viewer.is_owner and not viewer.channel else None
                    viewer.put(wire.to_json({"topic": "over/", "minutes": minutes}))
                viewer.drop()

    def replayed(self) -> list[Message]:
        if not (meeting := self.keeper.meeting):
            return []
        keys = list(meeting.turn_ids)[-REPLAYED_FINALS:]
        latest = [kept[key] for kept in (meeting.finals, meeting.revisions) for key in keys if key in kept]
        latest += list(meeting.gaps.values())[-REPLAYED_GAPS:]
        return [meeting.timeline.place(message) | {"replayed": True} for message in latest]

    def _send(self, message: views.View, *, raw: bool, channel: str | None = None) -> None:
        is_audio = wire.family(message) == "audio"
        viewers = [each for each in self._viewers if (each.raw, each.channel) == (raw, channel)]
        if viewers := [each for each in viewers if each.with_audio or not is_audio]:
            line = wire.to_json(message)
            for viewer in viewers:
                is_withheld = message["topic"] == "meeting/" and not viewer.hears
                viewer.put(wire.to_json({"topic": "people/", "people": message["people"]}) if is_withheld else line)
