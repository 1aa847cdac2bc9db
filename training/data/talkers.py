"""Who may be learned from, and how one reader is made into several."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import soundfile
import soxr

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE

# Nothing that ships is trained or tuned on these readers of test-clean: four men, then four women.
SCORING_READERS = ("61", "260", "672", "908", "121", "237", "1221", "1284")
# Four men, then four women, kept out of training to show whether it generalises.
DEVELOPMENT_READERS = ("1089", "5105", "2300", "7021", "1580", "4446", "3570", "4992")
_DEVELOPMENT_ONE_IN = 8
_Item = TypeVar("_Item")


def readings(root: Path, development: bool = False) -> list[list[Floats]]:
    """Each one's utterances: of the training readers, or else the development readers. Never a scoring reader."""
    with ThreadPoolExecutor() as threads:
        return list(threads.map(_utterances, reader_folders(root, development)))


def _utterances(folder: Path) -> list[Floats]:
    return [soundfile.read(path, dtype="float32")[0] for path in recordings_in(folder)]


def reader_folders(root: Path, development: bool) -> list[Path]:
    usable = (path for path in root.iterdir() if path.name.isdigit() and path.name not in SCORING_READERS)
    chosen = (path for path in usable if (path.name in DEVELOPMENT_READERS) == development)
    return sorted(chosen, key=lambda path: int(path.name))


def recordings_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*.*") if path.suffix != ".txt")


def share_for(development: bool, items: Sequence[_Item]) -> list[_Item]:
    """The meetings or the vocalists that are kept for development, or else the rest."""
    return [each for n, each in enumerate(items) if (n % _DEVELOPMENT_ONE_IN == 0) == development]


def at_speed(samples: Floats, speed: float) -> Floats:
    """Played faster or slower, a reader has another pitch and another vocal tract."""
    return soxr.resample(samples, round(RATE * speed), RATE)
