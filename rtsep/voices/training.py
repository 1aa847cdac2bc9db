"""Fits a band's Gaussians and transitions to frames: EM with hard assignments, and MAP adaptation from a prior."""

import numpy as np
from scipy import sparse

from rtsep.arrays import Floats, Indices
from rtsep.voices.voice import STATES, Band

_ITERATIONS = 3
_CHUNK_FRAMES = 4096
_VARIANCE_RANGE = (0.2, 12.0)
# How many frames, and how many successions, the background counts for in each state of a new voice.
_BACKGROUND_FRAMES = 1.0
_BACKGROUND_SUCCESSIONS = 8.0


def log_densities(frames: Floats, means: Floats, variances: Floats) -> Floats:
    """(T, F) → (T, D): the log density of each frame under each state."""
    precisions = 1 / variances
    constants = (means * means * precisions + np.log(2 * np.pi * variances)).sum(axis=1)
    return frames @ (means * precisions).T - 0.5 * ((frames * frames) @ precisions.T + constants)


def best_states(frames: Floats, means: Floats, variances: Floats) -> Indices:
    """(T, F) → (T,)."""
    chunks = (frames[start : start + _CHUNK_FRAMES] for start in range(0, len(frames), _CHUNK_FRAMES))
    return np.concatenate([log_densities(chunk, means, variances).argmax(axis=1) for chunk in chunks]).astype(np.int32)


def fit_band(frames: Floats, background: Band | None) -> Band:
    """A new band for (T, F) frames. Each state is drawn towards the background's state that is most like it."""
    means = frames[np.random.default_rng(0).choice(len(frames), STATES, replace=False)]
    spherical = np.full_like(means, 2)
    start = Band(means, spherical, np.full(STATES, 0.1, np.float32), np.zeros((STATES, STATES), np.float32))
    for _ in range(_ITERATIONS):
        means = _updated(start, frames, best_states(frames, means, spherical)).means
    if background is None:
        prior = Band(means, spherical, start.frames + _BACKGROUND_FRAMES, start.successions)
    else:
        prior = _borrowed(background, means)
    return _refined(prior, frames, means, spherical, _ITERATIONS)


def extend_band(band: Band, frames: Floats, iterations: int = _ITERATIONS) -> Band:
    """`band` after more frames. Its states keep their numbers."""
    return _refined(band, frames, band.means, band.variances, iterations)


def _borrowed(background: Band, means: Floats) -> Band:
    alike = best_states(means, background.means, background.variances)
    copies = np.bincount(alike)[alike]
    moves = (background.successions[np.ix_(alike, alike)] + 1e-3) / copies
    successions = moves / moves.sum(axis=1, keepdims=True) * _BACKGROUND_SUCCESSIONS
    frames = np.full(STATES, _BACKGROUND_FRAMES, np.float32)
    return Band(background.means[alike], background.variances[alike], frames, successions)


def _refined(prior: Band, frames: Floats, means: Floats, variances: Floats, iterations: int) -> Band:
    for _ in range(iterations):
        band = _updated(prior, frames, best_states(frames, means, variances))
        means, variances = band.means, band.variances
    return band


def _updated(prior: Band, frames: Floats, states: Indices) -> Band:
    """The MAP estimate: `prior` stands for as many frames as it has seen."""
    ones = np.ones(len(states), np.float32)
    members = sparse.csr_array((ones, (states, np.arange(len(states)))), shape=(STATES, len(states)))
    seen = prior.frames[:, None]
    counts = seen + members.sum(axis=1)[:, None]
    means = (seen * prior.means + members @ frames) / counts
    squares = (seen * (prior.variances + prior.means**2) + members @ (frames * frames)) / counts
    successions = prior.successions.astype(np.float32)
    np.add.at(successions, (states[:-1], states[1:]), 1)
    return Band(means, np.clip(squares - means**2, *_VARIANCE_RANGE), counts[:, 0], successions)
