"""Learns a voice from recordings of one person."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.signal.framing import BINS, HOPS_PER_SECOND, POWER_FLOOR, RATE, WINDOW, power, spectrogram
from rtsep.signal.level import normalised, speech_level
from rtsep.voices.signature import fit_signature, in_company
from rtsep.voices.store import background_voice, check_name
from rtsep.voices.training import extend_band, fit_band
from rtsep.voices.voice import Voice
from rtsep.voices.voiceprints import excerpt_of

MIN_SPEECH_SECONDS = 4.0  # a frame for each state; five seconds of talk hold this much between their pauses
MIN_ADDED_SECONDS = 1.0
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
    needed = MIN_ADDED_SECONDS if base else MIN_SPEECH_SECONDS
    if seconds < needed:
        raise InputError(f"found {int(seconds)} s of speech, and a voice needs at least {needed:.0f} s")
    return whole_voice(name, frames, seconds, base, progress)


def whole_voice(
    name: str, frames: Floats, seconds: float, base: Voice | None, progress: Callable[[float], None] | None = None
) -> Voice:
    """As `fit_voice`, with the excerpt that a voice is named by."""
    voice = fit_voice(name, frames, seconds, base, progress)
    return replace(voice, excerpt=excerpt_of(frames, voice.excerpt))


def fit_voice(
    name: str, frames: Floats, seconds: float, base: Voice | None, progress: Callable[[float], None] | None = None
) -> Voice:
    """The states and the signature of (T, BINS) level-normalised log spectra, or `base` with those extended."""
    bands = []
    for prior in (base or background_voice()).bands:
        own = np.ascontiguousarray(frames[:, prior.bins])
        bands.append(extend_band(prior, own) if base else fit_band(own, prior))
        if progress:
            progress(len(bands) / len(background_voice().bands))
    signature = fit_signature(in_company(frames, background_voice().bands[0]), base.signature if base else None)
    if base:
        return Voice(name, base.speech_seconds + seconds, tuple(bands), signature, base.lessons, base.excerpt)
    return Voice(name, seconds, tuple(bands), signature)


def speech_frames(recordings: Iterable[Floats]) -> tuple[Floats, float]:
    """(T, BINS) level-normalised log spectra with long silences left out, and how many seconds of them are speech."""
    kept, speech_hops = [np.empty((0, BINS), np.float32)], 0
    for piece in _pieces(recordings):
        powers = power(spectrogram(piece - piece.mean()))
        loudness = powers[:, 2:].sum(axis=1)  # clear of mains hum
        sounding = loudness[loudness > 2 * POWER_FLOOR * BINS]
        if not len(sounding):
            continue
        level = speech_level(powers.sum(axis=1))
        speech = loudness > max(_OVER_FLOOR * np.percentile(sounding, 10), _UNDER_LEVEL * np.exp(level))
        speech_hops += int(ndimage.maximum_filter1d(speech, _SPEECH_PAUSE_HOPS).sum())
        kept.append(normalised(powers[ndimage.maximum_filter1d(speech, _KEPT_PAUSE_HOPS)], level))
    return np.concatenate(kept), speech_hops / HOPS_PER_SECOND


def _pieces(recordings: Iterable[Floats]) -> Iterator[Floats]:
    """At most a minute each, so that a long recording's level may drift and its spectrogram stays small."""
    samples = 0
    for recording in map(np.asarray, recordings):
        if recording.ndim != 1 or not np.isfinite(recording).all():
            raise InputError("each recording must be one channel of finite samples")
        samples += len(recording)
        if samples > MAX_ENROLMENT_SECONDS * RATE:
            raise InputError(f"more than {MAX_ENROLMENT_SECONDS / 60:.0f} minutes of audio, the most for one enrolment")
        if len(recording) >= WINDOW:
            yield from np.array_split(recording, math.ceil(len(recording) / (60 * RATE)))
