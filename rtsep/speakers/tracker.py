"""Follows the people in a room. The kernels say who speaks in each step, and this keeps what is known of them."""

from typing import Protocol

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.front_end import Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.evidence import NO_STEP, Evidence, remember
from rtsep.speakers.floor import FIRST_WORDS_STEPS, NOBODY, seat_anew
from rtsep.speakers.local_print import VOICE
from rtsep.speakers.networks import WIDTH, Networks
from rtsep.speakers.people import People, credit
from rtsep.speakers.recent import Moment, RecentSpeech, Sound
from rtsep.speakers.slot import Floor, Handover, Slot
from rtsep.speakers.tracking import QUIET_START_STEPS, TRACKER, Tracking, track
from rtsep.voiceprint.network import Step, unit

SHORTLIST = 36  # of the enrolled who have not spoken yet, so that a step's cost is bounded however many there are
_UNINVITED_ODDS = 0.05  # on a stranger's speaking beside the owner of a call
_ACQUAINTED_STEPS = 150  # until then, an owner's other tones of voice would pass for a stranger
_REVIEW_STEPS = 16
_OVERLAP_TRUST = 3.0


class Tracker(Protocol):
    """`handovers` gathers until it is emptied. `settled` is the solo speech that the last frame made certain.

    `hints` tell the refiner which seat is speaking. All but the last two change sign with the seats.
    """

    seats: tuple[Slot, Slot]
    floor: Floor
    handovers: list[Handover]
    settled: Moment | None
    hints: Floats

    def offer(self, enrolled: Enrolled) -> None: ...

    def push(self, start_sample: int, frame: Frame, step: Step | None, hurried: bool) -> None: ...

    def shares(self) -> dict[Slot, float]:
        """How much of the recent speech was each one's, by the SDL recursion."""


