"""The tracker's work in a hop: from a voiceprint's step to who has the floor."""

from typing import NamedTuple

import numpy as np
from numba import njit, types, void

from rtsep.arrays import Floats
from rtsep.events import NOBODY
from rtsep.kernels import PART, ROW, STACK, held
from rtsep.kernels.linking import kernel
from rtsep.kernels.products import Panels
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.rows import leader_of, most_of, sum_of
from rtsep.kernels.scratch import scratch
from rtsep.signal.framing import BINS
from rtsep.signal.front_end import FRAME, Frame
from rtsep.speakers import evidence, sdl
from rtsep.speakers.evidence import CANDIDATES, FEATURES, Candidates, gather, is_named, lasting_votes
from rtsep.speakers.floor import FLOOR, give_floor, is_seated
from rtsep.speakers.networks import LAYERS, activity
from rtsep.voiceprint.kernels import COUNTS
from rtsep.voiceprint.shape import STEP_HOPS

_SURE = 0.85
# Two people are in a long overlap while this much of the last 9 s of speech had both.
_LONG_OVERLAP, _LATELY_KEPT, QUIET_START_STEPS = 0.36, 1 - 1 / 300, 10.0
# To be taken for present in one. Some voice always pairs best with a stranger, but few votes are then cast for it.
_LEAST_PRESENCE, _LEAST_VOTES, _SEATED_FAVOUR = 0.3, 0.07, 1.3
_OVERLAP_TRUST = 3.0
_LEAST_SUPPORT, _VOUCHING_POWER = 0.005, 1.5

# Whether the last frame completed a step, and if so how it was heard.
NEWS = Layout(stepped=bool, overlap=float, overlapped=bool, sure=bool, narrow=bool)
# `spectra` are the step's, as in an `Observation`. `overlap` is the SDL recursion's share of overlap.
TRACKER = Layout(
    floor=FLOOR, news=NEWS, spectra=(STEP_HOPS, BINS), overlap=float, speech_steps=float, overlap_steps=float
)


class Tracking(NamedTuple):
    """All that a step reads and changes. The first two each hold one record."""

    tracker: np.ndarray
    evidence: np.ndarray
    candidates: Candidates
    layers: tuple[Panels, ...]
    state: Floats  # the network's
    shares: Floats  # (R,): how much of the recent speech was each one's
    reported: Floats  # (R,): the same, as `_report` corrects it
    speaking: Floats  # (R,): the probability that each is speaking in this step, given speech


TRACKING = types.NamedTuple((TRACKER.kinds, evidence.MEMORY.kinds, CANDIDATES, LAYERS, STACK, *[ROW] * 3), Tracking)


@njit(**PART)
def _vouch(candidates: Candidates, speaking: Floats, overlap: float) -> None:
    """One of two who has not spoken yet needs their signature's support, or takes the other's odd voices."""
    votes, weighed, total = candidates.tallies[:, 0], scratch(speaking.shape, np.float32), 0.0
    for place in range(len(speaking)):
        alone, support = (
            max(speaking[place] - overlap, 0),
            (votes[place] + _LEAST_SUPPORT) / (most_of(votes) + _LEAST_SUPPORT),
        )
        weighed[place], total = alone if candidates.steps[place] else alone * support**_VOUCHING_POWER, total + alone
        speaking[place] -= alone
    scale = total / (sum_of(weighed) + 1e-12)
    for place in range(len(speaking)):
        speaking[place] += weighed[place] * scale


@njit(**PART)
def _smooth(shares: Floats, speaking: Floats, speech: float) -> None:
    total = 0.0
    for place in range(len(shares)):
        total += speaking[place] ** 2  # as in equation 6, a doubtful vote counts for little
    for place in range(len(shares)):
        shares[place] = sdl.smoothed(shares[place], speaking[place] ** 2 / total, STEP_HOPS * speech)


