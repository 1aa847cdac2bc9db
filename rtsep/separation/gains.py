"""Each talker's gain and channel, tracked online from a cold start.

The paper's gain EM (equation 7) only climbs to the nearest peak, so it cannot start cold. The gain therefore
starts from the measure that normalised the voices, taken on each talker's share of the sound; the EM step, made
recursive, then corrects it at a few frequencies. Most of that correction is the microphone's and the room's, so
the two talkers' are estimated together: left apart, one voice bends to fit the room and takes both talkers' sound.
What the smooth curve leaves, bin by bin, is the ripple of a talker's seat, and is learned slowly and alone.
"""

import math

import numpy as np
from numba import float32, njit, void

from rtsep.arrays import Floats
from rtsep.kernels import FAST, ROW, TABLE
from rtsep.signal.framing import BINS
from rtsep.signal.front_end import Frame
from rtsep.signal.level import Level

_LEAN_HOPS = 6  # how much the mixture's level counts for in a talker's
_MIXTURE_OVER_TALKER_NATS = 0.2
_LEAST_SHARE = 0.01
_CHANNEL_MEMORY_HOPS = 800
_OVER_RELAXATION = 2.0  # α of equation 7: the choice of states hides part of every error
_SOLVING_HOPS = 4
# The prior's variances: of a knot that both talkers share, of a talker's own gain, and of a knot of their own.
_SHARED, _OWN_GAIN, _OWN_SHAPE = 0.5, 0.005, 0.01
_RIPPLE, _RIPPLE_MEMORY_HOPS, _RIPPLE_RELAXATION = 0.04, 1500, 1.5  # the first is its prior variance
_KNOT_BINS = (0, 2, 5, 10, 20, 40, 80, 140, 220, 270, 300, BINS - 1)
_KNOTS = len(_KNOT_BINS)
_CURVES = np.array([np.interp(np.arange(BINS), _KNOT_BINS, one) for one in np.eye(_KNOTS)], np.float32)
_AVERAGES = _CURVES / _CURVES.sum(axis=1, keepdims=True)
_EVIDENCE, _CURVATURE, _ESTIMATE = range(3)


def _prior_precision() -> np.ndarray:
    own = _OWN_GAIN + _OWN_SHAPE * np.eye(_KNOTS)
    return np.linalg.inv(np.kron(np.ones((2, 2)), _SHARED * np.eye(_KNOTS)) + np.kron(np.eye(2), own))


_PRIOR_PRECISION = _prior_precision()


@njit(void(TABLE, TABLE, TABLE, TABLE, float32), **FAST)
def _accumulate(knots: Floats, ripple: Floats, averages: Floats, explained: Floats, share: float) -> None:
    kept, slopes, curvatures = 1 - share / _CHANNEL_MEMORY_HOPS, explained[2], explained[3]
    for k in range(len(averages)):
        slope = curvature = np.float32(0)
        for f in range(BINS):
            slope += averages[k, f] * slopes[f]
            curvature += averages[k, f] * curvatures[f]
        evidence = _OVER_RELAXATION * slope + curvature * knots[_ESTIMATE, k]
        knots[_EVIDENCE, k] = knots[_EVIDENCE, k] * kept + share * evidence
        knots[_CURVATURE, k] = knots[_CURVATURE, k] * kept + share * curvature
    kept = 1 - share / _RIPPLE_MEMORY_HOPS
    for f in range(BINS):
        evidence = _RIPPLE_RELAXATION * slopes[f] + curvatures[f] * ripple[_ESTIMATE, f]
        ripple[_EVIDENCE, f] = ripple[_EVIDENCE, f] * kept + share * evidence
        ripple[_CURVATURE, f] = ripple[_CURVATURE, f] * kept + share * curvatures[f]


@njit(ROW(ROW, TABLE, TABLE, TABLE), **FAST)
def _channel(knots: Floats, ripple: Floats, averages: Floats, curves: Floats) -> Floats:
    """Also renews the ripple's estimate, less the smooth part of it, which is the knots' to explain."""
    raw = ripple[_EVIDENCE] / (ripple[_CURVATURE] + np.float32(1 / _RIPPLE))
    channel, estimate = np.zeros(BINS, np.float32), ripple[_ESTIMATE]
    estimate[:] = raw
    for k in range(len(knots)):
        mean = np.float32(0)
        for f in range(BINS):
            mean += averages[k, f] * raw[f]
        for f in range(BINS):
            estimate[f] -= mean * curves[k, f]
            channel[f] += knots[k] * curves[k, f]
    return channel + estimate


class Gain:
    """One talker's level, and their channel: a smooth curve over frequency on top of it, and a ripple."""

    def __init__(self) -> None:
        self._level, self._hops = Level(), 0
        self._loudest_nats = -math.inf
        self._knots, self._ripple = np.zeros((3, _KNOTS), np.float32), np.zeros((3, BINS), np.float32)
        self.channel = np.zeros(BINS, np.float32)

    def nats(self, frame: Frame) -> float:
        """The talker's level, which leans on the mixture's until the talker has been heard."""
        mixture_nats = frame.level_nats - frame.drop_nats
        lean = _LEAN_HOPS * math.exp(mixture_nats / 2)
        total = self._level.total + lean * (mixture_nats - _MIXTURE_OVER_TALKER_NATS)
        return total / (self._level.weight + lean) + frame.drop_nats

    def offsets(self, frame: Frame) -> Floats:
        """(BINS,): what to add to the voice's means to get the talker as heard, against the mixture's level."""
        return self.channel + np.float32(self.nats(frame) - frame.level_nats)

    def learn(self, frame: Frame, share: float, belief: float, explained: Floats) -> None:
        """Takes this talker's share of a frame's power, and their part of the full band's `Scored.explain`.

        `belief` that the frame is theirs comes from the signatures, so a gain that is too high cannot confirm itself.
        """
        if (level_nats := frame.level_nats - frame.drop_nats) > self._loudest_nats:
            # Until someone speaks, the room's noise passes for speech. What was learned from it must not last.
            for sums in (self._knots, self._ripple):
                sums[:_ESTIMATE] *= math.exp(self._loudest_nats - level_nats)
            self._loudest_nats = level_nats
        if share > _LEAST_SHARE:
            self._level.add(frame.power * share * math.exp(-frame.drop_nats), share * share * belief)
            _accumulate(self._knots, self._ripple, _AVERAGES, explained, share)

    def settle_with(self, other: "Gain") -> None:
        """Now and then, brings both channels up to date with what the two have learned."""
        self._hops += 1
        if self._hops % _SOLVING_HOPS == 0:
            evidence, curvature, _ = np.concatenate([self._knots, other._knots], axis=1)
            solved = np.linalg.solve(_PRIOR_PRECISION + np.diag(curvature), evidence).reshape(2, -1)
            for gain, estimate in zip((self, other), solved, strict=True):
                gain._knots[_ESTIMATE] = estimate
                gain.channel = _channel(gain._knots[_ESTIMATE], gain._ripple, _AVERAGES, _CURVES)
