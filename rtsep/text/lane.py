"""Utterances that follow one another, joined into one sound: Whisper errs far less when it hears their neighbours."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats, Indices
from rtsep.events import Word
from rtsep.signal.framing import HOP, RATE
from rtsep.text.recogniser import Passage, Recogniser

LONGEST_SAMPLES = 28 * RATE
_PAUSE_SAMPLES = RATE // 5  # the most that is put between two pieces, which bring silent edges of their own
_SENTENCE_ENDS = tuple(".?!\u3002\uff1f\uff01")
_SHARED_HOPS = 16  # more speech at once than this needs two lanes


class Piece(NamedTuple):
    passage: Passage
    active: Indices  # the first samples of the hops in which its talker spoke

    @property
    def samples(self) -> Floats:
        return self.passage.samples[self.passage.start_sample - self.passage.first_sample :]

    def ending(self, sample_count: int) -> "Piece":
        start_sample = self.passage.start_sample + max(len(self.samples) - sample_count, 0)
        return self._replace(passage=replace(self.passage, start_sample=start_sample))

    def goes_with(self, other: "Piece") -> bool:
        own, theirs = self.passage.language, other.passage.language
        one_language = own is theirs or (own.is_settled and theirs.is_settled and own.code == theirs.code)
        return one_language and len(np.intersect1d(self.active, other.active)) <= _SHARED_HOPS


def shifts(pieces: Sequence[Piece]) -> tuple[list[int], int]:
    """What to add to each piece's times to get the lane's, and the lane's length. Pieces come in order of start."""
    found, end_sample, shift = [], pieces[0].passage.start_sample, -pieces[0].passage.start_sample
    for piece in pieces:
        shift -= max(piece.passage.start_sample - end_sample - _PAUSE_SAMPLES, 0)
        end_sample = max(end_sample, piece.passage.start_sample + len(piece.samples))
        found.append(shift)
    return found, end_sample + shift


def words_of(pieces: Sequence[Piece], recogniser: Recogniser) -> list[list[Word]]:
    """One pass over all the pieces. Each word goes to the one that was speaking then."""
    moves, length = shifts(pieces)
    sound, gain, end = np.zeros(length, np.float32), 1.0, 0
    for piece, shift in zip(pieces, moves, strict=True):
        start = piece.passage.start_sample + shift
        if start >= end:  # pieces that touch may hold the two halves of one word, so they keep one gain
            gain = 1 / (float(piece.samples.std()) + 1e-12)
        sound[start : start + len(piece.samples)] += gain * piece.samples
        end = max(end, start + len(piece.samples))
    words = recogniser.final_words(Passage(sound, 0, 0, pieces[0].passage.language), hurried=False)
    spoken = [piece.active + shift + HOP // 2 for piece, shift in zip(pieces, moves, strict=True)]
    shared: list[list[Word]] = [[] for _ in pieces]
    for word, owner in zip(words, _by_sentence(words, [_nearest(word, spoken) for word in words]), strict=True):
        shared[owner].append(_within(word, pieces[owner], moves[owner]))
    return shared


def _nearest(word: Word, spoken: Sequence[Indices]) -> int:
    moments = np.linspace(word.start_sample, word.end_sample, 5)[1:, None]
    return int(np.argmin([np.abs(own - moments).min(axis=1).sum() for own in spoken]))


def _by_sentence(words: Sequence[Word], owners: list[int]) -> list[int]:
    """Word times are rough, so a sentence's first or last word is not left alone in another utterance."""
    ends = [n + 1 for n, word in enumerate(words) if word.word.endswith(_SENTENCE_ENDS)]
    for first, end in itertools.pairwise([0, *ends, len(words)]):
        if end - first > 2:
            if first and owners[first] == owners[first - 1]:
                owners[first] = owners[first + 1]
            if end < len(words) and owners[end - 1] == owners[end]:
                owners[end - 1] = owners[end - 2]
    return owners


def _within(word: Word, piece: Piece, shift: int) -> Word:
    first, end = piece.passage.start_sample, piece.passage.start_sample + len(piece.samples)
    start_sample = min(max(word.start_sample - shift, first), end - 1)
    return replace(word, start_sample=start_sample, end_sample=min(max(word.end_sample - shift, start_sample + 1), end))
