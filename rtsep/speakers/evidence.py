"""What the tracker's network is told of each candidate: likenesses only, so that it cannot learn anyone by heart."""

import math

import numpy as np
from numba import njit

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, PART, ROW, TABLE
from rtsep.signal.front_end import Frame
from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import COLOUR, SIZE, VOICE, local_print, units
from rtsep.speakers.networks import LONGEST_STEPS
from rtsep.voiceprint.network import Step
from rtsep.voiceprint.shape import DIMENSIONS
from rtsep.voices.frame_scores import SignatureScores

# The recent sound is pooled over 30 ms, and over about 0.15, 0.6 and 2.4 s.
_KEPT = (0.0, 0.8, 0.95, 0.9875)
_POOLS = len(_KEPT)
# Each pool against the enrolled voiceprint and against both parts of the local print; and the signature.
_LIKENESSES = 3 * _POOLS + 1
_TRAITS, _SHARED = 6, 7
FEATURES = 2 * _LIKENESSES + 1 + _TRAITS + _SHARED + 2 * (_POOLS - 1)
_SURE_NATS = 12.0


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


@njit(TABLE(ROW, TABLE, TABLE, TABLE, TABLE, ROW, ROW), **FAST)
def _features(
    vector: Floats, pools: Floats, enrolled: Floats, local: Floats, traits: Floats, margins: Floats, shared: Floats
) -> Floats:
    """(R, FEATURES) for R candidates. Takes `vector` into `pools`."""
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
    features[:, _LIKENESSES - 1] = 2 * np.tanh(margins / _SURE_NATS)
    for column in range(_LIKENESSES):  # beside each likeness, the best among the other candidates
        own = features[:, column]
        leader, runner_up = own.argmax(), 0.0
        for row in range(len(own)):
            runner_up = max(runner_up, own[row] if row != leader else 0.0)
        features[:, _LIKENESSES + column] = max(own[leader], 0.0)
        features[leader, _LIKENESSES + column] = runner_up
    top, at = max(margins.max(), 0.0), 2 * _LIKENESSES
    odds = np.exp(margins - top) * traits[:, 0] * (margins != 0)
    features[:, at] = 2 * odds / (odds.sum() + math.exp(-top))
    for row in range(len(features)):
        for column in range(_TRAITS):
            features[row, at + 1 + column] = traits[row, column]
        for column in range(_SHARED):
            features[row, at + 1 + _TRAITS + column] = shared[column]
    for pool in range(1, _POOLS):  # a change of talker sets the pools apart
        features[:, -2 * pool] = 3 * _dot(voices[pool], voices[pool - 1]) - 2
        features[:, 1 - 2 * pool] = 3 * _dot(colours[pool], colours[pool - 1]) - 2
    return features


class Evidence:
    """Of the last step, `heard` is the local print, and `margins` (R,) each signature's lead in nats over `others`."""

    def __init__(self) -> None:
        self.pools = np.zeros((_POOLS, SIZE), np.float32)
        self._signatures = SignatureScores()

    def line_up(self, enrolled: Enrolled, rows: Indices) -> None:
        """Sets the candidates, by their rows of `enrolled`. None has been heard here until `remember` says so."""
        self._enrolled, self._voiceprints = enrolled, enrolled.voiceprints[rows]
        self._local, self._traits = (np.zeros((len(rows), width), np.float32) for width in (SIZE, _TRAITS))
        self._named = np.flatnonzero(rows < len(enrolled))
        self._polled = np.append(rows[self._named], len(enrolled))
        self._traits[self._named, 0], self._traits[:, 1] = 1, np.log1p(enrolled.seconds[rows]) / 3
        self._heard_count = 0

    def remember(self, candidate: int, summed: Floats, steps: int) -> None:
        """Sets how a candidate sounds in this room."""
        self._heard_count += not self._traits[candidate, 2]
        self._local[candidate] = local = units(summed)
        likeness = local[VOICE] @ self._voiceprints[candidate]
        steadiness = local[COLOUR] @ summed[COLOUR] / steps  # less in someone who moves about
        self._traits[candidate, 2:] = 1, math.log1p(min(steps, LONGEST_STEPS)) / 4, 3 * likeness, steadiness / 4

    def push(self, frame: Frame, step: Step | None) -> Floats | None:
        """Takes every frame, and gives (R, FEATURES) for those that complete a step."""
        self._signatures.push(frame.log_powers)
        if not step:
            return None
        self.heard, self.margins = local_print(frame, step), np.zeros(len(self._traits), np.float32)
        if frame.loud and len(self._named):
            scores = self._signatures.scores(self._enrolled.signatures, self._polled)
            self.margins[self._named] = scores[:-1] - scores[-1]
        loudness = max(math.log(frame.power) - frame.level_nats, -12) / 4
        crowds = math.log1p(min(len(self._enrolled), 40)) / 2, min(self._heard_count, 4) / 2
        shared = np.array([*step.counts, math.sqrt(step.vector @ step.vector) / 10, loudness, *crowds], np.float32)
        return _features(self.heard, self.pools, self._voiceprints, self._local, self._traits, self.margins, shared)
