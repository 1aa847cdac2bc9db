"""Runs the engine over a scene, and keeps what the refiner would see."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rtsep.arrays import Floats
from rtsep.engine.background import Background
from rtsep.engine.model import Model
from rtsep.engine.ring import Row
from rtsep.engine.routing import Routed
from rtsep.engine.settings import Settings
from rtsep.engine.stages import CompiledStages
from rtsep.engine.stream import Stream
from rtsep.events import Event
from rtsep.signal.framing import HOP, WINDOW, power, spectrogram
from rtsep.signal.transform import Cutter
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import FoundPerson, Slot
from rtsep.speakers.tracker import SpeakerTracker, Tracker
from rtsep.voiceprint.shape import STEP_SECONDS
from rtsep.voices.store import background_voice
from rtsep.voices.voice import OTHERS
from training.refiner.meetings import Meeting
from training.refiner.scenes import RefinerScene
from training.refiner.seating import UNSEATED, channel_sounds, hop_powers, is_active, worths
from training.refiner.store import SCENE_HOPS, packed_nats, packed_shares

Example = dict[str, Any]  # as a `Store` holds it: about 3 MB
_ATTENUATION = 30  # from unit level to a microphone's
_UNHURRIED_HOPS = 8  # before the first that is kept
_LOOK_HOPS, _FOUND_SECONDS = 67, 1.5  # as often as the diariser looks, and as much as it must hear of someone
_LEAST_OVERLAP_HOPS = 60


class _Recorder(Stream):
    """`seen` has the refiner's inputs, by the number of their frame, and `seated` whom they were about."""

    def __init__(self, model: Model, tracker: Tracker | None = None) -> None:
        super().__init__(model, Background(live=False), tracker)
        assert isinstance(self._stages, CompiledStages)
        self._stages.refined, self._made = False, self._stages.memory
        self.seen: dict[int, dict[str, Any]] = {}
        self.seated: dict[int, tuple[Slot, ...]] = {}
        self._emitter.events = self._record  # type: ignore[method-assign, assignment]
        # No voice is to adapt to what was separated without the refiner.
        self.voices.overhear = lambda *_: None  # type: ignore[method-assign]

    def hear(self, mixture: Floats, skipped_hops: int) -> Iterator[int]:
        """Gives each hop's number, after it."""
        for number, samples in enumerate(Cutter().push(np.pad(mixture / _ATTENUATION, (0, WINDOW)))):
            self.hop(number * HOP, samples, 0, hurried=number < skipped_hops - _UNHURRIED_HOPS)
            yield number

    def meet(self, people: dict[int, FoundPerson]) -> None:
        """As if the diariser had found them."""
        self.follower.adopt(people, {})
        for slot in self.people.heard:
            self.voices.learn(slot)

    def example(self, parts: Floats, first_hop: int, hop_worths: Floats) -> Example:
        """From that hop on. The frames of a quiet room are left out, as the engine leaves them out."""
        numbers = np.array([number for number in self.seen if first_hop + 2 <= number < first_hop + SCENE_HOPS])
        seen = {name: np.array([self.seen[number][name] for number in numbers]) for name in self.seen[numbers[0]]}
        parts = parts[:, first_hop * HOP : (first_hop + SCENE_HOPS) * HOP]
        level = parts.sum(axis=0).std()
        return {
            **{name: packed_nats(seen[name]) for name in ("band_spectra", "noise")},
            "band_masks": packed_shares(seen["band_masks"]),
            "hops": len(numbers),
            "hints": seen["hints"],
            "level_nats": (seen["level_nats"] + 2 * np.log(_ATTENUATION / level)).astype(np.float32),
            "worths": hop_worths[numbers],
            "parts": (parts / level).astype(np.float16),
            "numbers": numbers - first_hop,
            "lag_hops": self.model.settings.lag_hops,
            "low_latency": self.model.settings.low_latency,
        }

    def _record(self, due: Row, routed: list[Routed], *_: object) -> list[Event]:
        if routed:
            made = {name: self._made[name].copy() for name in ("band_masks", "band_spectra", "masks", "hints")}
            number = due.start_sample // HOP
            self.seen[number] = made | {name: due.frame[name].copy() for name in ("noise", "level_nats")}
            self.seated[number] = due.seats
        return []


def pair_example(scene: RefinerScene) -> Example:
    (first, second), parts = scene.voices, scene.parts
    voices = {"a": first, "b": second} if second else {"a": first}
    stream = _Recorder(Model(voices, ["a", "b" if second else OTHERS], scene.settings))
    hops = parts.shape[1] // HOP
    for _ in stream.hear(parts.sum(axis=0), hops - SCENE_HOPS):
        pass
    if first is second:  # either seat may take either talker
        numbers = [number for number in stream.seen if hops - SCENE_HOPS <= number < hops]
        shares = np.array([np.subtract(*stream.seen[number]["masks"]) for number in numbers])
        lead = np.subtract(*(power(spectrogram(part, stream.model.windows)) for part in parts[:2]))
        parts = parts[[1, 0, 2]] if np.sum(shares * lead[numbers]) < 0 else parts
    return stream.example(parts, hops - SCENE_HOPS, np.full(hops, scene.worth, np.float32))


def meeting_examples(meeting: Meeting) -> Iterator[Example]:
    """The tracker chooses the seats, as in use. The truth stands in for the diariser, which costs far more."""
    model = Model({"a": background_voice()}, ["a"], Settings())  # a diarised one would load ONNX Runtime
    stream = _Recorder(model, tracker := SpeakerTracker(Enrolled({}, (), closed=False), model.tracker_networks))
    sounds, people = np.concatenate([meeting.speech, meeting.laughter]), len(meeting.speech)
    active, hops = is_active(hop_powers(sounds)), len(meeting.noise) // HOP
    alone, solos = active & (active.sum(axis=0) == 1), [list[Observation]() for _ in range(people)]
    slots = []  # each person's, at each hop
    for number in stream.hear(sounds.sum(axis=0) + meeting.noise, meeting.lead_hops):
        slots.append([stream.people.found.get(person, stream.people.newcomer) for person in range(people)])
        if tracker.observation and number < hops:
            for person in np.flatnonzero(alone[:people, number]).tolist():
                solos[person].append(tracker.observation)
        if number % _LOOK_HOPS == 0:
            stream.meet({n: _found(own) for n, own in enumerate(solos) if len(own) * STEP_SECONDS >= _FOUND_SECONDS})

    seats = np.full(active.shape, UNSEATED)
    for number, seated in stream.seated.items():
        for person, slot in enumerate(slots[number] * (number < hops)):
            seats[person, number] = seated.index(slot) if slot in seated else UNSEATED
    channels = channel_sounds(sounds, seats)
    parts, hop_worths = np.vstack([channels, meeting.noise]), worths(channels)
    for first_hop in range(meeting.lead_hops, hops, SCENE_HOPS):
        if np.sum(hop_worths[first_hop : first_hop + SCENE_HOPS] == 1) >= _LEAST_OVERLAP_HOPS:
            yield stream.example(parts, first_hop, hop_worths)


def _found(solo: list[Observation]) -> FoundPerson:
    local_print = np.sum([each.local_print for each in solo], axis=0)
    return FoundPerson(len(solo) * STEP_SECONDS, local_print, local_print[:0], {}, [each.spectra for each in solo])
