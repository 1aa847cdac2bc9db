"""Speaker-dependent labelling (Iroquois §5): each unit's likelihood, under whichever speaker is talking."""

from collections.abc import Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.grammar.cepstra import FEATURE_WEIGHT, FEATURES, LEAST_VARIANCE, MelStream, cepstral
from rtsep.grammar.gaussians import Gaussians, mean_and_variance
from rtsep.grammar.lessons import Lessons, combined
from rtsep.grammar.units import PAUSE, PRIOR_FRAMES, WORD, Units
from rtsep.speakers.sdl import sharpened, smoothed

_PAUSES_IN_AVERAGE = 0.3
_FREE_SHARE_OF_BEST = 0.2  # free speech scores this far from the average unit towards the best, in logs
_LEAST_LOG_DENSITY = -120.0  # against the frame's best


class SpeakerModels:
    """A Gaussian mixture for each of C speakers and U units, MAP-adapted from the model of them all together."""

    def __init__(self, units: Units, speakers: Sequence[Lessons]) -> None:
        everyone = combined(speakers)
        prior = everyone.averages(units, everyone.cepstra)
        adapted = []
        for lessons in speakers:
            own = units.sharing(lessons.units, WORD)
            adapted.append(
                (own @ lessons.cepstra + PRIOR_FRAMES * prior) / (own @ lessons.frames + PRIOR_FRAMES)[:, None]
            )
        _, spread = mean_and_variance(everyone.cepstra[:, : 2 * FEATURES].sum(axis=0) / everyone.frames.sum(), 1e-2)
        averages = np.array(adapted, np.float32).reshape(len(speakers), len(units), -1, 2 * FEATURES)
        by_component = averages.transpose(2, 0, 1, 3).reshape(-1, 2 * FEATURES)
        self._gaussians = Gaussians(*mean_and_variance(by_component, LEAST_VARIANCE * spread))
        self.speakers, self.units = len(speakers), units

    def likelihoods(self, features: Floats) -> np.ndarray:
        """(C, U), up to a common factor."""
        densities = self._gaussians.log_densities(features).astype(np.float64)
        densities = np.exp(np.maximum(densities - densities.max(), _LEAST_LOG_DENSITY))
        return densities.reshape(-1, self.speakers, len(self.units)).sum(axis=0)


class Labeller:
    """Follows one stream. `posterior` (C,) says who has been speaking in it."""

    def __init__(self, models: SpeakerModels) -> None:
        self._models, self._mels = models, MelStream()
        self._pause = models.units.rows[PAUSE][0]
        self.posterior = np.full(models.speakers, 1 / models.speakers, np.float32)

    def push(self, powers: Floats) -> Floats:
        """(BINS,) powers at the voice's level → (U + 1,) odds against the average unit; free speech comes last."""
        likelihoods = self._models.likelihoods(cepstral(self._mels.push(powers)))
        votes = likelihoods.sum(axis=1) / likelihoods.sum()
        speaking = 1 - likelihoods[:, self._pause].sum() / likelihoods.sum()  # a pause says nothing of who is there
        self.posterior = smoothed(self.posterior, votes.astype(np.float32), speaking)
        mixed = (sharpened(self.posterior) @ likelihoods) ** FEATURE_WEIGHT
        average = mixed.mean() + _PAUSES_IN_AVERAGE * (mixed[self._pause] - mixed.mean())
        return np.append(mixed / average, (mixed.max() / average) ** _FREE_SHARE_OF_BEST).astype(np.float32)
