import numpy as np
import pytest

from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import COLOUR, SIZE, VOICE, units
from rtsep.speakers.networks import shipped_networks
from rtsep.speakers.people import People, credit
from rtsep.speakers.stretches import STRETCH_STEPS, Stretches

ANN, BOB = units(np.random.default_rng(0).normal(size=(2, SIZE)).astype(np.float32))


def taken_for_one(*turns, told=None):
    """Each turn is 300 steps of a local print, and all go to one slot."""
    people, rng = People(Enrolled({}), shipped_networks()), np.random.default_rng(1)
    people.admit(slot := people.newcomer, ())
    slot.told = told
    for local_print in np.repeat(turns, 300, axis=0):
        credit(slot, local_print + rng.normal(0, 0.1, SIZE).astype(np.float32), {"others": -50})
        if people.part(slot):
            break
    return people.heard


def test_two_voices_from_two_seats_are_parted_and_whoever_said_more_keeps_the_slot():
    first, second = taken_for_one(ANN, BOB)
    assert first.number < second.number
    assert min(units(first.local_print) @ ANN, units(second.local_print) @ BOB) > 1.9
    assert min(first.steps, second.steps) >= 200


@pytest.mark.parametrize("kept", [VOICE, COLOUR])
def test_someone_who_changes_only_their_seat_or_their_voice_stays_one(kept):
    changed = BOB.copy()
    changed[kept] = ANN[kept]
    assert len(taken_for_one(ANN, changed, ANN, changed)) == 1


def test_someone_whom_a_user_has_named_stays_one():
    assert len(taken_for_one(ANN, BOB, told="ann")) == 1


def test_hours_of_speech_are_kept_in_a_few_stretches_that_each_have_one_voice():
    stretches, total, rng = Stretches(), np.zeros(SIZE, np.float32), np.random.default_rng(0)
    for number in range(1, 501):
        total = total + (BOB if number % 5 == 2 else ANN) + rng.normal(0, 0.05, SIZE).astype(np.float32)
        stretches = stretches.grown_to(total, number * STRETCH_STEPS)
    assert len(stretches.steps) == 24
    assert stretches.prints.sum(axis=0) == pytest.approx(total, abs=0.01)
    assert [half.steps.sum() / STRETCH_STEPS for half in stretches.halves()] == [400, 100]
