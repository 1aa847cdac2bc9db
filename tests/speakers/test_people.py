import numpy as np
import pytest

from rtsep.speakers.enrolled import Enrolled
from rtsep.speakers.local_print import COLOUR, SIZE, VOICE
from rtsep.speakers.networks import shipped_networks
from rtsep.speakers.people import Roster, name_evidence, name_posterior
from rtsep.speakers.slot import FoundPerson, Slot
from rtsep.voiceprint.shape import STEP_SECONDS
from rtsep.voices.voiceprints import voiceprint_of


def sound(seed, voice=None, likeness=1.0):
    local_print = np.random.default_rng(seed).normal(size=SIZE).astype(np.float32)
    local_print[VOICE] /= np.linalg.norm(local_print[VOICE])
    if voice:
        local_print[VOICE] = likeness * voiceprint_of(voice) + (1 - likeness**2) ** 0.5 * local_print[VOICE]
    local_print[COLOUR] /= 8
    return local_print


def heard(people, slot, local_print, steps=300):
    slot.local_print, slot.steps = local_print * steps, steps
    people.admit(slot)
    people.name(slot, slot)
    return slot


def likeness_for(voice, nats):
    """At which a `sound` is so much likelier the voice's than a stranger's. That depends on the voiceprint network."""
    enrolled, likenesses = Enrolled({"": voice}), np.linspace(0, 1, 21)
    slots = (Slot(0, steps=300, local_print=sound(0, voice, likeness)) for likeness in likenesses)
    return np.interp(nats, [shipped_networks().naming(name_evidence(slot, enrolled))[0] for slot in slots], likenesses)


@pytest.fixture
def people(voices):
    return Roster(Enrolled(voices), shipped_networks())


def test_a_newcomer_who_proves_to_be_enrolled_takes_that_name(people, voices):
    assert heard(people, people.newcomer, sound(0, voices["mid"])) is people.named["mid"]


def test_a_stranger_is_less_likely_among_enrolled_people_than_among_strangers(voices):
    contexts = [Slot(0, "low", steps=300)], [Slot(0, "low", steps=30)], [], [Slot(0, steps=300)]
    among_known, after_a_word, alone, among_strangers = (
        name_posterior(np.full(len(voices), 2.0), Enrolled(voices), context)[-1] for context in contexts
    )
    assert among_known < after_a_word == alone < among_strangers


def test_a_stranger_who_was_taken_for_someone_loses_the_name(people):
    assert heard(people, people.named["mid"], sound(0)).name is None
    assert not people.named["mid"].steps


def test_a_name_goes_to_whoever_fits_it_better_and_never_to_two(voices):
    people = Roster(Enrolled({"low": voices["low"]}), shipped_networks())
    double = heard(people, people.named["low"], sound(0, voices["low"], 0.8), steps=600)
    assert double.name == "low"
    owner = heard(people, people.newcomer, sound(1, voices["low"]), steps=600)
    people.name(double, double)
    assert (double.name, owner.name) == (None, "low")


def test_on_a_call_the_first_to_speak_keeps_the_name_unless_another_fits_it_clearly_better(voices):

    def names(*nats):
        first_likeness, later_likeness = likeness_for(voices["low"], nats)
        people = Roster(Enrolled({"low": voices["low"]}, ("low",), call=True), shipped_networks())
        first = heard(people, people.named["low"], sound(0, voices["low"], first_likeness))
        later = heard(people, people.newcomer, sound(0, voices["low"], later_likeness))
        people.name(first, first)
        return first.name, later.name

    assert names(-0.4, -0.1) == ("low", None)
    assert names(-5.6, -6.6) == ("low", None)
    assert names(-0.4, 1.3) == (None, "low")
    assert names(-5.6, 5) == (None, "low")


def test_a_calls_owner_is_in_doubt_if_another_fits_as_well_and_is_as_near(voices):

    def doubt(*likenesses, louder_nats=0):
        people = Roster(Enrolled({"low": voices["low"]}, ("low",), call=True), shipped_networks())
        for later, (slot, likeness) in enumerate(zip((people.named["low"], people.newcomer), likenesses, strict=False)):
            slot.gain["level"] = 1, -louder_nats * later
            heard(people, slot, sound(0, voices["low"], likeness))
        return people.owner_doubt()

    assert doubt(0.9) == doubt(0.9, 0.2) == 0
    assert doubt(likeness_for(voices["low"], -5.6)) == doubt(0.5, 0.5) == 1 > doubt(0.5, 0.5, louder_nats=2)


def person(local_print, seconds=9):
    return FoundPerson(seconds, local_print * seconds / STEP_SECONDS, np.zeros(0, np.float32), {}, [])


def test_someone_whom_the_diariser_merges_leaves_what_a_user_said_of_them_to_the_other(people):
    people.follow({0: person(sound(0)), 1: person(sound(1))}, {})
    first, second = people.heard
    second.told = "bea"
    people.follow({0: person(sound(0), 18)}, {1: 0})
    assert (people.heard, second.current, first.told, first.steps) == ([first], first, "bea", 600)


@pytest.mark.parametrize("was_known", [True, False])
def test_someone_who_is_found_goes_on_in_the_slot_that_the_tracker_last_gave_them(people, voices, was_known):
    slots = people.newcomer, people.named["mid"]
    slots[0].spoken_samples.append(5)
    slots[1].spoken_samples.append(9 if was_known else 1)
    people.follow({0: person(sound(0, voices["mid"]))}, {})
    assert people.heard == [slots[was_known]] == [people.named["mid"]]


def test_a_speaker_model_outweighs_the_voiceprint_in_naming(voices):
    enrolled = Enrolled(voices)
    enrolled.embeddings = np.eye(len(voices), 4, dtype=np.float32)
    people, own = Roster(enrolled, shipped_networks()), enrolled.embeddings[enrolled.rows["mid"]]
    double = person(sound(0, voices["low"], 0.7))._replace(embedding=np.float32([0, 0, 0, 1]))
    people.follow({0: double, 1: person(sound(1))._replace(embedding=own)}, {})
    assert [slot.name for slot in people.heard] == [None, "mid"]


@pytest.mark.parametrize(
    ("ratios", "seconds", "names"),
    [
        ([[9, -9, -9], [-9, -2, -3], [-9, -2, -5]], 9, ["low", "high", "mid"]),
        ([[9, -9, -9], [-9, -2, -9], [-9, -9, -5]], 9, ["low", "mid", None]),
        ([[9, -9, -9], [-9, -2, -9], [-9, -9, -2]], 2, ["low", None, None]),
        ([[9, -9, -9], [-9, -2, -9]], 9, ["low", None]),
    ],
    ids=["the best pairing", "not the hopeless", "not from a few words", "not if someone is missing"],
)
def test_the_names_that_are_left_go_to_the_people_who_are_left(voices, monkeypatch, ratios, seconds, names):
    people = Roster(
        Enrolled({name: voices[name] for name in ("low", "mid", "high")}, expected=True), shipped_networks()
    )
    monkeypatch.setattr(people, "_ratios", lambda slot: slot.local_print[:3].copy())
    people.follow(
        {n: person(np.resize(own, SIZE) / seconds * STEP_SECONDS, seconds) for n, own in enumerate(ratios)}, {}
    )
    assert [slot.name for slot in people.found.values()][1:] == [None] * (len(ratios) - 1)
    people.name_the_rest()
    assert [slot.name for slot in people.found.values()] == names
