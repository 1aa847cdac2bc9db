"""The audio path: source, engine, publisher. It waits for sound and for nothing else."""

import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from rtsep.app.messages import audio_fields, event_fields
from rtsep.audio.capture import Block
from rtsep.errors import InputError
from rtsep.events import Audio, Correction, Event, Transcript
from rtsep.signal.framing import RATE, WINDOW
from rtsep_clients.names import Renaming
from rtsep_clients.wire import STOPPED
from rtsep_daemons.history import History
from rtsep_daemons.pace import Pace
from rtsep_daemons.publisher import Publisher
from rtsep_daemons.recogniser import Recogniser
from rtsep_daemons.sources import WAIT_SECONDS, Source
from rtsep_daemons.status import NO_MICROPHONE, RUNNING, STARTING, Status
from rtsep_daemons.stopping import Stop
from rtsep_daemons.timeline import Timeline
from rtsep_daemons.voice_watch import VoiceWatch

if TYPE_CHECKING:
    from rtsep.engine.engine import Engine
    from rtsep_daemons.control import Control

_POLL_SECONDS = 0.01

log = logging.getLogger(__name__)


class Relay:
    """`text` says whether transcripts are published; without a `recogniser`, the engine's grammar makes them.

    `heard` holds the names under which something has been said, and `history` the latest finals.
    """

    def __init__(
        self, engine: "Engine", publisher: Publisher, recogniser: Recogniser | None, stop: Stop, *, text: bool
    ) -> None:
        self._engine = engine
        self._publisher = publisher
        self._recogniser = recogniser
        self._stop = stop
        self._text = text
        self._status = Status(publisher)
        self._status.latency_ms = 1000 * engine.latency_samples / RATE
        self._timeline, self._pace = Timeline(), Pace()
        self.next_sample = 0
        self.heard: set[str] = set()
        self.history = History()
        self._handovers: dict[str, Correction] = {}
        self._state = STARTING
        # A resting engine has given out its silence a whole lag early. Waking up costs more than the work does.
        self._rest_seconds = min(max(engine.latency_samples - WINDOW, 0) / RATE, WAIT_SECONDS)

    def wait_until_ready(self) -> None:
        self._report()
        while self._recogniser and not self._recogniser.is_ready() and not self._stop.requested:
            time.sleep(_POLL_SECONDS)
            self._report()

    def run(self, source: Source, voices: VoiceWatch, control: "Control | None" = None) -> None:
        """Until the source ends, by EOFError, or a stop is requested."""
        self._state = RUNNING
        while not self._stop.requested:
            if block := source.read():
                self._state = RUNNING
                self._keep_pace(block, source)
                self._separate(block)
                if self._engine.resting and source.waiting_seconds():
                    continue  # the chores are done once for all the silence that came during a rest
            elif source.fault and self._state != NO_MICROPHONE:
                self._state = NO_MICROPHONE
                if self._recogniser:
                    self._recogniser.flush()  # no more sound may come for hours
            self._take_voices(voices)
            if control:
                control.attend()
            self._publish_transcripts()
            self._report(source.fault)
            if block and self._engine.resting:
                time.sleep(self._rest_seconds)
        self._clear_backlog(source)

    def announce(self, renamings: Sequence[Renaming]) -> None:
        self._status.announce(renamings)

    def hand_over(self, old: str, new: str) -> None:
        """The sentence that `old` is in the middle of goes on under `new`, and is not cut in two."""
        self._handovers[new] = Correction(old, 0)

    def finish(self) -> None:
        """Publishes the last hops, the last words, and then that the daemon has stopped."""
        if self.next_sample:
            self._publish(self._engine.flush())
        if self._recogniser:
            self._recogniser.flush(hurried=self._stop.requested)
            while self.next_sample and self._recogniser.is_flushing() and not self._stop.overdue:
                time.sleep(_POLL_SECONDS)
                self._publish_transcripts()
                self._report()
            self._recogniser.close()
            self._publish_transcripts()
        self._state = STOPPED
        self._report()

    def _clear_backlog(self, source: Source) -> None:
        """Sound that was heard before the request to stop is separated while there is time, and then counted."""
        backlog = []
        with suppress(EOFError):
            while source.waiting_seconds() and (block := source.read()):
                backlog.append(block)
        for block in backlog:
            if self._stop.leaves_time_for_sound:
                self._separate(block)
        if backlog:
            self._status.lost_samples += backlog[-1].end_sample - self.next_sample

    def _keep_pace(self, block: Block, source: Source) -> None:
        self._pace.note(block, source.waiting_seconds())
        self._engine.hurried = self._pace.hurried
        self._status.hurried_samples = self._pace.hurried_samples

    def _separate(self, block: Block) -> None:
        if lost_samples := block.start_sample - self.next_sample:
            self._publish(self._engine.skip(lost_samples))
            self._status.lost_samples += lost_samples
        self._timeline.add(block)
        self._publish(self._engine.push(block.samples))
        self.next_sample = block.end_sample
        self._status.note_input(block.samples)

    def _take_voices(self, watch: VoiceWatch) -> None:
        if (voices := watch.take()) is not None:
            try:
                self._engine.offer(voices)
            except InputError as error:
                log.warning("keeping the voices as they were: %s", error)

    def _publish(self, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Audio):
                captured_ns = self._timeline.captured_ns(event.start_sample)
                self._publisher.send(*audio_fields(event, captured_ns))
                self._status.note_published(captured_ns)
                if event.active:
                    self.heard.add(event.talker)
                if self._recogniser:
                    self._recogniser.hear(self._with_handover(event) if self._handovers else event)
            elif self._text or not isinstance(event, Transcript):
                frames = self._publisher.send(*event_fields(event))
                if isinstance(event, Transcript) and event.final and event.words:
                    self.history.add(frames)

    def _with_handover(self, audio: Audio) -> Audio:
        """Once the old stream has ended, whatever comes under its name is someone else's."""
        talkers = self._engine.talkers
        self._handovers = {new: each for new, each in self._handovers.items() if each.talker in talkers}
        handover = self._handovers.pop(audio.talker, None)
        return replace(audio, corrections=(*audio.corrections, handover)) if handover else audio

    def _publish_transcripts(self) -> None:
        if self._recogniser:
            self._publish(self._recogniser.take())

    def _report(self, fault: str = "") -> None:
        self._status.report(self._state, self._engine.talkers, self._recogniser, fault)
