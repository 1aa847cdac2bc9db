"""How one speaker's voiceprint varies with their words, their room and their microphone."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE, power, spectrogram
from rtsep.voiceprint.features import band_features
from rtsep.voiceprint.network import Weights, voiceprint
from training.data import acoustics, rooms
from training.data.surroundings import Surroundings, coloured, heard

_HEARINGS = 5
_LEAST_VARIANCE = 0.1  # against the mean, so that no direction is trusted without limit


def hear(speakers: Sequence[Floats], surroundings: Surroundings, weights: Weights, seconds: int) -> Floats:
    """(speakers, hearings, DIMENSIONS). All but the first are in rooms. Half have another desk and microphone."""
    samples = seconds * RATE

    def hear_one(seed: int, speech: Floats) -> list[Floats]:
        rng, voiceprints = np.random.default_rng(seed), []
        for number, start in enumerate(rng.integers(max(len(speech) - samples, 1), size=_HEARINGS)):
            said = rooms.at_level(speech[start : start + samples])
            if number:
                said = heard(said, surroundings.seats(rng)[0]) + surroundings.noise(len(said), rng) / 2
            if rng.random() < 0.5:
                said = coloured(heard(said, acoustics.table(rng)), rooms.colour(rng, 3, rng.normal(0, 1.5)))
            voiceprints.append(voiceprint(band_features(power(spectrogram(said))), weights))
        return voiceprints

    with ThreadPoolExecutor() as hearers:
        return np.array(list(hearers.map(hear_one, range(len(speakers)), speakers)))


def whitening(hearings: Floats, strength: float = 1.0) -> Floats:
    """Rows after whose products one speaker varies alike in every direction, or with less `strength`, more alike."""
    offsets = np.concatenate(hearings - hearings.mean(axis=1, keepdims=True))
    variances, directions = np.linalg.eigh(offsets.T @ offsets)
    return (directions / (variances / variances.mean() + _LEAST_VARIANCE) ** (strength / 2)).T
