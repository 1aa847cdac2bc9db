"""A voice's band, laid out for the kernels."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from rtsep.arrays import Floats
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

    means: Floats  # (D + 1, F)
    scales: Floats  # (D + 1, F), 1 / σ
    prior: Floats  # (D + 1,)
    transitions: Floats  # (D + 1, D + 1), from row to column

    @classmethod
    @lru_cache(maxsize=32)  # laying one out takes longer than a hop, and talkers come back
    def of(cls, band: Band) -> "Hmm":
        shares = (band.frames + 1) / (band.frames + 1).sum()
        counts = band.successions + _UNSEEN_SUCCESSIONS * shares
        present = counts / counts.sum(axis=1, keepdims=True) * (1 - _LEAVE_PROBABILITY)
        transitions = np.pad(present, (0, 1), constant_values=_LEAVE_PROBABILITY)
        transitions[-1] = np.append(shares * _RETURN_PROBABILITY, 1 - _RETURN_PROBABILITY)
        absent = _LEAVE_PROBABILITY / (_LEAVE_PROBABILITY + _RETURN_PROBABILITY)
        one_more_row = ((0, 1), (0, 0))
        return cls(
            means=np.pad(band.means, one_more_row, constant_values=_ABSENT_MEAN).astype(np.float32),
            scales=np.pad((band.variances * _WIDENING) ** -0.5, one_more_row, constant_values=1).astype(np.float32),
            prior=np.append(shares * (1 - absent), absent).astype(np.float32),
            transitions=transitions.astype(np.float32),
        )

    @cached_property
    def sketch(self) -> Sketch:
        return sketched(self.means, self.scales)

    @cached_property
    def quantised(self) -> Quantised:
        return quantise(self.means, self.scales**-2, self.prior)
