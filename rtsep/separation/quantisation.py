"""Band quantisation (Iroquois §2.2): in each bin, the states share a few Gaussians."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtsep.arrays import Floats

LEVELS = 8  # d
_ITERATIONS = 2
Codes = NDArray[np.uint8]


class Quantised(NamedTuple):
    means: Floats  # (d + 1, F)
    variances: Floats  # (d + 1, F)
    codes: Codes  # (F, D + 1): which of them stands for each state


def quantise(means: Floats, variances: Floats, prior: Floats) -> Quantised:
    """Lloyd's algorithm under the KL divergence. The last state, the absent talker, keeps a Gaussian of its own."""
    own_means, own_variances, bins = means[:-1], variances[:-1], means.shape[1]
    codes = own_means.argsort(axis=0).argsort(axis=0) * LEVELS // len(own_means)
    for _ in range(_ITERATIONS):
        centres, spreads = _merged(codes, own_means, own_variances, prior[:-1])
        divergences = (own_variances + np.square(own_means - centres[:, None])) / spreads[:, None]
        codes = (divergences + np.log(spreads)[:, None]).argmin(axis=0)
    return Quantised(
        np.vstack([centres, means[-1]]),
        np.vstack([spreads, variances[-1]]),
        np.vstack([codes, np.full(bins, LEVELS)]).T.astype(np.uint8, order="C"),
    )


def _merged(codes: NDArray[np.intp], means: Floats, variances: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The Gaussians (d, F) that match the moments of the states under each code."""
    cells = (codes * means.shape[1] + np.arange(means.shape[1])).ravel()
    mass, first, second = (
        np.bincount(cells, (weights[:, None] * moment).ravel(), LEVELS * means.shape[1]).reshape(LEVELS, -1) + 1e-12
        for moment in (np.ones_like(means), means, variances + means * means)
    )
    centres = first / mass
    return centres.astype(np.float32), np.maximum(second / mass - centres**2, 0.1).astype(np.float32)
