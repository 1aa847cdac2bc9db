"""Learns a voice's signature: a small full-covariance mixture over cepstra, which says who is speaking.

The separation states are poor at that: they spend themselves on pitch, and their bins are taken as independent.
"""

import numpy as np
from scipy.fft import dct
from scipy.linalg import block_diag

from rtsep.arrays import Floats
from rtsep.signal.bandwidth import HZ, PASSED
from rtsep.signal.framing import BINS
from rtsep.signal.level import SPEECH_OVER_LEVEL
from rtsep.voices.voice import SIGNATURE_COMPONENTS, SIGNATURE_FEATURES, Band, Signature

DELTA_HOPS = 2
_FILTERS, _CEPSTRA = 80, 32
_WARP_HZ = 6000  # far gentler than the mel scale: voices differ most in the high formants
_ITERATIONS = 5
_POOLED_FRAMES = 60
_NARROW_VARIANCE = 0.1
_COMPANY_NATS, _COMPANY_HOPS = 3, 8000


def _filterbank() -> Floats:
    warped = np.log1p(HZ / _WARP_HZ)
    edges = np.linspace(warped[1], warped[-8], _FILTERS + 2)
    triangles = np.array([np.interp(warped, edges[n : n + 3], [0, 1, 0]) for n in range(_FILTERS)], np.float32)
    return (triangles / triangles.sum(axis=1, keepdims=True)).T.copy()


FILTERBANK = _filterbank()
# Without the zeroth cepstrum, gain does not matter.
COSINES = dct(np.eye(_FILTERS, dtype=np.float32), norm="ortho")[:, 1 : _CEPSTRA + 1].copy()
NARROW_CEPSTRA, NARROW_FEATURES = 15, 22


def _narrow_cosines() -> Floats:
    """As COSINES, over the filters that a telephone passes. The columns past NARROW_CEPSTRA are zero."""
    passed = np.flatnonzero(FILTERBANK[: PASSED[0]].sum(axis=0) + FILTERBANK[PASSED[1] - 4 :].sum(axis=0) == 0)
    cosines = np.zeros_like(COSINES)
    cosines[passed, :NARROW_CEPSTRA] = dct(np.eye(len(passed)), norm="ortho")[:, 1 : NARROW_CEPSTRA + 1]
    return cosines


NARROW_COSINES = _narrow_cosines()


def narrowed(wide: Signature) -> Signature:
    """The same voice through a telephone. That band's cepstra are nearly a linear function of the whole band's."""
    turned = NARROW_COSINES.T[:NARROW_CEPSTRA] @ COSINES
    matrix = block_diag(turned, turned[: NARROW_FEATURES - NARROW_CEPSTRA, : SIGNATURE_FEATURES - _CEPSTRA])
    unexplained = _NARROW_VARIANCE * np.eye(NARROW_FEATURES, dtype=np.float32)
    return Signature(wide.frames, wide.means @ matrix.T, matrix @ wide.covariances @ matrix.T + unexplained)


def cepstra(log_powers: Floats) -> Floats:
    """(..., BINS) → (..., 32)."""
    return np.log(np.exp(log_powers) @ FILTERBANK) @ COSINES


def features(now: Floats, earlier: Floats) -> Floats:
    """Cepstra, and how the first of them have changed since `DELTA_HOPS` ago."""
    return np.concatenate([now, (now - earlier)[..., : SIGNATURE_FEATURES - _CEPSTRA]], axis=-1)


def in_company(frames: Floats, company: Band) -> Floats:
    """The frames with another voice murmuring behind them, less those that it would drown.

    A signature learned so is still recognised when someone talks over its owner.
    """
    rng = np.random.default_rng(0)
    states = company.walk(min(len(frames), _COMPANY_HOPS), rng)
    spread = np.sqrt(company.variances[states]) * rng.standard_normal((len(states), BINS), np.float32)
    murmur, mixed = np.exp(company.means[states] + spread - _COMPANY_NATS), np.empty_like(frames)
    for start in range(0, len(frames), len(murmur)):
        own = np.exp(frames[start : start + len(murmur)])
        behind = murmur[: len(own)]
        audible = own.sum(axis=1, keepdims=True) > 2 * behind.sum(axis=1, keepdims=True)
        # The drowned frames are only made too quiet to count: their neighbours' slopes still need them.
        mixed[start : start + len(own)] = np.log((own + behind) * np.where(audible, np.float32(1), np.float32(1e-9)))
    return mixed


def fit_signature(frames: Floats, base: Signature | None = None) -> Signature:
    """A signature for (T, BINS) level-normalised log spectra, or `base` extended by them."""
    all_cepstra = cepstra(frames)
    points = features(all_cepstra[DELTA_HOPS:], all_cepstra[:-DELTA_HOPS])
    points = points[np.exp(frames[DELTA_HOPS:]).sum(axis=1) > SPEECH_OVER_LEVEL].astype(np.float64)
    prior = base or _clustered(points)
    nearest = _nearest(points, prior.means)
    counts, means, covariances = [], [], []
    for number, (seen, mean, covariance) in enumerate(zip(prior.frames, prior.means, prior.covariances, strict=True)):
        offsets = points[nearest == number] - mean
        count = seen + len(offsets)
        shift = offsets.sum(axis=0) / count
        counts.append(count)
        means.append(mean + shift)
        covariances.append((seen * covariance + offsets.T @ offsets) / count - np.outer(shift, shift))
    return Signature(*(np.array(part, np.float32) for part in (counts, means, covariances)))


def _clustered(points: np.ndarray) -> Signature:
    """k-means, with one covariance pooled over the clusters, as the prior of each cluster's own."""
    means = points[np.random.default_rng(0).choice(len(points), SIGNATURE_COMPONENTS)]
    for _ in range(_ITERATIONS):
        members = _nearest(points, means) == np.arange(SIGNATURE_COMPONENTS)[:, None]
        means = (members @ points + means) / (members.sum(axis=1, keepdims=True) + 1)
    pooled = np.cov((points - means[_nearest(points, means)]).T) + 1e-2 * np.eye(SIGNATURE_FEATURES)
    return Signature(np.full(len(means), _POOLED_FRAMES, np.float32), means, np.tile(pooled, (len(means), 1, 1)))


def _nearest(points: np.ndarray, means: np.ndarray) -> np.ndarray:
    return (points @ means.T - 0.5 * np.square(means).sum(axis=1)).argmax(axis=1)
