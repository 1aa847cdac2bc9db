"""Speaker-dependent labelling (Iroquois §5.1): frame posteriors, averaged recursively and sharpened."""

from typing import TypeVar

import numpy as np
from numba.extending import register_jitable

from rtsep.arrays import Floats

WINDOW_FRAMES = 100  # α / (1 − α)
ALPHA = WINDOW_FRAMES / (WINDOW_FRAMES + 1)
BETA = 6
_Posterior = TypeVar("_Posterior", Floats, float)


@register_jitable
def smoothed(posterior: _Posterior, frame_posterior: _Posterior, confidence: float = 1.0) -> _Posterior:
    """Equation 8. A frame with less `confidence` (equation 6) moves the posterior less."""
    return posterior + float((1 - ALPHA) * confidence) * (frame_posterior - posterior)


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
