"""The user's own names and terms: how a model would spell each, and how it should be written."""

import unicodedata
from pathlib import Path

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep.text.alphabet import Alphabet
from rtsep.text.spelling import Phrases, plain_words

MAX_BYTES = 1_000_000


def read_hot_words(path: Path, alphabet: Alphabet) -> Phrases:
    """One word or phrase a line, or `Written Form = how it sounds`. A line that starts with # is a comment."""
    letters = {*alphabet.letters, " "}
    phrases = {}
    for number, line in enumerate(read_text(path, MAX_BYTES).split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        written, _, sound = (" ".join(part.split()) for part in line.partition("="))
        spelled = "".join(
            sign if sign in letters else _unaccented(sign) for sign in " ".join(plain_words(sound or written))
        )
        if not written or not spelled or not written.isprintable():
            raise InputError(f"{path}:{number}: expected a word or phrase, or `Written Form = how it sounds`")
        if missing := sorted(set(spelled) - letters):
            raise InputError(
                f"{path}:{number}: the speech model cannot spell {missing[0]!r}; write `{written[:40]} = how it sounds`"
            )
        phrases[tuple(spelled.split())] = written
    return phrases


def _unaccented(letter: str) -> str:
    return "".join(part for part in unicodedata.normalize("NFKD", letter) if not unicodedata.combining(part))
