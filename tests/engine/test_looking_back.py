"""The diariser, as it runs beside a stream."""

import gc
import sys
import threading
import weakref

import numpy as np
import pytest

from rtsep import Audio, Engine
from rtsep.audio.audiofile import read_audio
from rtsep.diarisation import diariser, segmentation
from rtsep.diarisation.diariser import Diarisation, Diariser
from rtsep.engine import telling
from rtsep.events import MAX_PEOPLE, Turn
from rtsep.signal.framing import HOP, RATE
from rtsep.speakers.local_print import SIZE
from rtsep.speakers.slot import FoundPerson
from rtsep.transcript.turn_log import TurnLog
from tests.listening import who_spoke
from tests.spoken import MAN, WOMAN, spoken


def logged(engine):
    log = TurnLog()
    engine.listener = log.push
    return log


def seconds_by_name(log, start_seconds=0, end_seconds=sys.maxsize // RATE):
    said = {}
    for person, start, end in log.between(start_seconds * RATE, end_seconds * RATE):
        said[log.names[person]] = said.get(log.names[person], 0) + (end - start) / RATE
    return said


def test_a_live_engine_goes_on_while_its_diariser_is_stuck(monkeypatch):
    gate, decide = threading.Event(), Diariser.decide
    monkeypatch.setattr(Diariser, "decide", lambda *given: gate.wait(60) and decide(*given))
    log = logged(engine := Engine({}, live=True))
    hops = [event for event in engine.push(spoken(WOMAN)[: 4 * RATE]) if isinstance(event, Audio)]
    assert hops[-1].start_sample > 4 * RATE - engine.latency_samples - HOP
    assert log.known_sample == 0
    gate.set()
    engine.flush()
    assert log.known_sample == 4 * RATE
    assert seconds_by_name(log) == {"guest-1": pytest.approx(3.4, abs=0.3)}


@pytest.mark.parametrize("whole", [False, True])
def test_silence_costs_no_run_of_the_model_and_the_words_before_it_keep_their_turn(whole, monkeypatch):
    starts, add = [], segmentation.Segmenter._add_window

    def noted(self, first_frame, voices, counts):
        starts.append((first_frame + len(voices)) * segmentation.FRAME_SAMPLES / RATE)
        add(self, first_frame, voices, counts)

    monkeypatch.setattr(segmentation.Segmenter, "_add_window", noted)
    samples = np.random.default_rng(0).normal(0, 1e-4, 50 * RATE)
    samples[2 * RATE : 5 * RATE] += spoken(WOMAN)[: 3 * RATE]
    samples[35 * RATE : 38 * RATE] += spoken(WOMAN)[RATE * 7 // 2 : RATE * 13 // 2]
    turns = who_spoke(samples, whole=whole)
    assert all(1.9 < at < 7.5 or 34.9 < at < 40.5 for at in starts)
    assert [name for *_, name in turns] == ["guest-1"] * 2
    assert [each[:2] for each in turns] == [pytest.approx(span, abs=0.3) for span in ((2, 5), (35, 38))]


@pytest.mark.parametrize("skipped_seconds", [2, 3600])
def test_turns_keep_their_true_times_and_their_people_after_lost_input(skipped_seconds):
    log = logged(engine := Engine({}))
    engine.push(spoken(WOMAN)[: 3 * RATE + RATE // 2])
    engine.skip(skipped_seconds * RATE + RATE // 2)
    engine.push(np.r_[spoken(MAN)[: 4 * RATE], spoken(WOMAN)[5 * RATE : 7 * RATE]])
    engine.flush()
    assert seconds_by_name(log, 0, 4) == {"guest-1": pytest.approx(3.3, abs=0.4)}
    assert not log.between(RATE * 15 // 4, (skipped_seconds + 4) * RATE - RATE // 4)
    assert seconds_by_name(log, 4) == pytest.approx({"guest-2": 4, "guest-1": 2}, abs=0.5)


def test_old_pieces_are_folded_but_their_turns_stand_and_their_people_are_known_again(monkeypatch):
    monkeypatch.setattr(diariser, "_REMEMBERED_PIECES", 3)
    monkeypatch.setattr(diariser, "_LOOSE_PIECES", 5)
    log = logged(engine := Engine({}))
    engine.push(np.r_[spoken(WOMAN)[: 4 * RATE], spoken(MAN)[: 10 * RATE], spoken(WOMAN)[5 * RATE : 8 * RATE]])
    own = engine._stream._looking_back._diariser
    engine.flush()
    assert len(own._older) == 2 and len(own._settled) <= 7
    assert seconds_by_name(log) == pytest.approx({"guest-1": 6.2, "guest-2": 8.6}, abs=0.5)


def answer(numbers, merged=None):
    prints = {number: np.random.default_rng(number).normal(size=SIZE).astype(np.float32) for number in numbers}
    people = {number: FoundPerson(3, own, np.zeros(0, np.float32), {}, []) for number, own in prints.items()}
    return Diarisation(people, merged or {}, [Turn(number, number, number + 1) for number in numbers], set(), 0, RATE)


def test_people_who_come_and_are_merged_for_ever_take_no_more_room(monkeypatch):
    monkeypatch.setattr(telling, "_MOST_MERGED", 5)
    log, slots = logged(engine := Engine({})), weakref.WeakSet()
    for number in range(1, 50):
        engine._stream.adopt(answer([0, number], {number - 1: 0} if number > 1 else {}))
        slots |= engine._stream.people.heard
    engine.push(np.zeros(HOP))
    gc.collect()
    assert len(slots) == 2 + 5
    assert set(log.names.values()) == {"guest-1", "guest-50"}


def test_a_guest_who_was_merged_by_mistake_has_their_number_back():
    stream = Engine({})._stream
    for found in answer([0, 1]), answer([0], {1: 0}), answer([0, 2]), answer([0, 2, 1]):
        stream.adopt(found)
    assert [stream.names.known_as(slot) for slot in stream.people.heard] == ["guest-1", "guest-3", "guest-2"]


def test_a_full_room_forgets_whoever_has_been_silent_longest_unless_a_user_named_them():
    stream = (engine := Engine({}))._stream
    stream.adopt(answer(range(MAX_PEOPLE)))
    slots = list(stream.people.heard)
    for number, slot in enumerate(slots):
        slot.spoken_samples.append(number or 1000)
    engine.rename("guest-2", "bea")
    stream.adopt(answer(range(MAX_PEOPLE + 1)))
    assert stream.people.heard[:-1] == [*slots[:2], *slots[3:]]
    assert stream.names.known_as(stream.people.heard[-1]) == f"guest-{MAX_PEOPLE + 1}"


@pytest.mark.parametrize("whole", [False, True])
def test_sneezes_use_up_no_guest_number(corpus, whole):
    sneezes = read_audio(corpus / "noise/training/person-sneeze.opus")[15 * RATE : 20 * RATE]
    sneezes *= 0.05 / sneezes.std()
    samples = np.r_[sneezes, spoken(WOMAN)[: 4 * RATE], sneezes, spoken(MAN)[: 4 * RATE]]
    turns = who_spoke(samples, whole=whole)
    assert {name for *_, name in turns} == {"guest-1", "guest-2"}
    assert [name for at in (6, 16) for start, end, name in turns if start < at < end] == ["guest-1", "guest-2"]
