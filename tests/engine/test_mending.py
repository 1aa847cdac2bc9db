"""A recording's overlaps are parted again, with hindsight."""

import numpy as np
import pytest

from bench.quality.three import readers_at_once
from bench.scenes import in_room, overlapped
from rtsep import Engine, Settings, enroll
from rtsep.diarisation.diariser import Diarisation
from rtsep.engine.hindsight import HindsightEngine
from rtsep.engine.mending import parting
from rtsep.engine.mending.overlaps import OverlapFinder
from rtsep.engine.mending.stream import LONGEST_HOPS
from rtsep.events import NOBODY, Turn
from rtsep.signal.framing import HOP, RATE
from tests.listening import gain_db, heard, level_db, plainly, streams
from tests.synthetic import speech
from training.data import acoustics
from training.data.corpus import librispeech


def whole(voices, talkers, samples, blocks=1, cores=1):
    engine = HindsightEngine(voices, talkers, Settings(), lambda: [samples], cores=cores)
    return [event for block in np.array_split(samples, blocks) for event in engine.push(block)] + engine.flush()


def overlaps(*turns, tracked=(), every=32):
    """The diariser's turns are short. The tracker is sure of the `tracked` ones, three hops late."""
    short = [Turn(who, at * HOP, min(at + 90, end) * HOP) for who, start, end in turns for at in range(start, end, 90)]
    finder, found = OverlapFinder(LONGEST_HOPS), []
    finder.found = Diarisation({}, {}, sorted(short, key=lambda turn: turn.start_sample), set(), 0, 0)
    for hop in range(2100):
        finder.push(hop, {who: 1.0 for who, start, end in tracked if start <= hop - 3 < end})
        found += [] if hop % every else finder.take(hop - 60)
    return found + finder.take(2100)


def test_only_overlaps_are_mended_and_a_third_must_say_enough_to_count():
    first, second = overlaps(
        (0, 0, 300), (1, 100, 150), (2, 155, 165), (1, 280, 500), (2, 290, 400), (NOBODY, 290, 400)
    )
    assert (first[:2], first.people()) == ((90, 175), [0, 1])
    assert (second[:2], second.people()) == ((270, 410), [1, 2, 0])
    assert first.speaking([1, 0], 99, 101).tolist() == [[-1, 1], [1, 1]]
    assert overlaps((0, 0, 300), (1, 300, 400)) == overlaps() == []


def test_the_tracker_adds_an_overlap_that_the_diariser_missed_and_says_better_who_is_in_one():
    missed, mistaken = overlaps((0, 0, 900), (1, 500, 600), tracked=[(0, 0, 900), (2, 100, 160), (3, 500, 600)])
    assert (missed[:2], missed.people()) == ((90, 170), [0, 2])
    assert (mistaken[:2], mistaken.people()) == ((490, 610), [0, 3])


@pytest.mark.parametrize("seed", range(3))
def test_overlaps_do_not_depend_on_how_often_they_are_looked_for(seed):
    starts, rng = range(0, 1900, 100), np.random.default_rng(seed)
    turns = [(int(rng.integers(4)), at, at + int(rng.integers(20, 200))) for at in starts]
    often, seldom = (overlaps(*turns[::2], tracked=turns, every=every) for every in (7, 32))
    assert [(*each[:2], each.people()) for each in often] == [(*each[:2], each.people()) for each in seldom] != []


def test_a_long_overlap_is_cut_into_stretches_that_leave_no_gap():
    parts = overlaps((0, 0, 2000), (1, 100, 1900))
    assert [part.first_hop for part in parts] == [90, *(part.end_hop for part in parts[:-1])]
    assert parts[-1].end_hop == 1910
    assert max(part.end_hop - part.first_hop for part in parts) <= LONGEST_HOPS


def test_coupling_recovers_three_shares_from_their_pairs():
    shares = np.random.default_rng(0).dirichlet(np.ones(3), (5, 7)).transpose(0, 2, 1)
    pairs = [2j * shares[:, pair] / shares[:, pair].sum(axis=1, keepdims=True) for pair in ([0, 1], [0, 2], [1, 2])]
    assert parting.coupled(pairs) == pytest.approx(2j * shares, abs=1e-5)


