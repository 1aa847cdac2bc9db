"""Real people, whom no network was trained on, in a simulated room."""

import numpy as np
import pytest

from bench.quality import table
from rtsep import Engine, enroll
from tests.listening import gain_db, heard, streams
from training.data import acoustics, rooms
from training.data.corpus import librispeech


@pytest.fixture(scope="module")
def people(corpus):
    return librispeech(corpus / "librispeech", ["2300", "1580", "5105"])


@pytest.fixture(scope="module")
def known(people):
    return {person.name: enroll(person.name, person.enrolment_audio(30)) for person in people}


@pytest.fixture
def scene(people, monkeypatch):
    monkeypatch.setattr(table, "SECONDS", 45)
    rng = np.random.default_rng(1)  # all three get a turn
    return table.talk(people, acoustics.simulated_room(rng), rooms.noise(16000, rng), rng)


def percent_right(found, names):
    return 100 * sum(counts[names[name]] for name, counts in found.items()) / sum(c.total() for c in found.values())


def test_enrolled_people_are_named(scene, known):
    assert percent_right(table.destinations(scene, Engine(known)), {name: name for name in known}) > 85


def test_guests_are_told_apart_and_nothing_is_lost(scene):
    found = table.destinations(scene, Engine({}))
    assert percent_right(found, table.best_guests(found)) > 85
    assert percent_right(found, dict.fromkeys(found, "")) < 1


def test_two_who_talk_at_once_are_parted(people, known):
    rng, pair = np.random.default_rng(0), people[:2]
    dry = [rooms.at_level(person.unheard[0].samples(), -28) for person in pair]
    parts = [
        np.convolve(np.resize(x, 128000), seat)[:128000]
        for x, seat in zip(dry, acoustics.simulated_room(rng), strict=False)
    ]
    found = streams(heard(known, [person.name for person in pair], sum(parts)), 128000)
    assert np.mean([gain_db(found[each.name], part, sum(parts)) for each, part in zip(pair, parts, strict=True)]) > 3
