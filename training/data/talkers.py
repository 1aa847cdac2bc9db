"""Who may be learned from, and how one reader is made into several."""

from pathlib import Path
from typing import NamedTuple

import soxr

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE
from training.data.corpus import SCORING_READERS, librispeech, librispeech_ids

# Four men, then four women, kept out of training to show whether it generalises.
DEVELOPMENT_READERS = ("1089", "5105", "2300", "7021", "1580", "4446", "3570", "4992")


class Reading(NamedTuple):
    """One reader's utterances, in the order in which they were read."""

    sex: str
    utterances: list[Floats]


def readings(corpus: Path, development: bool = False) -> list[Reading]:
    """The training readers, or else the development readers. Never a scoring reader."""
    usable = (reader for reader in librispeech_ids(corpus) if reader not in SCORING_READERS)
    readers = librispeech(corpus, [reader for reader in usable if (reader in DEVELOPMENT_READERS) == development])
    return [Reading(each.sex, [said.samples() for said in (*each.enrolment, *each.unheard)]) for each in readers]


def at_speed(samples: Floats, speed: float) -> Floats:
    """Played faster or slower, a reader has another pitch and another vocal tract."""
    return soxr.resample(samples, round(RATE * speed), RATE)
