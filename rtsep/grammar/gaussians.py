"""Diagonal Gaussians, laid out so that scoring them all is one matrix product."""

import numpy as np

from rtsep.arrays import Floats


def moments(frames: Floats) -> Floats:
    """(..., X) → (..., 2X): the frames and their squares, whose averages define a Gaussian."""
    return np.concatenate([frames, frames * frames], axis=-1)


def mean_and_variance(averages: Floats, least_variance: Floats | float) -> tuple[Floats, Floats]:
    means, squares = np.split(averages, 2, axis=-1)
    return means, np.maximum(squares - means * means, least_variance)


class Gaussians:
    def __init__(self, means: Floats, variances: Floats) -> None:
        """Both (G, X)."""
        self._weights = np.concatenate([means / variances, -0.5 / variances], axis=-1)
        self._offsets = -0.5 * (means * means / variances + np.log(2 * np.pi * variances)).sum(axis=-1)

    def log_densities(self, frames: Floats, chosen: np.ndarray | slice = np.s_[:]) -> Floats:
        """(..., X) → (..., G), or only the `chosen` Gaussians."""
        return moments(frames) @ self._weights[chosen].T + self._offsets[chosen]
