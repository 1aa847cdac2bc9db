from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rtsep.errors import InputError
from rtsep.grammar.alignment import Spoken, align
from rtsep.grammar.cepstra import features
from rtsep.grammar.lessons import lessons_of
from rtsep.grammar.teaching import levelled_spectra, teach, unheard_words
from rtsep.grammar.units import PAUSE, Units
from rtsep.signal.framing import HOP, RATE, power
from rtsep.voices.enrolment import enroll
from rtsep.voices.store import load_voice, save_voice
from tests.grammar.speaking import lesson_sentences, say_timed


def test_alignment_from_a_flat_start_finds_where_words_begin(course):
    sentences = lesson_sentences(20, 0)
    transcribed, recordings = course("bob", sentences)
    units = Units([PAUSE, *(entry for entries in transcribed.lexicon.values() for entry in entries)])
    spoken = [Spoken(transcribed.sentences[p], features(power(levelled_spectra(x)))) for p, x in recordings.items()]
    firsts = [rows[0] for entry, rows in units.rows.items() if entry != PAUSE]
    errors = []
    for seed, (text, labels) in enumerate(zip(sentences, align(spoken, transcribed.lexicon, units), strict=True)):
        found = np.flatnonzero(np.isin(labels, firsts) & (np.diff(labels, prepend=-1) != 0))
        errors += list((found - 1) * HOP - say_timed("bob", text, seed)[1])
    assert np.percentile(np.abs(errors), 90) < 0.05 * RATE


def test_words_that_were_never_said_are_reported(taught_voices, course):
    transcribed, _ = course("ann", ["open"])
    assert unheard_words(taught_voices["ann"], transcribed) == ("nine",)


def test_more_lessons_add_to_those_that_a_saved_and_extended_voice_has(taught_voices, course, tmp_path):
    transcribed, recordings = course("ann", ["open door nine", "lock door nine"])
    stored = load_voice(save_voice(taught_voices["ann"], tmp_path))
    extended = teach(enroll("ann", recordings.values(), base=stored), transcribed, recordings.get)
    before, after = lessons_of(stored).spoken(), lessons_of(extended).spoken()
    assert after["door D AO R"] == before["door D AO R"] + 2
    assert after["two T UW"] == before["two T UW"]
    assert after["nine N AY N"] == 2


@pytest.mark.parametrize(
    ("samples", "complaint"),
    [(np.zeros(RATE), "is silent"), (np.ones(500), "too short for these words"), (np.ones(70 * RATE), "longer than")],
)
def test_a_recording_that_cannot_hold_its_words_is_named(taught_voices, course, samples, complaint):
    transcribed, recordings = course("ann", ["open", "open window please"])
    recordings[Path("1.wav")] = samples.astype(np.float32)
    with pytest.raises(InputError, match=rf"transcripts\.txt:2: 1\.wav .*{complaint}"):
        teach(taught_voices["ann"], transcribed, recordings.get)


@pytest.mark.parametrize(
    ("name", "damage"),
    [("states", lambda x: x[1:]), ("frames", lambda x: x * np.nan), ("entries", np.char.lower), ("bands", np.ravel)],
)
def test_damaged_lessons_are_refused(taught_voices, name, damage):
    voice = taught_voices["ann"]
    lessons = {**voice.lessons, f"grammar_{name}": damage(voice.lessons[f"grammar_{name}"])}
    with pytest.raises(InputError, match="lessons of the voice 'ann' are damaged"):
        lessons_of(replace(voice, lessons=lessons))


def test_lessons_too_large_for_a_file_leave_out_their_bands(taught_voices, course, monkeypatch):
    monkeypatch.setattr("rtsep.grammar.teaching._MOST_UNITS_WITH_BANDS", 10)
    transcribed, recordings = course("ann", ["open door nine"])
    voice = teach(taught_voices["ann"], transcribed, recordings.get)
    assert "grammar_bands" not in voice.lessons
    assert lessons_of(voice).spoken()["nine N AY N"] == 1
