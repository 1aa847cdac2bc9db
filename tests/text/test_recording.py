"""Finals that are heard together, with a recogniser that hears each burst of a tone as the word for its pitch."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from rtsep.events import Audio, Word
from rtsep.signal.framing import HOP, RATE
from rtsep.text.lane import LONGEST_SAMPLES
from rtsep.text.live import LiveTranscriber
from rtsep.text.recording import RecordingTranscriber
from rtsep.text.settings import TextSettings
from rtsep.text.spelling import Writer
from tests.text.spelled import AnySound


class Tones:
    writer, language, finals_are_cheap = Writer({}, english=False), "en", False

    def __init__(self, deaf_in_company=()):
        self.lengths, self._deaf_in_company = [], deaf_in_company

    def final_words(self, passage, *, hurried):
        self.lengths.append(len(passage.samples))
        words = []
        for (burst,) in ndimage.find_objects(ndimage.label(ndimage.maximum_filter1d(passage.samples != 0, 9))[0]):
            hundreds = np.abs(np.fft.rfft(passage.samples[burst], RATE)).argmax() / 100
            start, stop = (passage.first_sample + at for at in (burst.start, burst.stop))
            words.append(Word(str(round(hundreds)), start, stop, 1.0))
        several = len({word.word for word in words}) > 1
        return [word for word in words if not (several and word.word in self._deaf_in_company)]


def hops_of(**said):
    """Each talker's words, as the second at which each starts and its number. A word lasts 0.3 s."""
    length = int((max(start for words in said.values() for start, _ in words) + 2) * RATE) // HOP * HOP
    sounds = {talker: np.zeros(length, np.float32) for talker in said}
    for talker, words in said.items():
        for start, number in words:
            sounds[talker][int(start * RATE) :][:4800] = np.cos(2 * np.pi * 100 * number * np.arange(4800) / RATE)
    cut = ((talker, at, sounds[talker][at : at + HOP]) for at in range(0, length, HOP) for talker in said)
    return [Audio(talker, at, samples, bool(samples.any())) for talker, at, samples in cut]


def finals_of(recogniser, hops):
    return RecordingTranscriber(recogniser, TextSettings(partial_ms=0), AnySound()).flush(hops)


def test_turns_are_heard_in_one_pass_and_keep_their_talkers_and_times():
    tones = Tones()
    finals = finals_of(tones, hops_of(ann=[(1, 2), (1.4, 3), (50, 6)], bob=[(1.8, 4), (20, 5)]))
    assert [(final.talker, final.text) for final in finals] == [
        ("ann", "2 3"),
        ("bob", "4"),
        ("bob", "5"),
        ("ann", "6"),
    ]
    starts = [word.start_sample / RATE for final in finals for word in final.words]
    assert starts == pytest.approx([1, 1.4, 1.8, 20, 50], abs=0.01)
    assert len(tones.lengths) == 1


def test_two_who_speak_at_once_are_heard_apart():
    tones = Tones()
    finals = finals_of(tones, hops_of(ann=[(1, 2), (1.4, 3)], bob=[(1.05, 7), (1.45, 8)]))
    assert {final.talker: final.text for final in finals} == {"ann": "2 3", "bob": "7 8"}


def test_what_the_whole_sound_gives_for_two_at_once_replaces_neither_talkers_word():
    class Misled(Tones):
        def final_words(self, passage, *, hurried):
            words = super().final_words(passage, hurried=hurried)
            return [replace(word, confidence=0.8) if passage.separated else replace(word, word="99") for word in words]

    finals = finals_of(Misled(), hops_of(ann=[(1, 2), (1.4, 3)], bob=[(1.05, 7), (1.45, 8)]))
    assert {final.talker: final.text for final in finals} == {"ann": "2 3", "bob": "7 8"}


def test_each_utterance_that_is_buried_under_another_has_a_pass_of_its_own():
    starts = [first + 0.4 * n for first in (1, 10) for n in range(7)]
    finals = finals_of(tones := Tones(), hops_of(ann=[(at, 2) for at in starts], bob=[(at, 7) for at in starts]))
    assert sorted(final.text for final in finals) == [" ".join(digit * 7) for digit in "2277"]
    assert len(tones.lengths) == 1 + len(finals)


def test_speech_without_end_is_cut_between_words_and_none_is_lost_or_doubled():
    tones, said = Tones(), [(1 + 0.45 * n, 2 + n % 30) for n in range(150)]
    finals = finals_of(tones, hops_of(ann=said))
    assert " ".join(final.text for final in finals).split() == [str(number) for _, number in said]
    assert max(final.end_sample - final.start_sample for final in finals) <= 12 * RATE
    assert max(tones.lengths) <= LONGEST_SAMPLES


def test_a_turn_that_the_model_passed_over_is_heard_again():
    finals = finals_of(Tones(deaf_in_company="9"), hops_of(ann=[(1, 2)], bob=[(3, 9), (3.4, 9), (3.8, 9)]))
    assert [final.text for final in finals] == ["2", "9 9 9"]


def test_a_sentences_first_word_stays_with_it_though_it_is_timed_early():
    class Early(Tones):
        def final_words(self, passage, *, hurried):
            last, first, *rest = super().final_words(passage, hurried=hurried)
            return [replace(last, word="2."), replace(last, word=first.word), *rest]

    finals = finals_of(Early(), hops_of(ann=[(1, 2)], bob=[(1.4, 3), (1.8, 4), (2.2, 5)]))
    assert [final.text for final in finals] == ["2.", "3 4 5"]


