"""All that changes as one microphone is heard, and the order in which a hop passes through it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rtsep.arrays import Complexes, Floats
from rtsep.diarisation.diariser import Diarisation, Diariser
from rtsep.engine.background import Background
from rtsep.engine.emitting import Emitter, Listener
from rtsep.engine.looking_back import LookingBack
from rtsep.engine.microphone_ring import MicrophoneRing
from rtsep.engine.model import Model
from rtsep.engine.names import Names
from rtsep.engine.ring import FrameRing, Row
from rtsep.engine.routing import Routed, Router
from rtsep.engine.separation_voices import SeparationVoices
from rtsep.engine.stages import ComposedStages, stages_for
from rtsep.engine.telling import TurnTeller
from rtsep.events import MAX_PEOPLE, Event
from rtsep.signal.framing import HOP, power
from rtsep.speakers.call_tracker import CallTracker
from rtsep.speakers.named_tracker import NamedTracker
from rtsep.speakers.people import Roster
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import SpeakerTracker, Tracker

if TYPE_CHECKING:
    from rtsep.engine.mending.late import LateMender
    from rtsep.grammar.listener import GrammarListener


class Stream:
    late: "LateMender | None" = None

    def __init__(
        self,
        model: Model,
        background: Background,
        tracker: Tracker | None = None,
        claims: dict[str, Names] | None = None,
    ) -> None:
        """With a `tracker` that is given, it runs no diariser: the caller has it `adopt` the people."""
        self.model, self._background, settings = model, background, model.settings
        self._ring, self.tracker = FrameRing(settings.lag_hops), tracker or _tracker(model)
        self._listener, self._router = _listener(model), Router(not settings.plain, model.enrolled.call)
        self._stages = stages_for(model, self._ring, self.tracker, self._listener)
        self.voices = SeparationVoices(model, self._stages, background)
        self.names, self._microphone = Names(model, claims), MicrophoneRing()
        self._teller = TurnTeller(self.people, self.names) if model.diarised else None
        self._emitter = Emitter(self.tracker, self.names, self._microphone, self._teller)
        self._looking_back: LookingBack | None = None
        if model.diarised and not tracker:
            diariser = Diariser(model.speaker_model, _most_people(model))
            self._looking_back = LookingBack(diariser, self.follower, self._microphone, self.adopt, background.live)
        self._waiting: list[Event] = []
        self.resting = False
        self.voices.load(self.tracker.seats)

    def hop(
        self, start_sample: int, samples: Floats, end_sample: int, hurried: bool, listener: Listener | None = None
    ) -> list[Event]:
        """Takes the samples whose frame completes the hop at `start_sample`. Nothing is given out past `end_sample`."""
        self._background.push()
        events, tracker = self._take_waiting() if self._waiting else [], self.tracker
        self.voices.load(tracker.seats)
        separated = self._stages.push(start_sample, samples, tracker.seats, hurried)
        newest = self._ring[-1]
        if listener or self._looking_back:
            heard_sample = start_sample + self.model.windows.span
            self._microphone.put(heard_sample - HOP, samples)
        if self._looking_back:
            self._looking_back.hop(min(heard_sample, end_sample), newest)
        elif tracker.settled and not newest.quiet:
            self.voices.learn(tracker.settled, narrow=newest.frame["narrow"])
        if self._teller:
            self._emitter.tell_turns(listener)
        for due in self._ring.due():
            if separated is None and (due.quiet or newest.quiet or self._listener):
                events += *self._emitter.events(due, [], end_sample, listener), *self.last_words()
            else:
                routed = self._route(due, separated)
                if tracker.floor.both and not hurried:
                    self.voices.overhear(due, routed, tracker)
                events += self._emitter.events(due, routed, end_sample, listener)
                if self._listener and separated is not None:
                    events += self._commands(due, separated)
        self.resting = newest.quiet and not self._ring
        if self.late:
            self.late.hop(start_sample, samples, events, hurried)
        return events

    def finish(self, listener: Listener | None) -> None:
        """The diariser hears the last of the sound."""
        if self._looking_back:
            self._looking_back.finish()
        self._emitter.tell_turns(listener)
        if self.late:
            self.late.finish()

    @property
    def people(self) -> Roster:
        return self.follower.people

    def adopt(self, found: Diarisation) -> None:
        """Takes the diariser's word. If the room is then too full, whoever has been silent longest is forgotten."""
        assert self._teller
        self.follower.adopt(found.people, found.merged)
        self._teller.note_turns(found)
        if self.late:
            self.late.finder.found = found
        if len(heard := self.people.heard) > MAX_PEOPLE:
            silent = [slot for slot in heard if slot.spoken_samples and not slot.told]
            for slot in sorted(silent, key=lambda slot: slot.last_sample)[: len(heard) - MAX_PEOPLE]:
                self.forget(slot)
        for slot in self.people.heard:
            self.voices.learn(slot)

    def offer(self, model: Model) -> None:
        """Goes on with other voices."""
        for slot in self.tracker.shares():
            if slot.name and self.model.enrolled.voices[slot.name] is not model.enrolled.voices.get(slot.name):
                slot.learned = None
        self.model = self.names.model = self.voices.model = model
        self.tracker.offer(model.enrolled)
        if self._teller:
            self._teller.note_names()
        if self._listener and model.grammar:
            self._waiting += self._listener.offer(model.grammar)

    def forget(self, slot: Slot) -> None:
        if self._looking_back:
            self._looking_back.forget(slot)
        if self._teller:
            self._teller.forget(slot)
            self.follower.drop(slot)
        else:
            slot.forget()

    def last_words(self) -> Sequence[Event]:
        """The sound has ended, or has a gap here."""
        return [*self._take_waiting(), *self._listener.flush()] if self._listener else ()

    @property
    def follower(self) -> SpeakerTracker:
        assert isinstance(self.tracker, SpeakerTracker)
        return self.tracker

    def _route(self, due: Row, separated: Complexes | None) -> list[Routed]:
        return self._router.route(due, separated, self.tracker.floor, self.model.hedge)

    def _take_waiting(self) -> list[Event]:
        waiting, self._waiting = self._waiting, []
        return waiting

    def _commands(self, due: Row, separated: Complexes) -> Sequence[Event]:
        assert self._listener and isinstance(self._stages, ComposedStages)
        talkers = [slot.name or "" for slot in due.seats]
        return self._listener.hear(due.start_sample, talkers, self._stages.decision, power(separated))


def _tracker(model: Model) -> Tracker:
    if model.settings.plain:
        from rtsep.speakers.plain import PlainTracker  # its kernel is compiled only for those who use it

        return PlainTracker(model.enrolled)
    if model.enrolled.call:
        return CallTracker(model.enrolled, model.tracker_networks, _most_people(model))
    if model.fixed:
        return NamedTracker(model.enrolled, model.tracker_networks)
    return SpeakerTracker(model.enrolled, model.tracker_networks, _most_people(model))


def _most_people(model: Model) -> int:
    """Unless a user has counted them, a full room still lets one more in, for whom another is forgotten."""
    return model.most_people + (not model.settings.speakers)


def _listener(model: Model) -> "GrammarListener | None":
    if not model.grammar:
        return None
    from rtsep.grammar.listener import GrammarListener

    return GrammarListener(model.grammar, model.settings.lag_hops)
