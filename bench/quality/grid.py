"""Reads the GRID corpus: folders s1, s2, ... of sentences, each file named by its words' initials."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from bench.scenes import SPEECH_DBFS
from rtsep.arrays import Floats
from rtsep.audio.audiofile import find_audio, read_audio
from rtsep.errors import InputError
from rtsep.grammar.teaching import teach
from rtsep.grammar.transcripts import pair_transcripts
from rtsep.signal.framing import RATE
from rtsep.voices.enrolment import enroll
from rtsep.voices.store import load_voice, save_voice, voice_path
from rtsep.voices.voice import Voice
from rtsep_clients.command import Parser
from training.data.corpus import Reader, Recording

COLOUR, LETTER, DIGIT = 1, 3, 4
SLOT_SAMPLES = 4 * RATE  # a scene gives each sentence this long
WORDS: Sequence[Sequence[str]] = (
    ("bin", "lay", "place", "set"),
    ("blue", "green", "red", "white"),
    ("at", "by", "in", "with"),
    "abcdefghijklmnopqrstuvxyz",
    ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"),
    ("again", "now", "please", "soon"),
)
_WOMEN = (4, 7, 11, 15, 16, 18, 20, 21, 22, 23, 24, 25, 29, 31, 33, 34)


def add_grid_arguments(parser: Parser) -> None:
    add = parser.add_argument
    add("grid", type=Path, help="holds GRID's talker folders s1, s2, ...")
    add("--sentences", type=int, default=30, metavar="N", help="sentences in each scene (default: 30)")
    add("--voices", type=Path, metavar="DIR", help="keep the taught voices here, and reuse those found here")


def readers(root: Path) -> list[Reader]:
    """Every fifth sentence is kept from enrolment."""
    found = []
    for folder in sorted(folder for folder in root.iterdir() if re.fullmatch(r"s\d+", folder.name)):
        said = [Recording(path, _words(path)) for path in find_audio([folder])]
        enrolment = tuple(recording for place, recording in enumerate(said) if place % 5)
        found.append(Reader(folder.name, "F" if int(folder.name[1:]) in _WOMEN else "M", enrolment, tuple(said[::5])))
    if not found:
        raise InputError(f"{root}: no talker folders such as s1")
    return found


def write_grammar(path: Path, slots: Iterable[Sequence[str]] = WORDS) -> Path:
    path.write_text(f"public <sentence> = {' '.join('(' + '|'.join(words) + ')' for words in slots)};")
    return path


def with_colours(*colours: str) -> list[Sequence[str]]:
    return [colours if slot == COLOUR else words for slot, words in enumerate(WORDS)]


def taught_voice(reader: Reader, cache: Path | None) -> Voice:
    if cache and voice_path(cache, reader.name).exists():
        return load_voice(voice_path(cache, reader.name))
    with tempfile.TemporaryDirectory() as folder:
        transcripts = Path(folder, "transcripts.txt")
        transcripts.write_text("".join(f"{said.path.stem} {said.text}\n" for said in reader.enrolment))
        grammar = write_grammar(Path(folder, "grid.jsgf"))
        transcribed = pair_transcripts(transcripts, grammar, [said.path for said in reader.enrolment])
    voice = teach(enroll(reader.name, reader.enrolment_audio()), transcribed, read_audio)
    if cache:
        save_voice(voice, cache)
    return voice


def draw(recordings: Sequence[Recording], count: int, random: np.random.Generator) -> list[Recording]:
    """No recording comes twice until all have come."""
    return [recordings[place] for place in np.resize(random.permutation(len(recordings)), count).tolist()]


def track(sounds: Iterable[Floats], gain_db: float = 0) -> Floats:
    """The sounds at one level, each at the start of its own slot."""
    levelled = (sound[:SLOT_SAMPLES] * 10 ** ((SPEECH_DBFS + gain_db) / 20) / sound.std() for sound in sounds)
    return np.concatenate([np.pad(sound, (0, SLOT_SAMPLES - len(sound))) for sound in levelled], dtype=np.float32)


def keyword_error(said: str, candidates: Sequence[str]) -> float:
    """The share of the letter and the digit that a blind choice among the candidates gets wrong."""
    wrong = [heard.split()[slot] != said.split()[slot] for heard in candidates for slot in (LETTER, DIGIT)]
    return float(np.mean(wrong)) if wrong else 1.0


def _words(path: Path) -> str:
    initials: list[Mapping[str, str]] = [{word[0]: word for word in words} for words in WORDS]
    initials[DIGIT] = dict(zip("z123456789", WORDS[DIGIT], strict=True))
    try:
        return " ".join(slot[initial] for slot, initial in zip(initials, path.stem, strict=True))
    except (KeyError, ValueError) as error:
        raise InputError(f"{path}: not named as a GRID sentence is, such as bbaf2n") from error
