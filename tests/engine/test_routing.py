"""In an overlap among several people, the separator's two outputs go to whoever is likely to be speaking."""

import numpy as np
import pytest

from bench.quality.three import readers_at_once
from rtsep import enroll
from rtsep.engine.ring import Row
from rtsep.engine.routing import Router, claims_on_seats
from rtsep.signal.framing import SPECTRUM_BINS
from rtsep.speakers.slot import Floor, Slot
from tests.listening import gain_db, heard, level_db, streams
from training.data import acoustics, rooms
from training.data.corpus import librispeech

ANN, BOB, CAT, DAN = (Slot(number, steps=100) for number in range(4))


def test_someone_with_no_seat_takes_the_output_of_whoever_is_not_speaking():
    claims = claims_on_seats((ANN, BOB), {ANN: 1.0, BOB: 0.25, CAT: 0.75})
    assert np.array([claims[each] for each in (ANN, BOB, CAT)]) == pytest.approx(
        np.array([[1, 0], [0, 0.25], [0, 0.75]]), abs=1e-4
    )


def test_someone_who_has_not_been_heard_gets_nothing_on_a_doubt():
    assert claims_on_seats((ANN, BOB), {ANN: 1.0, Slot(9, "eve"): 0.9}) == {ANN: [1, 0], BOB: [0, 1]}


@pytest.mark.parametrize("seed", range(20))
def test_each_output_is_given_out_exactly_once(seed):
    chances = np.random.default_rng(seed).choice([0, 0.2, 0.7, 1], 4).tolist()
    parts = np.array(list(claims_on_seats((ANN, BOB), dict(zip((ANN, BOB, CAT, DAN), chances, strict=True))).values()))
    assert parts.sum(axis=0) == pytest.approx([1, 1]) and parts.min() > -1e-9


def test_when_a_third_voice_joins_the_two_loudest_stay_clear_and_no_sound_is_lost(corpus):
    people, rng = librispeech(corpus / "librispeech", ["2300", "1580", "5105"]), np.random.default_rng(0)
    voices = {each.name: enroll(each.name, each.enrolment_audio(30)) for each in people}
    scene = readers_at_once(people, acoustics.simulated_room(rng), rooms.at_level(rooms.noise(16000, rng), -55))
    scene.parts[people[2].name][:] /= 2
    found, last = streams(heard(voices, list(voices), scene.mixture), len(scene.mixture)), slice(-15 * 16000, None)
    mixture = scene.mixture[last]
    assert min(gain_db(found[each.name][last], scene.parts[each.name][last], mixture) for each in people[:2]) > 1.5
    assert level_db(sum(found.values())[last] - mixture, mixture) < -20


@pytest.mark.parametrize(("steps", "keeps_the_words"), [(0, True), (100, False)])
def test_the_separator_cannot_give_a_newcomers_lone_words_to_a_guest_whom_it_knows(steps, keeps_the_words):
    talker, spectrum = Slot(9, steps=steps), np.ones(SPECTRUM_BINS, np.complex64)
    due, floor = Row(0, None, spectrum, False, (talker, ANN), None), Floor(talker, ANN, 0.9, True, False)
    routed = Router(whole=True).route(due, np.stack([0 * spectrum, spectrum]), floor, 0.0)
    assert [slot for slot, _, active in routed if active] == [talker if keeps_the_words else ANN]
