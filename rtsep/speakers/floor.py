"""Who has the floor, and which two the separator should listen for. People are places among the candidates here.

Place 0 is the newcomer. `speaking` (R,) is the probability that each candidate is, given speech.
"""

import math

import numpy as np
from numba import float64, int64, njit, void

from rtsep.arrays import Floats
from rtsep.events import NOBODY
from rtsep.kernels import PART, ROW, TABLE
from rtsep.kernels.linking import inner, kernel
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.rows import leader_of
from rtsep.kernels.scratch import scratch
from rtsep.separation.refiner.shape import TRACKER_HINTS
from rtsep.speakers.evidence import CANDIDATES, QUICK_COLUMNS, Candidates, is_named

FIRST_WORDS_STEPS = 20  # less than this opens no slot
# Probabilities: the lead that takes the floor or a seat from its holder.
_FLOOR_MARGIN, _NEWCOMER_MARGIN, _SEAT_MARGIN = 0.1, 0.5, 0.3
_PARTNER_CLAIM = 0.6
_ESTABLISHED_SHARE = 0.15  # of the recent speech, for someone who has never spoken alone
_CHANCE_KEPT, _BOTH_CHANCE = 0.96, 0.5  # from step to step; and enough to take two for speaking
_LEAST_CHANCE, _HINT_NATS = 1e-3, 4.0
_FAVOUR_NATS, _FAVOUR_SHARPNESS = 0.5, 3.0
VOICEPRINT_HINTS = slice(2, 4)  # how much more the latest sound is like the first seat's enrolled voiceprint
_HALF_OPEN_ODDS = 0.04  # a second talker keeps their sound on far less than even odds

# As in `slot.Floor`, with the two seats.
VERDICT = Layout(
    first=int, second=int, seat_a=int, seat_b=int, second_share=float, speech=bool, both=bool, favour=float
)
# `pinned` and `also_pinned` keep a seat throughout. `foreseen` is known to have the floor, and `partner` to have it
# next or last, perhaps `cutting_in`. Each may be NOBODY. The odds are the newcomer's. With `owner_doubt`, a call
# is left unseparated.
RULES = Layout(
    pinned=int, also_pinned=int, foreseen=int, partner=int, cutting_in=bool, call=bool,
    alone_odds=float, paired_odds=float, owner_doubt=float,
)  # fmt: skip
FLOOR = Layout(verdict=VERDICT, rules=RULES, hints=(TRACKER_HINTS,), second_chance=float, both_chance=float)


@njit(**PART)
def is_seated(verdict: Record, place: int) -> bool:
    return place == verdict.seat_a or place == verdict.seat_b


@njit(**PART)
def _accept(floor: Record, candidates: Candidates, speaking: Floats, accepted: Floats) -> None:
    """Someone who has not spoken yet needs even odds. What they had goes to the newcomer, who has no name."""
    holder = floor.verdict.first
    for place in range(len(speaking)):
        accepted[place] = speaking[place]
    for place in range(len(speaking) if floor.rules.pinned == NOBODY else 0):
        unheard = is_named(candidates, place) and not candidates.steps[place]
        if unheard and speaking[place] < (0.02 if is_seated(floor.verdict, place) else 0.5):
            accepted[0], accepted[place] = min(accepted[0] + speaking[place], 1), 0
    accepted[0] *= floor.rules.also_pinned == NOBODY
    if 0 < candidates.steps[holder] < FIRST_WORDS_STEPS and not is_named(candidates, holder):
        # They were the newcomer a moment ago, and their local print cannot yet tell them from one.
        accepted[holder], accepted[0] = accepted[holder] + accepted[0], 0


@njit(**PART)
def _first(floor: Record, accepted: Floats, speech: bool) -> int:
    best, holder = leader_of(accepted), floor.verdict.first
    if floor.rules.foreseen != NOBODY:
        return floor.rules.foreseen
    ahead = accepted[best] > accepted[holder] + (_FLOOR_MARGIN if best else _NEWCOMER_MARGIN)
    return best if ahead and speech else holder


@inner(int64(FLOOR.kind, ROW, ROW))
def _second(floor: Record, accepted: Floats, shares: Floats) -> int:
    verdict = floor.verdict
    for pinned in (floor.rules.pinned, floor.rules.also_pinned):
        if pinned != NOBODY and pinned != verdict.first:
            return pinned
    claims = scratch(shares.shape, np.float32)
    for place in range(len(claims)):
        claims[place] = -1 if place == verdict.first else shares[place] + accepted[place]
        if place == floor.rules.partner != verdict.first:
            claims[place] += _PARTNER_CLAIM + 2 * floor.rules.cutting_in
    best = leader_of(claims)
    seated = verdict.seat_a if claims[verdict.seat_a] >= claims[verdict.seat_b] else verdict.seat_b
    return best if claims[best] > claims[seated] + _SEAT_MARGIN else seated


