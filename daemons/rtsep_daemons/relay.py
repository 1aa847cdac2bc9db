"""The audio path of the daemon and of a room: source, pipeline, publisher. It waits for sound and for nothing else."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, cast

from rtsep.app.live_texts import LiveTexts
from rtsep.app.messages import audio_fields, event_fields, mended_fields, microphone_fields, pcm_packer
from rtsep.app.pipeline import Output, Pipeline
from rtsep.audio.capture import Block
from rtsep.audio.layout import ONE_MICROPHONE, Layout
from rtsep.errors import InputError
from rtsep.events import Audio, Gap, Mended, Revision, Transcript, TurnEvent
from rtsep.signal.framing import RATE, WINDOW
from rtsep_clients.names import Renaming, renamed
from rtsep_clients.wire import FINISHING, PAUSED, STOPPED
from rtsep_daemons.backlog import Backlog
from rtsep_daemons.history import History
from rtsep_daemons.pace import Pace
from rtsep_daemons.pause import Pause
from rtsep_daemons.publisher import Publisher
from rtsep_daemons.sources import WAIT_SECONDS, Input
from rtsep_daemons.status import NO_MICROPHONE, RUNNING, STARTING, Status
from rtsep_daemons.stopping import Stop
from rtsep_daemons.timeline import CaptureClock

if TYPE_CHECKING:
    from rtsep.app.ensemble import Ensemble
    from rtsep.app.live_text import LiveText
    from rtsep.app.recognisers.pool import RecogniserPool
    from rtsep.engine.engine import Engine
    from rtsep.voices.voice import Voice
    from rtsep_daemons.control import Control
    from rtsep_daemons.full_band_streams import FullBandStreams

_POLL_SECONDS = 0.01
_CHORE_SECONDS = 1.0  # more than comes during a rest
_ATTENDING_SECONDS = 0.05  # the sockets are asked for news no more often, since each asking is a system call
_PROMPT_SECONDS = 1.0  # last words that take no longer are not worth a state of their own

log = logging.getLogger(__name__)


class Relay:
    """`heard` holds the names under which something has been said, and `history` the latest of the transcript.

    Unless it is told what to `transcribe_by`, any transcripts are from the engine's grammar. If its source is a
    `backlog`, it never hurries.
    """

    def __init__(
        self,
        engine: "Engine | Ensemble",
        publisher: Publisher,
        stop: Stop,
        *,
        publishes_text: bool,
        named: Sequence[str] = (),
        backlog: Backlog | None = None,
        layout: Layout = ONE_MICROPHONE,
    ) -> None:
        self._backlog, self._layout = backlog, layout
        self._engine, self._publisher, self._stop, self._publishes_text = engine, publisher, stop, publishes_text
        self._pipeline = Pipeline(engine)
        self._text: LiveTexts | None = None
        self._status = Status(publisher, publishes_text, named, layout)
        self._status.latency_ms = 1000 * engine.latency_samples / RATE
        self._timeline, self._pace, self._pause = CaptureClock(), Pace(), Pause()
        self._full_band: FullBandStreams | None = None
        if layout.full_band_rate:
            from rtsep_daemons import full_band_streams  # SciPy's signals are slow to load

            self._full_band = full_band_streams.FullBandStreams(layout.full_band_rate)
        pcm_packer()  # now, and not in the first hop
        self.heard: set[str] = set()
        self._renamings: list[Renaming] = []
        self.history = {"finals": History(), "corrections": History()}
        self._state, self._lost_sample = STARTING, 0
        # A resting engine has given out its silence a whole lag early. Waking up costs more than the work does.
        self._rest_seconds = min(max(engine.latency_samples - layout.delay_samples - WINDOW, 0) / RATE, WAIT_SECONDS)

    @property
    def next_sample(self) -> int:
        return self._pipeline.next_sample

    def wait_for(self, pool: "RecogniserPool") -> bool:
        """Returns whether it has loaded, and no stop was requested first."""
        while not (pool.has_loaded or self._stop.requested):
            self._report()
            time.sleep(_POLL_SECONDS)
        return not self._stop.requested

    def transcribe_by(self, new_text: Callable[[], "LiveText"]) -> None:
        """Each source gets one. Where there is CPU to hear one source's words again, its overlaps are mended too."""
        self._text = LiveTexts(texts := [new_text() for _ in range(self._layout.sources)], self._layout)
        self._pipeline = Pipeline(self._engine, self._text)
        if len(texts) == 1 and texts[0].hears_again:
            cast("Engine", self._engine).mend_late(partial(self._take_mended, texts[0]))

    def run(
        self,
        source: Input,
        changed_voices: Callable[[], "Mapping[str, Voice] | None"],
        control: "Control | None" = None,
    ) -> None:
        """Until the source ends, by EOFError, or a stop is requested."""
        self._report()
        self._state, attended_at = RUNNING, 0.0
        while not self._stop.requested:
            if (block := source.read()) and self._pause.drops(block, self.next_sample):
                block = None
            if block:
                self._state = PAUSED if self._pause.is_on else RUNNING
                if not self._backlog:
                    self._keep_pace(block, source)
                self._separate(block)
                if self._engine.resting and 0 < source.waiting_seconds() < _CHORE_SECONDS:
                    continue  # the chores are done once for all the silence that came during a rest
            elif not self._pause.is_on and source.fault and self._state != NO_MICROPHONE:
                self._state = NO_MICROPHONE
                self._end_speech()  # no more sound may come for hours
            now = time.monotonic()
            if not block or now - attended_at >= _ATTENDING_SECONDS or self._has_news():
                attended_at = now
                self._take_voices(changed_voices())
                if control:
                    control.attend()
                self._publish(self._pipeline.take())
                self._report(source.fault)
            if block and self._engine.resting and not source.waiting_seconds():
                time.sleep(self._rest_seconds)
        if not self._backlog:
            self._take_last_sound(source)

    def pause(self) -> None:
        """What was heard before it is still published, and transcribed."""
        if self._state not in (RUNNING, NO_MICROPHONE, PAUSED):
            raise InputError("the daemon has stopped listening")
        self._pause.begin(self._backlog.end_sample if self._backlog else 0)
        self._state = PAUSED
        self._end_speech_at_a_pause()

    def resume(self) -> None:
        self._pause.end()
        self._state = RUNNING if self._state == PAUSED else self._state

    def announce(self, renamings: Sequence[Renaming]) -> None:
        self._renamings = list(renamings)
        self._status.announce(renamings)

    def finish(self, control: "Control | None" = None) -> None:
        """Publishes the last hops, the last words, and then that the daemon has stopped.

        A stop leaves only a moment for the words, unless there is a `backlog`: then only a second one ends the wait.
        """
        stop, began = self._stop, time.monotonic()
        if self._backlog:
            self._backlog.close()
            while not stop.repeated and (block := self._backlog.take()):
                if not self._pause.drops(block, self.next_sample):
                    self._separate(block)
                self._attend_while_finishing(control, began)
            self._lose_until(self._backlog.end_sample)
        elif self._text and stop.requested:
            self._text.hurry()
        if self.next_sample:
            self._publish(self._pipeline.flush())
        while self._text and not self._text.is_idle and not (stop.repeated if self._backlog else stop.overdue):
            time.sleep(_POLL_SECONDS)
            self._attend_while_finishing(control, began)
        if self._text:
            self._text.close()
            while not self._text.is_idle:
                self._publish(self._pipeline.take())
        if control:
            with stop.put_off():
                control.finish()
        self._state = STOPPED
        self._report()

    def _attend_while_finishing(self, control: "Control | None", began: float) -> None:
        self._state = FINISHING if time.monotonic() - began > _PROMPT_SECONDS else self._state
        if control:
            control.attend()
        self._publish(self._pipeline.take())
        self._report()

    def _has_news(self) -> bool:
        return not self._status.has_said(self._state, self._engine.talkers)

    def _take_last_sound(self, source: Input) -> None:
        """Sound that was heard before the request to stop is separated while there is time, and then counted."""
        backlog = []
        with suppress(EOFError):
            while source.waiting_seconds() and (block := source.read()):
                backlog += [] if self._pause.drops(block, self.next_sample) else [block]
        for block in backlog:
            if self._stop.leaves_time_for_sound:
                self._separate(block)
        self._lose_until(backlog[-1].end_sample if backlog else 0)

    def _lose_until(self, end_sample: int) -> None:
        """At the end, for sound that will not be separated."""
        end_sample = self._pause.wanted_until(end_sample)
        if end_sample > (start_sample := max(self.next_sample, self._lost_sample, self._pause.end_sample)):
            self._publish([Gap(start_sample, end_sample, "input")])
            self._lost_sample = end_sample

    def _keep_pace(self, block: Block, source: Input) -> None:
        self._pace.note(block, source.waiting_seconds())
        self._engine.hurried = self._pace.hurried
        self._status.hurried_samples = self._pace.hurried_samples

    def _separate(self, block: Block) -> None:
        self._timeline.add(block)
        if self._full_band:
            self._full_band.hear(block)
        cause = "pause" if self._pause.end_sample >= max(self.next_sample, 1) else "input"
        self._publish(self._pipeline.push(block.samples, block.start_sample, cause))
        is_mono = block.samples.ndim == 1
        if self._publisher.wants_microphone:
            heard = (block.start_sample, block.samples) if is_mono else cast("Ensemble", self._engine).last_heard
            self._publisher.send(*microphone_fields(*heard))
        self._status.note_input(block.samples if is_mono else block.samples[:, : self._layout.microphones].sum(axis=1))
        self._end_speech_at_a_pause()

    def _end_speech_at_a_pause(self) -> None:
        if self._pause.reaches(self.next_sample):
            self._publish(self._pipeline.push(self._layout.silence(self._engine.latency_samples)))
            self._pause.end_sample = self.next_sample
            self._end_speech()

    def _end_speech(self) -> None:
        self._publish(self._pipeline.turns.flush())
        if self._text:
            self._text.flush()

    def _take_voices(self, voices: "Mapping[str, Voice] | None") -> None:
        if voices is not None:
            try:
                self._engine.offer(voices)
            except InputError as error:
                log.warning("keeping the voices as they were: %s", error)

    def _publish(self, outputs: Sequence[Output]) -> None:
        hop_sample, captured_ns = -1, 0
        for output in outputs:
            if isinstance(output, Audio):
                if output.start_sample != hop_sample:  # the talkers' messages of one hop come together
                    hop_sample, captured_ns = output.start_sample, self._timeline.captured_ns(output.start_sample)
                    self._status.note_published(captured_ns)
                self._publish_audio(output, captured_ns)
                if output.active:
                    self.heard.add(output.talker)
            elif self._publishes_text or not isinstance(output, Transcript):
                topic, fields = event_fields(output)
                if isinstance(output, Transcript | TurnEvent):
                    fields["captured_ns"] = self._timeline.captured_ns(output.start_sample)
                    fields["published_ns"] = time.time_ns()
                frames = self._publisher.send(topic, fields)
                if isinstance(output, Revision | Gap):
                    self._remember("corrections", frames, output.parts if isinstance(output, Revision) else ())
                elif isinstance(output, Transcript) and output.final and output.words:
                    self._remember("finals", frames, [output])
                if isinstance(output, Gap) and output.cause == "input":
                    self._status.lost_samples += output.end_sample - output.start_sample
        if self._full_band:
            for topic, fields in self._full_band.messages(outputs):
                self._publisher.send(topic, fields)

    def _take_mended(self, text: "LiveText", mended: Mended) -> None:
        text.push(mended)
        for talker, samples in mended.streams.items():
            self._publisher.send(*mended_fields(talker, mended.start_sample, samples))

    def _remember(self, kind: str, frames: list[bytes], finals: Iterable[Transcript]) -> None:
        """The diariser may give words to someone under whose name no sound went out."""
        self.heard.update(renamed(final.talker, final.start_sample, self._renamings) for final in finals)
        if frames:
            self.history[kind].add(frames)

    def _publish_audio(self, audio: Audio, captured_ns: int) -> None:
        self._publisher.send(*audio_fields(audio, captured_ns))

    def _report(self, fault: str = "") -> None:
        unseparated_samples = round(self._backlog.waiting_seconds() * RATE) if self._backlog else 0
        self._status.unseparated_samples = unseparated_samples * (self._state != STOPPED)
        if self._text:
            self._text.note_unseparated(unseparated_samples)
        self._status.report(self._state, self._engine.talkers, self._text, fault)
