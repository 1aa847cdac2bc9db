"""All that changes as one microphone is heard. `Stream.hop` is the block diagram."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rtsep.arrays import Complexes
from rtsep.engine.background import Background
from rtsep.engine.model import Model
from rtsep.engine.names import Names
from rtsep.engine.reports import Reporter
from rtsep.engine.ring import FrameRing, Row
from rtsep.engine.routing import Routed, Router
from rtsep.engine.synthesis import Synthesis
from rtsep.events import Audio, Event
from rtsep.separation.gains import gain_nats
from rtsep.separation.refiner.refiner import Refiner
from rtsep.separation.separator import Decision, Separator
from rtsep.signal.framing import power
from rtsep.signal.front_end import FrontEnd
from rtsep.speakers.learner import learned_voice
from rtsep.speakers.plain import PlainTracker
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker, Tracker
from rtsep.voiceprint.network import VoiceprintStream
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarListener

_LEARNING_HOPS = 40


class Stream:
    def __init__(self, model: Model, background: Background, tracker: Tracker | None = None) -> None:
        self.model, self._background, settings = model, background, model.settings
        self._front_end, self._ring = FrontEnd(model.windows), FrameRing(settings.lag_hops)
        self._voiceprints = None if settings.plain else VoiceprintStream(model.voiceprint_weights)
        self._tracker = tracker or _tracker(model)
        self._listener, self._router = _listener(model), Router(whole=not settings.plain)
        self._separator = Separator(settings, self._listener.seat if self._listener else None)
        self._refiner = Refiner() if settings.refined else None
        self.names, self._synthesis = Names(model), Synthesis(model.windows)
        self._reporter = Reporter(self._tracker, self.names)
        self._seated: tuple[object, ...] = ()
        self._waiting: list[Event] = []
        self.resting = False
        self._seat()

    def hop(self, start_sample: int, spectrum: Complexes, end_sample: int, hurried: bool) -> Iterator[Event]:
        """Takes the frame that completes the hop at `start_sample`. Nothing is given out past `end_sample`."""
        self._background.push()
        yield from self._take_waiting()
        frame = self._front_end.observe(spectrum)
        row = self._ring.push(start_sample, frame)
        if not frame.quiet:
            step = self._voiceprints.hear(frame) if self._voiceprints else None
            self._tracker.push(start_sample, frame, step, hurried)
            self._learn()
            row.seats = self._seat()
            levelled = self._separator.level(frame)
            if self._listener:
                self._listener.observe(start_sample, frame, levelled.offsets)
            row.scored = self._separator.push(levelled, hurried)
        for due in self._ring.due():
            if decision := self._separator.decide(due.scored) if due.scored and row.scored else None:
                separated = self._refined(decision, hurried)
                routed = self._router.route(due, separated, self._tracker.floor)
                yield from self._published(due, routed, end_sample)
                yield from self._commands(due, decision, separated)
            else:
                yield from self._published(due, [], end_sample)
                yield from self.last_words()
        self.resting = frame.quiet and not self._ring

    def offer(self, model: Model) -> None:
        """Goes on with other voices."""
        for slot in self._tracker.shares():
            if slot.name and self.model.enrolled.voices[slot.name] is not model.enrolled.voices.get(slot.name):
                slot.learned = None
        self.model = self.names.model = model
        self._tracker.offer(model.enrolled)
        if self._listener and model.grammar:
            self._waiting += self._listener.offer(model.grammar)

    def slots_called(self, name: str) -> list[Slot]:
        """Of those who have been heard."""
        return [slot for slot in self._tracker.shares() if slot.steps and self.names.known_as(slot) == name]

    def last_words(self) -> Sequence[Event]:
        """The sound has ended, or has a gap here."""
        return [*self._take_waiting(), *self._listener.flush()] if self._listener else ()

    def _take_waiting(self) -> list[Event]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _voice(self, slot: Slot) -> Voice:
        return slot.learned or self.model.enrolled.voices.get(slot.name or "") or background_voice()

    def _seat(self) -> tuple[Slot, Slot]:
        first, second = seats = self._tracker.seats
        voices = self._voice(first), self._voice(second)
        if (*seats, *voices) != self._seated:
            self._seated = *seats, *voices
            self._separator.seat(voices, (first.gain, second.gain))
        return seats

    def _learn(self) -> None:
        if not (moment := self._tracker.settled) or (self.model.enrolled.closed and not self.model.adapts):
            return
        slot, solo = moment.slot, moment.slot.solo
        solo.add(moment.frames, gain_nats(slot.gain, moment.frames[-1]))
        if (self.model.adapts or not slot.name) and (frames := solo.take()):
            base, channel = self.model.enrolled.voices.get(slot.name or ""), slot.gain["channel"].copy()

            def adopt(voice: Voice) -> None:
                if slot.solo is solo:  # or else it was renamed meanwhile
                    slot.learned = voice

            self._background.start(lambda: learned_voice(frames, channel, base), adopt, _LEARNING_HOPS)

    def _refined(self, decision: Decision, hurried: bool) -> Complexes:
        if self._refiner and not hurried:
            return self._refiner.push(decision, self._tracker.hints, [decision.frame.spectrum, *self._ring.spectra()])
        return np.pad(decision.masks, ((0, 0), (1, 1))) * decision.frame.spectrum

    def _published(self, due: Row, routed: list[Routed], end_sample: int) -> Iterator[Event]:
        corrections = self.names.corrections(self._tracker.handovers, due.start_sample)
        self._tracker.handovers.clear()
        spectra: dict[str, Complexes] = {}
        active = set()
        for slot, spectrum, speaking in routed:
            if name := self.names.give(slot, due.start_sample, opening=speaking):
                spectra[name] = spectra[name] + spectrum if name in spectra else spectrum
                active |= {name} if speaking else set()
        self.names.retire(due.start_sample, self._tracker.seats)
        hops = self._synthesis.push({name: spectra.get(name) for name in self.names.speaking})
        if 0 <= due.start_sample < end_sample:
            for name in sorted(hops, key=lambda name: name not in corrections) if corrections else hops:
                samples = hops[name][: end_sample - due.start_sample]
                yield Audio(name, due.start_sample, samples, name in active, corrections.get(name, ()))
            yield from self._reporter.push(due, active)

    def _commands(self, due: Row, decision: Decision, separated: Complexes) -> Sequence[Event]:
        if not self._listener:
            return ()
        talkers = [slot.name or "" for slot in due.seats]
        return self._listener.hear(due.start_sample, talkers, decision, power(separated))


def _tracker(model: Model) -> Tracker:
    if model.settings.plain:
        return PlainTracker(model.enrolled)
    return SpeakerTracker(model.enrolled, model.tracker_networks)


def _listener(model: Model) -> "GrammarListener | None":
    if not model.grammar:
        return None
    from rtsep.grammar.listener import GrammarListener

    return GrammarListener(model.grammar, model.settings.lag_hops)