@njit(**PART)
def _choose_pair(floor: Record, candidates: Candidates, speaking: Floats) -> bool:
    """In a long overlap nobody is heard alone, so the best pair says who the enrolled talkers are (§4).

    Returns whether they have said anything.
    """
    claims = scratch(speaking.shape, np.float32)
    for place in range(len(claims)):
        favour = _SEATED_FAVOUR if is_seated(floor.verdict, place) else 1
        claims[place] = favour * candidates.presence[place] * (favour * lasting_votes(candidates, place) > _LEAST_VOTES)
    leader = leader_of(claims)
    if claims[leader] <= _LEAST_PRESENCE:
        return False
    claims[leader] = 0
    partner = leader_of(claims) if most_of(claims) > _LEAST_PRESENCE else leader
    heard = 0
    for steps in candidates.steps:
        heard += steps > 0
    if heard > 2 and candidates.steps[leader] and candidates.steps[partner]:
        return False  # the network knows how they sound here, and there may be three of them
    for place in range(len(claims)):
        speaking[place] *= partner == leader and not is_named(candidates, place)
    speaking[leader] = speaking[partner] = 1
    return True


@njit(**PART)
def _report(candidates: Candidates, shares: Floats, overlap: float, reported: Floats) -> None:
    """While two speak at once, the pairs tell enrolled voices apart better than the network does.

    It takes the quieter one for a stranger, who keeps that share unless the pair's second voice gets votes too.
    """
    votes, open_shares = scratch(shares.shape, np.float32), scratch(shares.shape, np.float32)
    for place in range(len(votes)):
        votes[place] = open_shares[place] = candidates.presence[place] * is_named(candidates, place)
    open_shares[leader_of(votes)] = -1
    support = min(lasting_votes(candidates, leader_of(open_shares)) / _LEAST_VOTES - 1, 1)
    for place in range(len(votes)):
        open_shares[place] = shares[place] * max(is_named(candidates, place), support)
    trust, scale = min(_OVERLAP_TRUST * overlap, 1) * (sum_of(votes) > 0), sum_of(open_shares) / (sum_of(votes) + 1e-9)
    for place in range(len(votes)):
        reported[place] = shares[place] + trust * (votes[place] * scale - open_shares[place])


@kernel(void(held.WORDS, FRAME.kind, ROW, COUNTS))
def track(words: held.Words, frame: Frame, vector: Floats, counts: tuple[float, ...]) -> None:
    """Takes a held `Tracking` and every frame, with the voiceprint's `Step` or zeros."""
    tracking = held.taken(words, TRACKING)
    own, candidates, shares = tracking.tracker[0], tracking.candidates, tracking.shares
    features, floor, news = scratch((len(shares), FEATURES), np.float32), own.floor, own.news
    news.stepped, news.narrow = gather(tracking.evidence[0], candidates, frame, vector, counts, features), frame.narrow
    for f in range(BINS):
        own.spectra[int(news.stepped), f] = frame.log_powers[f] + np.float32(frame.level_nats - frame.drop_nats)
    if not news.stepped:
        return
    speaking, closed = tracking.speaking, floor.rules.also_pinned != NOBODY
    odds = floor.rules.alone_odds, floor.rules.paired_odds
    speech, overlap = activity(features, tracking.state, tracking.layers, *odds, speaking)
    if closed and not frame.narrow:  # through a telephone, signatures say too little
        _vouch(candidates, speaking, overlap)
    _smooth(shares, speaking, speech)
    own.overlap = sdl.smoothed(own.overlap, overlap, STEP_HOPS * speech)
    _report(candidates, shares, own.overlap, tracking.reported)
    own.speech_steps = own.speech_steps * _LATELY_KEPT + speech
    own.overlap_steps = own.overlap_steps * _LATELY_KEPT + speech * overlap
    if floor.rules.pinned == NOBODY and own.overlap_steps >= _LONG_OVERLAP * own.speech_steps:
        overlap = 1.0 if _choose_pair(floor, candidates, speaking) else overlap
    give_floor(floor, candidates, features, shares, speaking, speech, overlap)
    news.overlap = overlap
    news.overlapped = floor.verdict.speech and overlap + speaking[0] * closed > 0.5
    news.sure = floor.verdict.speech and speaking[floor.verdict.first] > _SURE
