"""Teaches a voice from transcribed recordings: p(acoustic state | grammar state), and the recogniser's models."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from rtsep.arrays import Complexes, Floats, Indices
from rtsep.errors import InputError
from rtsep.grammar.alignment import Spoken, align
from rtsep.grammar.cepstra import features, mel_features
from rtsep.grammar.gaussians import Gaussians, moments
from rtsep.grammar.lessons import BANDS_ARRAY, NOISE_RATIOS_DB, Lessons, combined, is_taught, lessons_of
from rtsep.grammar.transcripts import TranscribedRecordings
from rtsep.grammar.units import PAUSE, STATES_PER_PHONE, Units, unit_count
from rtsep.signal.framing import HOPS_PER_SECOND, power, spectrogram
from rtsep.signal.level import normalised, speech_level
from rtsep.voices.voice import Voice

MAX_RECORDING_SECONDS = 60
MAX_TAUGHT_WORDS = 4_000
_MOST_UNITS, _MOST_UNITS_WITH_BANDS = 100_000, 74_000  # more would not fit a voice file
_STATE_SOFTNESS = np.float32(0.1)  # bins are far from independent


def teach(voice: Voice, transcribed: TranscribedRecordings, read: Callable[[Path], Floats]) -> Voice:
    """The voice, with these recordings added to whatever it had been taught."""
    units = Units([PAUSE, *(entry for entries in transcribed.lexicon.values() for entry in entries)])
    spoken = [_spoken(transcribed, path, read(path)) for path in transcribed.sentences]
    band = voice.bands[0]
    lessons, acoustic_states = Lessons.blank(units, len(band.means)), Gaussians(band.means, band.variances)
    rng = np.random.default_rng(0)
    # Reading twice keeps hours of spectra out of memory.
    for path, labels in zip(transcribed.sentences, align(spoken, transcribed.lexicon, units), strict=True):
        _count(lessons, labels, levelled_spectra(read(path)), acoustic_states, rng)
    earlier = [lessons_of(voice)] if is_taught(voice) else []
    taught = combined([lessons, *earlier])
    if len(taught.units.entries) > MAX_TAUGHT_WORDS or len(taught.units) > _MOST_UNITS:
        raise InputError(
            f"{transcribed.transcripts}: a voice holds at most {MAX_TAUGHT_WORDS} words of ordinary length"
        )
    arrays = {**voice.lessons, **taught.arrays()}
    if len(taught.units) > _MOST_UNITS_WITH_BANDS:
        del arrays[BANDS_ARRAY]
    return replace(voice, lessons=arrays)


def unheard_words(voice: Voice, transcribed: TranscribedRecordings) -> tuple[str, ...]:
    """The grammar's words that a taught voice has never said, and that must be built from its phones."""
    heard = {entry.split()[0] for entry in lessons_of(voice).units.entries}
    return tuple(word for word in transcribed.grammar_words if word not in heard)


def levelled_spectra(samples: Floats) -> Complexes:
    """(T, SPECTRUM_BINS), at the level at which voices are stored."""
    spectra = spectrogram(samples)
    return spectra * np.float32(np.exp(-speech_level(power(spectra).sum(axis=1)) / 2))


def _spoken(transcribed: TranscribedRecordings, path: Path, samples: Floats) -> Spoken:
    sentence, spectra = transcribed.sentences[path], levelled_spectra(samples)
    place = f"{transcribed.transcripts}:{sentence.arcs[0].line}: {path}"
    phones = sum(unit_count(transcribed.lexicon[arc.word][0]) for arc in sentence.arcs) // STATES_PER_PHONE
    if not samples.any() or len(spectra) < 2 * phones:
        raise InputError(f"{place} is silent, or too short for these words")
    if len(spectra) > (MAX_RECORDING_SECONDS + 1) * HOPS_PER_SECOND:
        raise InputError(f"{place} is longer than {MAX_RECORDING_SECONDS} s; cut it into sentences")
    return Spoken(sentence, features(power(spectra)))


def _count(
    lessons: Lessons, labels: Indices, spectra: Complexes, acoustic_states: Gaussians, rng: np.random.Generator
) -> None:
    powers = power(spectra)
    noise = _speech_shaped_noise(spectra, rng)
    noisy = [features(power(spectra + noise * np.float32(10 ** (-ratio_db / 20)))) for ratio_db in NOISE_RATIOS_DB]
    rows, places = np.unique(labels, return_inverse=True)
    members = np.eye(len(rows), dtype=np.float32)[places].T
    lessons.frames[rows] += members.sum(axis=1)
    lessons.visits[rows] += members @ (np.diff(labels, prepend=-1) != 0)
    lessons.states[rows] += members @ softmax(_STATE_SOFTNESS * acoustic_states.log_densities(normalised(powers, 0)), 1)
    lessons.cepstra[rows] += members @ np.hstack([moments(component) for component in noisy])
    lessons.bands[rows] += members @ np.insert(moments(mel_features(powers).reshape(len(labels), -1)), 0, 1, axis=1)


def _speech_shaped_noise(spectra: Complexes, rng: np.random.Generator) -> Complexes:
    """Noise with the recording's own mean spectrum and power."""
    white = rng.standard_normal((*spectra.shape, 2), np.float32).view(np.complex64)[..., 0]
    return white * np.sqrt((np.abs(spectra) ** 2).mean(axis=0) / 2)
