"""What an enrolment is to teach: the words of each recording, checked before any slow work."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

from rtsep.errors import InputError
from rtsep.files.textfile import read_text
from rtsep.grammar.jsgf import WordGraph, sentence_graph, split_words
from rtsep.grammar.lexicon import Lexicon, look_up, read_grammar

MAX_SENTENCE_WORDS = 200


@dataclass(frozen=True)
class TranscribedRecordings:
    transcripts: Path
    sentences: dict[Path, WordGraph]
    lexicon: Lexicon
    grammar_words: tuple[str, ...]


def pair_transcripts(transcripts: Path, grammar: Path, recordings: Sequence[Path]) -> TranscribedRecordings:
    """Pairs recordings with their lines. A recording without a line, or a line without a recording, is left out."""
    grammar_words = tuple(read_grammar(grammar).lexicon)
    by_stem = read_transcripts(transcripts)
    taught: dict[str, Path] = {}
    for recording in recordings:
        stem = _stem_key(recording.stem)
        if stem in by_stem and taught.setdefault(stem, recording) != recording:
            line = by_stem[stem].arcs[0].line
            raise InputError(f"{transcripts}:{line}: both {taught[stem]} and {recording} have this line's name")
    if not taught:
        raise InputError(f"{transcripts}:1: no line starts with the name of a recording, without its extension")
    sentences = {recording: by_stem[stem] for stem, recording in taught.items()}
    return TranscribedRecordings(
        transcripts, sentences, look_up(sentences.values(), transcripts, grammar), grammar_words
    )


def read_transcripts(path: Path) -> dict[str, WordGraph]:
    """Lines of `<stem> <words>`, by stem in lower case."""
    sentences = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        stem, *rest = line.split()
        words = split_words(" ".join(rest))
        if not 0 < len(words) <= MAX_SENTENCE_WORDS:
            raise InputError(f"{path}:{number}: expected a recording's name and then 1 to {MAX_SENTENCE_WORDS} words")
        if _stem_key(stem) in sentences:
            raise InputError(f"{path}:{number}: a second line for {stem!r}")
        sentences[_stem_key(stem)] = sentence_graph(words, number)
    return sentences


def _stem_key(stem: str) -> str:
    return normalize("NFC", stem).lower()
