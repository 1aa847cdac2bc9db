"""Each talker's gain and channel, tracked online from a cold start.

The paper's gain EM (equation 7) only climbs to the nearest peak, so it cannot start cold. The gain therefore
starts from the measure that normalised the voices, taken on each talker's share of the sound; the EM step, made
recursive, then corrects it at a few frequencies, which follows the microphone and the room as well.
"""

import math

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS
from rtsep.signal.level import Level

_LEAN_HOPS = 6  # how much the mixture's level counts for in a talker's
_MIXTURE_OVER_TALKER_NATS = 0.2
_CHANNEL_MEMORY_HOPS = 800
_FLAT_CHANNEL_CURVATURE = np.float32(5)
_OVER_RELAXATION = 1.5  # α of equation 7: the choice of states hides part of every error
_KNOT_BINS = (0, 4, 10, 20, 40, 80, 140, 220, 280, BINS - 1)
_CURVES = np.array([np.interp(np.arange(BINS), _KNOT_BINS, one) for one in np.eye(len(_KNOT_BINS))], np.float32)
_AVERAGES = (_CURVES / _CURVES.sum(axis=1, keepdims=True)).T.copy()


class Gain:
    """One talker's level, and their channel: a smooth curve over frequency on top of it."""

    def __init__(self) -> None:
        self._level = Level()
        self._evidence, self._curvature, self._knots = np.zeros((3, len(_KNOT_BINS)), np.float32)
        self._channel = np.zeros(BINS, np.float32)

    def nats(self, mixture_nats: float) -> float:
        """The talker's level, which leans on the mixture's until the talker has been heard."""
        lean = _LEAN_HOPS * math.exp(mixture_nats / 2)
        return (self._level.total + lean * (mixture_nats - _MIXTURE_OVER_TALKER_NATS)) / (self._level.weight + lean)

    def offsets(self, mixture_nats: float) -> Floats:
        """(BINS,): what to add to the voice's means to get the talker as heard, against the mixture's level."""
        return self._channel + np.float32(self.nats(mixture_nats) - mixture_nats)

    def learn(self, powers: Floats, mask: Floats, slope_and_curvature: Floats) -> None:
        """Takes a frame's powers, this talker's mask, and the shape (2, BINS) of the likelihood in the gain."""
        power = float(powers.sum())
        share = float(powers @ mask) / power
        if share < 0.01:
            return
        self._level.add(power * share, share * share)
        slope, curvature = slope_and_curvature @ _AVERAGES * share
        kept = 1 - share / _CHANNEL_MEMORY_HOPS
        self._evidence = self._evidence * kept + _OVER_RELAXATION * slope + curvature * self._knots
        self._curvature = self._curvature * kept + curvature
        self._knots = self._evidence / (self._curvature + _FLAT_CHANNEL_CURVATURE)
        self._channel = self._knots @ _CURVES
