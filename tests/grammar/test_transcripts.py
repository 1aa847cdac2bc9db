from pathlib import Path

import pytest

from rtsep.errors import InputError
from rtsep.grammar.transcripts import pair_transcripts

RECORDINGS = [Path("a/One.wav"), Path("a/two.flac"), Path("a/untranscribed.wav")]


@pytest.fixture
def read(tmp_path, home_grammar):
    def read_lines(lines, recordings=RECORDINGS):
        (tmp_path / "t.txt").write_bytes(lines.encode())
        return pair_transcripts(tmp_path / "t.txt", home_grammar, recordings)

    return read_lines


@pytest.mark.parametrize(
    "lines",
    ["One open door\ntwo don't lock\nabsent zorblat\n", "\ufeffONE\tOpen  door.\r\n\r\n  TWO “DON’T”, lock!"],
)
def test_recordings_get_their_words_however_the_file_was_typed(read, lines):
    words = {path.name: [arc.word for arc in graph.arcs] for path, graph in read(lines).sentences.items()}
    assert words == {"One.wav": ["open", "door"], "two.flac": ["don't", "lock"]}


@pytest.mark.parametrize(
    ("lines", "complaint"),
    [
        ("one open\n\ntwo\n", "3: expected a recording's name and then"),
        ("one open\nONE close\n", "2: a second line for 'ONE'"),
        ("one open\ntwo zorblat\n", "2: 'zorblat' is not in the dictionary"),
        ("three open\n", "1: no line starts with the name of a recording"),
    ],
)
def test_malformed_transcripts_are_refused_with_file_line_and_cause(read, lines, complaint):
    with pytest.raises(InputError, match=rf"t\.txt:{complaint}"):
        read(lines)


def test_two_recordings_cannot_share_a_line(read):
    with pytest.raises(InputError, match=r"t\.txt:1: both a.one\.wav and b.one\.wav"):
        read("one open", [Path("a/one.wav"), Path("b/one.wav")])
