"""The words of several utterances, from the room's whole sound and, where two overlap, from each one's own stream.

The whole sound has no distortion and no cuts, but gives only one talker's words at a time. The engine also takes
noise or laughter for a second talker. So an own stream is used once it shows likely words that the whole sound hid.
"""

import difflib
from collections.abc import Sequence

import numpy as np

from rtsep.events import Word
from rtsep.signal.framing import RATE
from rtsep.text import lane
from rtsep.text.attribution import among, shared_out
from rtsep.text.piece import Piece
from rtsep.text.recogniser import Recogniser
from rtsep.text.spelling import plain_words

_SKIPPED_HOPS = 50  # Whisper may pass over a turn. This much speech with no words is heard again
_BURIED_HOPS = 100
_NEAR_SAMPLES = RATE // 4
_UNMASKED_DOUBT = 0.15  # of a word that the whole sound did not give, though no other word hid it
_Words = dict[Piece, list[Word]]


def words_of(
    wanted: Sequence[Piece], company: Sequence[Piece], recogniser: Recogniser, *, apart: bool = False
) -> list[list[Word]]:
    """For each that is `wanted`. The `company` is heard with them, unless they are to be heard `apart`."""
    pieces = [*wanted, *company]
    one_language = all(piece.shares_language(pieces[0]) for piece in pieces)
    found = (_together if one_language and not apart else _apart)(wanted, pieces, recogniser)
    return [piece.spans.believed(found[piece]) for piece in wanted]


def _together(wanted: Sequence[Piece], pieces: Sequence[Piece], recogniser: Recogniser) -> _Words:
    whole = lane.runs([each.room for each in pieces], adding=False)
    heard = lane.words_of(whole, pieces[0].language, recogniser, separated=False)
    heard = [word for word in heard if any(piece.spans.hold(word) for piece in pieces)]
    doubted = [each for each in wanted if any(map(each.overlaps, pieces)) or (pieces[1:] and _skipped(each, heard))]
    apart = _apart(doubted, pieces, recogniser)
    hidden = [piece for piece, words in apart.items() if _news(words, heard) > 0]
    parted = {piece: words for piece, words in apart.items() if piece in hidden or any(map(piece.overlaps, hidden))}
    taken, found = [word for words in parted.values() for word in words], {}
    for piece, share in zip(pieces, shared_out(heard, pieces, apart), strict=True):
        own = parted.get(piece, [])
        share = [word for word in share if among(word, own) or not among(word, taken)]
        clear = [word for word in share if among(word, own) or not _under_another(word, piece, pieces)]
        found[piece] = _mended(own, clear) if own else share
    return found


def _apart(wanted: Sequence[Piece], pieces: Sequence[Piece], recogniser: Recogniser) -> _Words:
    """Those that do not overlap share a lane. In a long lane of buried speech, Whisper passes over whole sentences."""
    lanes: list[list[Piece]] = [[] for _ in wanted]
    buried = [each for each in wanted if _is_buried(each, pieces)]
    for piece in wanted:
        if piece not in buried:
            next(own for own in lanes if all(map(piece.goes_with, own))).append(piece)
    found = {}
    for own in [*filter(None, lanes), *([each] for each in buried)]:
        heard = lane.words_of(lane.runs([each.own for each in own], adding=True), own[0].language, recogniser)
        for piece, words in zip(own, shared_out(heard, own, {}), strict=True):
            if not words and len(own) > 1 and len(piece.active) > _SKIPPED_HOPS:
                words = lane.words_of([piece.own], piece.language, recogniser)
            found[piece] = [word for word in words if piece.spans.hold(word)]
    return {piece: _without_leaks(piece, found, pieces) for piece in found}


def _is_buried(piece: Piece, pieces: Sequence[Piece]) -> bool:
    shared_hops = sum(piece.shared_hops(each) for each in pieces if each is not piece)
    return shared_hops > max(_BURIED_HOPS, len(piece.active) / 2)


def _under_another(word: Word, piece: Piece, pieces: Sequence[Piece]) -> bool:
    others = (each.active for each in pieces if each is not piece)
    return any(((word.start_sample < active) & (active < word.end_sample)).any() for active in others)


def _without_leaks(piece: Piece, found: _Words, pieces: Sequence[Piece]) -> list[Word]:
    """A word that is in two streams stays in the one that is surer of its words, or that has a final already."""
    surer = [each for each in found if _worth(found[each]) > _worth(found[piece]) and each.overlaps(piece)]
    theirs = [word for each in pieces for word in each.written or (found[each] if each in surer else ())]
    return [word for word in found[piece] if not among(word, theirs)]


def _skipped(piece: Piece, heard: Sequence[Word]) -> bool:
    bare = np.ones(len(piece.active), bool)
    for word in heard:
        bare &= (piece.active < word.start_sample - _NEAR_SAMPLES) | (piece.active > word.end_sample + _NEAR_SAMPLES)
    return bool(bare.sum() > _SKIPPED_HOPS)


def _news(words: Sequence[Word], heard: Sequence[Word]) -> float:
    new = [word for word in words if not among(word, heard)]
    unmasked = sum(all(abs(word.end_sample - each.end_sample) > 2 * _NEAR_SAMPLES for each in heard) for word in new)
    return _worth(new) - _UNMASKED_DOUBT * unmasked


def _mended(own: list[Word], share: list[Word]) -> list[Word]:
    """Where the two passes differ, the surer stands."""
    one, other = ([" ".join(plain_words(word.word)) for word in words] for words in (own, share))
    mended: list[Word] = []
    for kind, a, a_end, b, b_end in difflib.SequenceMatcher(None, one, other, autojunk=False).get_opcodes():
        mended += own[a:a_end] if kind == "equal" else max(own[a:a_end], share[b:b_end], key=_worth)
    return mended


def _worth(words: Sequence[Word]) -> float:
    """Half of how many more are right than wrong."""
    return sum(word.confidence - 0.5 for word in words)
