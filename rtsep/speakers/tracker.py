"""Follows the people in a room: who has the floor, and which two the separator should listen for."""

import math
from typing import Protocol

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.front_end import Frame
from rtsep.speakers import sdl
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.evidence import Evidence
from rtsep.speakers.local_print import VOICE
from rtsep.speakers.networks import WIDTH, Activity, Networks
from rtsep.speakers.people import UNINVITED_ODDS, People, credit
from rtsep.speakers.recent import Moment, RecentSpeech
from rtsep.speakers.slot import Floor, Handover, Slot
from rtsep.voiceprint.network import Step, unit
from rtsep.voiceprint.shape import STEP_HOPS

SHORTLIST = 36  # of the enrolled who have not spoken yet, so that a step's cost is bounded however many there are
TRACKER_HINTS = 10
_REVIEW_STEPS = 16
FIRST_WORDS_STEPS = 20  # less than this opens no slot
# Probabilities: the lead that takes the floor or a seat from its holder, and what counts as sure.
_FLOOR_MARGIN, _NEWCOMER_MARGIN, _SEAT_MARGIN, _SURE = 0.1, 0.5, 0.3, 0.85
_ESTABLISHED_SHARE = 0.15  # of the recent speech, for someone who has never spoken alone
_CHANCE_KEPT, _BOTH_CHANCE = 0.96, 0.5  # from step to step; and enough to take two for speaking
# Two people are in a long overlap while this much of the last 9 s of speech had both.
_LONG_OVERLAP, _LATELY_KEPT, _QUIET_START_STEPS = 0.36, 1 - 1 / 300, 10.0
_LEAST_VOTES = 0.12  # of the 2 that there are, to be taken for present in one
_OVERLAP_TRUST, _LEAST_SUPPORT = 3.0, 0.005
_LEAST_CHANCE, _HINT_NATS = 1e-3, 4.0
_FAVOUR_NATS, _FAVOUR_SHARPNESS, _FAVOUR_LOST_IN_OVERLAP = 1.0, 3.0, 0.75
_HALF_OPEN_ODDS = 0.04  # a second talker keeps their sound on far less than even odds


