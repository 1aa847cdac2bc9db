"""Makes the cohort, against which a likeness is judged."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE, power, spectrogram
from rtsep.speakers.cohort import COHORT_PATH
from rtsep.voiceprint.features import band_features
from rtsep.voiceprint.network import shipped_weights, unit, voiceprint
from training.data import acoustics, rooms
from training.data.surroundings import Surroundings, coloured, heard

_SAMPLES, _HEARINGS = 8 * RATE, 5
_LEAST_VARIANCE = 0.1  # against the mean, so that no direction is trusted without limit


def save_cohort(speakers: Sequence[Floats], surroundings: Surroundings) -> None:
    """Each speaker's voiceprint is of one dry hearing and one in a room, and a number of it takes a byte."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as hearers:
        heard_each = hearers.map(partial(_hearings, surroundings), speakers, range(len(speakers)), chunksize=50)
        hearings = np.array(list(heard_each))
    voiceprints = unit(hearings[:, :2].sum(axis=1))
    rounded = np.rint(127 * voiceprints / np.abs(voiceprints).max()).astype(np.int8)
    np.savez(COHORT_PATH, voiceprints=rounded, whitening=whitening(hearings).astype(np.float16))


def whitening(hearings: Floats) -> Floats:
    """From (speakers, hearings, DIMENSIONS): rows after whose products one speaker varies alike in every direction."""
    offsets = np.concatenate(hearings - hearings.mean(axis=1, keepdims=True))
    variances, directions = np.linalg.eigh(offsets.T @ offsets)
    return (directions / np.sqrt(variances / variances.mean() + _LEAST_VARIANCE)).T


def _hearings(surroundings: Surroundings, speech: Floats, seed: int) -> list[Floats]:
    """The first is dry, and the rest are in rooms. Half have another desk and microphone."""
    rng, voiceprints = np.random.default_rng(seed), []
    for number, start in enumerate(rng.integers(max(len(speech) - _SAMPLES, 1), size=_HEARINGS)):
        said = rooms.at_level(speech[start : start + _SAMPLES])
        if number:
            said = heard(said, surroundings.seats(rng)[0]) + surroundings.noise(len(said), rng) / 2
        if rng.random() < 0.5:
            said = coloured(heard(said, acoustics.table(rng)), rooms.colour(rng, 3, rng.normal(0, 1.5)))
        voiceprints.append(voiceprint(band_features(power(spectrogram(said))), shipped_weights()))
    return voiceprints
