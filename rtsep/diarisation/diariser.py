"""The one authority on people. It hears a stream in batches, and may change its mind about all that it remembers."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.diarisation.babble import Count, recounted
from rtsep.diarisation.clustering import cluster
from rtsep.diarisation.embedding import Piece, embedded
from rtsep.diarisation.numbering import renumber
from rtsep.diarisation.segmentation import WINDOW_SAMPLES, Segmenter, Stretch, Window, last_window
from rtsep.events import NOBODY, Turn
from rtsep.signal.framing import RATE
from rtsep.speakers.learner import MOST_HOPS
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import FoundPerson, summed_fits
from rtsep.threads import in_order
from rtsep.voiceprint.shape import STEP_SECONDS

if TYPE_CHECKING:
    from rtsep.voiceprint.speaker_model import SpeakerModel

# Of a live stream: about a quarter of an hour of talk can still change hands, and the last minutes are clustered anew.
_REMEMBERED_PIECES, _LOOSE_PIECES = 600, 100
_RECENT_PIECES, _NAMING_PIECES = 6, 40
_INTRODUCING_SAMPLES, _INTRODUCING_SHARE = 4 * RATE, 0.4
_Embedding = Callable[[], Piece]


class Batch(NamedTuple):
    start_sample: int
    samples: Floats
    observations: Sequence[Observation]
    last: bool
    counts: Sequence[Count] = ()  # in a recording, those of the whole window that it ends


_Segmented = tuple[Batch, int, Floats, Window | None]  # with the first sample and the sound that it ends


class Diarisation(NamedTuple):
    """`turns` are all that began from `start_sample` on. `merged` says who each vanished person proved to be."""

    people: dict[int, FoundPerson]
    merged: dict[int, int]
    turns: list[Turn]
    crowded: set[Turn]  # those in a long overlap, where nobody is heard alone
    start_sample: int
    end_sample: int


class Diariser:
    """People are numbered in order of appearance, and keep their numbers. For one thread at a time."""

    def __init__(self, model: "SpeakerModel | None", most_people: int) -> None:
        self._model, self._most_people, self._segmenter = model, most_people, Segmenter()
        self._first_sample, self._samples = 0, np.zeros(0, np.float32)
        self._observations: list[Observation] = []
        self._older: list[Piece] = []
        self._settled: list[Piece] = []
        self._unsettled: list[Piece] = []
        self._unembedded: list[Stretch] | None = None  # the unsettled ones, which a whole recording never needs
        self._before: list[tuple[Piece, int | None]] = []
        self._pinned: set[int] = set()
        self._numbers, self._remembered_sample = itertools.count(), 0

    def hear(self, start_sample: int, samples: Floats, observations: Sequence[Observation], *, last: bool) -> None:
        """Takes the sound since the last call, which is best a second ago. What was left out counts as silence."""
        self.hear_all([Batch(start_sample, samples, observations, last)], threads=0)

    def hear_all(self, batches: Iterable[Batch], threads: int) -> None:
        """As `hear` would one by one, but with the two models' work on that many `threads`."""
        segmented = in_order(_segmenting(batches, self._first_sample, self._samples), threads, 2 * threads)
        with closing(segmented):
            embedding = (job for each in segmented for job in self._advance(*each))
            self._settled += map(self._inheriting, in_order(embedding, threads, 2 * threads))

    def introduce(self, spoken_samples: Sequence[int]) -> int | None:
        """A user has named whoever spoke in the steps that began there. Returns their new number, if it was speech."""
        if not spoken_samples:
            return None
        latest = np.array([each for each in spoken_samples if each > spoken_samples[-1] - _INTRODUCING_SAMPLES])
        own = [
            piece for piece in self._pieces() if piece.stretch and _share(latest, piece.stretch) > _INTRODUCING_SHARE
        ]
        number = next(self._numbers) if own else None
        for piece in own:
            piece.person, piece.is_anchor = number, True
        return number

    def decide(self, pinned: Collection[int] = (), fewest: int = 1, *, whole: bool = False) -> Diarisation:
        """Those who are `pinned` keep what they had said until they were, and are never merged with each other.

        Only a `whole` recording is clustered from nothing.
        """
        self._fold(0 if whole else len(self._settled) - _REMEMBERED_PIECES)
        pieces = self._pieces()
        self._before = [(piece, piece.person) for piece in pieces]
        self._anchor(pinned)
        merged: dict[int, int] = {}
        if pieces:
            before = np.array([NOBODY if piece.person is None else piece.person for piece in pieces])
            held = np.array([piece.is_anchor for piece in pieces])
            held[: 0 if whole else max(len(pieces) - _LOOSE_PIECES, len(self._older))] = True
            recent = self._recent_count()

            def labelled(apart: Collection[int]) -> Indices:
                for person in set(apart) - set(before[held]):
                    held[before == person] = True
                return cluster(pieces, before, np.where(held, before, NOBODY), apart, fewest, self._most_people, recent)

            labels = labelled(pinned)
            if swallowed := _swallowed(pieces, before, labels, pinned):
                labels = labelled(pinned := {*pinned, *swallowed})
            merged = renumber(pieces, labels, pinned, self._numbers)
        turns = {
            Turn(NOBODY if piece.person is None else piece.person, own.start_sample, own.end_sample): own.crowded
            for piece in pieces
            if (own := piece.stretch)
        }
        ordered, crowded = sorted(turns, key=lambda turn: turn.start_sample), set(filter(turns.get, turns))
        return Diarisation(_people(pieces), merged, ordered, crowded, self._remembered_sample, self._end_sample)

    def retract(self) -> None:
        """Takes back the last `decide`, if nothing has been heard since."""
        for piece, person in self._before:
            piece.person = person

    def forget(self, person: int) -> None:
        self._settle()  # or their last words would be found again
        self._keep_turns([piece for piece in self._settled if piece.person == person])
        for pieces in (self._older, self._settled):
            pieces[:] = [piece for piece in pieces if piece.person != person]
        self._before = [(piece, was) for piece, was in self._before if piece.person != person]
        self._observations = []

    @property
    def _end_sample(self) -> int:
        return self._first_sample + len(self._samples)

    def _advance(self, batch: Batch, first_sample: int, sound: Floats, window: Window | None) -> Iterator[_Embedding]:
        """For each stretch that has now settled."""
        if batch.start_sample - self._end_sample > WINDOW_SAMPLES:  # no later window reaches back to what came before
            yield from self._segment(None, last=True)
        self._first_sample, self._samples = first_sample, sound
        kept = [each for each in self._observations if each.start_sample >= first_sample]
        self._observations = [*kept, *batch.observations]
        if len(batch.samples) or batch.last:
            yield from self._segment(window, last=batch.last)

    def _segment(self, window: Window | None, *, last: bool) -> list[_Embedding]:
        settled, self._unembedded = self._segmenter.push(window, last=last)
        return [self._embedding(stretch) for stretch in settled]

    def _settle(self) -> None:
        self._settled += [self._inheriting(embed()) for embed in self._segment(None, last=True)]

    def _pieces(self) -> list[Piece]:
        if self._unembedded is not None:
            self._unsettled = [self._inheriting(self._embedding(each)()) for each in self._unembedded]
            self._unembedded = None
        return [*self._older, *self._settled, *self._unsettled]

    def _embedding(self, stretch: Stretch) -> _Embedding:
        start, end = (max(at - self._first_sample, 0) for at in (stretch.start_sample, stretch.end_sample))
        return partial(embedded, stretch, self._observations, self._samples[start:end], self._model)

    def _inheriting(self, piece: Piece) -> Piece:
        """It is whose the unsettled piece was that it takes the place of."""
        for earlier in self._unsettled:
            if earlier.stretch and piece.stretch and earlier.stretch.meets(piece.stretch):
                piece.person, piece.former, piece.is_anchor = earlier.person, earlier.former, earlier.is_anchor
        return piece

    def _recent_count(self) -> int:
        """How many of the last pieces may be left to nobody. None that has settled as someone's, who might vanish."""
        if not self._unsettled:
            return 0
        unowned = itertools.takewhile(lambda piece: piece.person is None, reversed(self._settled))
        return min(len(self._unsettled) + len(list(unowned)), _RECENT_PIECES)

    def _anchor(self, pinned: Collection[int]) -> None:
        """Their later speech stays loose: some of it may be the first words of someone who is still to be found."""
        for piece in (*self._settled, *self._unsettled):
            piece.is_anchor &= piece.person in pinned
        for person in set(pinned) - self._pinned:
            settled, unsettled = (
                [each for each in own if each.person == person] for own in (self._settled, self._unsettled)
            )
            for piece in settled or unsettled:
                piece.is_anchor = True
        self._pinned = set(pinned)

    def _fold(self, count: int) -> None:
        """The oldest pieces leave only their sums."""
        folded, self._settled = self._settled[: max(count, 0)], self._settled[max(count, 0) :]
        self._older = [
            _older(person, own) if own[1:] or own[0].stretch else own[0]
            for person, own in _by_person([*self._older, *folded]).items()
        ]
        self._keep_turns(folded)

    def _keep_turns(self, pieces: Sequence[Piece]) -> None:
        """Those pieces are about to go, and what was last said of them must stand."""
        starts = [piece.stretch.start_sample + 1 for piece in pieces if piece.stretch]
        self._remembered_sample = max([self._remembered_sample, *starts])


