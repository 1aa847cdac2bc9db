"""How common a voice is. Two people may be alike only in that both read aloud, or used the same kind of microphone."""

from functools import cache
from pathlib import Path

import numpy as np

from rtsep.arrays import Floats
from rtsep.voiceprint.network import unit

COHORT_PATH = Path(__file__).with_name("cohort.npy")
_NEAREST = 30
_LEAST = 0.3  # training hardly meets less. A voice seems rarer than this through a microphone that is strange to all


@cache
def _cohort() -> Floats:
    """The voiceprints of the speakers who taught the network."""
    return unit(np.load(COHORT_PATH).astype(np.float32))


def commonness(voiceprints: Floats) -> Floats:
    """(..., DIMENSIONS) → (...): the mean cosine with the nearest of the cohort. BLAS would wake threads."""
    cosines = np.einsum("...d,nd->...n", voiceprints, _cohort())
    return np.partition(cosines, -_NEAREST)[..., -_NEAREST:].mean(axis=-1).clip(min=_LEAST)
