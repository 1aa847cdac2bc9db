"""All three bands under the exact max model and acoustic dynamics, with no Python between the stages."""

from typing import Any, NamedTuple

import numpy as np
from numba import int32, njit, types, void

from rtsep.arrays import Floats, Indices
from rtsep.kernels import FAST, PART, ROW, STACK, TABLE
from rtsep.separation.band import ALL_BINS, kappa
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import NOISE_SCALE
from rtsep.separation.max_model import explain, noise_ratios, score
from rtsep.separation.search import (
    CANDIDATES,
    FRAMES,
    NEGLIGIBLE,
    SURVIVORS,
    empty_frames,
    heaviest_pairs,
    max_marginals,
    step,
)
from rtsep.separation.sketch import SKETCH, shortlists
from rtsep.voices.voice import BAND_WIDTHS, Voice

_BANDS = len(BAND_WIDTHS)
_KAPPAS = tuple(np.float32(kappa(slice(0, width))) for width in BAND_WIDTHS)
_UNHEARD = 2e-3  # of the best pair's weight: lighter ones go on in the search, but hardly change a mask
_STATES = int32[:, :, ::1]
# For each band: both talkers' tables, the search's frames, both sketches, both transitions, and what is expected.
_SEARCHES = types.UniTuple(types.Tuple((STACK, STACK, FRAMES, SKETCH, SKETCH, TABLE, TABLE, TABLE)), _BANDS)
_Searches = tuple[tuple[Any, ...], ...]


class _Scored(NamedTuple):
    searches: _Searches
    number: int
    observed: Floats
    over_noise: Floats
    states: Indices  # (bands, 2, C)


@njit(**PART)
def _scaled(table: Floats, width: int, factor: float) -> Floats:
    """Its first columns."""
    made = np.empty((len(table), width), np.float32)
    for row in range(len(table)):
        for column in range(width):
            made[row, column] = table[row, column] * np.float32(factor)
    return made


@njit(void(_SEARCHES, types.intp, TABLE, ROW, _STATES, _STATES), **FAST)
def _push(
    searches: _Searches, number: int, observed: Floats, over_noise: Floats, last_states: Indices, states: Indices
) -> None:
    """Ranks, scores and searches. Fills `states`."""
    count = states.shape[2]
    for band, (a, b, frames, sketch_a, sketch_b, moves_a, moves_b, expected) in enumerate(searches):
        width = BAND_WIDTHS[band]
        own, noise = _scaled(observed, width, 1.0), noise_ratios(over_noise[:width], NOISE_SCALE)
        chosen = shortlists(own, sketch_a, sketch_b, noise, _scaled(expected, len(a), 1 / _KAPPAS[band]), count)
        scores = _scaled(score(own, a, b, chosen, noise), count, float(_KAPPAS[band]))
        step(frames, number, moves_a, moves_b, last_states[band], chosen, scores, expected, NEGLIGIBLE)
        for talker in range(2):
            for place in range(count):
                states[band, talker, place] = chosen[talker, place]


@njit(void(_SEARCHES, types.intp, TABLE, ROW, _STATES, types.intp, STACK), **FAST)
def _explain(
    searches: _Searches, number: int, observed: Floats, over_noise: Floats, states: Indices, newest: int,
    explained: Floats,
) -> None:  # fmt: skip
    """`newest` is negative if the voices have changed since, so that the search did not go on."""
    start = 0
    for band, (a, b, frames, _, _, _, _, _) in enumerate(searches):
        width, chosen = BAND_WIDTHS[band], states[band]
        own, noise = _scaled(observed, width, 1.0), noise_ratios(over_noise[:width], NOISE_SCALE)
        if newest < 0:
            scores = _scaled(score(own, a, b, chosen, noise), chosen.shape[1], float(_KAPPAS[band]))
            rows, columns, weights = heaviest_pairs(scores, SURVIVORS)
        else:
            rows, columns, weights = max_marginals(frames, newest, number, _UNHEARD)
        made = explain(own, a, b, chosen, noise, rows, columns, weights)
        for talker in range(2):
            for kind in range(4):
                for f in range(width):
                    explained[talker, kind, np.uintp(start + f)] = made[talker, kind, f]
        start += width


class CompiledBands:
    """The `Bands` of the default settings."""

    def __init__(self, lag_hops: int) -> None:
        self._lag_hops = lag_hops

    def seat(self, voices: tuple[Voice, Voice]) -> None:
        self._searches = tuple(
            (a.table, b.table, empty_frames(self._lag_hops), a.sketch, b.sketch, a.transitions, b.transitions,
             np.log([a.prior, b.prior]))
            for a, b in zip(*(map(Hmm.of, voice.bands) for voice in voices), strict=True)
        )  # fmt: skip
        self._newest, self._states = -1, np.zeros((_BANDS, 2, 0), np.int32)

    def push(self, observed: Floats, over_noise: Floats, hurried: bool) -> _Scored:
        self._newest += 1
        last_states, self._states = self._states, np.empty((_BANDS, 2, CANDIDATES // (1 + hurried)), np.int32)
        _push(self._searches, self._newest, observed, over_noise, last_states, self._states)
        return _Scored(self._searches, self._newest, observed, over_noise, self._states)

    def explain(self, due: _Scored) -> Floats:
        explained = np.empty((2, 4, ALL_BINS), np.float32)
        _explain(*due, self._newest if due.searches is self._searches else -1, explained)
        return explained