def test_two_readers_are_parted_better_than_live(corpus):
    readers = librispeech(corpus / "librispeech", ["1089", "5105"])
    voices = {each.name: enroll(each.name, each.enrolment_audio(30)) for each in readers}
    scenes = [in_room(overlapped(*readers, rng, 20), rng) for rng in map(np.random.default_rng, range(3))]

    def mean_gain_db(scene, hear):
        found = streams(hear(voices, list(voices), scene.mixture), len(scene.mixture))
        return np.mean([gain_db(found[name], part, scene.mixture) for name, part in scene.parts.items()])

    mended_db, live_db = (np.mean([mean_gain_db(scene, hear) for scene in scenes]) for hear in (whole, heard))
    assert mended_db > live_db + 0.3 > 3


def test_two_named_talkers_come_out_the_same_whatever_the_blocks_and_cores(voices):
    parts = {name: speech(name, 22, seed=3) for name in ("low", "mid")}
    mixture = sum(parts.values())
    events = whole(voices, list(parts), mixture)
    found = streams(events, len(mixture))
    assert min(gain_db(found[name], part, mixture) for name, part in parts.items()) > 9
    assert plainly(events) == plainly(whole(voices, list(parts), mixture, blocks=37, cores=2))


def test_someone_alone_keeps_the_microphones_sound(voices):
    alone = speech("low", 12, seed=4)
    found = streams(whole(voices, ["low", "high"], alone), len(alone))
    assert level_db(found["low"] - alone, alone) < -25
    assert level_db(found["high"], alone) < -30


@pytest.mark.parametrize("samples", [1, HOP, RATE, LONGEST_HOPS * HOP])
def test_a_recording_of_any_length_comes_out_whole(voices, samples):
    mixture = (speech("low", 10, seed=5) + speech("high", 10, seed=5))[:samples]
    hops = [event for event in whole(voices, ["low", "high"], mixture) if getattr(event, "talker", "") == "low"]
    assert [hop.start_sample for hop in hops] == list(range(0, samples, HOP))
    assert sum(len(hop.samples) for hop in hops) == samples


@pytest.mark.parametrize("mid_gain", [1, 0.4, 0])
def test_three_named_talkers_are_all_parted_and_one_who_is_silent_gets_nothing(voices, monkeypatch, mid_gain):
    turns = [Turn(person, start * RATE, (start + 1) * RATE) for start in range(9) for person in (0, 1)]
    crowded = Diarisation({}, {}, turns, set(turns), 0, 9 * RATE)
    monkeypatch.setattr("rtsep.engine.hindsight._diarised", lambda *_: (crowded, False))  # buzzes are not speech to it
    gains = {"low": 1, "mid": mid_gain, "high": 1}
    parts = {name: gain * speech(name, 9, seed=6) for name, gain in gains.items() if gain}
    mixture = sum(parts.values())
    found = streams(whole(voices, ["low", "mid", "high"], mixture), len(mixture))
    assert min(gain_db(found[name], part, mixture) for name, part in parts.items()) > 4
    assert mid_gain or level_db(found["mid"], mixture) < -30


def test_three_guests_who_all_talk_at_once_are_not_told_that_one_is_silent(corpus, monkeypatch):
    readers, told = librispeech(corpus / "librispeech", ["1089", "1580", "4446"]), []
    scene = readers_at_once(readers, acoustics.simulated_room(np.random.default_rng(0)), np.zeros(1, np.float32))
    monkeypatch.setattr("rtsep.engine.mending.mender.parted", lambda *job: told.append(job[3]) or parting.parted(*job))
    found, late = streams(whole({}, [], scene.mixture), len(scene.mixture)).values(), slice(-15 * RATE, None)
    assert sum(len(turns) for turns in told if turns.shape[1] == 3 and not turns.any()) >= LONGEST_HOPS
    for part in scene.parts.values():
        assert max(gain_db(own[late], part[late], scene.mixture[late]) for own in found) > 4


