"""Each word reaches one final, whether it was heard in the microphone's sound or in its talker's own stream."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from rtsep.events import Turn, Turns
from rtsep.signal.framing import RATE
from tests.transcript.tones import Scene, Tones, finals_in, lines_of, outputs_of, transcriber_of

live_and_recorded = pytest.mark.parametrize("live", [True, False])
ANN, BOB = "The parcel has not come yet at all.", "Try ringing them first thing on Monday morning."


@pytest.mark.parametrize(("live", "passes"), [(True, 2), (False, 1)])
def test_turns_are_heard_together_and_keep_their_talkers_and_times(live, passes):
    scene = Scene(ann=[(1, "Shall we?"), (5, "Good.")], bob=[(1.8, "Why not.")])
    finals = finals_in(outputs_of(transcriber_of(tones := Tones(scene), live), scene.hops()))
    assert [(final.talker, final.text) for final in finals] == [
        ("ann", "Shall we?"),
        ("bob", "Why not."),
        ("ann", "Good."),
    ]
    starts = [word.start_sample / RATE for final in finals for word in final.words]
    assert starts == pytest.approx([1, 1.4, 1.8, 2.2, 5], abs=0.01)
    assert len(tones.lengths) == passes


@live_and_recorded
def test_an_unlikely_word_is_dropped_between_pauses_but_not_within_a_sentence(live):
    class Sneezed(Tones):
        def read(self, passage):
            return [replace(w, confidence=0.1) if w.word in ("Thank", "not") else w for w in super().read(passage)]

    scene = Scene(ann=[(1, ANN), (6, "Thank you."), (9, "Good.")])
    assert lines_of(scene, Sneezed(scene), live=live) == [("ann", ANN), ("ann", "Good.")]


@live_and_recorded
def test_two_who_speak_wholly_at_once_take_one_pass_each(live):
    scene = Scene(ann=[(1, ANN)], bob=[(1.02, BOB)])
    assert lines_of(scene, tones := Tones(scene), live=live) == [("ann", ANN), ("bob", BOB)]
    assert len(tones.lengths) == 2


@live_and_recorded
def test_a_stream_comes_with_the_microphones_sound_only_if_it_was_parted(live):
    class Noting(Tones):
        language = "auto"  # so that someone alone is heard in their own stream too

        def final_words(self, passage, *, hurried):
            passages.append(passage)
            return super().final_words(passage, hurried=hurried)

    passages, alone = [], Scene(ann=[(1, ANN)])
    lines_of(alone, Noting(alone), live=live)
    assert [passage.microphone for passage in passages] == [None]
    passages, scene = [], Scene(ann=[(3, ANN)], bob=[(3.02, BOB)])
    lines_of(scene, Noting(scene), live=live)
    assert len(passages) == 2
    for passage in passages:
        sound = slice(passage.first_sample, passage.first_sample + len(passage.samples))
        assert passage.microphone == pytest.approx(sum(scene.sounds.values())[sound])


@live_and_recorded
def test_someone_who_cuts_in_loses_no_word_and_takes_none(live):
    class Misled(Tones):
        def read(self, passage):
            """In the microphone's sound, two words at once are taken for a third."""
            words = super().read(passage)
            mixed = [word for word in words if not passage.separated and 3 * RATE < word.start_sample < 4 * RATE]
            return [replace(word, word="hubbub", confidence=0.6) if word in mixed else word for word in words]

    scene = Scene(ann=[(1.02, ANN)], bob=[(3.04, BOB)])
    assert lines_of(scene, Misled(scene), live=live) == [("ann", ANN), ("bob", BOB)]


@live_and_recorded
@pytest.mark.parametrize("echo", [(1.8, "has not come"), (1, ANN)])
def test_one_voice_in_two_streams_is_written_once(live, echo):
    assert lines_of(Scene(ann=[(1, ANN)], bob=[echo]), live=live) == [("ann", ANN)]


@live_and_recorded
def test_one_voice_is_written_once_though_its_leak_is_spelled_otherwise(live):
    class Doubtful(Tones):
        def read(self, passage):
            words = super().read(passage)
            return [replace(word, confidence=0.55) if word.word in leak.split() else word for word in words]

    leak = "Of looking bulk."
    scene = Scene(ann=[(1, "It's a little bulky.")], bob=[(1.4, leak)])
    scene.sounds["bob"] *= 0.5
    assert lines_of(scene, Doubtful(scene), live=live) == [("ann", "It's a little bulky.")]


@live_and_recorded
def test_two_at_once_who_share_a_word_both_keep_their_sentences(live):
    scene = Scene(ann=[(1, "We took the early train.")], bob=[(1.02, "Nobody likes their old trains.")])
    assert [text for _, text in lines_of(scene, live=live)] == [
        "We took the early train.",
        "Nobody likes their old trains.",
    ]


