"""A voice is data: one hidden Markov model for each of a few frequency bands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS

STATES = 256
# Every band starts at the lowest bin. Narrow ones need not fix pitch and vowel together, so they fit new speech better.
BAND_WIDTHS = (BINS, 80, 32)
SIGNATURE_COMPONENTS, SIGNATURE_FEATURES = 16, 48
OTHERS = "others"  # the built-in voice that stands for anyone not enrolled


@dataclass(frozen=True, eq=False)
class Band:
    """Diagonal Gaussians over the lowest F bins of the level-normalised log spectrum, and their successions."""

    means: Floats  # (D, F)
    variances: Floats  # (D, F)
    frames: Floats  # (D,) how many frames each state has seen
    successions: Floats  # (D, D) how often the column's state followed the row's

    @property
    def bins(self) -> slice:
        return slice(0, self.means.shape[1])

    def walk(self, length: int, rng: np.random.Generator) -> list[int]:
        """States that follow one another as they did in speech."""
        onward, states = np.cumsum(self.successions + 1e-3, axis=1), [0]
        for chance in rng.random(length - 1):
            states.append(int(onward[states[-1]].searchsorted(chance * onward[states[-1], -1])))
        return states


@dataclass(frozen=True, eq=False)
class Signature:
    """Full-covariance Gaussians over cepstra, which tell this voice from others."""

    frames: Floats  # (components,)
    means: Floats  # (components, features)
    covariances: Floats  # (components, features, features)


@dataclass(frozen=True, eq=False)
class Excerpt:
    """Part of an enrolment as the voiceprint network hears it, so that a later network needs no new enrolment."""

    features: NDArray[np.uint8]  # (T, BANDS), in equal steps from 0 down to the features' floor
    voiceprints: Floats  # (2, DIMENSIONS): of the whole band, and of the telephone's
    checksum: int  # of the network that made them


@dataclass(frozen=True, eq=False)
class Voice:
    """One person's voice. `bands[0]` spans the whole spectrum; `lessons` holds what transcripts taught."""

    name: str
    speech_seconds: float
    bands: tuple[Band, ...] = field(repr=False)
    signature: Signature = field(repr=False)
    lessons: Mapping[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    excerpt: Excerpt | None = field(default=None, repr=False)  # format 1 has none
