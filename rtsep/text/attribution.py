"""Whose each word is. The engine has to say at once, but a sentence shows where a turn can end."""

from collections.abc import Mapping, Sequence

import numpy as np

from rtsep.arrays import Floats
from rtsep.events import Word
from rtsep.signal.framing import HOP, RATE
from rtsep.text.piece import Piece
from rtsep.text.spelling import plain_words

_SENTENCE_ENDS, _CLAUSE_ENDS = tuple(".?!\u3002\uff1f\uff01"), tuple(",;:\u3001\uff0c")
# Costs are in seconds of speech given to someone whom the engine did not hear then.
_AFTER_SENTENCE, _AFTER_CLAUSE, _AFTER_WORD = 0.03, 1.2, 2.4  # for a change of talker
_PAUSE_SECONDS = 2.0  # after one this long, a turn may end anywhere
_NEAR_SAMPLES, _FAR_SAMPLES = RATE // 4, 3 * RATE
_WORD_SECONDS = 0.15, 0.5
_BACKING = 0.5  # for each second of a word that was heard in their own stream too
_RULED_OUT = 1e3


def among(word: Word, others: Sequence[Word]) -> bool:
    """Whether another pass heard it too."""
    near = (other for other in others if abs(word.end_sample - other.end_sample) < RATE // 2)
    return any(plain_words(word.word) == plain_words(other.word) for other in near)


def shared_out(words: Sequence[Word], pieces: Sequence[Piece], known: Mapping[Piece, list[Word]]) -> list[list[Word]]:
    """By Viterbi over the pieces. `known` has the words that were heard in each one's own stream."""
    shares: list[list[Word]] = [[] for _ in pieces]
    if not words:
        return shares
    costs = np.column_stack([_costs(words, piece, known.get(piece, ())) for piece in pieces])
    others = np.array([[a.talker != b.talker for b in pieces] for a in pieces])
    punctuated = any(word.word.endswith(_SENTENCE_ENDS + _CLAUSE_ENDS) for word in words)  # Whisper may write none
    totals, sources = costs[0], []
    for before, word, own in zip(words, words[1:], costs[1:], strict=False):
        paths = totals + others * (_change_cost(before, word) if punctuated else _AFTER_SENTENCE)
        sources.append(paths.argmin(axis=1))
        totals = paths.min(axis=1) + own
    owner = int(totals.argmin())
    for word, source in zip(reversed(words), [*reversed(sources), None], strict=True):
        shares[owner].insert(0, word)
        owner = owner if source is None else int(source[owner])
    return shares


def _change_cost(before: Word, word: Word) -> float:
    if before.word.endswith(_SENTENCE_ENDS):
        return _AFTER_SENTENCE
    paused = (word.start_sample - before.end_sample) / RATE / _PAUSE_SECONDS
    return max((_AFTER_CLAUSE if before.word.endswith(_CLAUSE_ENDS) else _AFTER_WORD) * (1 - paused), _AFTER_SENTENCE)


def _costs(words: Sequence[Word], piece: Piece, known: Sequence[Word]) -> Floats:
    edges = np.array([(word.start_sample, word.end_sample) for word in words])
    moments = np.linspace(edges[:, 0], edges[:, 1], 5)[1:, :, None]  # starts are timed early
    distances = np.abs(piece.active + HOP // 2 - moments).min(axis=2)
    away = np.minimum(distances / _NEAR_SAMPLES, 1) + np.square(distances / _FAR_SAMPLES)
    backed = np.array([among(word, piece.written or known) for word in words])
    costs = np.clip(np.diff(edges)[:, 0] / RATE, *_WORD_SECONDS) * (away.mean(axis=0) - _BACKING * backed)
    if piece.written is None:
        return costs
    # What is in a final is theirs, and nothing after it can be.
    last_sample = piece.written[-1].end_sample if piece.written else -1
    return costs + _RULED_OUT * np.where(backed, -1, edges[:, 0] >= last_sample)
