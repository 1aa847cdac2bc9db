"""What Whisper invents is dropped, and what was really said is not."""

from types import SimpleNamespace

import numpy as np
import pytest

from rtsep.events import Word, joined
from rtsep.signal.framing import RATE
from rtsep.text.language import Language
from rtsep.text.loading import build_recogniser
from rtsep.text.recogniser import Passage
from rtsep.text.settings import TextSettings
from rtsep.text.spelling import plain_words
from rtsep.text.whisper.inventions import until_suspect_repeats, without_crammed_repeats, without_sign_offs
from rtsep.text.whisper.names import perhaps_misheard, with_names, written_names
from tests.spoken import MAN, WOMAN, spoken


def timed(*stretches, confidence=0.8):
    """Each stretch is a text, and the seconds that each of its words takes."""
    words, at = [], 0
    for text, seconds in stretches:
        for word in text.split():
            words.append(Word(word, at, at := at + round(seconds * RATE), confidence))
    return words


@pytest.fixture(scope="module")
def recogniser():
    return build_recogniser(TextSettings(model="tiny"))


def heard(recogniser, samples, hurried=False, **more):
    passage = Passage(np.pad(samples, RATE // 3), 0, 0, Language("en"), separated=False, **more)
    return joined(recogniser.final_words(passage, hurried=hurried))


@pytest.mark.parametrize("real", [1, 3])
def test_a_loop_keeps_as_many_copies_as_the_sound_has_room_for(real):
    words = timed(("So, " + "I don't know. " * real, 0.2), ("I don't know. " * (11 - real), 0.02), ("Next.", 0.3))
    assert joined(without_crammed_repeats(words)) == "So, " + "I don't know. " * real + "Next."


def test_a_loop_over_other_speech_is_cut_to_be_heard_again_and_a_number_is_not():
    assert joined(until_suspect_repeats(timed(("Well, " + "that is it. " * 11, 0.2)))) == "Well, that is it."
    for text in ("0 " * 9, "12 34 56 78 " * 4, "no, " * 6):
        assert until_suspect_repeats(without_crammed_repeats(words := timed((text, 0.2)))) == words


@pytest.mark.parametrize(
    ("seconds", "confidence", "is_speech", "stands"),
    [(0.2, 0.9, True, True), (0.2, 0.9, False, False), (0.2, 0.5, True, False), (0.02, 0.9, True, False)],
)
def test_a_subtitles_sign_off_stands_only_if_it_was_surely_said(seconds, confidence, is_speech, stands):
    words = timed(("That is all.", 0.2), ("See you in the next video!", seconds), confidence=confidence)
    assert without_sign_offs(words, lambda *_: is_speech) == (words if stands else words[:3])


@pytest.mark.parametrize(("seconds", "stands"), [(0.01, False), (0.15, True)])
def test_thanks_need_only_the_time_to_say_them(seconds, stands):
    words = timed(("That is all.", 0.2), ("Thank you.", seconds), confidence=0.3)
    assert without_sign_offs(words, lambda *_: False) == (words if stands else words[:3])


@pytest.mark.parametrize(("phrase", "count"), [("Seven.", 7), ("Please stand back.", 5), ("Thanks for watching.", 1)])
def test_real_repeats_keep_their_count_even_in_a_hurry(recogniser, phrase, count):
    text = heard(recogniser, np.tile(np.pad(spoken(MAN, phrase), RATE // 8), count), hurried=True)
    assert plain_words(text.replace("7", " seven ")) == plain_words(phrase) * count


def test_quiet_words_over_music_come_through(recogniser):
    speech = spoken(WOMAN, "The train leaves in ten minutes.")
    seconds = np.arange(len(speech)) / RATE
    chords = sum(np.sin(2 * np.pi * hz * (1 + (seconds // 0.5 % 2) / 3) * seconds) for hz in (262, 330, 392))
    assert "train leaves" in heard(recogniser, (speech + 1.5 * speech.std() * chords).astype(np.float32))


def test_a_name_takes_the_place_only_of_a_doubtful_word_that_is_like_it():
    names = written_names(["kathryn_o-neil", "JoAnne", "1089", "al"])
    assert names == ["JoAnne", "Kathryn", "Neil"]
    words = timed(("Ask Catherine's cousin, Fred.", 0.2))
    assert "Kathryn" in perhaps_misheard(words, names)
    prompted = ["Neil,", "ask", "Kathryn's", "cousin,", "JoAnne."]
    assert joined(with_names(words, prompted, names)) == "Ask Kathryn's cousin, Fred."
    assert not perhaps_misheard(timed(("Ask Catherine.", 0.2), confidence=0.95), names)


def test_whisper_spells_the_name_of_someone_present_and_invents_none(recogniser):
    named, nameless = (spoken(WOMAN, text) for text in ("Please ask Kathryn about it.", "Can you carry it?"))
    assert "Kathryn" not in heard(recogniser, named)
    assert heard(recogniser, named, talkers=["kathryn", "bob"]) == "Please ask Kathryn about it."
    assert heard(recogniser, nameless, talkers=["ann", "carrie", "kathryn"]) == "Can you carry it?"


@pytest.mark.parametrize(
    ("confidence", "text"), [(0.1, "Please read the list."), (0.4, "Please read the list. Jason.")]
)
def test_what_is_found_after_whisper_has_stopped_must_be_likely_by_itself(recogniser, monkeypatch, confidence, text):
    hearings = [timed(("Please read the list.", 0.3)), [Word("Jason.", 2 * RATE, 3 * RATE, confidence)]]
    monkeypatch.setattr(recogniser, "_final_words", lambda *_: hearings.pop(0))
    monkeypatch.setattr(recogniser._detector, "find", lambda _: SimpleNamespace(is_sure=True))
    assert heard(recogniser, np.zeros(RATE * 5 // 2, np.float32)) == text
    assert not hearings
