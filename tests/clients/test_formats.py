import html
import io

import pytest
import srt
import webvtt
from pyannote.database.util import load_rttm

from rtsep_clients import formats
from tests.clients.harness import text_message

HOUR = 3600 * 16000
MESSAGES = (
    text_message("Bob Lee", "Later on", start=HOUR + 160),
    text_message("ann", "Good", final=False),
    text_message("ann", "Good morning all", start=4000),
    text_message("ann", ""),
    {"topic": "speakers/"},
)


def test_text_has_the_spoken_finals_in_order_of_starting():
    assert formats.render("txt", MESSAGES) == "ann: Good morning all\nBob Lee: Later on\n"


def test_srt_is_read_by_the_srt_library():
    cues = srt.parse(formats.render("srt", MESSAGES))
    assert [(cue.index, cue.start.total_seconds(), cue.end.total_seconds(), cue.content) for cue in cues] == [
        (1, 0.25, 1.75, "ann: Good morning all"),
        (2, 3600.01, 3601.01, "Bob Lee: Later on"),
    ]


def test_webvtt_is_read_by_webvtt_py_with_its_voices():
    cues = webvtt.from_string(formats.render("vtt", MESSAGES))
    assert [(cue.start, cue.end, cue.voice, cue.text) for cue in cues] == [
        ("00:00:00.250", "00:00:01.750", "ann", "ann: Good morning all"),
        ("01:00:00.010", "01:00:01.010", "Bob Lee", "Bob Lee: Later on"),
    ]


def test_rttm_is_read_by_pyannote():
    annotation = load_rttm(io.StringIO(formats.render("rttm", MESSAGES, "team talk")))["team_talk"]
    turns = [(turn.start, round(turn.end, 3), talker) for turn, _, talker in annotation.itertracks(yield_label=True)]
    assert turns == [(0.25, 1.75, "ann"), (3600.01, 3601.01, "Bob_Lee")]


def test_a_long_utterance_becomes_subtitles_that_fit_and_keep_their_words_times():
    words = [f"word{number}" for number in range(60)]
    cues = list(webvtt.from_string(formats.render("vtt", [text_message("ann", " ".join(words))])))
    assert " ".join(cue.text.removeprefix("ann: ") for cue in cues).split() == words
    for cue in cues:
        assert cue.text.startswith("ann: ") and len(cue.lines) <= 2
        assert max(map(len, cue.text.splitlines())) <= 42
        assert cue.start_in_seconds == words.index(cue.text.split()[1]) // 2


def test_subtitles_in_a_script_without_spaces_get_none_and_fit():
    message = text_message("安", " ".join("今天天气很好" * 10)) | {"text": "今天天气很好" * 10}
    cues = list(srt.parse(formats.render("srt", [message])))
    assert "".join(cue.content.removeprefix("安: ").replace("\n", "") for cue in cues) == message["text"]
    assert max(formats.width(line) for cue in cues for line in cue.content.splitlines()) == 42


def test_a_word_longer_than_a_line_is_broken():
    (cue,) = srt.parse(formats.render("srt", [text_message("ann", "a" * 60)]))
    assert list(map(len, cue.content.splitlines())) == [42, 23]


def test_minutes_join_a_persons_consecutive_finals_under_their_name_and_time():
    said = [("ann", "Hello.", 1), ("ann", "Shall *we* start?", 3), ("bob", "Yes.", 65), ("ann", "Good.", 66)]
    messages = [text_message(talker, text, start=16000 * seconds) for talker, text, seconds in reversed(said)]
    assert formats.render("md", messages, "Monday").split("\n\n") == [
        "# Monday",
        r"**ann** (00:00:01): Hello. Shall \*we\* start?",
        "**bob** (00:01:05): Yes.",
        "**ann** (00:01:06): Good.\n",
    ]


@pytest.mark.parametrize("name", ["md", "srt", "vtt"])
def test_live_output_is_the_same_as_a_files_though_finals_come_out_of_order(name):
    messages = [text_message("bob", "Quite", start=32000), text_message("ann", "word " * 19 + "end"), MESSAGES[0]]
    assert "".join(formats.stream(name, messages)) == formats.render(name, messages)


def test_a_held_cue_is_written_once_nothing_earlier_can_come():
    def messages():
        yield text_message("ann", "Hello")
        yield {"topic": "speakers/", "start": 60 * 16000}
        pytest.fail("the cue was held on")

    assert "ann: Hello" in next(formats.stream("srt", messages()))


def test_names_and_words_cannot_become_markup_or_further_cues():
    message = text_message("<b>&co", "a\n\n00:00:01.000 --> 00:00:02.000\n<i>{\\an8}")
    (cue,) = webvtt.from_string(formats.render("vtt", [message]))
    assert html.unescape(cue.voice) == "<b>&co"
    assert html.unescape(cue.text).split() == ["<b>&co:", *message["text"].split()]
    (subtitle,) = srt.parse(formats.render("srt", [message]))
    assert not set("<>{}") & set(subtitle.content)


def test_an_empty_transcript_is_still_a_webvtt_file():
    assert len(webvtt.from_string(formats.render("vtt", []))) == 0
