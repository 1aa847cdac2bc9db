"""Feeds the JSGF, ARPA and voice readers damaged files. Each must give a result, or one line that names the file.

Files that a reader accepts are damaged again, so the search moves away from the first examples. Exits 1 if any file
crashed a reader, spoilt its arithmetic or held it up, and keeps the first file of each such kind.
"""

import gzip
import io
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rtsep.errors import InputError
from rtsep.grammar.jsgf import read_jsgf
from rtsep.text.lm.arpa import read_arpa
from rtsep.voices.store import load_voice
from rtsep_clients.command import Parser, run

MOST_CPU_SECONDS = 10
_KEPT_EXAMPLES = 40
_VOICE = Path(__file__).parents[2] / "tests/promises/format2.voice"
_JSGF = b"""#JSGF V1.0 UTF-8 en;
grammar com.example.home; // a comment
public <command> = (/3/ open | /1.5f/ close) [the] <home.thing>+ {tag} [<more>];
<thing> = "garage door" | window* light | <NULL> | <VOID>; /* another */
<more> = and <command>;
"""
_ARPA = (
    b"\\data\\\nngram 1=4\nngram 2=3\nngram 3=1\n\n\\1-grams:\n-1 <s> -0.5\n-1 </s>\n-0.6 red -0.3\n-0.9 door -0.1\n\n"
    b"\\2-grams:\n-0.2 <s> red -0.1\n-0.1 red door\n-0.4 door </s>\n\n\\3-grams:\n-0.1 <s> red door\n\n\\end\\\n"
)
_PIECES = [
    *(piece.encode() for piece in '<>()[]{}|*+/\\"=;.-#\n\t \0\ufeff\u2028İß²٣'),
    *(b"0", b"-0", b"nan", b"inf", b"-inf", b"1e39", b"1e-39", b"-1e999", b"9" * 30, b"9" * 5000, b"(" * 300, b"\xff"),
]
_NUMBERS = (0, -1, 1e-30, 1e30, np.nan, np.inf)
_KINDS = (bool, np.uint8, np.int64, np.float16, np.float64, np.complex64, "S3", "U1", "M8[s]", [("a", "f4")])


def damaged_bytes(whole: bytes, rng: random.Random) -> bytes:
    """Mostly near the ends of a long file, where an archive describes itself."""
    at = rng.randrange(len(whole) + 1) if len(whole) < 4000 else rng.randrange(-2000, 300) % len(whole)
    end = at + rng.choice((0, 1, 2, 4, 8, 64))
    piece = rng.choice([b"", whole[at:end] * rng.choice((2, 50)), rng.randbytes(end - at), rng.choice(_PIECES)])
    return whole[:at] + piece + whole[end:]


def damaged_text(whole: bytes, rng: random.Random) -> bytes:
    """A word or a line replaced, or else some bytes."""
    parts = re.split(rng.choice((rb"(\s+)", rb"(\W)", rb"(\n)")), whole)
    parts[rng.randrange(len(parts))] = rng.choice(rng.choice((parts, parts, _PIECES)))
    return b"".join(parts) if rng.random() < 0.7 else damaged_bytes(whole, rng)


def damaged_arpa(whole: bytes, rng: random.Random) -> bytes:
    return damaged_bytes(gzip.compress(whole, mtime=0), rng) if rng.random() < 0.1 else damaged_text(whole, rng)


def damaged_voice(whole: bytes, rng: random.Random) -> bytes:
    """Mostly a sound archive with one member changed, since its checksums stop any other damage at the door."""
    if rng.random() < 0.25:
        return damaged_bytes(whole, rng)
    try:
        with zipfile.ZipFile(io.BytesIO(whole)) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
    except Exception:  # damaged already, in a member that the reader never opened
        return damaged_bytes(whole, rng)
    victim = rng.choice(list(members))
    if rng.random() < 0.5:
        members[victim] = damaged_text(members[victim][:128], rng) + members[victim][128:]
    else:
        members[rng.choice([victim, victim, victim, "lesson/grammar_entries.npy", "lesson/x"])] = _odd_array(
            members[victim], rng
        )
    with io.BytesIO() as file:
        with zipfile.ZipFile(file, "w") as archive:
            for name, member in members.items():
                archive.writestr(zipfile.ZipInfo(name), member)  # with no date, so that a seed repeats
        return file.getvalue()


def _odd_array(member: bytes, rng: random.Random) -> bytes:
    try:
        array = np.load(io.BytesIO(member))
        kind, number = rng.choice(_KINDS), rng.choice(_NUMBERS)
        array = rng.choice([array * number, np.zeros(array.shape, kind), array.T, array[None], array.ravel()[1:]])
    except Exception:  # damaged already, in a part that the reader never looked at
        return b""
    with io.BytesIO() as file:
        np.save(file, array)
        return file.getvalue()


@dataclass
class Target:
    suffix: str
    read: Callable[[Path], object]
    damage: Callable[[bytes, random.Random], bytes]
    examples: list[bytes]
    cpu_seconds: float = 0
    outcomes: Counter[str] = field(default_factory=Counter)


def outcome(read: Callable[[Path], object], path: Path) -> str:
    """Either "read", "refused", or what went wrong."""
    began, result = time.process_time(), "read"
    try:
        with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as warned:
            try:
                read(path)
            except InputError as error:
                result = "refused" if path.name in str(error) else "a refusal that names no file"
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    if warned:
        return f"{warned[0].category.__name__} at {Path(warned[0].filename).name}:{warned[0].lineno}"
    return result if time.process_time() - began < MOST_CPU_SECONDS else "too slow"


def fuzz(minutes: float, seed: int, out: Path) -> int:
    rng, faults = random.Random(seed), 0
    targets = [
        Target("jsgf", read_jsgf, damaged_text, [_JSGF]),
        Target("arpa", read_arpa, damaged_arpa, [_ARPA]),
        Target("voice", load_voice, damaged_voice, [_VOICE.read_bytes()]),
    ]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        while sum(target.cpu_seconds for target in targets) < 60 * minutes:
            target, began = min(targets, key=lambda target: target.cpu_seconds), time.process_time()
            path, content = Path(folder, f"file.{target.suffix}"), target.damage(rng.choice(target.examples), rng)
            path.write_bytes(content)
            target.outcomes[result := outcome(target.read, path)] += 1
            if result == "read":
                target.examples[1:] = [content, *target.examples[1:_KEPT_EXAMPLES]]
            elif result != "refused" and target.outcomes[result] == 1:
                faults += 1
                out.mkdir(parents=True, exist_ok=True)
                (kept := out / f"{seed}-{faults}.{target.suffix}").write_bytes(content)
                print(f"{kept}: {result}", flush=True)
            target.cpu_seconds += time.process_time() - began
    for target in targets:
        print(f"{target.suffix}: {target.cpu_seconds:.0f} s of CPU, {dict(target.outcomes)}")
    return int(faults > 0)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="python -m bench.faults.fuzz", description=__doc__, example="python -m bench.faults.fuzz")
    add = parser.add_argument
    add("--minutes", type=float, default=60, help="of CPU time, shared among the readers (%(default)s)")
    add("--seed", type=int, default=0)
    add("--out", type=Path, default=Path("build/fuzz"), metavar="DIR", help="where to keep faults (%(default)s)")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: fuzz(options.minutes, options.seed, options.out))


if __name__ == "__main__":
    sys.exit(main())