class Sentences(Tones):
    """Every multiple of five ends one."""

    def final_words(self, passage, *, hurried):
        words = super().final_words(passage, hurried=hurried)
        return [replace(word, word=word.word + "." * (int(word.word) % 5 == 0)) for word in words]


def test_a_sentence_stays_with_one_talker_though_the_engine_wavered_but_a_reply_does_not():
    hops = hops_of(ann=[(1, 2), (1.4, 3), (2.2, 6), (2.6, 10), (3.4, 7), (3.8, 20)], bob=[(1.8, 4), (3, 15)])
    said = {"ann": "", "bob": ""}
    for final in finals_of(Sentences(), hops):
        said[final.talker] += " " + final.text
    assert said == {"ann": " 2 3 4 6 10. 7 20.", "bob": " 15."}


@pytest.mark.parametrize("kind", [RecordingTranscriber, LiveTranscriber])
def test_one_voice_in_two_streams_is_written_once(kind):
    words = [(1 + 0.4 * n, 2 + n) for n in range(8)]
    finals = kind(Tones(), TextSettings(partial_ms=0), AnySound()).flush(hops_of(ann=words, bob=words[2:5]))
    assert sorted(int(word.word) for final in finals for word in final.words) == [number for _, number in words]


def test_turns_without_end_lose_and_double_no_word_between_passes():
    said = [(1 + 0.4 * n, 2 + n % 30) for n in range(240)]
    turns = {name: [word for n, word in enumerate(said) if n // 7 % 2 == side] for side, name in enumerate("ab")}
    finals = finals_of(tones := Tones(), hops_of(**turns))
    for name, words in turns.items():
        assert [int(word.word) for each in finals if each.talker == name for word in each.words] == [
            n for _, n in words
        ]
    assert len(tones.lengths) <= 4
    assert max(tones.lengths) <= LONGEST_SAMPLES


def live_finals(recogniser, hops, hurried=False):
    transcriber = LiveTranscriber(recogniser, TextSettings(partial_ms=0), AnySound())
    transcriber.hurried = hurried
    return [(hop.start_sample / RATE, final.talker, final.text) for hop in hops for final in transcriber.push(hop)]


def test_a_live_final_is_heard_with_its_neighbours_and_comes_no_later_for_it():
    hops = hops_of(ann=[(1, 2), (1.4, 3), (4, 6), (40, 7)], bob=[(1.8, 4), (2.2, 5)])
    together, alone = Tones(), Tones()
    finals = live_finals(together, hops)
    assert finals == live_finals(alone, hops, hurried=True)
    assert [final[1:] for final in finals] == [("ann", "2 3"), ("bob", "4 5"), ("ann", "6"), ("ann", "7")]
    assert [a > b + 0.8 * RATE for a, b in zip(together.lengths, alone.lengths, strict=True)] == [
        True,
        True,
        True,
        False,
    ]


def test_a_finisher_lets_other_talkers_partials_pass_a_final_and_changes_no_final():
    class Slow(Tones):
        let_go = threading.Event()

        def partial_words(self, passages):
            return [Tones.final_words(self, passage, hurried=True) for passage in passages]

        def final_words(self, passage, *, hurried):
            assert self.let_go.wait(30)
            return super().final_words(passage, hurried=hurried)

    hops = hops_of(ann=[(1, 2), (3, 3), (3.4, 4)], bob=[(1.4 + 0.4 * n, 7 + n) for n in range(7)])
    with ThreadPoolExecutor(1) as finisher:
        transcriber = LiveTranscriber(Slow(), TextSettings(), AnySound(), finisher)
        held = [each for hop in hops if hop.start_sample < 4 * RATE for each in transcriber.push(hop)]
        Slow.let_go.set()
        finals = transcriber.flush(hop for hop in hops if hop.start_sample >= 4 * RATE)
    assert not any(each.final for each in held)
    assert max(each.end_sample for each in held if each.talker == "bob") > 3 * RATE
    assert max(each.end_sample for each in held if each.talker == "ann") < 2 * RATE
    assert [(final.talker, final.text) for final in finals] == [final[1:] for final in live_finals(Tones(), hops)]


def test_a_live_final_in_a_long_overlap_takes_one_pass():
    starts = [1 + 0.4 * n for n in range(9)]
    finals = live_finals(tones := Tones(), hops_of(ann=[(at, 2) for at in starts], bob=[(at, 7) for at in starts]))
    assert sorted(final[1:] for final in finals) == [("ann", " ".join("2" * 9)), ("bob", " ".join("7" * 9))]
    assert len(tones.lengths) == 2


def test_live_neighbours_are_bounded_and_no_word_is_lost_or_doubled():
    tones, said = Tones(deaf_in_company="9"), [(1 + 0.45 * n + n // 4, 2 + n) for n in range(36)]
    finals = live_finals(tones, hops_of(ann=[*said[:7], *said[8:]], bob=[(40, 9)]))
    assert " ".join(text for *_, text in finals).split() == [str(n) for _, n in (*said[:7], *said[8:], said[7])]
    assert 9 * RATE < max(tones.lengths) < 11 * RATE