@njit(**PART)
def _seat(floor: Record) -> None:
    """Whoever stays keeps their seat, since the refiner remembers each."""
    verdict, pinned = floor.verdict, floor.rules.pinned
    first, second = verdict.first, verdict.second
    crossed = second == pinned if pinned != NOBODY else first == verdict.seat_b or second == verdict.seat_a
    verdict.seat_a, verdict.seat_b = (second, first) if crossed else (first, second)


@kernel(void(FLOOR.kind, ROW), nogil=False)
def seat_anew(floor: Record, shares: Floats) -> None:
    """After a change of candidates."""
    verdict = floor.verdict
    if floor.rules.pinned != NOBODY or verdict.first == verdict.second:
        verdict.seat_a, verdict.seat_b, newcomer = verdict.first, verdict.second, scratch(shares.shape, np.float32)
        for place in range(len(shares)):
            newcomer[place] = place == 0
        verdict.second = _second(floor, newcomer, shares)
    _seat(floor)


@njit(**PART)
def _second_share(
    floor: Record, candidates: Candidates, shares: Floats, speaking: Floats, strangers: float, speech: float,
    overlap: float,
) -> float:  # fmt: skip
    first, second, pinned = floor.verdict.first, floor.verdict.second, floor.rules.pinned != NOBODY
    named = is_named(candidates, second)
    if floor.rules.cutting_in:
        return 1.0
    if not (candidates.steps[second] or (named and shares[second] > _ESTABLISHED_SHARE) or pinned):
        return 1.0 if overlap > 0.5 and speech > 0.5 else 0.0  # a stream is not opened on a doubt
    if named:  # beside a named talker, a voice that is not recognised may be theirs on another day
        chance = speaking[second] + speaking[0] * pinned
    else:
        chance = strangers - speaking[first] * (not is_named(candidates, first))
    if not (named and pinned):  # doubt about whose one voice it is must not split it in two
        chance = min(chance, overlap * speech)
    chance = floor.second_chance = max(chance, _CHANCE_KEPT * floor.second_chance * pinned)
    return 1 / (1 + (_HALF_OPEN_ODDS * max(1 - chance, 0) / (abs(chance) + 1e-9)) ** 2)


@njit(**PART)
def _fill_hints(floor: Record, candidates: Candidates, features: Floats, speaking: Floats, strangers: float) -> None:
    """Those that change sign with the seats."""
    a, b, pinned = floor.verdict.seat_a, floor.verdict.seat_b, floor.rules.pinned != NOBODY
    first = min(strangers, 1) if pinned and not is_named(candidates, a) else speaking[a]
    second = min(strangers, 1) if pinned and not is_named(candidates, b) else speaking[b]
    floor.hints[0] = first - second
    floor.hints[1] = math.log((first + _LEAST_CHANCE) / (second + _LEAST_CHANCE)) / _HINT_NATS
    for number, column in enumerate(QUICK_COLUMNS):
        floor.hints[2 + number] = features[a, column] - features[b, column]


@inner(void(FLOOR.kind, CANDIDATES, TABLE, ROW, ROW, float64, float64))
def give_floor(
    floor: Record, candidates: Candidates, features: Floats, shares: Floats, speaking: Floats, speech: float,
    overlap: float,
) -> None:  # fmt: skip
    """Renews the verdict and the hints."""
    verdict, accepted, strangers = floor.verdict, scratch(speaking.shape, np.float32), 0.0
    _accept(floor, candidates, speaking, accepted)
    for place in range(len(speaking)):
        strangers += speaking[place] * (not is_named(candidates, place))
    holder, verdict.speech = verdict.first, speech > 0.5
    verdict.first = _first(floor, accepted, verdict.speech)
    if verdict.speech or verdict.first != holder or floor.rules.cutting_in:
        verdict.second = _second(floor, accepted, shares)
    floor.both_chance = max(overlap * speech, _CHANCE_KEPT * floor.both_chance)
    verdict.both = floor.both_chance > _BOTH_CHANCE
    verdict.second_share = _second_share(floor, candidates, shares, speaking, strangers, speech, overlap)
    _seat(floor)
    _fill_hints(floor, candidates, features, speaking, strangers)
    floor.hints[-2], floor.hints[-1] = speech - 1, overlap
    if floor.rules.call:  # a leak is a nuisance, but a swallowed sentence ends it
        chance = 1 / (1 + math.exp(-_FAVOUR_SHARPNESS * (_HINT_NATS * floor.hints[1] + _FAVOUR_NATS)))
        verdict.favour = max(chance * (1 - overlap), floor.rules.owner_doubt)
        verdict.second_share = max(verdict.second_share, floor.rules.owner_doubt)