def mended_late(engine, *blocks):
    """The live streams, the same with what was mended laid over them, and the latter itself. A number is a gap."""
    engine.mend_late((mended := []).append)
    events = [event for each in blocks for event in (engine.skip if isinstance(each, int) else engine.push)(each)]
    events += engine.flush()
    live, late = streams(events, engine.samples_in), streams(events, engine.samples_in)
    for start_sample, own in mended:
        for name, samples in own.items():
            late[name][start_sample : start_sample + len(samples)] = samples
    return live, late, mended


def test_a_live_streams_overlaps_are_mended_later_and_are_then_better(corpus):
    readers = librispeech(corpus / "librispeech", ["1089", "5105"])
    voices = {each.name: enroll(each.name, each.enrolment_audio(30)) for each in readers}
    scenes = [in_room(overlapped(*readers, rng, 20), rng) for rng in map(np.random.default_rng, range(3))]

    def live_and_late_db(scene):
        both = mended_late(Engine(voices, list(voices)), scene.mixture)[:2]
        return [[gain_db(found[name], part, scene.mixture) for name, part in scene.parts.items()] for found in both]

    live_db, late_db = np.mean([live_and_late_db(scene) for scene in scenes], axis=(0, 2))
    assert late_db > live_db + 0.3


def test_late_mending_keeps_its_place_across_a_gap_and_loses_no_sound(voices):
    parts = {name: np.pad(speech(name, 4, seed=3), (RATE, 4 * RATE)) for name in ("low", "mid")}
    piece, gap = sum(parts.values()), 400 * HOP
    live, late, mended = mended_late(Engine(voices, list(parts)), piece, gap, piece)
    assert {each.start_sample > len(piece) + gap for each in mended} == {False, True}
    for name, part in parts.items():
        assert gain_db(late[name][-len(piece) :], part, piece) > 9
        assert -40 < level_db(late[name] - live[name], live[name]) < -6
    assert level_db(sum(late.values())[: len(piece)] - piece, piece) < -20


def test_nothing_is_mended_late_for_someone_alone_or_under_settings_that_the_network_never_learned(voices):
    alone = speech("low", 6, seed=4)
    assert not mended_late(Engine(voices, ["low", "high"]), alone)[2]
    quick = Engine(voices, ["low", "high"], Settings(low_latency=True))
    assert not mended_late(quick, alone + speech("high", 6, seed=4))[2]


def test_one_reader_is_parted_from_a_stranger_better_than_live(corpus):
    readers = librispeech(corpus / "librispeech", ["1089", "5105"])
    scene = in_room(overlapped(*readers, rng := np.random.default_rng(0), 20), rng)
    mixture, gains_db = scene.mixture, []
    for reader in readers:
        voices, talkers = {reader.name: enroll(reader.name, reader.enrolment_audio(30))}, [reader.name, "others"]
        recorded = streams(whole(voices, talkers, mixture), len(mixture))
        every = *mended_late(Engine(voices, talkers), mixture)[:2], recorded
        gains_db.append([gain_db(found[reader.name], scene.parts[reader.name], mixture) for found in every])
    live_db, late_db, recorded_db = np.mean(gains_db, axis=0)
    assert min(late_db, recorded_db) > live_db + 0.2


def test_mending_gives_out_no_stranger_who_was_not_asked_for(voices):
    own = speech("low", 9, seed=3)
    mixture, voices = own + speech("high", 9, seed=3), {"low": voices["low"]}
    live, _, mended = mended_late(Engine(voices, ["low"]), mixture)
    assert {name for each in mended for name in each.streams} == {"low"}
    recorded = streams(whole(voices, ["low"], mixture), len(mixture))
    assert list(recorded) == ["low"]
    assert level_db(recorded["low"] - live["low"], own) > -40
    assert gain_db(recorded["low"], own, mixture) > gain_db(live["low"], own, mixture) - 0.5


@pytest.mark.parametrize(("others", "count"), [([], 1), (["others"], 0)])
def test_a_recording_names_by_elimination_unless_strangers_are_expected(voices, monkeypatch, others, count):
    monkeypatch.setattr("rtsep.speakers.people.Roster.name_the_rest", lambda people: asked.append(people))
    asked = []
    whole(voices, ["low", "mid", "high", *others], speech("low", 2, seed=6))
    assert len(asked) == count
