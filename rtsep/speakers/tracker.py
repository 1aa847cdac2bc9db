"""Follows the people that it is given, and one newcomer. The kernels say who speaks in each step."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import MAX_PEOPLE, NOBODY
from rtsep.kernels.held import Held
from rtsep.signal.front_end import Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.evidence import NO_STEP, Evidence, remember
from rtsep.speakers.floor import seat_anew
from rtsep.speakers.local_print import VOICE
from rtsep.speakers.networks import WIDTH, Networks
from rtsep.speakers.people import Roster
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import Floor, FoundPerson, Slot
from rtsep.speakers.tracking import QUIET_START_STEPS, TRACKER, TRACKING, Tracking, track
from rtsep.voiceprint.network import Step, unit

SHORTLIST = 36  # of the enrolled who have not spoken yet, so that a step's cost is bounded however many there are
REVIEW_STEPS = 16
_LEAST_CHANCE_BESIDE_A_NAME = 0.95  # or of two named people who sound alike, neither would ever have a turn
_CONTENDING_CHANCE = 0.1


class Tracker(Protocol):
    """`observation` is of the step that the last frame completed, if any. `settled` has just gained solo speech.

    `hints` tell the refiner which seat is speaking. All but the last two change sign with the seats.
    """

    seats: tuple[Slot, Slot]
    floor: Floor
    observation: Observation | None
    settled: Slot | None
    hints: Floats

    def offer(self, enrolled: Enrolled) -> None: ...

    def push(self, start_sample: int, frame: Frame, step: Step | None, hurried: bool) -> None: ...

    def shares(self) -> dict[Slot, float]:
        """How much of the recent speech was each one's, by the SDL recursion."""

    def chance(self, slot: Slot) -> float:
        """That the speech which is routed to them now is really theirs."""


