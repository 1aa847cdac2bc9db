import itertools

import numpy as np
import pytest

from rtsep.speakers import clustering
from rtsep.speakers.clustering import Blocks
from rtsep.speakers.foreseen import turns_of
from rtsep.speakers.local_print import COLOUR, SIZE, VOICE, cosines, units
from rtsep.speakers.networks import shipped_networks


def test_the_holders_are_the_best_path_by_brute_force():
    rng = np.random.default_rng(0)
    prints, solo = units(rng.normal(size=(3, SIZE))), rng.uniform(0.3, 1, 7)
    vectors = units(prints[[0, 0, 0, 1, 2, 2, 2]] + rng.normal(0, 0.02, (7, SIZE)))
    gains = cosines(vectors[:, None], prints).sum(axis=2) * solo[:, None]
    costs = np.interp(solo, (0, 1), clustering._CHANGE_COSTS)[1:]
    best = max(
        itertools.product(range(3), repeat=7), key=lambda p: gains[range(7), p].sum() - costs @ (np.diff(p) != 0)
    )
    assert len(set(best)) > 1
    assert tuple(clustering._likeliest_holders(Blocks(vectors, solo, 0 * solo), prints)) == best


@pytest.mark.parametrize("turns", [6, 400])
def test_everyone_is_found_however_long_the_recording(turns):
    rng = np.random.default_rng(0)
    whose, people = np.repeat(np.arange(turns) % 3, 25), rng.normal(size=(3, SIZE))
    solo = np.tile(np.arange(25) > 2, turns).astype(float)
    holders = clustering.floor_holders(
        Blocks(people[whose] + rng.normal(size=(len(whose), SIZE)), solo, 0 * solo), shipped_networks()
    )
    assert len(set(holders)) == len(set(zip(holders[solo > 0], whose[solo > 0], strict=True))) == 3


def test_without_solo_speech_nobody_is_found():
    assert clustering.floor_holders(Blocks(np.zeros((0, SIZE)), *np.zeros((2, 0))), shipped_networks()) is None


def test_the_other_side_of_the_nearest_change_is_the_partner_and_cuts_in_only_across_an_overlap():
    holders, both = np.repeat([0, 1, 2], 40), np.zeros(120)
    both[[*range(10, 14), *range(35, 45)]] = 1
    turns = turns_of(holders, both)
    assert list(turns.partners) == [1] * 40 + [0] * 20 + [2] * 20 + [1] * 40
    assert list(np.flatnonzero(turns.cutting_in)) == list(range(31, 49))
    assert not turns_of(0 * holders, both).cutting_in.any()


@pytest.mark.parametrize(("voice_cosine", "ripple_cosine", "count"), [(0.65, 0.9, 1), (0.65, 0.3, 2), (0.3, 0.9, 2)])
def test_two_similar_voices_are_one_person_only_if_they_come_from_one_seat(voice_cosine, ripple_cosine, count):
    prints = np.zeros((2, SIZE))
    for part, cosine in ((VOICE, voice_cosine), (COLOUR, ripple_cosine)):
        prints[:, part][:, :2] = (1, 0), (cosine, (1 - cosine**2) ** 0.5)
    assert len(clustering._merged(prints, np.full(2, 600.0), shipped_networks())[0]) == count
