"""Turns a routed frame into what is given out: a hop of each named stream, reports, and a transcript's `Hop`."""

from collections.abc import Callable

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.engine.microphone_ring import MicrophoneRing
from rtsep.engine.names import Names
from rtsep.engine.reports import Reporter
from rtsep.engine.ring import Row
from rtsep.engine.routing import Routed
from rtsep.engine.synthesis import Synthesis
from rtsep.engine.telling import TurnTeller
from rtsep.events import Audio, Event, Hop, Turns
from rtsep.signal.framing import HOP
from rtsep.speakers.slot import Slot
from rtsep.speakers.tracker import Tracker

Listener = Callable[[Hop | Turns], None]


class Emitter:
    """A stream that is not diarised has no `teller`."""

    def __init__(self, tracker: Tracker, names: Names, microphone: MicrophoneRing, teller: TurnTeller | None) -> None:
        self._tracker, self._names, self._microphone, self._teller = tracker, names, microphone, teller
        self._synthesis, self._reporter = Synthesis(names.model.windows), Reporter(tracker, names)
        self._numbers: dict[str, int] = {}

    def tell_turns(self, listener: Listener | None) -> None:
        while self._teller and self._teller.news:
            turns = self._teller.news.popleft()
            if listener:
                listener(turns)

    def events(self, due: Row, routed: list[Routed], end_sample: int, listener: Listener | None) -> list[Event]:
        """Nothing is given out past `end_sample`."""
        names, start_sample = self._names, due.start_sample
        spectra: dict[str, Complexes] = {}
        active: dict[str, Slot] = {}
        is_contested = bool(self._tracker.floor.chances and self._tracker.floor.speech)
        for slot, spectrum, speaking in routed:
            if name := names.give(slot, start_sample, speaking or (is_contested and slot.steps > 0)):
                spectra[name] = spectra[name] + spectrum if name in spectra else spectrum
                if speaking:
                    active[name] = slot
        names.retire(start_sample, self._tracker.seats)
        hops = self._synthesis.push(names.speaking, spectra)
        if not 0 <= start_sample < end_sample:
            return []
        if end_sample - start_sample < HOP:
            hops = {name: samples[: end_sample - start_sample] for name, samples in hops.items()}
        if listener:
            listener(self._hop(start_sample, min(start_sample + HOP, end_sample), hops, active))
        events: list[Event] = []
        for name, samples in hops.items():
            chance = self._tracker.chance(active[name]) if name in active else 1.0
            events.append(Audio(name, start_sample, samples, name in active, chance))
        if report := self._reporter.push(due, active):
            events.append(report)
        return events

    def _hop(self, start_sample: int, end_sample: int, streams: dict[str, Floats], active: dict[str, Slot]) -> Hop:
        model, sound = self._names.model, self._microphone.between(start_sample, end_sample)
        if model.fixed and len(model.talkers) == 1:  # nobody else may be heard
            sound = streams[model.talkers[0]]
        sounding = (
            {name: samples for name, samples in streams.items() if np.count_nonzero(samples)}
            if len(streams) > 1
            else {}
        )
        if self._teller:
            speaking = {self._teller.number(slot): name for name, slot in active.items()}
        else:  # a name then stands for one person throughout
            speaking = {self._numbers.setdefault(name, len(self._numbers)): name for name in active}
        return Hop(start_sample, sound, speaking, sounding if len(sounding) > 1 else {})
