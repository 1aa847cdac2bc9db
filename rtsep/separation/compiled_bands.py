"""All three bands under the exact max model and acoustic dynamics, with no Python between the stages."""

from typing import Any

import numpy as np
from numba import njit, types

from rtsep.arrays import Floats, Indices
from rtsep.kernels import INNER, PART, STACK, TABLE
from rtsep.separation.band import kappa
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import NOISE_SCALE
from rtsep.separation.max_model import explain, noise_ratios, score
from rtsep.separation.search import (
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

BANDS = len(BAND_WIDTHS)
_KAPPAS = tuple(np.float32(kappa(slice(0, width))) for width in BAND_WIDTHS)
_UNHEARD = 2e-3  # of the best pair's weight: lighter ones go on in the search, but hardly change a mask
# For each band: both talkers' tables, the search's frames, both sketches, both transitions, and what is expected.
SEARCHES = types.UniTuple(types.Tuple((STACK, STACK, FRAMES, SKETCH, SKETCH, TABLE, TABLE, TABLE)), BANDS)
Searches = tuple[tuple[Any, ...], ...]


@njit(**PART)
def _scaled(table: Floats, width: int, factor: float) -> Floats:
    """Its first columns."""
    made = np.empty((len(table), width), np.float32)
    for row in range(len(table)):
        for column in range(width):
            made[row, column] = table[row, column] * np.float32(factor)
    return made


@njit(**INNER)
def push_bands(
    searches: Searches, number: int, observed: Floats, over_noise: Floats, last_states: Indices, states: Indices
) -> None:
    """Ranks, scores and searches. Fills `states` (BANDS, 2, C). Frames are numbered from the start of the search."""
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


@njit(**INNER)
def explain_bands(
    searches: Searches, number: int, observed: Floats, over_noise: Floats, states: Indices, newest: int,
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


def new_searches(voices: tuple[Voice, Voice], lag_hops: int) -> Searches:
    return tuple(
        (a.table, b.table, empty_frames(lag_hops), a.sketch, b.sketch, a.transitions, b.transitions,
         np.log([a.prior, b.prior]))
        for a, b in zip(*(map(Hmm.of, voice.bands) for voice in voices), strict=True)
    )  # fmt: skip
