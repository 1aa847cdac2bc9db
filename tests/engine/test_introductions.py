"""A user says who is who."""

import threading

import numpy as np
import pytest

from rtsep import Audio, Engine, InputError, Settings
from rtsep.diarisation import diariser
from rtsep.diarisation.diariser import Diariser
from rtsep.signal.framing import HOP, RATE
from tests.spoken import MAN, WOMAN, enrolled, spoken

TURN = 8 * RATE


def turn(engine, talker, number, samples=TURN):
    """Plays one turn, and returns the name of the stream that got most of it."""
    powers = {}
    for event in engine.push(spoken(talker)[number * TURN :][:samples]):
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


@pytest.mark.parametrize("pause_seconds", [0, 2])
def test_a_name_given_after_one_second_is_that_persons_and_not_the_next_ones(pause_seconds):
    engine = Engine({})
    assert turn(engine, WOMAN, 0, RATE) == "guest-1"
    engine.push(np.zeros(pause_seconds * RATE))
    undo = engine.rename("guest-1", "carla")
    engine.push(np.zeros(RATE // 2))
    assert [turn(engine, MAN, 0, 5 * RATE), turn(engine, WOMAN, 1, 5 * RATE)] == ["guest-2", "carla"]
    undo()
    assert turn(engine, WOMAN, 2, 2 * RATE) == "guest-1"


def test_someone_who_is_taken_for_an_enrolled_person_can_be_named_in_their_first_words():
    engine = Engine({"ann": enrolled(WOMAN)}, [], Settings(guests=True))
    assert turn(engine, WOMAN, 0, RATE * 6 // 5) == "ann"
    undo = engine.rename("ann", "bea")
    assert [turn(engine, WOMAN, 1, RATE), turn(engine, WOMAN, 2, 3 * RATE)] == ["bea", "bea"]
    undo()
    assert turn(engine, WOMAN, 3, 2 * RATE) == "ann"


def test_a_name_for_a_sound_that_was_no_speech_is_not_kept_for_the_next_person(monkeypatch):
    monkeypatch.setattr(Diariser, "introduce", lambda *_: None)
    engine = Engine({})
    turn(engine, WOMAN, 0, RATE // 2)
    engine.rename("guest-1", "carla")
    engine.push(np.zeros(11 * RATE))
    assert turn(engine, MAN, 0, 3 * RATE).startswith("guest-")


def test_two_whom_a_user_has_named_are_not_merged_even_by_an_answer_that_was_on_its_way(engine, monkeypatch):
    asked, cluster = threading.Event(), diariser.cluster

    def as_few_as_may_be(pieces, before, start, pinned, fewest, most, *rest):
        asked.set()
        return cluster(pieces, before, start, pinned, fewest, 1, *rest)

    engine._stream._looking_back._background.finish()
    monkeypatch.setattr(diariser, "cluster", as_few_as_may_be)
    hops = iter(spoken(MAN)[TURN : TURN + 200 * HOP].reshape(-1, HOP))
    while not engine._stream._looking_back._background.job_count:
        engine.push(next(hops))
    assert asked.wait(60)
    engine.rename("guest-1", "carla")
    engine.rename("guest-2", "dan")
    assert [turn(engine, MAN, 2, 2 * RATE), turn(engine, WOMAN, 1, 3 * RATE)] == ["dan", "carla"]


def test_someone_who_says_little_at_a_time_is_found_beside_a_named_person():
    engine = Engine({})
    turn(engine, WOMAN, 0, 4 * RATE)
    engine.rename("guest-1", "carla")
    for number in range(3):
        turn(engine, MAN, number, RATE * 3 // 2)
        turn(engine, WOMAN, number + 1, 3 * RATE)
    assert turn(engine, MAN, 3, RATE).startswith("guest-")
    assert [slot.told for slot in engine._stream.people.heard] == ["carla", None]


def test_too_little_speech_makes_no_voice():
    engine = Engine({})
    engine.push(spoken(WOMAN)[: 4 * RATE])
    with pytest.raises(InputError, match="needs at least 4 s"):
        engine.heard_voice("guest-1", "carla")


def test_a_sibling_has_heard_nobody(engine):
    assert turn(engine.sibling(), MAN, 1) == "guest-1"
