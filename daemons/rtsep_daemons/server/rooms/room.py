"""One room's audio path, on a thread of its own: inlet, engine, outlet."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from rtsep.app.messages import audio_fields, event_fields
from rtsep.audio.capture import Block
from rtsep.events import Audio, Event, Transcript
from rtsep.signal.framing import RATE
from rtsep_clients.wire import STOPPED, topic
from rtsep_daemons.pace import Pace
from rtsep_daemons.server.metrics import ROOM
from rtsep_daemons.server.pooled_recogniser import PooledRecogniser
from rtsep_daemons.server.resources import Resources
from rtsep_daemons.server.rooms.inlet import Inlet
from rtsep_daemons.server.rooms.outlet import Outlet
from rtsep_daemons.server.rooms.text import RoomText
from rtsep_daemons.status import NO_MICROPHONE, RUNNING, STARTING, Status
from rtsep_daemons.timeline import Timeline

_STALL_SECONDS = 2.0
_STALLED = "the input has stalled: waiting for more sound"
# Followers who were waiting for the room take this long to connect.
_JOINING_SECONDS = 0.1
# Uploads stand back from a room that is this late, well before it has to hurry.
_LATE_SECONDS = 0.05
# While its words are this far behind, uploads stand back too, and so does its own sound if that is from a file.
_TEXT_LEAD_SECONDS = 1.5
_POLL_SECONDS = 0.02


class Room:
    """It has its own engine and transcriber, so it hears nothing of any other room and learns nobody from one."""

    def __init__(self, resources: Resources, inlet: Inlet, outlet: Outlet, recogniser: PooledRecogniser | None) -> None:
        self._resources, self._metrics, self._inlet, self._outlet = resources, resources.metrics, inlet, outlet
        self._voices, self._engine = resources.engines.voices, resources.engines.for_room()
        self._text = RoomText(recogniser, self._metrics) if recogniser else None
        publisher: Any = outlet
        self._status, self._timeline, self._pace = Status(publisher), Timeline(), Pace()
        self._status.latency_ms = 1000 * self._engine.latency_samples / RATE
        self._sound = self._metrics.sound.labels(ROOM)
        self._state, self._next_sample = STARTING, 0

    def run(self) -> None:
        """Until the inlet ends or the server stops. Then come the last hops, the last words, and `stopped`."""
        try:
            self._report()
            if self._outlet.followers:
                time.sleep(_JOINING_SECONDS)
            with suppress(EOFError):
                self._listen()
            self._lose(self._inlet.end_sample - self._next_sample)
            if self._next_sample:
                self._publish(self._engine.flush())
        finally:
            self._resources.late_rooms.discard(self)
            while self._text and not self._text.end(_POLL_SECONDS):
                self._report()
            self._state = STOPPED
            self._report()

    def _listen(self) -> None:
        stop, heard_at, self._state = self._resources.stop, time.monotonic(), RUNNING
        while not stop.requested or (stop.leaves_time_for_sound and not self._inlet.is_empty()):
            block, late_rooms = self._inlet.take(), self._resources.late_rooms
            is_late = self._inlet.late_seconds > _LATE_SECONDS or self._text_is_behind()
            (late_rooms.add if is_late else late_rooms.discard)(self)
            if block:
                self._state = RUNNING
                self._separate(block)
                self._wait_for_text()
                heard_at = time.monotonic()
            elif self._state == RUNNING and time.monotonic() - heard_at > _STALL_SECONDS:
                self._state = NO_MICROPHONE
                if self._text:
                    self._text.flush()
            if self._voices is not self._resources.engines.voices:
                self._voices = self._resources.engines.voices
                self._engine.offer(self._voices)
            self._report()
        if self._text:
            self._text.hurried = True

    def _separate(self, block: Block) -> None:
        if lost_samples := block.start_sample - self._next_sample:
            self._publish(self._engine.skip(lost_samples))
            self._lose(lost_samples)
        self._pace.note(block, self._inlet.late_seconds)
        self._engine.hurried, self._status.hurried_samples = self._pace.hurried, self._pace.hurried_samples
        if self._pace.hurried:
            self._metrics.hurried.inc(len(block.samples))
        self._timeline.add(block)
        began = time.perf_counter()
        events = self._engine.push(block.samples)
        self._metrics.hop.observe(time.perf_counter() - began)
        self._publish(events)
        self._next_sample = block.end_sample
        self._sound.inc(len(block.samples) / RATE)
        self._status.note_input(block.samples)

    def _lose(self, samples: int) -> None:
        self._status.lost_samples += samples
        self._metrics.lost_input.inc(samples)

    def _text_is_behind(self) -> bool:
        return bool(self._text and self._text.backlog_seconds() > _TEXT_LEAD_SECONDS)

    def _wait_for_text(self) -> None:
        while self._inlet.is_ahead() and self._text_is_behind() and not self._resources.stop.requested:
            self._report()
            time.sleep(_POLL_SECONDS)

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Audio):
                captured_ns = self._timeline.captured_ns(event.start_sample)
                if self._outlet.is_wanted(topic("audio", event.talker)):
                    self._outlet.send(*audio_fields(event, captured_ns))
                self._status.note_published(captured_ns)
                self._metrics.latency.observe((time.time_ns() - captured_ns) / 1e9)
                if self._text:
                    self._text.hear(event)
            elif self._resources.text or not isinstance(event, Transcript):
                self._outlet.send(*event_fields(event))

    def _report(self) -> None:
        text: Any = self._text
        self._publish(text.take() if text else ())
        self._status.report(self._state, self._engine.talkers, text, _STALLED if self._state == NO_MICROPHONE else "")
        self._outlet.deliver()
