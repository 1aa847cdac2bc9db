"""A hop under the default settings, as one compiled call. `hop` is the block diagram."""

import math
from typing import NamedTuple

import numpy as np
from numba import boolean, njit, types

from rtsep.arrays import Complexes, Floats, Indices
from rtsep.kernels import BRIEF, FAST, PART, ROW, SPECTRUM, STACK, TABLE, held
from rtsep.kernels.records import Layout, Record
from rtsep.kernels.scratch import scratch
from rtsep.separation.band import ALL_BINS
from rtsep.separation.compiled_bands import BANDS, SEARCHES, Searches, explain_bands, push_bands
from rtsep.separation.gains import GAIN
from rtsep.separation.hints import VOTES
from rtsep.separation.refiner import layers, refiner
from rtsep.separation.refiner.shape import HINTS, NEIGHBOURS, NOW, SIGNATURE_HINTS
from rtsep.separation.search import CANDIDATES
from rtsep.separation.separator import decide, level, mask
from rtsep.signal.framing import BINS, HOP, SPECTRUM_BINS, WINDOW
from rtsep.signal.front_end import FRAME, FRONT_END, observe
from rtsep.signal.transform import analyse
from rtsep.speakers.tracking import TRACKING, Tracking, track
from rtsep.voiceprint import kernels as voiceprint
from rtsep.voiceprint.shape import DIMENSIONS

SPARE_ROWS = NOW + 1  # beyond the lag: the refiner also hears frames before the one that is due
# `sounded` counts the frames since the room was last quiet, and `searched` those since the seats last changed.
ROW_OF_RING = Layout(
    frame=FRAME, offsets=(2, BINS), observed=(2, BINS), over_noise=(BINS,), vote=float,
    states=np.dtype((np.int32, BANDS * 2 * CANDIDATES)), candidates=int, sounded=int, searched=int,
)  # fmt: skip
# From `band_masks` on, it is what was made of the frame that is due.
MEMORY = Layout(
    newest=(HOP,), samples=(WINDOW,), front_end=FRONT_END, voiceprint=voiceprint.MEMORY, votes=VOTES,
    refiner=refiner.MEMORY, hops=int, searched=int,
    band_masks=(2, ALL_BINS), band_spectra=(2, ALL_BINS), masks=(2, BINS), hints=(HINTS,),
    separated=np.dtype((np.complex64, (2, SPECTRUM_BINS))),
)  # fmt: skip


class Tables(NamedTuple):
    """What never changes. `refiner` holds one record."""

    window: Floats
    of_offset: Complexes
    voiceprint: voiceprint.Bytes
    voiceprint_scales: Floats
    refiner: np.ndarray


class Seating(NamedTuple):
    """The two whom the separator listens for. Each gain is an array of one record."""

    searches: Searches
    signatures: Floats
    first_gain: np.ndarray
    second_gain: np.ndarray


_TABLES = types.NamedTuple((ROW, SPECTRUM, voiceprint.PANELS, TABLE, layers.WEIGHTS.kinds), Tables)
_SEATING = types.NamedTuple((SEARCHES, STACK, GAIN.kinds, GAIN.kinds), Seating)
_PARTS = types.Tuple((MEMORY.kinds, ROW_OF_RING.kinds, _TABLES, TRACKING, _SEATING, _SEATING))
_STATE = held.held_kind(_PARTS)


@njit(_STATE(_PARTS), **BRIEF)
def state_of(parts: tuple[np.ndarray, np.ndarray, Tables, Tracking, Seating, Seating]) -> held.Held:
    """The memory, a ring with SPARE_ROWS more than the lag, the tables, the tracker, and who sits now and sat then."""
    state = held.new(_STATE)
    state.parts = parts
    return state


@njit(**PART)
def _states(row: Record, candidates: int) -> Indices:
    return row.states[: BANDS * 2 * candidates].reshape(BANDS, 2, candidates)


@njit(**PART)
def _search(memory: Record, row: Record, last: Record, seating: Seating, hurried: bool) -> None:
    gains = seating.first_gain[0], seating.second_gain[0]
    row.vote = level(memory.votes, seating.signatures, row.frame, gains, row.offsets, row.observed, row.over_noise)
    row.searched, row.candidates = memory.searched, CANDIDATES // (1 + hurried)
    last_states, states = _states(last, last.candidates * (row.searched > 0)), _states(row, row.candidates)
    push_bands(seating.searches, row.searched, row.observed[:], row.over_noise[:], last_states, states)
    memory.searched += 1


@njit(**PART)
def _decide(memory: Record, due: Record, newest: int, seating: Seating) -> None:
    explained, gains = scratch((2, 4, ALL_BINS), np.float32), (seating.first_gain[0], seating.second_gain[0])
    states = _states(due, due.candidates)
    explain_bands(seating.searches, due.searched, due.observed[:], due.over_noise[:], states, newest, explained)
    made = memory.band_masks, memory.band_spectra, memory.masks, memory.hints[:SIGNATURE_HINTS]
    decide(memory.votes, due.frame, gains, due.vote, explained, due.offsets, *made)


@njit(**PART)
def _refine(memory: Record, ring: np.ndarray, number: int, weights: Record) -> None:
    frame = ring[number % len(ring)].frame
    scale = math.exp(frame.level_nats / 2)
    for place, offset in enumerate(NEIGHBOURS):
        come = number + offset <= memory.hops
        refiner.hear(memory.refiner, place, ring[(number + offset) % len(ring)].frame.spectrum, come / scale)
    evidence = memory.band_masks, memory.band_spectra, frame.noise, memory.hints
    refiner.refine(weights, memory.refiner, scale, *evidence, memory.separated)


@njit(boolean(_STATE, boolean, boolean), **FAST)
def hop(state: held.Held, hurried: bool, refined: bool) -> bool:
    """Takes the memory's `newest` samples into the ring. It allocates nothing.

    Returns whether the frame that is now due has been separated: it is not if the room fell quiet meanwhile.
    """
    memories, ring, tables, tracking, seating, due_seating = state.parts
    memory, lag_hops = memories[0], len(ring) - SPARE_ROWS
    memory.hops += 1
    row, last = ring[memory.hops % len(ring)], ring[(memory.hops - 1) % len(ring)]
    due = ring[(memory.hops - lag_hops) % len(ring)]
    spectrum, vector = scratch((SPECTRUM_BINS,), np.complex64), scratch((DIMENSIONS,), np.float32)

    analyse(memory.samples, memory.newest, tables.window, spectrum)
    observe(memory.front_end, spectrum, tables.of_offset, row.frame)
    row.sounded = 0 if row.frame.quiet else last.sounded + 1
    if row.frame.quiet:
        for k in range(len(last.states)):  # the search goes on from there
            row.states[k] = last.states[k]
        row.candidates = last.candidates
        return False
    counts = voiceprint.hear(memory.voiceprint, tables.voiceprint, tables.voiceprint_scales, row.frame, vector)
    track(tracking, row.frame, vector, counts)
    _search(memory, row, last, seating, hurried)
    if row.sounded <= lag_hops:
        return False
    _decide(memory, due, row.searched if row.searched >= lag_hops else -1, due_seating)
    for number, hint in enumerate(tracking.tracker[0].floor.hints):
        memory.hints[SIGNATURE_HINTS + number] = hint
    if refined:
        _refine(memory, ring, memory.hops - lag_hops, tables.refiner[0])
    else:
        mask(memory.masks, due.frame.spectrum, memory.separated)
    return True
