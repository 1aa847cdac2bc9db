"""What transcripts taught a voice: sums over the aligned frames of each unit.

Only sums are stored, so lessons can be added together and serve any grammar. The arrays' names and meanings, with
the units of `units.py` and the features of `cepstra.py`, are part of the voice file's format.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.grammar.cepstra import FEATURES, MEL_BANDS
from rtsep.grammar.lexicon import Grammar, phone_classes
from rtsep.grammar.network import StateNetwork, build_network
from rtsep.grammar.units import PAUSE, WORD, Units
from rtsep.voices.voice import Voice

# The recogniser's mixtures have one component for each of these ratios of speech to added noise.
NOISE_RATIOS_DB = (np.inf, 18.0, 6.0, -6.0)
_PREFIX = "grammar_"
BANDS_ARRAY = _PREFIX + "bands"  # a voice may lack it
_SUMS = ("frames", "visits", "states", "cepstra", "bands")


@dataclass(frozen=True, eq=False)
class Lessons:
    units: Units
    frames: Floats  # (U,)
    visits: Floats  # (U,) runs of frames
    states: Floats  # (U, D) posteriors of the acoustic states of the voice's first band
    cepstra: Floats  # (U, components × 2 × FEATURES) moments
    bands: Floats  # (U, 1 + 2 × 3 × MEL_BANDS) frames and their moments; lessons from format 1 added nothing here

    @classmethod
    def blank(cls, units: Units, acoustic_states: int) -> "Lessons":
        shapes = (), (), (acoustic_states,), (len(NOISE_RATIOS_DB) * 2 * FEATURES,), (1 + 6 * MEL_BANDS,)
        return cls(units, *(np.zeros((len(units), *shape), np.float32) for shape in shapes))

    def arrays(self) -> dict[str, NDArray[Any]]:
        sums = {_PREFIX + name: getattr(self, name) for name in _SUMS}
        return {_PREFIX + "entries": np.array(self.units.entries), **sums}

    def averages(self, wanted: Units, sums: Floats) -> Floats:
        return wanted.averages(self.units, self.frames, sums)

    def network(self, grammar: Grammar, units: Units, *, free_speech: bool = True) -> StateNetwork:
        """The grammar's states, with the durations and the choice of pronunciations that were taught."""
        leaving = self.averages(units, self.visits)[:, 0].clip(0.1, 0.9)
        return build_network(grammar, units, leaving, self.spoken(), free_speech=free_speech)

    def spoken(self) -> dict[str, float]:
        """How often each entry was heard."""
        return {entry: float(self.visits[rows[0]]) for entry, rows in self.units.rows.items()}


def is_taught(voice: Voice) -> bool:
    return _PREFIX + "entries" in voice.lessons


def require_taught(voices: Iterable[Voice]) -> list[Voice]:
    """Those of `voices` that can be heard under a grammar."""
    if taught := [voice for voice in voices if is_taught(voice)]:
        return taught
    raise InputError("a grammar needs a voice that was enrolled with --transcripts and --grammar, and none here was")


def lessons_of(voice: Voice) -> Lessons:
    entries = [str(entry) for entry in voice.lessons[_PREFIX + "entries"].ravel()]
    phones = {phone for entry in entries for phone in entry.split()[1:]}
    if PAUSE in entries and phones <= phone_classes().keys():
        blank = Lessons.blank(Units(entries), len(voice.bands[0].means))
        stored = {BANDS_ARRAY: blank.bands, **voice.lessons}
        sums = [stored.get(_PREFIX + name, np.empty(0)) for name in _SUMS]
        fits = all(array.shape == getattr(blank, name).shape for name, array in zip(_SUMS, sums, strict=True))
        if fits and all(array.dtype == np.float32 and np.isfinite(array).all() for array in sums):
            return Lessons(blank.units, *sums)
    raise InputError(f"the lessons of the voice {voice.name!r} are damaged; enrol it again")


def combined(all_lessons: Sequence[Lessons]) -> Lessons:
    """The sum of the lessons, over the entries that any of them heard."""
    heard = {entry for lessons in all_lessons for entry, count in lessons.spoken().items() if count}
    units = Units(sorted(heard | {PAUSE}))
    places = [units.sharing(lessons.units, WORD) for lessons in all_lessons]
    sums = (sum(at @ getattr(lessons, name) for at, lessons in zip(places, all_lessons, strict=True)) for name in _SUMS)
    return Lessons(units, *map(np.asarray, sums))
