"""A user says who is who."""

import numpy as np
import pytest

from rtsep import Audio, Engine, InputError, Settings
from rtsep.signal.framing import RATE
from tests.spoken import MAN, WOMAN, enrolled, spoken

TURN = 8 * RATE


def turn(engine, talker, number):
    """Plays one turn, and returns the name of the stream that got most of it."""
    powers = {}
    for event in engine.push(spoken(talker)[number * TURN :][:TURN]):
        if isinstance(event, Audio):
            powers[event.talker] = powers.get(event.talker, 0) + np.square(event.samples).sum()
    return max(powers, key=powers.get)


@pytest.fixture
def engine():
    engine = Engine({})
    assert [turn(engine, WOMAN, 0), turn(engine, MAN, 0)] == ["guest-1", "guest-2"]
    return engine


def test_a_guests_voice_is_known_to_another_engine(engine):
    voices = {"carla": engine.heard_voice("guest-1", "carla")(), "dan": engine.heard_voice("guest-2", "dan")()}
    later = Engine(voices)
    assert [turn(later, MAN, 2), turn(later, WOMAN, 2)] == ["dan", "carla"]


def test_a_name_holds_before_and_after_its_voice_is_offered_until_it_is_undone(engine):
    voice = engine.heard_voice("guest-1", "carla")()
    undo = engine.rename("guest-1", "carla")
    assert turn(engine, WOMAN, 1) == "carla"
    engine.offer({"carla": voice})
    assert [turn(engine, MAN, 1), turn(engine, WOMAN, 2)] == ["guest-2", "carla"]
    undo()
    assert turn(engine, WOMAN, 3) == "guest-1"


def test_two_people_can_be_given_one_name_and_parted_again(engine):
    engine.rename("guest-1", "carla")
    undo = engine.rename("guest-2", "carla")
    assert [turn(engine, WOMAN, 1), turn(engine, MAN, 1)] == ["carla", "carla"]
    undo()
    assert [turn(engine, WOMAN, 2), turn(engine, MAN, 2)] == ["carla", "guest-2"]


def test_what_a_user_says_overrides_the_voice():
    engine = Engine({"ann": enrolled(WOMAN)}, [], Settings(guests=True))
    assert turn(engine, WOMAN, 0) == "ann"
    engine.rename("ann", "bea")
    assert turn(engine, WOMAN, 1) == "bea"


def test_someone_who_was_forgotten_is_a_new_guest(engine):
    engine.rename("guest-1", "carla")
    engine.forget("carla")
    with pytest.raises(InputError, match="nobody called carla"):
        engine.heard_voice("carla", "carla")
    assert turn(engine, WOMAN, 1) == "guest-3"


def test_too_little_speech_makes_no_voice():
    engine = Engine({})
    engine.push(spoken(WOMAN)[: 4 * RATE])
    with pytest.raises(InputError, match="needs at least 4 s"):
        engine.heard_voice("guest-1", "carla")


def test_a_sibling_has_heard_nobody(engine):
    assert turn(engine.sibling(), MAN, 1) == "guest-1"
