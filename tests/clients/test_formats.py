import html
import io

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
        ("00:00:00.250", "00:00:01.750", "ann", "Good morning all"),
        ("01:00:00.010", "01:00:01.010", "Bob Lee", "Later on"),
    ]


def test_rttm_is_read_by_pyannote():
    (annotation,) = load_rttm(io.StringIO(formats.render("rttm", MESSAGES))).values()
    turns = [(turn.start, round(turn.end, 3), talker) for turn, _, talker in annotation.itertracks(yield_label=True)]
    assert turns == [(0.25, 1.75, "ann"), (3600.01, 3601.01, "Bob_Lee")]


def test_a_long_utterance_becomes_subtitles_that_fit_and_keep_their_words_times():
    words = [f"word{number}" for number in range(60)]
    cues = list(webvtt.from_string(formats.render("vtt", [text_message("ann", " ".join(words))])))
    assert " ".join(cue.text for cue in cues).split() == words
    for cue in cues:
        assert len(cue.text) <= formats.CUE_CHARACTERS
        assert cue.start_in_seconds == words.index(cue.text.split()[0]) // 2


def test_names_and_words_cannot_become_markup_or_further_cues():
    message = text_message("<b>&co", "a\n\n00:00:01.000 --> 00:00:02.000\n<i>{\\an8}")
    (cue,) = webvtt.from_string(formats.render("vtt", [message]))
    assert html.unescape(cue.voice) == "<b>&co"
    assert html.unescape(cue.text) == message["text"].replace("\n", " ")
    (subtitle,) = srt.parse(formats.render("srt", [message]))
    assert not set("<>{}\n") & set(subtitle.content)


def test_an_empty_transcript_is_still_a_webvtt_file():
    assert len(webvtt.from_string(formats.render("vtt", []))) == 0