class Tracker(Protocol):
    """`handovers` gathers until it is emptied. `settled` is the solo speech that the last frame made certain.

    `hints` (TRACKER_HINTS,) tell the refiner which seat is speaking. All but the last two change sign with the seats.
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
        self._frames: list[Frame] = []
        self._steps = self._turn_sample = 0
        self._second_chance = self._both_chance = self._overlap = 0.0
        self._lately = np.array([_QUIET_START_STEPS, 0.0])  # steps of speech, and those of them with two voices
        self.handovers: list[Handover] = []
        self.settled: Moment | None = None
        self.hints = np.zeros(TRACKER_HINTS, np.float32)
        self.seats = self._people.newcomer, self._people.newcomer
        self.floor = Floor(*self.seats, 0.0, False, False)
        self._line_up()

    def offer(self, enrolled: Enrolled) -> None:
        self._enrolled = enrolled
        self._people.offer(enrolled)
        self._line_up()

    def push(self, start_sample: int, frame: Frame, step: Step | None, hurried: bool = False) -> None:
        if frame.narrow != self._enrolled.narrow:
            self.offer(self._enrolled.for_band(frame.narrow))
        self._frames.append(frame)
        self.settled, features = None, self._evidence.push(frame, step)
        if features is None:
            return
        activity = self._networks.activity(features, self._state, self._newcomer_odds())
        if self._enrolled.closed and not frame.narrow:  # the signatures need every band
            activity = self._vouched(activity)
        votes = np.square(activity.speaking, dtype=np.float32)  # as in equation 6, a doubtful vote counts for little
        self._shares = sdl.smoothed(self._shares, votes / votes.sum(), STEP_HOPS * activity.speech)
        self._overlap += STEP_HOPS * activity.speech * (1 - sdl.ALPHA) * (activity.overlap - self._overlap)
        activity = self._voted(activity)
        self._give_floor(start_sample, activity)
        self._learn(start_sample, activity)
        self._frames, self._steps = [], self._steps + 1

    def shares(self) -> dict[Slot, float]:
        # While two speak at once, the frames' own votes tell enrolled voices apart better than the network does.
        votes, named = self._evidence.votes(), self._shares * ~self._nameless
        trust = min(_OVERLAP_TRUST * self._overlap, 1) * bool(votes.sum())
        shares = self._shares + trust * (votes * named.sum() / (votes.sum() + 1e-9) - named)
        return dict(list(zip(self._candidates, shares.tolist(), strict=True))[self._enrolled.closed :])

    def _newcomer_odds(self) -> float:
        """A voice is one of two named talkers', or the first on a call is its owner's, unless it is plainly not."""
        return UNINVITED_ODDS if self._enrolled.closed or (self._enrolled.call and not self._people.heard) else 1.0

    def _hints(self, activity: Activity) -> Floats:
        a, b = (self._places[slot] for slot in self.seats)
        strangers = min(activity.speaking[self._nameless].sum(), 1)
        first, second = (
            activity.speaking[place] if slot.name or not self._enrolled.pinned else strangers
            for slot, place in zip(self.seats, (a, b), strict=True)
        )
        odds = math.log((first + _LEAST_CHANCE) / (second + _LEAST_CHANCE)) / _HINT_NATS
        leanings = self._evidence.leanings(a, b)
        return np.array([first - second, odds, *leanings, activity.speech - 1, activity.overlap], np.float32)

    def _vouched(self, activity: Activity) -> Activity:
        """One of two who has not spoken yet needs their signature's support, or takes the other's odd voices."""
        support = self._evidence.signature_votes() + _LEAST_SUPPORT
        heard = [candidate.steps > 0 for candidate in self._candidates]
        alone = np.maximum(activity.speaking - activity.overlap, 0)
        weighed = alone * np.where(heard, 1, np.square(support / support.max()))
        speaking = activity.speaking - alone + weighed * (alone.sum() / (weighed.sum() + 1e-12))
        return activity._replace(speaking=speaking.astype(np.float32))

    def _voted(self, activity: Activity) -> Activity:
        """In a long overlap nobody is heard alone, so the leading votes say who the enrolled talkers are (§4)."""
        self._lately = self._lately * _LATELY_KEPT + (activity.speech, activity.speech * activity.overlap)
        if self._enrolled.pinned or self._lately[1] < _LONG_OVERLAP * self._lately[0]:
            return activity
        votes = self._evidence.votes() * (1 + 0.3 * np.array([slot in self.seats for slot in self._candidates]))
        present = [place for place in np.argsort(-votes)[:2] if votes[place] > _LEAST_VOTES]
        if not present:
            return activity
        speaking = activity.speaking * self._nameless * (len(present) < 2)
        speaking[present] = 1
        return Activity(activity.speech, 1.0, speaking)

    def _give_floor(self, start_sample: int, activity: Activity) -> None:
        speech, speaking, holder = activity.speech > 0.5, self._accepted(activity.speaking), self.floor.first
        first = self._first(speaking, speech)
        if first is not holder:
            self._hand_over(holder, first, start_sample, activity)
        first.last_sample = start_sample
        second = self._second(first, speaking) if speech or first is not holder else self.floor.second
        self._both_chance = max(activity.overlap * activity.speech, _CHANCE_KEPT * self._both_chance)
        share = self._second_share(first, second, activity)
        self.floor = Floor(first, second, share, speech, self._both_chance > _BOTH_CHANCE)
        self._seat(first, second)
        self.hints = self._hints(activity)
        if self._enrolled.call:  # a leak is a nuisance, but a swallowed sentence ends it
            chance = 1 / (1 + math.exp(-_FAVOUR_SHARPNESS * (_HINT_NATS * self.hints[1] + _FAVOUR_NATS)))
            self.floor = self.floor._replace(favour=chance * (1 - _FAVOUR_LOST_IN_OVERLAP * activity.overlap))

    def _second_share(self, first: Slot, second: Slot, activity: Activity) -> float:
        speaking = activity.speaking
        established = second.name and self._shares[self._places[second]] > _ESTABLISHED_SHARE
        if not (second.steps or established or self._enrolled.pinned):  # a stream is not opened on a doubt
            return float(activity.overlap > 0.5 and activity.speech > 0.5)
        if second.name:  # beside a named talker, a voice that is not recognised may be theirs on another day
            chance = speaking[self._places[second]] + speaking[0] * bool(self._enrolled.pinned)
        else:
            chance = speaking[self._nameless].sum() - speaking[self._places[first]] * (not first.name)
        if not (second.name and self._enrolled.pinned):  # doubt about whose one voice it is must not split it in two
            chance = min(chance, activity.overlap * activity.speech)
        chance = self._second_chance = max(chance, _CHANCE_KEPT * self._second_chance * bool(self._enrolled.pinned))
        return 1 / (1 + (_HALF_OPEN_ODDS * max(1 - chance, 0) / (abs(chance) + 1e-9)) ** 2)

    def _accepted(self, speaking: Floats) -> Floats:
        """Someone who has not spoken yet needs even odds. What they had goes to the newcomer, who has no name."""
        doubted = self._unheard & (speaking < 0.5)
        for slot in self.seats:
            doubted[self._places[slot]] &= speaking[self._places[slot]] < 0.02
        accepted = np.where(doubted, 0, speaking)
        accepted[0] = 0 if self._enrolled.closed else min(speaking[0] + speaking[doubted].sum(), 1)
        if 0 < (holder := self.floor.first).steps < FIRST_WORDS_STEPS and not holder.name:
            # They were the newcomer a moment ago, and their local print cannot yet tell them from one.
            accepted[self._places[holder]], accepted[0] = accepted[self._places[holder]] + accepted[0], 0
        return accepted

    def _first(self, speaking: Floats, speech: bool) -> Slot:
        best, holder = speaking.argmax(), self.floor.first
        ahead = speaking[best] > speaking[self._places[holder]] + (_FLOOR_MARGIN if best else _NEWCOMER_MARGIN)
        return self._candidates[best] if ahead and speech else holder

    def _second(self, first: Slot, speaking: Floats) -> Slot:
        pinned = [self._people.named[name] for name in self._enrolled.pinned]
        if waiting := [slot for slot in pinned if slot is not first]:
            return waiting[0]
        claims = speaking + self._shares
        claims[self._places[first]] = -1
        best = claims.argmax()
        seated = max((self._places[slot] for slot in self.seats), key=claims.__getitem__)
        return self._candidates[best if claims[best] > claims[seated] + _SEAT_MARGIN else seated]

    def _seat(self, first: Slot, second: Slot) -> None:
        """Whoever stays keeps their seat, since the refiner remembers each."""
        pinned = self._enrolled.pinned
        crossed = second.name == pinned[0] if pinned else first is self.seats[1] or second is self.seats[0]
        self.seats = (second, first) if crossed else (first, second)

    def _hand_over(self, holder: Slot, taker: Slot, start_sample: int, activity: Activity) -> None:
        since = self._recent.hand_over(holder, taker) if activity.overlap < 0.5 else None
        self._turn_sample = start_sample if since is None else since
        if since is not None:
            self.handovers.append(Handover(holder, taker, since))

    def _learn(self, start_sample: int, activity: Activity) -> None:
        first, speech = self.floor.first, self.floor.speech
        overlapped = speech and activity.overlap + activity.speaking[0] * self._enrolled.closed > 0.5
        sure = speech and activity.speaking[self._places[first]] > _SURE
        heard = self._evidence.heard, self._frames, self._evidence.fits
        moment = Moment(start_sample, first, *heard, speech, overlapped, sure)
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
            if slot.steps == 1:
                self._line_up()
            self._evidence.remember(self._places[slot], slot.local_print, slot.steps)

    def _review(self) -> None:
        slot = self.floor.first
        unsettled = self._recent.solo_of(slot) if slot.steps else []
        changed = bool(unsettled) and self._people.review(slot, unsettled)
        if changed:
            self.handovers.append(Handover(slot, slot.current, self._turn_sample))
        if changed or len(self._enrolled) > SHORTLIST:
            self._line_up()

    def _line_up(self) -> None:
        """Renews the candidates. One who joins takes over the newcomer's memory, as that is who they were."""
        people, enrolled = self._people, self._enrolled
        likeness = (enrolled.voiceprints[:-1] @ unit(self._evidence.pools[2:, VOICE]).T).max(axis=1)
        likely = [people.named[enrolled.names[row]] for row in np.sort(np.argsort(-likeness)[:SHORTLIST])]
        likely = [slot for slot in likely if slot.name not in people.overruled]
        present = [slot.current for slot in self.seats if slot.current.name]
        candidates = list(dict.fromkeys([people.newcomer, *people.heard, *present, *likely]))
        places = {slot: place for place, slot in enumerate(self._candidates)}
        self._state = np.ascontiguousarray(self._state[:, [places.get(slot, 0) for slot in candidates]])
        self._shares = np.append(self._shares, np.float32(0))[[places.get(slot, -1) for slot in candidates]]
        self._candidates, self._places = candidates, {slot: place for place, slot in enumerate(candidates)}
        self._unheard = np.array([bool(slot.name) and not slot.steps and not enrolled.pinned for slot in candidates])
        self._nameless = np.array([not slot.name for slot in candidates])
        self._evidence.line_up(enrolled, np.array([enrolled.row(slot.name) for slot in candidates]))
        for slot in people.heard:
            self._evidence.remember(self._places[slot], slot.local_print, slot.steps)
        first, second = (s.current if s.current in self._places else people.newcomer for s in self.floor[:2])
        if enrolled.closed and not first.name:
            first = people.named[enrolled.pinned[0]]
        if enrolled.pinned or first is second:
            self.seats = first, second
            second = self._second(first, np.eye(len(candidates))[0])
        self.floor = self.floor._replace(first=first, second=second)
        self._seat(first, second)
