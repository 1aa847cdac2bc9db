"""Makes the cohort, against which a likeness is judged."""

from collections.abc import Iterable

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE, power, spectrogram
from rtsep.speakers.cohort import COHORT_PATH
from rtsep.voiceprint.features import band_features
from rtsep.voiceprint.network import shipped_weights, unit, voiceprint
from training.data import rooms
from training.data.surroundings import Surroundings, heard, some_microphone

_SAMPLES = 8 * RATE


def save_cohort(speakers: Iterable[Floats], surroundings: Surroundings) -> None:
    """Each is heard dry and in a room. A number takes a byte."""
    rng, voiceprints = np.random.default_rng(0), []
    for speech in speakers:
        dry, later = rooms.at_level(speech[:_SAMPLES]), speech[-_SAMPLES:]
        wet = some_microphone(rng)(heard(later, surroundings.seats(rng)[0]) + surroundings.noise(len(later), rng) / 2)
        own = (voiceprint(band_features(power(spectrogram(each))), shipped_weights()) for each in (dry, wet))
        voiceprints.append(np.sum(list(own), axis=0))
    scaled = unit(np.array(voiceprints))
    np.save(COHORT_PATH, np.rint(127 * scaled / np.abs(scaled).max()).astype(np.int8))
