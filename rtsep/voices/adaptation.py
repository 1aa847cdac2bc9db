"""Bends an enrolled voice to the way that its owner sounds from one seat of one room."""

from dataclasses import replace

import numpy as np

from rtsep.arrays import Floats
from rtsep.voices.signature import fit_signature, in_company
from rtsep.voices.store import background_voice
from rtsep.voices.training import best_states, extend_band
from rtsep.voices.voice import Band, Voice

_ENROLMENT_FRAMES = 1500.0  # the most that the enrolment counts for against speech heard here
_UNSHIFTED_FRAMES = 30.0


def adapted(voice: Voice, frames: Floats) -> Voice:
    """From (T, BINS) level-normalised log spectra. The states keep their numbers."""
    shift = _shift(voice.bands[0], frames)
    bands = tuple(
        extend_band(_loosened(band, shift[band.bins]), np.ascontiguousarray(frames[:, band.bins]), iterations=2)
        for band in voice.bands
    )
    signature = fit_signature(in_company(frames, background_voice().bands[0]), voice.signature)
    return replace(voice, bands=bands, signature=signature)


def _shift(band: Band, frames: Floats) -> Floats:
    """(BINS,): the seat's echoes colour every state alike, so a few seconds teach it even to those not heard yet."""
    shift = np.zeros(frames.shape[1], np.float32)
    for _ in range(2):
        errors = frames - band.means[best_states(frames - shift, band.means, band.variances)]
        shift = errors.sum(axis=0) / np.float32(len(frames) + _UNSHIFTED_FRAMES)
    return shift


def _loosened(band: Band, shift: Floats) -> Band:
    return replace(band, means=band.means + shift, frames=band.frames * min(_ENROLMENT_FRAMES / band.frames.sum(), 1))
