"""A recording's stream. It holds its sound back, so that each overlap is mended before its first hop is given out."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from scipy import ndimage

from rtsep.arrays import Complexes, Floats
from rtsep.diarisation.diariser import Diarisation
from rtsep.engine.background import Background
from rtsep.engine.emitting import Listener
from rtsep.engine.mending.mender import WAITED_HOPS, Job, Mender, mended_share
from rtsep.engine.model import Model
from rtsep.engine.names import Names
from rtsep.engine.overlaps import OverlapStream
from rtsep.engine.ring import FrameRing, Row
from rtsep.engine.routing import Routed
from rtsep.engine.stages import CompiledStages
from rtsep.engine.stream import Stream
from rtsep.events import Event
from rtsep.separation.gains import new_gain
from rtsep.signal.framing import HOP, power
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.tracker import SpeakerTracker, Tracker
from rtsep.voices.store import background_voice

LONGEST_HOPS = 640
_HELD_HOPS = 2 * LONGEST_HOPS + WAITED_HOPS  # so that one stretch is mended while the last is given out
_SMOOTHED_HOPS, _ACTIVE_SHARE = 21, 0.05
_BOTH = {0: 1.0, 1: 1.0}


class _Scout:
    """A tracker that hears the sound as it comes, ahead of the stream's own."""

    def __init__(self, model: Model, found: Diarisation) -> None:
        self._tracker = SpeakerTracker(Enrolled({}, (), closed=False), model.tracker_networks, len(found.people))
        self._tracker.adopt(found.people, {})
        self._stages = CompiledStages(model, FrameRing(0), self._tracker)
        self._stages.idle = True
        self._stages.seat((background_voice(), background_voice()), (new_gain(), new_gain()))

    def chances(self, start_sample: int, samples: Floats) -> Mapping[int, float]:
        self._stages.push(start_sample, samples, self._tracker.seats, False)
        return self._tracker.speaking()


class MendedStream(OverlapStream):
    """Named talkers have no diariser. All the sound of two is looked at.

    One among strangers has a live stream run ahead, which finds the overlaps and learns the strangers' voices.
    """

    def __init__(
        self, model: Model, background: Background, tracker: Tracker | None = None,
        claims: dict[str, Names] | None = None,
    ) -> None:  # fmt: skip
        super().__init__(model, background, tracker, claims)
        self._ahead = Stream(model, Background(live=False)) if model.among_strangers else None
        self._mender, self._mending = Mender(self._ahead or self, LONGEST_HOPS), Background(live=False)
        self._scout: _Scout | None = None
        self._held: deque[tuple[Any, ...]] = deque()
        self._mended: dict[int, list[Routed]] = {}
        self._last_events: list[Event] = []

    def adopt(self, found: Diarisation) -> None:
        super().adopt(found)
        self._mender.finder.found = found
        self._scout = _Scout(self.model, found) if len(found.people) > 1 else None

    def hop(
        self, start_sample: int, samples: Floats, end_sample: int, hurried: bool, listener: Listener | None = None
    ) -> list[Event]:
        self._held.append((start_sample, samples := samples.copy(), end_sample, hurried, listener))
        self._start(self._mender.push(start_sample, samples, self._chances(start_sample, samples)))
        return self._oldest() if len(self._held) > _HELD_HOPS else []

    def finish(self, listener: Listener | None) -> None:
        self._start(self._mender.flush())
        self._last_events = [event for _ in range(len(self._held)) for event in self._oldest()]
        super().finish(listener)

    def last_words(self) -> Sequence[Event]:
        return self._last_events

    def _chances(self, start_sample: int, samples: Floats) -> Mapping[int, float]:
        if self._ahead:
            self._ahead.hop(start_sample, samples, end_sample=0, hurried=False)
            return self._ahead.follower.speaking()
        if self._scout:
            return self._scout.chances(start_sample, samples)
        return _BOTH if self.model.enrolled.closed else {}

    def _oldest(self) -> list[Event]:
        self._mending.push()
        return super().hop(*self._held.popleft())

    def _route(self, due: Row, separated: Complexes | None) -> list[Routed]:
        if not (mended := self._mended.pop(due.start_sample // HOP, None)):
            return super()._route(due, separated)
        if (share := mended_share(self.model)) < 1:  # the emitter adds up what has one name
            live = [(slot, spectrum * (1 - share), active) for slot, spectrum, active in super()._route(due, separated)]
            return [*((slot, spectrum * share, False) for slot, spectrum, _ in mended), *live]
        return [(slot, spectrum, active and self.tracker.floor.speech) for slot, spectrum, active in mended]

    def _start(self, jobs: Sequence[Job]) -> None:
        for job in jobs:
            hops = job.overlap.first_hop - self._held[0][0] // HOP
            self._mending.start(partial(_routed, job), self._mended.update, hops)


def _routed(job: Job) -> dict[int, list[Routed]]:
    spectra = job.work()
    powers = ndimage.uniform_filter1d(power(spectra).sum(axis=2), _SMOOTHED_HOPS, axis=0)
    active = (powers > _ACTIVE_SHARE * powers.sum(axis=1, keepdims=True)).tolist()
    return {
        number: list(zip(job.slots, own, speaking, strict=True))
        for number, (own, speaking) in enumerate(zip(spectra, active, strict=True), job.first_hop)
        if job.overlap.first_hop <= number < job.overlap.end_hop and own.any()
    }
