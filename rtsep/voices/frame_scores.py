"""How well one voice alone explains a frame, by its signature or by the paper's gain mixture."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numba import float32, njit

from rtsep.arrays import Floats
from rtsep.kernels import FAST, ROW, TABLE
from rtsep.signal.level import DB_PER_NAT
from rtsep.signal.room import Frame
from rtsep.voices import signature
from rtsep.voices.voice import Voice

GAINS_NATS = np.array([6, 3, 0, -3, -6, -9, -12], np.float32) / np.float32(DB_PER_NAT)
_GAIN_MIXTURE_SCALE = 0.2  # as in separation, bins are far from independent


@njit(float32(ROW, TABLE, TABLE, ROW), **FAST)
def gain_mixture_log_likelihood(y: Floats, means: Floats, variances: Floats, constants: Floats) -> float:
    """Iroquois §4, equation 3. `constants` (D,) is each state's log prior and log normaliser.

    The exponent is quadratic in the gain, so one pass over the bins serves every gain.
    """
    terms = np.empty((len(GAINS_NATS), len(means)), np.float32)
    for state in range(len(means)):
        squares, slope, curvature = np.float32(0), np.float32(0), np.float32(0)
        for f in range(len(y)):
            precision, error = np.float32(1) / variances[state, f], y[f] - means[state, f]
            squares += error * error * precision
            slope += error * precision
            curvature += precision
        for g, gain in enumerate(GAINS_NATS):
            terms[g, state] = constants[state] + gain * slope - (squares + gain * gain * curvature) * np.float32(0.5)
    best, total = terms.max(), np.float32(0)
    for term in terms.ravel():
        if term > best - 12:
            total += math.exp(term - best)
    return best + math.log(total / len(GAINS_NATS))


@njit(float32(ROW, TABLE, ROW, ROW), **FAST)
def best_component_log_likelihood(x: Floats, whiteners: Floats, centres: Floats, constants: Floats) -> np.float32:
    """`whiteners` (features, components × features) holds the components side by side, as `centres` does."""
    white = -centres
    for i in range(len(x)):
        value = x[i]
        for j in range(len(white)):
            white[j] += value * whiteners[i, j]
    best = np.float32(-1e30)
    for component, own in enumerate(white.reshape(len(constants), -1)):
        squares = np.float32(0)
        for j in range(len(own)):
            squares += own[j] * own[j]
        best = max(best, constants[component] - np.float32(0.5) * squares)
    return best


class FrameScores:
    """Scores frames under voices. `plain` chooses the gain mixture."""

    def __init__(self, plain: bool) -> None:
        self._plain = plain
        self._kernel = gain_mixture_log_likelihood if plain else best_component_log_likelihood
        self._tables: dict[Voice, tuple[Floats, ...]] = {}
        self._cepstra: deque[Floats] = deque(maxlen=signature.DELTA_HOPS + 1)

    def prepare(self, voices: Sequence[Voice]) -> None:
        laid_out = _gain_mixture_tables if self._plain else _signature_tables
        self._tables = {voice: self._tables.get(voice) or laid_out(voice) for voice in voices}

    def push(self, frame: Frame, voices: Sequence[Voice]) -> Floats:
        """Log-likelihoods. It must see every frame, if need be with no voices, to know how the cepstra move."""
        self._cepstra.append(signature.cepstra(frame.log_powers))
        observed = frame.log_powers if self._plain else signature.features(self._cepstra[-1], self._cepstra[0])
        scores = np.array([self._kernel(observed, *self._tables[voice]) for voice in voices], np.float32)
        return scores * _GAIN_MIXTURE_SCALE if self._plain else scores


def _gain_mixture_tables(voice: Voice) -> tuple[Floats, ...]:
    band = voice.bands[0]
    return band.means, band.variances, np.log(band.frames / band.frames.sum()) - np.log(band.variances).sum(axis=1) / 2


def _signature_tables(voice: Voice) -> tuple[Floats, ...]:
    mixture = voice.signature
    whiteners = np.linalg.inv(np.linalg.cholesky(mixture.covariances))
    constants = np.log(mixture.frames / mixture.frames.sum()) + np.log(whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
    centres = whiteners @ mixture.means[..., None]
    return np.concatenate(whiteners).T.copy(), centres.ravel(), constants