def test_someone_renamed_in_an_overlap_keeps_their_words():
    scene = Scene(ann=[(1, ANN)], bob=[(1.02, BOB)])
    hops = list(scene.hops())
    turns = Turn(0, RATE, 3 * RATE), Turn(1, RATE, 3 * RATE), Turn(0, 3 * RATE, 66_000), Turn(1, 3 * RATE, 66_000)
    renaming = Turns(0, 10 * RATE, turns, {1: "robert"}, by_user=True)
    finals = finals_in(outputs_of(transcriber_of(Tones(scene), live=False), [*hops, renaming]))
    assert {final.talker: final.text for final in finals} == {"ann": ANN, "robert": BOB}


@pytest.mark.parametrize("language", ["en", "auto"])
def test_speech_that_the_diariser_missed_goes_by_the_engines_guess(language):
    scene = Scene(ann=[(1, ANN)])
    tones = Tones(scene)
    tones.language = language
    finals = finals_in(outputs_of(transcriber_of(tones), [Turns(0, 10 * RATE, (), {}), *scene.hops()]))
    assert [final.text for final in finals] == [ANN]


@live_and_recorded
def test_turns_without_end_lose_and_double_no_word_between_passes(live):
    texts = [" ".join(f"W{(7 * turn + n) % 30}" for n in range(7)) + "." for turn in range(24)]
    lines = [(1 + 2.8 * turn, text) for turn, text in enumerate(texts)]
    scene = Scene(ann=lines[::2], bob=lines[1::2])
    assert lines_of(scene, tones := Tones(scene), live=live) == list(zip(["ann", "bob"] * 12, texts, strict=True))
    assert len(tones.lengths) <= (25 if live else 3)
    assert max(tones.lengths) <= (8 if live else 28) * RATE


@live_and_recorded
def test_overlaps_without_end_lose_and_double_no_word_between_passes(live):
    texts = [" ".join(f"W{(9 * turn + n) % 31}" for n in range(9)) + "." for turn in range(14)]
    lines = [(1 + 2.8 * turn + 0.02 * (turn % 2), text) for turn, text in enumerate(texts)]
    assert lines_of(Scene(ann=lines[::2], bob=lines[1::2]), live=live) == list(
        zip(["ann", "bob"] * 7, texts, strict=True)
    )


def test_a_word_that_is_timed_before_its_passage_is_not_lost_when_its_sentence_waits():
    class Early(Tones):
        def final_words(self, passage, *, hurried):
            """As Whisper does, it goes on from the history, and gives the pause to the word that follows it."""
            known = {word.word for word in passage.history}
            words = [word for word in self.read(passage) if word.word not in known]
            return [replace(words[0], start_sample=passage.start_sample - 800), *words[1:]]

    scene = Scene(ann=[(1, "Well then."), (2.6, "By the way"), (4.6, "it rains.")])
    assert lines_of(scene, Early(scene)) == [("ann", "Well then."), ("ann", "By the way it rains.")]


def test_partials_go_on_while_a_final_is_being_made_and_change_no_final():
    class Slow(Tones):
        let_go = threading.Event()

        def final_words(self, passage, *, hurried):
            assert self.let_go.wait(30)
            return super().final_words(passage, hurried=hurried)

    scene = Scene(ann=[(1, "Ready?")], bob=[(3, BOB)])
    transcriber, hops = transcriber_of(Slow(scene), partial_ms=300), list(scene.hops())
    with ThreadPoolExecutor(1) as finisher:
        finishing = finisher.submit(lambda: [transcriber.write(hop) for hop in hops])
        for hop in hops:
            transcriber.caption([hop])
        held = transcriber.take()
        Slow.let_go.set()
        finishing.result()
    assert (finals_in(held), held[-1].text) == ([], BOB)
    finals = finals_in(outputs_of(transcriber, []))
    assert [(final.talker, final.text) for final in finals] == lines_of(scene)
    assert {final.utterance for final in finals} == {partial.utterance for partial in held}


def test_a_stream_that_is_first_taken_for_another_language_than_the_rooms_is_heard_again():
    class Unsure(Tones):
        language = ""

        def final_words(self, passage, *, hurried):
            german = 0.7 if passage.separated else 0.999
            passage.language.observe({"de": german, "en": 1 - german}, 6 - 5 * passage.separated)
            words = super().final_words(passage, hurried=hurried)
            return words if passage.language.code == "de" else [replace(word, word="what") for word in words]

    scene = Scene(ann=[(1.02, ANN)], bob=[(3.04, BOB)])
    assert lines_of(scene, Unsure(scene), live=False) == [("ann", ANN), ("bob", BOB)]
