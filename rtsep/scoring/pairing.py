"""Reads what is to be scored, and matches each reference with what was heard."""

import json
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from rtsep.errors import InputError
from rtsep.files.textfile import read_text

# Aligning two texts takes time that grows with the product of their lengths. This is a day of speech.
MAX_TEXT_BYTES = 1_000_000
MAX_EVENTS_BYTES = 1_000_000_000

Pair = tuple[Path, Path]  # a reference and what is scored against it
Turn = tuple[str, str]  # a talker and their words


def parallel_lines(paths: Sequence[Path], limit_bytes: int = MAX_TEXT_BYTES) -> list[list[str]]:
    """Each file's lines, equally many. A blank line counts only if the files would not match without it."""
    files = [read_text(path, limit_bytes).removesuffix("\n").split("\n") for path in paths]
    filled = [[line for line in lines if line.strip()] for lines in files]
    for candidate in (filled, files):
        if len(set(map(len, candidate))) == 1:
            return candidate
    counts = ", ".join(f"{path} has {len(lines)}" for path, lines in zip(paths, filled, strict=True))
    raise InputError(f"lines are scored against each other, but their numbers differ: {counts}")


def paired_files(reference: Path, scored: Path, suffixes: Sequence[str], forms: Sequence[str]) -> dict[str, Pair]:
    """Each file of a `reference` folder with one of `suffixes`, and the first of `forms` of its name in `scored`."""
    if reference.is_dir() != scored.is_dir():
        raise InputError(f"{reference} and {scored}: give two files or two folders")
    if not reference.is_dir():
        return {reference.stem: (reference, scored)}
    pairs = {}
    for path in sorted(reference.glob("[!.]*")):
        if path.suffix.lower() in suffixes:
            candidates = [scored / form.format(path.stem) for form in forms]
            if not (found := next(filter(Path.is_file, candidates), None)):
                raise InputError(f"{path}: nothing to score against it, such as {candidates[0]}")
            pairs[path.stem] = path, found
    if not pairs:
        raise InputError(f"{reference}: no {suffixes[0]} files in this folder")
    return pairs


def is_events(path: Path) -> bool:
    return path.suffix.lower() == ".jsonl"


def said_by_talker(path: Path) -> dict[str, str]:
    """All that each talker says in lines of `talker: words`."""
    return _by_talker(_said(path))


def heard_by_talker(path: Path) -> dict[str, str]:
    """The same from a transcript, which may also be an events file."""
    return _by_talker(_heard(path) if is_events(path) else _said(path))


def talker_texts(reference: Path, events: Path) -> dict[str, tuple[str, str]]:
    """What each talker in either file said, and what was heard from them."""
    sides = said_by_talker(reference), heard_by_talker(events)
    names = {name.casefold(): name for texts in sides for name in texts}
    said, heard = ({name.casefold(): text for name, text in texts.items()} for texts in sides)
    return {name: (said.get(key, ""), heard.get(key, "")) for key, name in sorted(names.items())}


def _by_talker(turns: list[Turn]) -> dict[str, str]:
    """Names match whatever their case."""
    names = {name.casefold(): name for name, _ in turns}
    return {name: " ".join(text for who, text in turns if who.casefold() == key) for key, name in names.items()}


def _said(path: Path) -> list[Turn]:
    turns = []
    for number, line in enumerate(unicodedata.normalize("NFC", read_text(path, MAX_TEXT_BYTES)).split("\n"), 1):
        name, colon, words = (part.strip() for part in line.partition(":"))
        if name and colon:
            turns.append((name, words))
        elif line.strip():
            raise InputError(f"{path}:{number}: expected `talker: words`")
    return turns


def _heard(path: Path) -> list[Turn]:
    """The finals, in order of starting time."""
    finals = []
    for number, line in enumerate(read_text(path, MAX_EVENTS_BYTES).split("\n"), 1):
        try:
            message = json.loads(line) if line.strip() else {"topic": ""}
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: not a line of JSON") from error
        match message:
            case {"topic": str(topic)} if not topic.startswith("text/"):
                pass
            case {"final": bool(final), "start": int(start), "talker": str(talker), "text": str(text)}:
                finals += [(start, talker, text)] if final else []
            case _:
                raise InputError(f"{path}:{number}: not one of rtsep's messages")
    return [(talker, text) for _, talker, text in sorted(finals, key=lambda final: final[0])]
