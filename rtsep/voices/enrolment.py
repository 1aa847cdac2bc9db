"""Learns a voice from recordings of one person."""

from collections.abc import Callable, Iterable

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.signal.framing import HOPS_PER_SECOND, POWER_FLOOR, RATE, power, spectrogram
from rtsep.signal.level import normalised, speech_level
from rtsep.voices.store import background_voice, check_name
from rtsep.voices.training import extend_band, fit_band
from rtsep.voices.voice import Voice

MIN_SPEECH_SECONDS = 15.0
MAX_ENROLMENT_SECONDS = 3600.0
# Speech stands 9 dB over a recording's quietest tenth and within 30 dB of its level; its short pauses count with it.
_OVER_FLOOR = 8.0
_UNDER_LEVEL = 1e-3
_SPEECH_PAUSE_HOPS = 15
_KEPT_PAUSE_HOPS = 41


def enroll(
    name: str,
    recordings: Iterable[Floats],
    *,
    base: Voice | None = None,
    progress: Callable[[float], None] | None = None,
) -> Voice:
    """A voice learned from 16 kHz mono `recordings`, or `base` extended by them.

    `progress` is told the share of the learning that is done. Raises InputError if there is too little speech.
    """
    name = check_name(name)
    frames, seconds = speech_frames(recordings)
    needed = 1.0 if base else MIN_SPEECH_SECONDS
    if seconds < needed:
        raise InputError(f"found {int(seconds)} s of speech, and a voice needs at least {needed:.0f} s")
    bands = []
    for prior in (base or background_voice()).bands:
        own = np.ascontiguousarray(frames[:, prior.bins])
        bands.append(extend_band(prior, own) if base else fit_band(own, prior))
        if progress:
            progress(len(bands) / len(background_voice().bands))
    if base:
        return Voice(name, base.speech_seconds + seconds, tuple(bands), base.lessons)
    return Voice(name, seconds, tuple(bands))


def speech_frames(recordings: Iterable[Floats]) -> tuple[Floats, float]:
    """(T, BINS) level-normalised log spectra with long silences left out, and how many seconds of them are speech."""
    kept, speech_hops, samples = [], 0, 0
    for recording in recordings:
        samples += len(recording)
        if samples > MAX_ENROLMENT_SECONDS * RATE:
            raise InputError(f"more than {MAX_ENROLMENT_SECONDS / 60:.0f} minutes of audio, the most for one enrolment")
        if np.ndim(recording) != 1 or not np.isfinite(recording).all():
            raise InputError("a recording must be one channel of finite samples")
        powers = power(spectrogram(recording))
        loudness = powers[:, 2:].sum(axis=1)  # clear of hum and DC
        sounding = loudness[loudness > 2 * POWER_FLOOR * powers.shape[1]]
        if not len(sounding):
            continue
        level = speech_level(powers.sum(axis=1))
        speech = loudness > max(_OVER_FLOOR * np.percentile(sounding, 10), _UNDER_LEVEL * np.exp(level))
        speech_hops += ndimage.maximum_filter1d(speech, _SPEECH_PAUSE_HOPS).sum()
        kept.append(normalised(powers[ndimage.maximum_filter1d(speech, _KEPT_PAUSE_HOPS)], level))
    return np.concatenate(kept) if kept else np.empty((0, 0), np.float32), float(speech_hops / HOPS_PER_SECOND)