def _segmenting(batches: Iterable[Batch], first_sample: int, sound: Floats) -> Iterator[Callable[[], _Segmented]]:
    def segmented(batch: Batch, first_sample: int, sound: Floats) -> _Segmented:
        window = last_window(first_sample, sound) if len(batch.samples) else None
        return batch, first_sample, sound, recounted(window, batch.counts) if window and batch.counts else window

    for batch in batches:
        silence = np.zeros(min(batch.start_sample - first_sample - len(sound), WINDOW_SAMPLES), np.float32)
        sound = np.concatenate([sound[-WINDOW_SAMPLES:], silence, batch.samples])
        first_sample = batch.start_sample + len(batch.samples) - len(sound)
        yield partial(segmented, batch, first_sample, sound)


def _share(step_samples: np.ndarray, stretch: Stretch) -> float:
    """How much of it the steps that begin there cover."""
    within = (stretch.start_sample <= step_samples) & (step_samples < stretch.end_sample)
    return float(within.sum()) * STEP_SECONDS * RATE / (stretch.end_sample - stretch.start_sample)


def _swallowed(pieces: Sequence[Piece], before: Indices, labels: Indices, pinned: Collection[int]) -> list[int]:
    """Those who would take the name of someone who has said less, as a little speech is apt to join a great deal."""
    seconds = np.array([piece.seconds for piece in pieces])
    said = {person: seconds[before == person].sum() for person in set(before.tolist()) - {NOBODY}}
    return [
        person
        for person in said.keys() - pinned
        for named in pinned
        if said.get(named, 0) < said[person] < 2 * seconds[(before == person) & (labels == named)].sum()
    ]


