from pathlib import Path

import pytest

from rtsep.grammar.teaching import teach
from rtsep.grammar.transcripts import pair_transcripts
from rtsep.voices.enrolment import enroll
from tests.grammar import speaking


@pytest.fixture(scope="session")
def home_grammar(tmp_path_factory):
    path = tmp_path_factory.mktemp("grammar") / "home.jsgf"
    path.write_text(speaking.GRAMMAR)
    return path


@pytest.fixture(scope="session")
def course(home_grammar):
    """Pairs sentences with a talker, and the recordings that go with it."""

    def make(talker, sentences):
        transcripts = home_grammar.with_name("transcripts.txt")
        transcripts.write_text("".join(f"{n} {text}\n" for n, text in enumerate(sentences)))
        recordings = {Path(f"{n}.wav"): speaking.say(talker, text, n) for n, text in enumerate(sentences)}
        return pair_transcripts(transcripts, home_grammar, list(recordings)), recordings

    return make


@pytest.fixture(scope="session")
def taught_voices(course):
    voices = {}
    for talker in ("ann", "bob"):
        transcribed, recordings = course(talker, speaking.lesson_sentences(40, 0))
        voices[talker] = teach(enroll(talker, recordings.values()), transcribed, recordings.get)
    return voices
