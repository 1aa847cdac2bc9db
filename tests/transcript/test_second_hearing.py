"""Live finals are heard again, and revised where the words then differ."""

from dataclasses import replace

import pytest

from rtsep.app.pipeline import settled
from rtsep.events import Mended, Revision
from rtsep.signal.framing import HOP, RATE
from rtsep.text.settings import TextSettings
from rtsep.transcript.second_hearing import SecondHearing
from rtsep.transcript.transcriber import Transcriber
from tests.text.spelled import AnySound
from tests.transcript.tones import Scene, Tones, finals_in, outputs_of


class Mishearing(Tones):
    """Each of `errors` is written as its value, with little confidence, or not at all."""

    def __init__(self, scene, errors):
        super().__init__(scene)
        self._errors = errors

    def read(self, passage):
        words = [(word, self._errors.get(word.word, word.word)) for word in super().read(passage)]
        return [
            word if text == word.word else replace(word, word=text, confidence=0.55) for word, text in words if text
        ]


def twice(first, second, most_seconds=600):
    again = SecondHearing(second, AnySound(), most_seconds * RATE, best=False)
    return Transcriber(first, TextSettings(partial_ms=0), live=True, detector=AnySound(), second=again)


def revisions_of(transcriber):
    while transcriber.hear_again():
        transcriber.take_second_words()
    assert not transcriber.unrevised_samples
    return transcriber.take()


def lines(finals):
    return [(final.talker, final.text) for final in finals]


def test_several_finals_are_heard_in_one_pass_and_only_those_that_change_are_revised():
    scene = Scene(ann=[(1, "Shall we start?"), (8, "Good, then.")], bob=[(4, "The parcel came.")])
    transcriber = twice(Mishearing(scene, {"parcel": "castle"}), second := Tones(scene))
    _, wrong, _ = finals_in(outputs_of(transcriber, scene.hops()))
    assert wrong.text == "The castle came." and transcriber.unrevised_samples > 8 * RATE
    (revision,) = revisions_of(transcriber)
    assert (revision.talker, revision.utterance, revision.number) == ("bob", wrong.utterance, 1)
    assert (lines(revision.parts), len(second.lengths)) == ([("bob", "The parcel came.")], 1)


def test_words_that_were_missed_under_another_come_under_their_own_talker():
    scene = Scene(ann=[(1.02, "The parcel has not come yet at all.")], bob=[(2.24, "Try ringing them.")])
    transcriber = twice(Mishearing(scene, dict.fromkeys(["Try", "ringing", "them."])), Tones(scene))
    outputs = outputs_of(transcriber, scene.hops()) + revisions_of(transcriber)
    assert lines(settled(outputs)) == [("ann", "The parcel has not come yet at all."), ("bob", "Try ringing them.")]
    assert len(finals_in(outputs)) == 1


@pytest.mark.parametrize("is_late", [False, True])
def test_a_mended_overlap_is_heard_in_the_finals_that_are_still_to_come_and_in_the_second_hearing(is_late):
    scene = Scene(ann=[(1.02, "The parcel has not come yet at all.")], bob=[(2.24, "Try ringing them.")])
    hops, transcriber = list(scene.hops()), twice(Tones(scene), Tones(scene))
    hops = [hop._replace(streams=dict.fromkeys(hop.streams, hop.microphone / 2)) for hop in hops]  # not parted at all
    count = len(hops) if is_late else 4 * RATE // HOP
    outputs = outputs_of(transcriber, hops[:count], flush=False)
    assert ("bob", "Try ringing them.") not in lines(finals_in(outputs))
    transcriber.write(Mended(0, scene.sounds))
    outputs += outputs_of(transcriber, hops[count:])
    expected = [("ann", "The parcel has not come yet at all."), ("bob", "Try ringing them.")]
    assert (lines(settled(outputs)) == expected) != is_late
    assert lines(settled(outputs + revisions_of(transcriber))) == expected


def test_no_word_moves_to_another_final_and_of_those_not_heard_again_the_sure_one_stands():
    scene = Scene(ann=[(1, "We waited."), (3.5, "Nobody came."), (7, "Pity."), (9, "Hm.")])
    second = Mishearing(scene, {"waited.": "wailed", "Nobody": "somebody", "Pity.": None, "Hm.": None})
    outputs = outputs_of(transcriber := twice(Mishearing(scene, {"Hm.": "Invented."}), second), scene.hops())
    revisions = revisions_of(transcriber)
    assert [lines(each.parts) for each in revisions] == [[("ann", "We wailed")], [("ann", "somebody came.")], []]
    assert settled(outputs + revisions)[-1].text == "Pity."


@pytest.mark.parametrize(("most_seconds", "revised"), [(600, [21, 11, 1]), (9, [21, 11]), (0, [])])
def test_overlap_and_doubt_come_first_and_past_the_bound_the_surest_is_left(most_seconds, revised):
    said = [(1, "One fine day."), (11, "Two odd words here."), (21.02, "Three spoke at once then.")]
    scene = Scene(ann=said, bob=[(21.04, "So did I, sadly enough.")])
    second = Mishearing(scene, {"fine": "wet", "words": "birds", "once": "length"})
    transcriber = twice(Mishearing(scene, {"odd": "old"}), second, most_seconds)
    outputs_of(transcriber, scene.hops())
    assert transcriber.unrevised_samples <= most_seconds * RATE
    assert [round(each.parts[0].start_sample / RATE) for each in revisions_of(transcriber)] == revised


def test_long_talk_ends_with_the_same_words_whether_it_is_heard_again_at_once_or_afterwards():
    scene = Scene(ann=[(at, "This is the parcel.") for at in range(1, 70, 3)])
    prompt, late = (twice(Mishearing(scene, {"parcel.": "castle."}), Tones(scene)) for _ in range(2))
    outputs = []
    for hop in scene.hops():
        outputs += outputs_of(prompt, [hop], flush=False) + revisions_of(prompt)
    assert any(isinstance(each, Revision) for each in outputs)
    outputs += outputs_of(prompt, []) + revisions_of(prompt)
    assert settled(outputs) == settled(outputs_of(late, scene.hops()) + revisions_of(late))
    assert lines(settled(outputs)) == [("ann", "This is the parcel.")] * 23