class SpeakerTracker:
    """The `Tracker` that goes by voiceprints. Its candidates are the newcomer, the heard, and the likely enrolled."""

    def __init__(self, enrolled: Enrolled, networks: Networks, most_people: int = MAX_PEOPLE) -> None:
        self._enrolled, self._networks, self._most_people = enrolled, networks, most_people
        self.people, self._evidence = Roster(enrolled, networks), Evidence()
        self._candidates = [self.people.newcomer]
        self._state = np.zeros((2, 1, WIDTH), np.float32)
        self._shares, self._reported, self._speaking = np.zeros((3, 1), np.float32)
        self._memory = TRACKER.array(1)
        self._memory["speech_steps"] = QUIET_START_STEPS
        self._floor, self._news, self._spectra = (self._memory[0][part] for part in ("floor", "news", "spectra"))
        self._verdict, self._rules, self.hints = (self._floor[part] for part in ("verdict", "rules", "hints"))
        self._hint_values, self._steps = self.hints.data, 0  # a memoryview gives plain floats, and sooner
        self.observation: Observation | None = None
        self.settled: Slot | None = None
        self.seats = self.people.newcomer, self.people.newcomer
        self.floor = Floor(*self.seats, 0.0, False, False)
        self._line_up()

    def offer(self, enrolled: Enrolled) -> None:
        self._enrolled = enrolled
        self.people.offer(enrolled)
        self._line_up()

    def adopt(self, persons: Mapping[int, FoundPerson], merged: Mapping[int, int]) -> None:
        """As `Roster.follow`."""
        self.people.follow(persons, merged)
        self._line_up()

    def drop(self, slot: Slot) -> None:
        """As `Roster.drop`."""
        self.people.drop(slot)
        self._line_up()

    def dismiss_newcomer(self) -> None:
        """Whoever speaks next is somebody else."""
        self.people.newcomer = self.people.new_slot()
        self._line_up()

    def push(self, start_sample: int, frame: Frame, step: Step | None, hurried: bool = False) -> None:
        track(self.tracking.words, frame, *(step or NO_STEP))
        self.follow(start_sample)

    def follow(self, start_sample: int) -> None:
        """Comes after `track` has taken a frame into `tracking`."""
        self.observation = self.settled = None
        stepped, overlap, overlapped, sure, narrow = self._news.item()
        if stepped:
            holder, spectra = self.floor.first, self._spectra.copy()
            self._read_verdict()
            self.observation = Observation(start_sample, self._evidence.heard.copy(), spectra, self._evidence.fits())
            self._step(self.observation, holder, overlap, overlapped, sure)
            self._steps += 1
        if narrow != self._enrolled.narrow:
            self.offer(self._enrolled.for_band(narrow))

    def shares(self) -> dict[Slot, float]:
        return dict(list(zip(self._candidates, self._reported.tolist(), strict=True))[self._enrolled.closed :])

    def chance(self, slot: Slot) -> float:
        """The two seats' chances add up to one, and to more by that of an overlap. Only a name can be wrong."""
        first, second = self.seats
        if not slot.name or first is second or not (slot is first or slot is second):
            return 1.0
        hints = self._hint_values
        chance = (1 + hints[-1] + (hints[0] if slot is first else -hints[0])) / 2
        least = _LEAST_CHANCE_BESIDE_A_NAME if first.name and second.name else 0.0
        return least if chance < least else min(chance, 1.0)

    def speaking(self) -> dict[int, float]:
        """The chance that each is speaking now: by the diariser's numbers, or else by the order of the named.

        Beside one named talker, all strangers count as the second.
        """
        people, chances, speech = self.people, self._speaking.tolist(), self._hint_values[-2] + 1
        slots = dict(enumerate(people.named.values())) if self._enrolled.pinned else people.found
        speaking = {number: speech * chances[self._places[slot]] for number, slot in slots.items()}
        if len(self._enrolled.pinned) == 1:
            speaking[1] = speech * sum(chances) - speaking[0]
        return speaking

    def _newcomer_odds(self) -> tuple[float, float]:
        """Of speaking alone, and beside someone."""
        return (1.0, 1.0) if len(self.people.heard) < self._most_people else (0.0, 0.0)

    def _read_verdict(self) -> None:
        first, second, a, b, share, speech, both, favour = self._verdict.item()
        slots, chances = self._candidates, self._chances() if both and len(self.people.heard) > 2 else None
        self.seats = slots[a], slots[b]
        self.floor = Floor(slots[first], slots[second], share, speech, both, favour, chances)

    def _chances(self) -> dict[Slot, float] | None:
        if self._rules["pinned"] != NOBODY:
            return None
        chances = zip(self._candidates, self._speaking.tolist(), strict=True)
        return {slot: chance for slot, chance in chances if chance > _CONTENDING_CHANCE}

    def _step(self, observation: Observation, holder: Slot, overlap: float, overlapped: bool, sure: bool) -> None:
        """`holder` had the floor until this step."""
        if self._steps % REVIEW_STEPS == 0 and len(self._enrolled) > SHORTLIST:
            self._line_up()

    def _line_up(self) -> None:
        """Renews the candidates. One who joins takes over the newcomer's memory, as that is who they were."""
        people, enrolled = self.people, self._enrolled
        likeness = (enrolled.voiceprints[:-1] @ unit(self._evidence.pools[2:, VOICE]).T).max(axis=1)
        likely = [people.named[enrolled.names[row]] for row in np.sort(np.argsort(-likeness)[:SHORTLIST])]
        present = [slot.current for slot in self.seats if slot.current.name]
        has_room = len(people.heard) < self._most_people
        awaited = [slot for slot in (*present, *likely) if has_room and slot.name not in people.overruled]
        pinned = [people.named[name] for name in enrolled.pinned]
        candidates = list(dict.fromkeys([people.newcomer, *people.heard, *awaited, *pinned]))
        places = {slot: place for place, slot in enumerate(self._candidates)}
        self._state = np.ascontiguousarray(self._state[:, [places.get(slot, 0) for slot in candidates]])
        kept = [places.get(slot, -1) for slot in candidates]
        self._shares, self._reported, self._speaking = (
            np.append(each, np.float32(0))[kept] for each in (self._shares, self._reported, self._speaking)
        )
        self._candidates, self._places = candidates, {slot: place for place, slot in enumerate(candidates)}
        self._evidence.line_up(enrolled, np.array([enrolled.row(slot.name) for slot in candidates]))
        for slot in people.heard:
            remember(self._evidence.candidates, self._places[slot], slot.local_print, slot.steps)
        own = self._evidence.memory, self._evidence.candidates, self._networks.layers, self._state, self._shares
        self.tracking = Held(TRACKING, Tracking(self._memory, *own, self._reported, self._speaking))
        self._seat_anew([self._places[slot] for slot in pinned])

    def _seat_anew(self, pinned: list[int]) -> None:
        verdict, rules, places = self._verdict, self._rules, self._places
        rules["pinned"], rules["also_pinned"] = [*pinned, NOBODY, NOBODY][:2]
        rules["foreseen"], rules["partner"], rules["call"] = NOBODY, NOBODY, self._enrolled.call
        rules["alone_odds"], rules["paired_odds"] = self._newcomer_odds()
        verdict["first"], verdict["second"] = (places.get(slot.current, 0) for slot in self.floor[:2])
        verdict["seat_a"], verdict["seat_b"] = (places.get(slot, NOBODY) for slot in self.seats)
        if self._enrolled.closed and not self._candidates[verdict["first"]].name:
            verdict["first"] = pinned[0]
        seat_anew(self._floor, self._shares)
        self._read_verdict()
