"""What the tracker's network is told of each candidate: likenesses only, so that it cannot learn anyone by heart."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import boolean, float64, int64, njit, types, void
from numba.extending import register_jitable

from rtsep.arrays import Floats, Indices
from rtsep.kernels import PART, ROW, STACK, TABLE
from rtsep.kernels.linking import inner, kernel
from rtsep.kernels.products import PANELS, Panels
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.rows import dot, leader_of, most_of, sum_of
from rtsep.kernels.scratch import scratch
from rtsep.signal.front_end import FRAME, Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import RIPPLE_PANELS, SIZE, fill_local_print
from rtsep.speakers.networks import LONGEST_STEPS, usual_fit
from rtsep.speakers.presence import pair_table, weigh_pairs
from rtsep.voiceprint.kernels import COUNTS
from rtsep.voiceprint.network import Step
from rtsep.voiceprint.shape import DIMENSIONS
from rtsep.voices.frame_scores import RECENT_CEPSTRA, push_cepstra, signature_score
from rtsep.voices.voice import OTHERS

# The recent sound is pooled over 30 ms, and over about 0.15, 0.6 and 2.4 s.
_KEPT = (0.0, 0.8, 0.95, 0.9875)
_POOLS = len(_KEPT)
# The votes of each step's voiceprint and signature are averaged by the SDL recursion, over 0.75 and 3 s of speech.
_VOTE_RATES = (1 / 25, 1 / 100)
_TALLIES = 2 * len(_VOTE_RATES)
# Each pool against the enrolled voiceprint and both parts of the local print; the signature's margin and vote; the vote
# of signature and voiceprint together, and the presence that it makes; the tallies.
_MARGIN = 3 * _POOLS
PRESENCE = _MARGIN + 3
_LIKENESSES = PRESENCE + 1 + _TALLIES
_TRAITS, _SHARED = 7, 11
# How long the enrolment was, and how common the voice is: these never change.
STEADY_COLUMNS = 2 * _LIKENESSES + np.array([1, _TRAITS - 1])
# How alike the last 30 ms and 0.15 s are, by each kind of print.
QUICK_COLUMNS = np.array([kind * _POOLS + pool for kind in range(3) for pool in (0, 1)])
FEATURES = 2 * _LIKENESSES + _TRAITS + _SHARED + 2 * (_POOLS - 1)
_SURE_NATS, _VOTE_SHARPNESS, _STRANGER_COSINE = 12.0, 15.0, 0.35
# In the joint vote, a common voice has to fit better than a rare one.
_JOINT_MARGIN, _JOINT_COSINE, _COMMON_NATS, _USUAL_COMMONNESS = 0.25, 18.0, 5.0, 0.45
# A signature is read for its voiceprint's cosine, plus these for presence, recent votes and each step's wait.
_SCORED_SIGNATURES, _FOR_PRESENCE, _FOR_VOTES, _FOR_WAITING = 10, 0.2, 1.0, 0.04
_NO_VOTE = -1e3
NO_STEP = Step(np.zeros(DIMENSIONS, np.float32), (0.0, 0.0, 0.0))

# Of the last step, `heard` is the local print, and `fitted` says whether the signatures were scored.
MEMORY = Layout(pools=(_POOLS, SIZE), cepstra=RECENT_CEPSTRA, heard=(SIZE,), fitted=bool)


class Candidates(NamedTuple):
    """The first seven have a row for each of R candidates."""

    voiceprints: Floats  # as enrolled
    local: Floats  # as heard here
    traits: Floats  # the first is whether they have a name, and the last how common their voice is
    tallies: Floats
    pairs: Floats  # a `pair_table`
    presence: Floats
    steps: Floats  # of their solo speech
    polled: Indices  # the rows of `signatures` of those with names, and then of `others`
    scores: Floats  # of those signatures, in the last step
    waits: Floats  # how many steps ago each was last read
    signatures: Floats
    ripple_panels: Panels
    pinned: int  # how many were named to keep a seat


CANDIDATES = types.NamedTuple((*[TABLE] * 5, ROW, ROW, int64[::1], ROW, ROW, STACK, PANELS, int64), Candidates)


@inner(void(ROW, ROW))
def _scale_to_unit(vector: Floats, scaled: Floats) -> None:
    scale = np.float32(1 / (math.sqrt(dot(vector, vector)) + 1e-9))
    for k in range(len(vector)):
        scaled[k] = vector[k] * scale


@register_jitable
def is_named(candidates: Candidates, row: int) -> bool:
    return candidates.traits[row, 0] > 0


@inner(void(ROW))
def _vote(logits: Floats) -> None:
    """Equation 4 in place, beside a stranger whose logit is zero."""
    top = max(most_of(logits), np.float32(0))
    for row in range(len(logits)):
        logits[row] = math.exp(logits[row] - top) if logits[row] > _NO_VOTE else 0
    total = sum_of(logits) + math.exp(-top)
    for row in range(len(logits)):
        logits[row] /= total


@inner(void(CANDIDATES, ROW, float64, TABLE))
def _fill_votes(candidates: Candidates, margins: Floats, speech: float, features: Floats) -> None:
    """Also updates the tallies and the pairs. `margins` are zero if the signatures were not scored."""
    votes, tallies = scratch((3, len(margins)), np.float32), candidates.tallies
    by_signature, by_voiceprint, by_both = votes[0], votes[1], votes[2]
    for row in range(len(features)):
        named, cosine = is_named(candidates, row), features[row, 0] / 3
        joint = _JOINT_MARGIN * margins[row] + _JOINT_COSINE * cosine - candidates.traits[row, -1]
        by_signature[row] = margins[row] if named and margins[row] else _NO_VOTE
        by_voiceprint[row] = _VOTE_SHARPNESS * (cosine - _STRANGER_COSINE) if named else _NO_VOTE
        by_both[row] = joint if named and margins[row] else _NO_VOTE
    _vote(by_signature)
    _vote(by_voiceprint)
    _vote(by_both)
    if most_of(by_signature) > 0 and speech > 0.5:
        weigh_pairs(candidates.pairs, by_both, candidates.presence)
    for row in range(len(features)):
        features[row, _MARGIN] = 2 * math.tanh(margins[row] / _SURE_NATS)
        features[row, _MARGIN + 1] = 2 * by_signature[row]
        features[row, _MARGIN + 2] = 2 * by_both[row]
        features[row, PRESENCE] = 2 * candidates.presence[row] * is_named(candidates, row)
        for k, rate in enumerate(_VOTE_RATES):
            tallies[row, 2 * k] += rate * (margins[row] != 0) * (by_signature[row] - tallies[row, 2 * k])
            tallies[row, 2 * k + 1] += rate * speech * (by_voiceprint[row] - tallies[row, 2 * k + 1])
        for k in range(_TALLIES):
            features[row, PRESENCE + 1 + k] = 4 * math.sqrt(max(tallies[row, k], 0))


@inner(void(ROW, TABLE, CANDIDATES, ROW, ROW, TABLE))
def _fill_features(
    vector: Floats, pools: Floats, candidates: Candidates, margins: Floats, shared: Floats, features: Floats
) -> None:
    """Also updates the pools. `shared[0]` is the chance of no speech."""
    enrolled, local, traits = candidates.voiceprints, candidates.local, candidates.traits
    voices, colours = scratch((_POOLS, DIMENSIONS), np.float32), scratch((_POOLS, SIZE - DIMENSIONS), np.float32)
    for pool in range(len(pools)):
        kept = np.float32(_KEPT[pool])
        for k in range(SIZE):
            pools[pool, k] = pools[pool, k] * kept + vector[k]
        _scale_to_unit(pools[pool, :DIMENSIONS], voices[pool])
        _scale_to_unit(pools[pool, DIMENSIONS:], colours[pool])
        for row in range(len(features)):
            features[row, pool] = 3 * dot(voices[pool], enrolled[row])
            heard = traits[row, 2] != 0
            features[row, _POOLS + pool] = 3 * dot(voices[pool], local[row, :DIMENSIONS]) if heard else 0
            features[row, 2 * _POOLS + pool] = 3 * dot(colours[pool], local[row, DIMENSIONS:]) if heard else 0
    _fill_votes(candidates, margins, 1 - shared[0], features)
    for column in range(_LIKENESSES):  # beside each likeness, the best among the other candidates
        own = features[:, column]
        leader, runner_up = leader_of(own), 0.0
        for row in range(len(own)):
            runner_up = max(runner_up, own[row] if row != leader else 0.0)
            features[row, _LIKENESSES + column] = max(own[leader], 0.0)
        features[leader, _LIKENESSES + column] = runner_up
    for row in range(len(features)):
        for column in range(_TRAITS):
            features[row, 2 * _LIKENESSES + column] = traits[row, column]
        for column in range(_SHARED):
            features[row, 2 * _LIKENESSES + _TRAITS + column] = shared[column]
    for pool in range(1, _POOLS):  # a change of talker sets the pools apart
        voice, colour = dot(voices[pool], voices[pool - 1]), dot(colours[pool], colours[pool - 1])
        for row in range(len(features)):
            features[row, -2 * pool], features[row, 1 - 2 * pool] = 3 * voice - 2, 3 * colour - 2


@inner(void(TABLE, CANDIDATES, ROW, boolean))
def _score_signatures(cepstra: Floats, candidates: Candidates, vector: Floats, narrow: bool) -> None:
    """Only a few are read, since each is large. The rest get the lowest of their scores."""
    scores, promise, place = candidates.scores, scratch((len(candidates.scores) - 1,), np.float32), 0
    scale = 1 / (math.sqrt(dot(vector, vector)) + 1e-9)
    for row in range(len(candidates.steps)):
        if is_named(candidates, row):
            known = _FOR_PRESENCE * max(candidates.presence[row], candidates.steps[row] > 0)
            known += _FOR_VOTES * math.sqrt(max(candidates.tallies[row, 0], 0)) + _FOR_WAITING * candidates.waits[place]
            promise[place], place = dot(vector, candidates.voiceprints[row]) * scale + known, place + 1
    lowest = -_NO_VOTE
    for _ in range(min(len(promise), _SCORED_SIGNATURES)):
        place = leader_of(promise)
        scores[place] = signature_score(cepstra, candidates.signatures[candidates.polled[place]], narrow)
        promise[place], lowest = _NO_VOTE, min(lowest, scores[place])
    for place in range(len(promise)):
        read = promise[place] == _NO_VOTE
        scores[place], candidates.waits[place] = (
            scores[place] if read else lowest,
            (candidates.waits[place] + 1) * (not read),
        )
    scores[-1] = signature_score(cepstra, candidates.signatures[-1], narrow)


@kernel(boolean(MEMORY.kind, CANDIDATES, FRAME.kind, ROW, COUNTS, TABLE))
def gather(
    memory: Record, candidates: Candidates, frame: Frame, vector: Floats, counts: tuple[float, ...], features: Floats
) -> bool:
    """Takes every frame. Returns whether it completes a `Step`, and if so fills the (R, FEATURES) `features`."""
    push_cepstra(frame.log_powers, frame.narrow, memory.cepstra)
    if not (counts[0] or counts[1] or counts[2]):
        return False
    fill_local_print(frame, vector, 1 - counts[0], candidates.ripple_panels, memory.heard)
    scores, shared, margins = candidates.scores, scratch((_SHARED,), np.float32), scratch((len(features),), np.float32)
    shared[5], memory.fitted = 0, frame.loud and len(scores) > 1
    if memory.fitted:
        _score_signatures(memory.cepstra, candidates, vector, frame.narrow)
        shared[5] = usual_fit(scores[-1])
    named = heard = 0
    for row in range(len(features)):
        margins[row] = 0
        if is_named(candidates, row) and memory.fitted:
            margins[row], named = scores[named] - scores[-1], named + 1
        heard += candidates.traits[row, 2] > 0
    shared[0], shared[1], shared[2] = counts
    shared[3], shared[4] = math.sqrt(dot(vector, vector)) / 10, max(math.log(frame.power) - frame.level_nats, -12) / 4
    shared[6], shared[7] = math.log1p(min(len(candidates.signatures) - 1, 40)) / 2, min(heard, 4) / 2
    shared[8], shared[9], shared[10] = frame.narrow, candidates.pinned == 1, candidates.pinned == 2
    _fill_features(memory.heard, memory.pools, candidates, margins, shared, features)
    return True


@kernel(void(CANDIDATES, types.intp, ROW, types.intp), nogil=False)
def remember(candidates: Candidates, row: int, summed: Floats, steps: int) -> None:
    """Sets how a candidate sounds in this room."""
    voice, colour, traits = (
        candidates.local[row, :DIMENSIONS],
        candidates.local[row, DIMENSIONS:],
        candidates.traits[row],
    )
    _scale_to_unit(summed[:DIMENSIONS], voice)
    _scale_to_unit(summed[DIMENSIONS:], colour)
    candidates.steps[row], traits[2], traits[3] = steps, 1, math.log1p(min(steps, LONGEST_STEPS)) / 4
    traits[4] = 3 * dot(voice, candidates.voiceprints[row])
    traits[5] = dot(colour, summed[DIMENSIONS:]) / steps / 4  # less in someone who moves about


def signature_fits(names: Sequence[str], scores: Floats) -> dict[str, float]:
    """The last name is `others`, whose own score is kept. Every other is given as its lead over that."""
    *own, others = scores.tolist()
    return {name: score - others for name, score in zip(names, own, strict=False)} | {OTHERS: others}


@njit(**PART)
def lasting_votes(candidates: Candidates, row: int) -> float:
    """Over the last few seconds: by signature, plus by voiceprint."""
    return candidates.tallies[row, -2] + candidates.tallies[row, -1]


class Evidence:
    """`memory` holds one record. Of the last step, `heard` is the local print."""

    def __init__(self) -> None:
        self.memory = MEMORY.array(1)
        self.pools, self.heard = self.memory["pools"][0], self.memory["heard"][0]
        self._places: dict[str | None, int] = {}
        self._tallies, self._presence = np.zeros((0, _TALLIES), np.float32), np.zeros(0, np.float32)
        self._pairs = np.zeros((1, 1), np.float32)

    def line_up(self, enrolled: Enrolled, rows: Indices) -> None:
        """Sets the candidates, by their rows of `enrolled`. None has been heard here until `remember` says so."""
        local, traits = (np.zeros((len(rows), width), np.float32) for width in (SIZE, _TRAITS))
        traits[:, 0], traits[:, 1] = rows < len(enrolled), np.log1p(enrolled.seconds[rows]) / 3
        traits[:, -1] = _COMMON_NATS * (enrolled.commonness[rows] - _USUAL_COMMONNESS) * traits[:, 0]
        names = [enrolled.names[row] if row < len(enrolled) else None for row in rows]
        places = [self._places.get(name, -1) for name in names]
        self._tallies, self._pairs = np.pad(self._tallies, ((0, 1), (0, 0)))[places], pair_table(self._pairs, places)
        self._presence = np.pad(self._presence, (0, 1))[places]
        self._places, self._polled_names = dict(zip(names, itertools.count())), [*filter(None, names), OTHERS]
        polled = np.append(rows[rows < len(enrolled)], len(enrolled)).astype(np.int64)
        steps, (scores, waits) = np.zeros(len(rows), np.float32), np.zeros((2, len(polled)), np.float32)
        own = enrolled.voiceprints[rows], local, traits, self._tallies, self._pairs, self._presence, steps, polled
        self.candidates = Candidates(*own, scores, waits, enrolled.signatures, RIPPLE_PANELS, len(enrolled.pinned))

    def fits(self) -> dict[str, float]:
        """How well each signature scored in the last step, in nats."""
        return signature_fits(self._polled_names, self.candidates.scores) if self.memory["fitted"][0] else {}

    def push(self, frame: Frame, step: Step | None) -> Floats | None:
        """As `gather`."""
        features = np.empty((len(self.candidates.traits), FEATURES), np.float32)
        return features if gather(self.memory[0], self.candidates, frame, *(step or NO_STEP), features) else None
