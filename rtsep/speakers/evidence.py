"""What the tracker's network is told of each candidate: likenesses only, so that it cannot learn anyone by heart."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import boolean, int64, njit, types, void
from numba.extending import register_jitable

from rtsep.arrays import Floats, Indices
from rtsep.kernels import BRIEF, FAST, PART, ROW, STACK, TABLE
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.scratch import scratch
from rtsep.signal.front_end import FRAME, Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import RIPPLE_PANELS, SIZE, fill_local_print
from rtsep.speakers.networks import LONGEST_STEPS, usual_fit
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
# Each pool against the enrolled voiceprint and both parts of the local print; the signature's margin and vote; tallies.
_MARGIN = 3 * _POOLS
SIGNATURE_TALLY = _MARGIN + 2
_LIKENESSES = SIGNATURE_TALLY + _TALLIES
_TRAITS, _SHARED = 6, 8
# How alike the last 30 ms and 0.15 s are, by each kind of print.
QUICK_COLUMNS = np.array([kind * _POOLS + pool for kind in range(3) for pool in (0, 1)])
FEATURES = 2 * _LIKENESSES + _TRAITS + _SHARED + 2 * (_POOLS - 1)
_SURE_NATS, _VOTE_SHARPNESS, _STRANGER_COSINE = 12.0, 15.0, 0.35
_NO_VOTE = -1e3
NO_STEP = Step(np.zeros(DIMENSIONS, np.float32), (0.0, 0.0, 0.0))

# Of the last step, `heard` is the local print, and `fitted` says whether the signatures were scored.
MEMORY = Layout(pools=(_POOLS, SIZE), cepstra=RECENT_CEPSTRA, heard=(SIZE,), fitted=bool)


class Candidates(NamedTuple):
    """The first five have a row for each of R candidates."""

    voiceprints: Floats  # as enrolled
    local: Floats  # as heard here
    traits: Floats  # the first is whether they have a name
    tallies: Floats
    steps: Floats  # of their solo speech
    polled: Indices  # the rows of `signatures` of those with names, and then of `others`
    scores: Floats  # of those signatures, in the last step
    signatures: Floats
    ripple_panels: Floats


CANDIDATES = types.NamedTuple((TABLE, TABLE, TABLE, TABLE, ROW, int64[::1], ROW, STACK, STACK), Candidates)


@njit(**PART)
def _dot(a: Floats, b: Floats) -> np.float32:
    total = np.float32(0)
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@njit(**PART)
def _scale_to_unit(vector: Floats, scaled: Floats) -> None:
    scale = np.float32(1 / (math.sqrt(_dot(vector, vector)) + 1e-9))
    for k in range(len(vector)):
        scaled[k] = vector[k] * scale


@register_jitable
def is_named(candidates: Candidates, row: int) -> bool:
    return candidates.traits[row, 0] > 0


@njit(**PART)
def _vote(logits: Floats) -> None:
    """Equation 4 in place, beside a stranger whose logit is zero."""
    top = max(logits.max(), np.float32(0))
    for row in range(len(logits)):
        logits[row] = math.exp(logits[row] - top) if logits[row] > _NO_VOTE else 0
    total = logits.sum() + math.exp(-top)
    for row in range(len(logits)):
        logits[row] /= total


@njit(**PART)
def _fill_features(
    vector: Floats, pools: Floats, candidates: Candidates, margins: Floats, shared: Floats, features: Floats
) -> None:
    """Also updates the pools and the tallies. `shared[0]` is the chance of no speech."""
    enrolled, local, traits, tallies = candidates.voiceprints, candidates.local, candidates.traits, candidates.tallies
    voices, colours = scratch((_POOLS, DIMENSIONS), np.float32), scratch((_POOLS, SIZE - DIMENSIONS), np.float32)
    features[:] = 0
    for pool, kept in enumerate(_KEPT):
        for k in range(SIZE):
            pools[pool, k] = pools[pool, k] * kept + vector[k]
        _scale_to_unit(pools[pool, :DIMENSIONS], voices[pool])
        _scale_to_unit(pools[pool, DIMENSIONS:], colours[pool])
        for row in range(len(features)):
            features[row, pool] = 3 * _dot(voices[pool], enrolled[row])
            if traits[row, 2]:
                features[row, _POOLS + pool] = 3 * _dot(voices[pool], local[row, :DIMENSIONS])
                features[row, 2 * _POOLS + pool] = 3 * _dot(colours[pool], local[row, DIMENSIONS:])
    by_signature, by_voiceprint = scratch(margins.shape, np.float32), scratch(margins.shape, np.float32)
    for row in range(len(features)):
        named, likeness = is_named(candidates, row), _VOTE_SHARPNESS * (features[row, 0] / 3 - _STRANGER_COSINE)
        by_signature[row] = margins[row] if named and margins[row] else _NO_VOTE
        by_voiceprint[row] = likeness if named else _NO_VOTE
    _vote(by_signature)
    _vote(by_voiceprint)
    for row in range(len(features)):
        features[row, _MARGIN] = 2 * math.tanh(margins[row] / _SURE_NATS)
        features[row, _MARGIN + 1] = 2 * by_signature[row]
        for k, rate in enumerate(_VOTE_RATES):
            tallies[row, 2 * k] += rate * (margins[row] != 0) * (by_signature[row] - tallies[row, 2 * k])
            tallies[row, 2 * k + 1] += rate * (1 - shared[0]) * (by_voiceprint[row] - tallies[row, 2 * k + 1])
        for k in range(_TALLIES):
            features[row, SIGNATURE_TALLY + k] = 4 * math.sqrt(max(tallies[row, k], 0))
    for column in range(_LIKENESSES):  # beside each likeness, the best among the other candidates
        own = features[:, column]
        leader, runner_up = own.argmax(), 0.0
        for row in range(len(own)):
            runner_up = max(runner_up, own[row] if row != leader else 0.0)
        features[:, _LIKENESSES + column] = max(own[leader], 0.0)
        features[leader, _LIKENESSES + column] = runner_up
    for row in range(len(features)):
        for column in range(_TRAITS):
            features[row, 2 * _LIKENESSES + column] = traits[row, column]
        for column in range(_SHARED):
            features[row, 2 * _LIKENESSES + _TRAITS + column] = shared[column]
    for pool in range(1, _POOLS):  # a change of talker sets the pools apart
        features[:, -2 * pool] = 3 * _dot(voices[pool], voices[pool - 1]) - 2
        features[:, 1 - 2 * pool] = 3 * _dot(colours[pool], colours[pool - 1]) - 2


@njit(boolean(MEMORY.kind, CANDIDATES, FRAME.kind, ROW, COUNTS, TABLE), **FAST)
def gather(
    memory: Record, candidates: Candidates, frame: Frame, vector: Floats, counts: tuple[float, ...], features: Floats
) -> bool:
    """Takes every frame. Returns whether it completes a `Step`, and if so fills the (R, FEATURES) `features`."""
    push_cepstra(frame.log_powers, frame.narrow, memory.cepstra)
    if not max(counts):
        return False
    fill_local_print(frame, vector, 1 - counts[0], candidates.ripple_panels, memory.heard)
    scores, shared, margins = candidates.scores, scratch((_SHARED,), np.float32), scratch((len(features),), np.float32)
    shared[:], margins[:], memory.fitted = 0, 0, frame.loud and len(scores) > 1
    if memory.fitted:
        for place, voice in enumerate(candidates.polled):
            scores[place] = signature_score(memory.cepstra, candidates.signatures[voice], frame.narrow)
        shared[5] = usual_fit(scores[-1])
    named = heard = 0
    for row in range(len(features)):
        if is_named(candidates, row) and memory.fitted:
            margins[row], named = scores[named] - scores[-1], named + 1
        heard += candidates.traits[row, 2] > 0
    shared[0], shared[1], shared[2] = counts
    shared[3], shared[4] = math.sqrt(_dot(vector, vector)) / 10, max(math.log(frame.power) - frame.level_nats, -12) / 4
    shared[6], shared[7] = math.log1p(min(len(candidates.signatures) - 1, 40)) / 2, min(heard, 4) / 2
    _fill_features(memory.heard, memory.pools, candidates, margins, shared, features)
    return True


@njit(void(CANDIDATES, types.intp, ROW, types.intp), **BRIEF)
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
    traits[4] = 3 * _dot(voice, candidates.voiceprints[row])
    traits[5] = _dot(colour, summed[DIMENSIONS:]) / steps / 4  # less in someone who moves about


def signature_fits(names: Sequence[str], scores: Floats) -> dict[str, float]:
    """The last name is `others`, whose own score is kept. Every other is given as its lead over that."""
    *own, others = scores.tolist()
    return {name: score - others for name, score in zip(names, own, strict=False)} | {OTHERS: others}


@register_jitable
def lasting_votes(candidates: Candidates, rows: Any) -> Any:
    """Of a row or a slice: over the last few seconds, by signature and by voiceprint together."""
    return candidates.tallies[rows, -2] + candidates.tallies[rows, -1]


class Evidence:
    """`memory` holds one record. Of the last step, `heard` is the local print."""

    def __init__(self) -> None:
        self.memory = MEMORY.array(1)
        self.pools, self.heard = self.memory["pools"][0], self.memory["heard"][0]
        self._tallies: dict[str | None, Floats] = {}

    def line_up(self, enrolled: Enrolled, rows: Indices) -> None:
        """Sets the candidates, by their rows of `enrolled`. None has been heard here until `remember` says so."""
        local, traits = (np.zeros((len(rows), width), np.float32) for width in (SIZE, _TRAITS))
        traits[:, 0], traits[:, 1] = rows < len(enrolled), np.log1p(enrolled.seconds[rows]) / 3
        names = [enrolled.names[row] if row < len(enrolled) else None for row in rows]
        tallies = np.array([self._tallies.get(name, np.zeros(_TALLIES)) for name in names], np.float32)
        self._tallies, self._polled_names = dict(zip(names, tallies, strict=True)), [*filter(None, names), OTHERS]
        polled = np.append(rows[rows < len(enrolled)], len(enrolled)).astype(np.int64)
        steps, scores = np.zeros(len(rows), np.float32), np.zeros(len(polled), np.float32)
        own = enrolled.voiceprints[rows], local, traits, tallies, steps, polled, scores
        self.candidates = Candidates(*own, enrolled.signatures, RIPPLE_PANELS)

    def fits(self) -> dict[str, float]:
        """How well each signature scored in the last step, in nats."""
        return signature_fits(self._polled_names, self.candidates.scores) if self.memory["fitted"][0] else {}

    def push(self, frame: Frame, step: Step | None) -> Floats | None:
        """As `gather`."""
        features = np.empty((len(self.candidates.traits), FEATURES), np.float32)
        return features if gather(self.memory[0], self.candidates, frame, *(step or NO_STEP), features) else None
