"""However a file is damaged, its reader gives a result or an InputError that names the file."""

import random

import pytest

from rtsep import InputError, load_voice
from rtsep.grammar.lexicon import read_grammar
from rtsep.grammar.transcripts import read_transcripts
from rtsep.text.arpa import read_arpa
from rtsep_clients import keys, wire
from rtsep_daemons.settings_file import read_flags
from tests.grammar.speaking import GRAMMAR

ARPA = "\\data\\\nngram 1=4\nngram 2=2\n\n\\1-grams:\n-1 <s> -0.5\n-1 </s>\n-0.6 red -0.3\n-0.9 door\n\n"
ARPA += "\\2-grams:\n-0.2 <s> red\n-0.1 red door\n\n\\end\\\n"
TEXTS = {
    read_grammar: GRAMMAR.replace("<verb> = open | close | lock", "<verb> = (/2/ open | /1/ lock)+ {tag} // note\n"),
    read_transcripts: "take01 Open the door, please.\ntake02 close window\n",
    read_arpa: ARPA,
    read_flags: 'talkers = ["ann", "bob"]\nlag = 2\nhot-words = "~/names.txt"\nplain = true\n',
    keys.read_public: 'curve\n    public-key = "rq:rM>}U?@Lns47E1%kR.o@n%FcmmsL/@{H8]yf7"\n',
}


def damaged(whole, rng, within=None):
    """Bytes changed, left out or repeated, in a few places."""
    broken = bytearray(whole)
    for _ in range(rng.randint(1, 3)):
        place = rng.choice(within or range(len(broken))) % len(broken)
        piece = broken[place : place + rng.randint(1, 8)]
        changes = [b"", piece * 2, rng.randbytes(len(piece)), bytes(rng.choices(b'<>()[]|*/\\"-=9e\n ', k=len(piece)))]
        broken[place : place + len(piece)] = rng.choice(changes)
    return bytes(broken)


def refusals(read, path, contents):
    count = 0
    for content in contents:
        path.write_bytes(content)
        try:
            read(path)
        except (InputError, wire.WireError) as error:
            assert path.name in str(error), content
            count += 1
    return count


@pytest.mark.parametrize("read", TEXTS, ids=lambda read: read.__name__)
def test_text(read, tmp_path):
    rng, whole = random.Random(0), TEXTS[read].encode()
    assert not refusals(read, tmp_path / "file", [whole])
    assert refusals(read, tmp_path / "file", (damaged(whole, rng) for _ in range(150))) > 10


def test_a_voice(voices_dir, tmp_path):
    rng, whole = random.Random(0), (voices_dir / "low.voice").read_bytes()
    headers = range(-1500, 300)  # where the archive describes itself
    assert refusals(load_voice, tmp_path / "low.voice", (damaged(whole, rng, headers) for _ in range(60))) > 10
