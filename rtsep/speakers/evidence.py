"""What the tracker's network is told of each candidate: likenesses only, so that it cannot learn anyone by heart."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, PART, ROW, TABLE
from rtsep.signal.front_end import Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import COLOUR, SIZE, VOICE, local_print, units
from rtsep.speakers.networks import LONGEST_STEPS, usual_fit
from rtsep.voiceprint.network import Step
from rtsep.voiceprint.shape import DIMENSIONS
from rtsep.voices.frame_scores import SignatureScores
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
_QUICK_COLUMNS = np.array([kind * _POOLS + pool for kind in range(3) for pool in (0, 1)])
FEATURES = 2 * _LIKENESSES + _TRAITS + _SHARED + 2 * (_POOLS - 1)
_SURE_NATS, _VOTE_SHARPNESS, _STRANGER_COSINE = 12.0, 15.0, 0.35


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


@njit(**PART)
def _votes(logits: Floats, named: Floats) -> Floats:
    """Equation 4 among the `named`, beside a stranger whose logit is zero."""
    top = max((logits * named).max(), 0.0)
    odds = np.exp(np.minimum(logits - top, 0)) * named
    return odds / (odds.sum() + math.exp(-top))


@njit(TABLE(ROW, TABLE, TABLE, TABLE, TABLE, TABLE, ROW, ROW), **FAST)
def _features(
    vector: Floats, pools: Floats, tallies: Floats, enrolled: Floats, local: Floats, traits: Floats, margins: Floats,
    shared: Floats,
) -> Floats:  # fmt: skip
    """(R, FEATURES) for R candidates. Updates `pools` and `tallies`. `shared[0]` is the chance of no speech."""
    features = np.zeros((len(traits), FEATURES), np.float32)
    voices, colours = np.empty((_POOLS, DIMENSIONS), np.float32), np.empty((_POOLS, SIZE - DIMENSIONS), np.float32)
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
    by_signature = _votes(margins, traits[:, 0] * (margins != 0))
    by_voiceprint = _votes(_VOTE_SHARPNESS * (features[:, 0] / 3 - _STRANGER_COSINE), traits[:, 0].copy())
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
    return features


def signature_fits(names: Sequence[str], scores: Floats) -> dict[str, float]:
    """The last name is `others`, whose own score is kept. Every other is given as its lead over that."""
    return dict(zip(names, (scores - scores[-1]).tolist(), strict=True)) | {OTHERS: float(scores[-1])}


class Evidence:
    """Of the last step, `heard` is the local print, and `fits` how well each signature scored, in nats."""

    def __init__(self) -> None:
        self.pools = np.zeros((_POOLS, SIZE), np.float32)
        self._signatures = SignatureScores()
        self._names: list[str | None] = []
        self._tallies = np.zeros((0, _TALLIES), np.float32)

    def line_up(self, enrolled: Enrolled, rows: Indices) -> None:
        """Sets the candidates, by their rows of `enrolled`. None has been heard here until `remember` says so."""
        self._enrolled, self._voiceprints = enrolled, enrolled.voiceprints[rows]
        self._local, self._traits = (np.zeros((len(rows), width), np.float32) for width in (SIZE, _TRAITS))
        self._named = np.flatnonzero(rows < len(enrolled))
        self._polled = np.append(rows[self._named], len(enrolled))
        self._traits[self._named, 0], self._traits[:, 1] = 1, np.log1p(enrolled.seconds[rows]) / 3
        self._heard_count, tallies = 0, dict(zip(self._names, self._tallies, strict=True))
        self._names = [enrolled.names[row] if row < len(enrolled) else None for row in rows]
        self._tallies = np.array([tallies.get(name, np.zeros(_TALLIES)) for name in self._names], np.float32)
        self._polled_names = [*filter(None, self._names), OTHERS]

    def remember(self, candidate: int, summed: Floats, steps: int) -> None:
        """Sets how a candidate sounds in this room."""
        self._heard_count += not self._traits[candidate, 2]
        self._local[candidate] = local = units(summed)
        likeness = local[VOICE] @ self._voiceprints[candidate]
        steadiness = local[COLOUR] @ summed[COLOUR] / steps  # less in someone who moves about
        self._traits[candidate, 2:] = 1, math.log1p(min(steps, LONGEST_STEPS)) / 4, 3 * likeness, steadiness / 4

    def leanings(self, a: int, b: int) -> Floats:
        """(6,): how much more like candidate `a` than `b` the last 30 ms and 0.15 s were, by each kind of print."""
        return (self._features[a] - self._features[b])[_QUICK_COLUMNS]

    def votes(self) -> Floats:
        """(R,): each candidate's votes over the last few seconds, by signature and by voiceprint together."""
        return self._tallies[:, -2:].sum(axis=1)

    def signature_votes(self) -> Floats:
        """(R,): over the last second."""
        return self._tallies[:, 0]

    def push(self, frame: Frame, step: Step | None) -> Floats | None:
        """Takes every frame, and gives (R, FEATURES) for those that complete a step."""
        self._signatures.push(frame.log_powers, frame.narrow)
        if not step:
            return None
        self.heard, margins = local_print(frame, step), np.zeros(len(self._traits), np.float32)
        self.fits: dict[str, float] = {}
        if frame.loud and len(self._named):
            scores = self._signatures.scores(self._enrolled.signatures, self._polled)
            margins[self._named] = scores[:-1] - scores[-1]
            self.fits = signature_fits(self._polled_names, scores)
        loudness = max(math.log(frame.power) - frame.level_nats, -12) / 4
        crowds = math.log1p(min(len(self._enrolled), 40)) / 2, min(self._heard_count, 4) / 2
        fit = usual_fit(self.fits[OTHERS]) if self.fits else 0
        shared = [*step.counts, math.sqrt(step.vector @ step.vector) / 10, loudness, fit, *crowds]
        tables = self.pools, self._tallies, self._voiceprints, self._local, self._traits
        self._features = _features(self.heard, *tables, margins, np.array(shared, np.float32))
        return self._features
