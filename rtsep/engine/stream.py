"""All that changes as one microphone is heard: the stages, and what turns their hops into events."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rtsep.arrays import Complexes, Floats
from rtsep.engine.background import Background
from rtsep.engine.model import Model
from rtsep.engine.names import Names
from rtsep.engine.reports import Reporter
from rtsep.engine.ring import FrameRing, Row
from rtsep.engine.routing import Routed, Router
from rtsep.engine.stages import ComposedStages, stages_for
from rtsep.engine.synthesis import Synthesis
from rtsep.events import Audio, Event
from rtsep.separation.gains import gain_nats
from rtsep.signal.framing import power
from rtsep.speakers.learner import learned_voice
from rtsep.speakers.plain import PlainTracker
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker, Tracker
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice

if TYPE_CHECKING:
    from rtsep.grammar.listener import GrammarListener

_LEARNING_HOPS = 40


class Stream:
    def __init__(self, model: Model, background: Background, tracker: Tracker | None = None) -> None:
        self.model, self._background, settings = model, background, model.settings
        self._ring, self._tracker = FrameRing(settings.lag_hops), tracker or _tracker(model)
        self._listener, self._router = _listener(model), Router(whole=not settings.plain)
        self._stages = stages_for(model, self._ring, self._tracker, self._listener)
        self.names, self._synthesis = Names(model), Synthesis(model.windows)
        self._reporter = Reporter(self._tracker, self.names)
        self._seated: tuple[object, ...] = ()
        self._waiting: list[Event] = []
        self.resting = False
        self._seat()

    def hop(self, start_sample: int, samples: Floats, end_sample: int, hurried: bool) -> list[Event]:
        """Takes the samples whose frame completes the hop at `start_sample`. Nothing is given out past `end_sample`."""
        self._background.push()
        events = self._take_waiting()
        separated = self._stages.push(start_sample, samples, self._seat(), hurried)
        if not (quiet := self._ring.newest().quiet):
            self._learn()
        for due in self._ring.due():
            if separated is None:
                events += *self._published(due, [], end_sample), *self.last_words()
            else:
                routed = self._router.route(due, separated, self._tracker.floor, self.model.hedge)
                events += self._published(due, routed, end_sample)
                events += self._commands(due, separated)
        self.resting = quiet and not self._ring
        return events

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
            self._stages.seat(voices, (first.gain, second.gain))
        return seats

    def _learn(self) -> None:
        if not (moment := self._tracker.settled) or (self.model.enrolled.closed and not self.model.adapts):
            return
        slot, solo = moment.slot, moment.slot.solo
        solo.add(moment.sound.spectra - gain_nats(slot.gain, moment.sound.level_nats, moment.sound.drop_nats))
        if (self.model.adapts or not slot.name) and (frames := solo.take()):
            base, channel = self.model.enrolled.voices.get(slot.name or ""), slot.gain["channel"].copy()

            def adopt(voice: Voice) -> None:
                if slot.solo is solo:  # or else it was renamed meanwhile
                    slot.learned = voice

            self._background.start(lambda: learned_voice(frames, channel, base), adopt, _LEARNING_HOPS)

    def _published(self, due: Row, routed: list[Routed], end_sample: int) -> list[Event]:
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
        if not 0 <= due.start_sample < end_sample:
            return []
        events: list[Event] = []
        for name in sorted(hops, key=lambda name: name not in corrections) if corrections else hops:
            samples = hops[name][: end_sample - due.start_sample]
            events.append(Audio(name, due.start_sample, samples, name in active, corrections.get(name, ())))
        return events + self._reporter.push(due, active)

    def _commands(self, due: Row, separated: Complexes) -> Sequence[Event]:
        if not (self._listener and isinstance(self._stages, ComposedStages)):
            return ()
        talkers = [slot.name or "" for slot in due.seats]
        return self._listener.hear(due.start_sample, talkers, self._stages.decision, power(separated))


def _tracker(model: Model) -> Tracker:
    if model.settings.plain:
        return PlainTracker(model.enrolled)
    return SpeakerTracker(model.enrolled, model.tracker_networks)


def _listener(model: Model) -> "GrammarListener | None":
    if not model.grammar:
        return None
    from rtsep.grammar.listener import GrammarListener

    return GrammarListener(model.grammar, model.settings.lag_hops)
