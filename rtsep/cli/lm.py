"""Build a language model from your own text, for --lm.

Give it what you tend to say: notes, mail, earlier transcripts. Case and punctuation are ignored.
"""

import argparse
import tempfile
from pathlib import Path

from rtsep.errors import InputError
from rtsep.files.textfile import read_text

EXAMPLE = "rtsep lm notes.txt minutes/*.txt --out team.arpa"
# Counting is done in memory, and the model has to stay within what --lm loads.
_MAX_TEXT_CHARACTERS = 10_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("texts", type=Path, nargs="+", metavar="TEXT", help="UTF-8 text files")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.arpa", help="the model to write")
    parser.add_argument("--order", type=int, choices=range(1, 5), default=3, help="the longest n-gram (default: 3)")


def run(options: argparse.Namespace) -> None:
    from rtsep.text.lm.arpa import arpa_lines
    from rtsep.text.lm.kneser_ney import estimate

    out: Path = options.out.resolve()
    if not out.parent.is_dir() or (out.exists() and not out.is_file()):
        raise InputError(f"{options.out}: --out must name a file in a directory that exists")
    if out.exists() and out.suffix.lower() != ".arpa":
        raise InputError(f"{options.out}: it exists, and only an .arpa file is overwritten")
    listing = estimate(_read(options.texts), options.order)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        draft = Path(scratch, out.name)
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(arpa_lines(listing))
        draft.replace(out)
    print(f"{options.out}: " + ", ".join(f"{len(ngrams)} {n}-grams" for n, ngrams in enumerate(listing, 1)))


def _read(paths: list[Path]) -> list[str]:
    texts, room = [], _MAX_TEXT_CHARACTERS
    for path in paths:
        texts.append(read_text(path))
        room -= len(texts[-1])
        if room < 0:
            raise InputError(f"{path}: takes the text past the limit of {_MAX_TEXT_CHARACTERS:,} characters")
    return texts
