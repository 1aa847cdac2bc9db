"""A voice's band, laid out for the kernels."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rtsep.arrays import Floats
from rtsep.kernels.simd import aligned_zeros, whole_vectors
from rtsep.separation.quantisation import Quantised, quantise
from rtsep.separation.sketch import Sketch, sketched
from rtsep.voices.voice import Band

_ABSENT_MEAN = -30.0
_WIDENING = 1.4  # new speech strays further from the means than the frames that made them
_LEAVE_PROBABILITY = 2e-3
_RETURN_PROBABILITY = 3e-2
_UNSEEN_SUCCESSIONS = 2.0


@dataclass(frozen=True, eq=False)
class Hmm:
    """The band's D states and a last one, far below any sound, in which the talker is absent."""

    band: Band

    @classmethod
    @lru_cache(maxsize=48)  # laying one out takes a good part of a hop, and talkers come back
    def of(cls, band: Band) -> "Hmm":
        return cls(band)

    def warm(self) -> None:
        """Lays out now what the first hop would."""
        _ = self.sketch, self.prior, self.transitions

    @cached_property
    def table(self) -> Floats:
        """(D + 1, 2, padded F): means and 1 / σ, with zeros in the padding."""
        states, bins = self.band.means.shape
        table = aligned_zeros((states + 1, 2, whole_vectors(bins)))
        table[:-1, 0, :bins], table[:-1, 1, :bins] = self.band.means, _WIDENING**-0.5 / np.sqrt(self.band.variances)
        table[-1, 0, :bins], table[-1, 1, :bins] = _ABSENT_MEAN, 1
        return table

    @cached_property
    def prior(self) -> Floats:
        """(D + 1,)."""
        absent = _LEAVE_PROBABILITY / (_LEAVE_PROBABILITY + _RETURN_PROBABILITY)
        return np.append(self._shares * (1 - absent), np.float32(absent))

    @cached_property
    def transitions(self) -> Floats:
        """(D + 1, padded D + 1), from row to column."""
        counts, states = self.band.successions + _UNSEEN_SUCCESSIONS * self._shares, len(self._shares)
        transitions = aligned_zeros((states + 1, whole_vectors(states + 1)))
        transitions[:-1, :states] = counts * ((1 - _LEAVE_PROBABILITY) / counts.sum(axis=1, keepdims=True))
        transitions[:-1, states] = _LEAVE_PROBABILITY
        transitions[-1, :states], transitions[-1, states] = self._shares * _RETURN_PROBABILITY, 1 - _RETURN_PROBABILITY
        return transitions

    @property
    def _shares(self) -> Floats:
        return (self.band.frames + 1) / (self.band.frames + 1).sum()

    @property
    def means(self) -> Floats:
        return self.table[:, 0, self.band.bins]

    @property
    def scales(self) -> Floats:
        return self.table[:, 1, self.band.bins]

    @cached_property
    def sketch(self) -> Sketch:
        return sketched(self.table)

    @cached_property
    def quantised(self) -> Quantised:
        return quantise(self.means, self.scales**-2, self.prior)