def _by_person(pieces: Sequence[Piece]) -> dict[int, list[Piece]]:
    grouped: dict[int, list[Piece]] = {}
    for piece in pieces:
        if piece.person is not None:
            grouped.setdefault(piece.person, []).append(piece)
    return grouped


def _older(person: int, pieces: list[Piece]) -> Piece:
    seconds, local_print, embedding, fits, spectra = _summed(pieces)
    return Piece(None, seconds, local_print, embedding, np.concatenate([pieces[0].spectra[:0], *spectra]), fits, person)


def _people(pieces: Sequence[Piece]) -> dict[int, FoundPerson]:
    return {person: _summed(own) for person, own in _by_person(pieces).items()}


def _summed(pieces: list[Piece]) -> FoundPerson:
    """Spectra that are more than a voice needs are let go."""
    spectra: list[Floats] = []
    hops = 0
    for piece in reversed(pieces):
        if hops + len(piece.spectra) > MOST_HOPS:
            piece.spectra = piece.spectra[len(piece.spectra) + hops - MOST_HOPS :].copy()
        hops += len(piece.spectra)
        spectra += [piece.spectra] * bool(len(piece.spectra))
    local_print, embedding = (
        np.sum([getattr(each, part) for each in pieces], 0) for part in ("local_print", "embedding")
    )
    fits = summed_fits(piece.fits for piece in pieces[-_NAMING_PIECES:])
    return FoundPerson(sum(piece.seconds for piece in pieces), local_print, embedding, fits, spectra[::-1])
