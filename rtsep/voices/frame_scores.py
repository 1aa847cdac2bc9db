"""How well one voice alone explains a frame, by its signature or by the paper's gain mixture."""

import math
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numba import boolean, float32, njit, void

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, ROW, TABLE
from rtsep.kernels.scratch import scratch
from rtsep.kernels.simd import LANES, aligned_zeros, exp, greatest, load, log, maximum, spread, store, total
from rtsep.signal.framing import BINS
from rtsep.signal.level import DB_PER_NAT
from rtsep.voices import signature
from rtsep.voices.voice import SIGNATURE_FEATURES, Signature, Voice

GAINS_NATS = np.array([6, 3, 0, -3, -6, -9, -12], np.float32) / np.float32(DB_PER_NAT)
NO_FIT_NATS = -150.0
_MISSING_BANDS_NATS = -100.0  # the same for everyone. By so poor a fit the tracker knows a telephone
_GAIN_MIXTURE_SCALE = 0.2  # as in separation, bins are far from independent
_FIRST_BINS = np.minimum((signature.FILTERBANK > 0).argmax(axis=0), BINS - LANES).astype(np.int32)
_FILTERS = np.take_along_axis(signature.FILTERBANK.T, _FIRST_BINS[:, None] + np.arange(LANES), axis=1).copy()
_COSINES = np.array([signature.COSINES, signature.NARROW_COSINES])
_NARROW_CEPSTRA, _NARROW_FEATURES = signature.NARROW_CEPSTRA, signature.NARROW_FEATURES
RECENT_CEPSTRA = signature.DELTA_HOPS + 1, _COSINES.shape[2]
_TABLES = [WeakKeyDictionary[Signature, Floats]() for _ in _COSINES]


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


@njit(void(ROW, boolean, TABLE), **FAST)
def push_cepstra(log_powers: Floats, narrow: bool, recent: Floats) -> None:
    """`signature.cepstra` into the first row of `recent`, whose other rows move down. Filters are one vector wide."""
    filters, firsts, cosines = _FILTERS, _FIRST_BINS, _COSINES[int(narrow)]
    powers, bands = scratch((BINS,), np.float32), scratch((len(filters),), np.float32)
    for first in range(0, len(powers), LANES):
        at = (min(first, len(powers) - LANES),)
        store(powers, at, exp(maximum(load(log_powers, at), -80)))
    for band in range(len(filters)):
        bands[band] = total(load(filters, (band, 0)) * load(powers, (firsts[band],)))
    for first in range(0, len(bands), LANES):
        store(bands, (first,), log(load(bands, (first,))))
    for first in range(0, cosines.shape[1], LANES):
        cepstra = spread(0)
        for band in range(len(bands)):
            cepstra += bands[band] * load(cosines, (band, first))
        for row in range(len(recent) - 1, 0, -1):
            store(recent, (row, first), load(recent, (row - 1, first)))
        store(recent, (0, first), cepstra)


@njit(float32(TABLE, TABLE, boolean), **FAST)
def signature_score(recent: Floats, table: Floats, narrow: bool) -> float:
    """The newest frame's log-likelihood under the best component. It fits no table of another bandwidth.

    A lane is a component. The table holds their constants, then each row of their whiteners behind its centre.
    """
    size, cepstra = (_NARROW_FEATURES, _NARROW_CEPSTRA) if narrow else (SIGNATURE_FEATURES, recent.shape[1])
    if len(table) != 1 + size * (size + 3) // 2:
        return NO_FIT_NATS
    point = scratch((size,), np.float32)
    for i in range(len(point)):
        point[i] = recent[0, i] if i < cepstra else recent[0, i - cepstra] - recent[-1, i - cepstra]
    score, row = load(table, (0, 0)), 1
    for i in range(0, len(point), 2):  # two rows at once, since each multiply-add waits for the one before
        below = row + i + 2
        white, next_white = (
            load(table, (row, 0)),
            load(table, (below, 0)) + point[i + 1] * load(table, (below + i + 2, 0)),
        )
        for j in range(i + 1):
            white += point[j] * load(table, (row + 1 + j, 0))
            next_white += point[j] * load(table, (below + 1 + j, 0))
        score, row = score - 0.5 * (white * white + next_white * next_white), below + i + 3
    return float(greatest(score))


class SignatureScores:
    def __init__(self) -> None:
        self._recent = np.zeros(RECENT_CEPSTRA, np.float32)
        self._narrow = False

    def push(self, log_powers: Floats, narrow: bool = False) -> None:
        """It must see every frame, to know how the cepstra move."""
        self._narrow = narrow
        push_cepstra(log_powers, narrow, self._recent)

    def scores(self, tables: Floats, chosen: Indices) -> Floats:
        """The newest frame's log-likelihoods under the `chosen` of `signature_tables`."""
        return np.array([signature_score(self._recent, tables[n], self._narrow) for n in chosen], np.float32)


def signature_tables(voices: Sequence[Voice], narrow: bool = False) -> Floats:
    known = _TABLES[narrow]
    for wide in (voice.signature for voice in voices):
        if wide not in known:
            known[wide] = _laid_out(signature.narrowed(wide), _MISSING_BANDS_NATS) if narrow else _laid_out(wide, 0)
    tables = [known[voice.signature] for voice in voices]
    return np.stack(tables, out=aligned_zeros((len(tables), *tables[0].shape)))


class GainMixtureScores:
    """The paper's measure."""

    def __init__(self, voices: Sequence[Voice]) -> None:
        bands = [voice.bands[0] for voice in voices]
        self._tables = [
            (band.means, band.variances, np.log(band.frames / band.frames.sum()) - np.log(band.variances).sum(1) / 2)
            for band in bands
        ]

    def scores(self, log_powers: Floats, chosen: Indices) -> Floats:
        scores = [gain_mixture_log_likelihood(log_powers, *self._tables[number]) for number in chosen]
        return np.array(scores, np.float32) * _GAIN_MIXTURE_SCALE


def _laid_out(mixture: Signature, extra_nats: float) -> Floats:
    whiteners, size = np.linalg.inv(np.linalg.cholesky(mixture.covariances)), mixture.means.shape[1]
    constants = np.log(mixture.frames / mixture.frames.sum()) + np.log(whiteners.diagonal(0, 1, 2)).sum(axis=1)
    rows = np.concatenate([-whiteners @ mixture.means[..., None], whiteners], axis=2)
    return np.vstack(
        [constants + extra_nats, rows.transpose(1, 2, 0)[np.tril_indices(size, 1, size + 1)]], dtype=np.float32
    )
