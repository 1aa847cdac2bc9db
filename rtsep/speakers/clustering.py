"""Finds everyone in a whole recording, and who has the floor at each moment. B counts blocks, K people."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats, Indices
from rtsep.speakers.local_print import COLOUR, VOICE, cosines, units
from rtsep.speakers.networks import Networks, merging_inputs
from rtsep.speakers.people import MAX_PEOPLE

BLOCK_STEPS = 3
_PIECE_BLOCKS, _LEAST_PIECE_BLOCKS = 16, 4
_LEAST_PERSON_STEPS = 50
_PIECES_AT_ONCE = 300  # so that time and memory grow no faster than the recording
_ROUNDS = 3
_MERGING_NATS = -1.5  # the likeliest of many pairs is one person more often than not
# By the cosine of two ripples. Few share a seat, and a voice varies more in a meeting than in training's scenes.
_ONE_SEAT_NATS = (0.7, 0.85), (0.0, 2.0)
# What a change of talker costs, against cosines summed over blocks: in a pause or an overlap, and in mid-speech.
_CHANGE_COSTS = (0.7, 3.0)


class Blocks(NamedTuple):
    """The voiceprint network's steps, taken `BLOCK_STEPS` at a time."""

    vectors: Floats  # (B, SIZE): local prints
    solo: Floats  # (B,): the probability that exactly one person is speaking
    both: Floats  # (B,): and that two are


def floor_holders(blocks: Blocks, networks: Networks) -> Indices | None:
    """(B,) numbers of people, from 0. None if nobody speaks alone."""
    if not (pieces := _pieces(blocks.solo)):
        return None
    sums = np.array([blocks.vectors[piece].sum(axis=0) for piece in pieces])
    steps = np.array([BLOCK_STEPS * (piece.stop - piece.start) for piece in pieces], float)
    people = sums[:0], steps[:0]
    for first in range(0, len(pieces), _PIECES_AT_ONCE):
        more = slice(first, first + _PIECES_AT_ONCE)
        people = _merged(np.concatenate([people[0], sums[more]]), np.append(people[1], steps[more]), networks)
    for _ in range(_ROUNDS):
        kept = (people[1] >= min(_LEAST_PERSON_STEPS, people[1].max())).nonzero()[0][:MAX_PEOPLE]
        holders = _likeliest_holders(blocks, units(people[0][kept]))
        alone = [(holders == person) & (blocks.solo > 0.5) for person in np.unique(holders)]
        sums, steps = (
            np.array([own @ blocks.vectors for own in alone]),
            BLOCK_STEPS * np.sum(alone, axis=1, dtype=float),
        )
        people = _merged(sums, steps, networks)
    return np.unique(holders, return_inverse=True)[1]


def _pieces(solo: Floats) -> list[slice]:
    """Stretches of one voice, short enough that few hold a change of talker."""
    pieces: list[slice] = []
    for (run,) in ndimage.find_objects(ndimage.label(solo > 0.5)[0]) if len(solo) else ():
        length = run.stop - run.start
        edges = np.linspace(run.start, run.stop, -(-length // _PIECE_BLOCKS) + 1).astype(int)
        pieces += map(slice, edges, edges[1:]) if length >= _LEAST_PIECE_BLOCKS else []
    return pieces


def _merged(sums: Floats, steps: Floats, networks: Networks) -> tuple[Floats, Floats]:
    """Joins the likeliest pair for as long as it may well be one person. Those who say most come first."""
    sums, steps, alive = sums.copy(), steps.copy(), np.ones(len(sums), bool)
    scaled = units(sums)

    def ratios_with(one: int) -> Floats:
        alike = cosines(scaled, scaled[one])
        ratios = networks.merging(merging_inputs(alike, steps[one], steps)) + np.interp(alike[:, 1], *_ONE_SEAT_NATS)
        return np.where(alive & (np.arange(len(sums)) != one), ratios, -np.inf)

    table = np.array([ratios_with(one) for one in range(len(sums))])
    while table.max() > _MERGING_NATS:
        kept, gone = divmod(int(table.argmax()), len(sums))
        sums[kept], steps[kept], alive[gone] = sums[kept] + sums[gone], steps[kept] + steps[gone], False
        scaled[kept] = units(sums[kept])
        table[gone] = table[:, gone] = -np.inf
        table[kept] = table[:, kept] = ratios_with(kept)
    order = alive.nonzero()[0][np.argsort(-steps[alive], kind="stable")][:_PIECES_AT_ONCE]
    return sums[order], steps[order]


def _likeliest_holders(blocks: Blocks, prints: Floats) -> Indices:
    """Viterbi over the people, with one cost for any change."""
    prints = prints.copy()
    for part in (VOICE, COLOUR):
        prints[:, part] /= np.average(np.linalg.norm(blocks.vectors[:, part], axis=1), weights=blocks.solo)
    scores, stayed, leaders = np.zeros(len(prints)), np.empty((len(blocks.solo), len(prints)), bool), []
    for number, (vector, solo) in enumerate(zip(blocks.vectors, blocks.solo, strict=True)):
        leaders.append(scores.argmax())
        changed = scores[leaders[-1]] - np.interp(solo, (0, 1), _CHANGE_COSTS)
        stayed[number] = scores >= changed
        scores = np.maximum(scores, changed) + prints @ vector * solo
    holders, holder = np.empty(len(leaders), int), scores.argmax()
    for number in reversed(range(len(leaders))):
        holders[number] = holder
        holder = holder if stayed[number, holder] else leaders[number]
    return holders
