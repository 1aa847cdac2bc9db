"""Speaker-dependent labelling (Iroquois §5.1): frame posteriors, averaged recursively and sharpened."""

import numpy as np

from rtsep.arrays import Floats

WINDOW_FRAMES = 100  # α / (1 − α)
ALPHA = WINDOW_FRAMES / (WINDOW_FRAMES + 1)
BETA = 6


def smoothed(posterior: Floats, frame_posterior: Floats, confidence: float = 1.0) -> Floats:
    """Equation 8. A frame with less `confidence` (equation 6) moves the posterior less."""
    return posterior + np.float32((1 - ALPHA) * confidence) * (frame_posterior - posterior)


def of_two_talkers(shares: Floats) -> Floats:
    """Equation 10 for each stream on its own, or the louder talker would erase the other."""
    shares = shares + np.float32(1e-6)
    rest = np.where(np.arange(len(shares)) == shares.argmax(), np.float32(1e-12), shares)
    posterior = shares.max() * sharpened(shares) + rest.max() * sharpened(rest)
    return posterior / posterior.sum()


def sharpened(posterior: Floats) -> Floats:
    """Equation 10, along the last axis."""
    boosted = (posterior / posterior.max(axis=-1, keepdims=True)) ** BETA
    return boosted / boosted.sum(axis=-1, keepdims=True)