class SpeakerTracker:
    """The `Tracker` that goes by voiceprints. Its candidates are the newcomer, the heard, and the likely enrolled."""

    def __init__(self, enrolled: Enrolled, networks: Networks, people: People | None = None) -> None:
        self._enrolled, self._networks = enrolled, networks
        self._people, self._evidence, self._recent = people or People(enrolled, networks), Evidence(), RecentSpeech()
        self._candidates = [self._people.newcomer]
        self._state, self._shares = np.zeros((2, 1, WIDTH), np.float32), np.zeros(1, np.float32)
        self._memory = TRACKER.array(1)
        self._memory["speech_steps"] = QUIET_START_STEPS
        self._floor, self._news, self._spectra = (self._memory[0][part] for part in ("floor", "news", "spectra"))
        self._verdict, self._rules, self.hints = (self._floor[part] for part in ("verdict", "rules", "hints"))
        self._steps = self._turn_sample = 0
        self.handovers: list[Handover] = []
        self.settled: Moment | None = None
        self.seats = self._people.newcomer, self._people.newcomer
        self.floor = Floor(*self.seats, 0.0, False, False)
        self._line_up()

    def offer(self, enrolled: Enrolled) -> None:
        self._enrolled = enrolled
        self._people.offer(enrolled)
        self._line_up()

    def push(self, start_sample: int, frame: Frame, step: Step | None, hurried: bool = False) -> None:
        track(self.tracking, frame, *(step or NO_STEP))
        self.follow(start_sample)

    def follow(self, start_sample: int) -> None:
        """Comes after `track` has taken a frame into `tracking`."""
        self.settled = None
        stepped, overlap, overlapped, sure, narrow, *levels = self._news.item()
        if stepped:
            holder, first = self.floor.first, self._read_verdict()
            if first is not holder:
                self._hand_over(holder, first, start_sample, overlap)
            first.last_sample = start_sample
            heard = self._evidence.heard.copy(), Sound(self._spectra.copy(), *levels), self._evidence.fits()
            self._learn(Moment(start_sample, first, *heard, self.floor.speech, overlapped, sure))
            self._steps += 1
        if narrow != self._enrolled.narrow:
            self.offer(self._enrolled.for_band(narrow))

    def shares(self) -> dict[Slot, float]:
        # While two speak at once, the pairs tell enrolled voices apart better than the network does.
        candidates = self._evidence.candidates
        votes, named = candidates.presence * candidates.traits[:, 0], self._shares * candidates.traits[:, 0]
        trust = min(_OVERLAP_TRUST * self._memory["overlap"][0], 1) * bool(votes.sum())
        shares = self._shares + trust * (votes * named.sum() / (votes.sum() + 1e-9) - named)
        return dict(list(zip(self._candidates, shares.tolist(), strict=True))[self._enrolled.closed :])

    def _newcomer_odds(self) -> tuple[float, float]:
        """Of speaking alone, and beside someone.

        The first voice on a call is its owner's, until there is enough of it to judge by.
        """
        if self._enrolled.call:
            known = min(sum(slot.steps for slot in self._people.heard) / _ACQUAINTED_STEPS, 1)
            return known**4, max(known**4, _UNINVITED_ODDS)
        return 1.0, 1.0

    def _read_verdict(self) -> Slot:
        """Returns who has the floor."""
        first, second, a, b, *rest = self._verdict.item()
        slots = self._candidates
        self.seats, self.floor = (slots[a], slots[b]), Floor(slots[first], slots[second], *rest)
        return slots[first]

    def _hand_over(self, holder: Slot, taker: Slot, start_sample: int, overlap: float) -> None:
        since = self._recent.hand_over(holder, taker) if overlap < 0.5 else None
        self._turn_sample = start_sample if since is None else since
        if since is not None:
            self.handovers.append(Handover(holder, taker, since))

    def _learn(self, moment: Moment) -> None:
        if settled := self._recent.push(moment):
            self._settle(settled)
        if self._steps % _REVIEW_STEPS == 0:
            self._review()

    def _settle(self, moment: Moment) -> None:
        moment.slot = slot = moment.slot.current
        if moment.overlapped or slot not in self._places:
            return
        if not slot.steps:
            if not moment.speech or len(unsettled := self._recent.solo_of(slot)) < FIRST_WORDS_STEPS:
                return
            for later in unsettled:  # they were only sure to be someone new's
                later.sure = False
            self._people.admit(slot, self.seats)
        self.settled = moment
        if moment.speech:
            credit(slot, moment.local_print, moment.fits)
            if slot.steps == 1 or self._people.part(slot):
                self._line_up()
            remember(self._evidence.candidates, self._places[slot], slot.local_print, slot.steps)

    def _review(self) -> None:
        slot = self.floor.first
        unsettled = self._recent.solo_of(slot) if slot.steps else []
        changed = bool(unsettled) and self._people.review(slot, unsettled)
        if changed:
            self.handovers.append(Handover(slot, slot.current, self._turn_sample))
        self._rules["alone_odds"], self._rules["paired_odds"] = self._newcomer_odds()
        self._rules["owner_doubt"] = self._people.owner_doubt()
        if changed or len(self._enrolled) > SHORTLIST:
            self._line_up()

    def _line_up(self) -> None:
        """Renews the candidates. One who joins takes over the newcomer's memory, as that is who they were."""
        people, enrolled = self._people, self._enrolled
        likeness = (enrolled.voiceprints[:-1] @ unit(self._evidence.pools[2:, VOICE]).T).max(axis=1)
        likely = [people.named[enrolled.names[row]] for row in np.sort(np.argsort(-likeness)[:SHORTLIST])]
        likely = [slot for slot in likely if slot.name not in people.overruled]
        present = [slot.current for slot in self.seats if slot.current.name]
        pinned = [people.named[name] for name in enrolled.pinned]
        candidates = list(dict.fromkeys([people.newcomer, *people.heard, *present, *likely, *pinned]))
        places = {slot: place for place, slot in enumerate(self._candidates)}
        self._state = np.ascontiguousarray(self._state[:, [places.get(slot, 0) for slot in candidates]])
        self._shares = np.append(self._shares, np.float32(0))[[places.get(slot, -1) for slot in candidates]]
        self._candidates, self._places = candidates, {slot: place for place, slot in enumerate(candidates)}
        self._evidence.line_up(enrolled, np.array([enrolled.row(slot.name) for slot in candidates]))
        for slot in people.heard:
            remember(self._evidence.candidates, self._places[slot], slot.local_print, slot.steps)
        own = self._evidence.memory, self._evidence.candidates, self._networks.layers, self._state, self._shares
        self.tracking = Tracking(self._memory, *own)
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
