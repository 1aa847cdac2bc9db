import numpy as np
import pytest

from rtsep import Audio, Engine, InputError, Settings, Speakers
from rtsep.scoring.sisdr import si_sdr
from rtsep.signal.framing import HOP, RATE
from tests.listening import gain_db, heard, level_db, plainly, streams
from tests.synthetic import speech

PAIR = ["low", "high"]
PARTS = {name: speech(name, 4, seed=5) for name in PAIR}
MIXTURE = sum(PARTS.values())


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"lag_hops": 0},
        {"lag_hops": 8},
        {"low_latency": True},
        {"plain": True},
        {"dynamics": "none"},
        {"likelihood": "algonquin"},
    ],
    ids=str,
)
def test_every_mode_separates_two_talkers(voices, settings):
    found = streams(heard(voices, PAIR, MIXTURE, **settings), len(MIXTURE))
    assert min(gain_db(found[name], PARTS[name], MIXTURE) for name in PAIR) > 6


@pytest.mark.parametrize("settings", [{}, {"likelihood": "algonquin"}], ids=str)
def test_it_still_separates_when_hurried_now_and_then(voices, settings):
    engine, events = Engine(voices, PAIR, Settings(**settings)), []
    for number, block in enumerate(np.split(MIXTURE, 8)):
        engine.hurried = number % 2 == 1
        events += engine.push(block)
    found = streams(events + engine.flush(), len(MIXTURE))
    assert min(gain_db(found[name], PARTS[name], MIXTURE) for name in PAIR) > 6
    assert (found["low"] != streams(heard(voices, PAIR, MIXTURE, **settings), len(MIXTURE))["low"]).any()


def test_it_follows_a_microphone_unlike_the_one_that_enrolled_them(voices):
    parts = {name: part - 0.8 * np.roll(part, 1) for name, part in PARTS.items()}
    mixture = sum(parts.values())
    found = streams(heard(voices, PAIR, mixture), len(mixture))
    assert min(gain_db(*(x[2 * RATE :] for x in (found[name], parts[name], mixture))) for name in PAIR) > 5


@pytest.mark.parametrize("gains_db", [(-30, -30), (20, 20), (5, -5)])
def test_it_needs_no_telling_how_loud_they_are(voices, gains_db):
    parts = {name: PARTS[name] * 10 ** (gain / 20) for name, gain in zip(PAIR, gains_db, strict=True)}
    mixture = sum(parts.values())
    events = heard(voices, PAIR, mixture)
    found = streams(events, len(mixture))
    assert np.mean([gain_db(found[name], parts[name], mixture) for name in PAIR]) > 6
    reported = [event for event in events if isinstance(event, Speakers)][-1].gain_db
    assert reported["low"] - reported["high"] == pytest.approx(gains_db[0] - gains_db[1], abs=4)


@pytest.mark.parametrize(("talkers", "seed"), [(PAIR, 0), ([], 1)])
def test_cutting_the_input_into_random_blocks_changes_nothing(voices, talkers, seed):
    samples = np.concatenate([MIXTURE[:RATE], np.zeros(2 * RATE, np.float32), MIXTURE[-RATE:]])
    cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=400))
    engine = Engine(voices, talkers)
    events = [event for block in np.split(samples, cuts) for event in engine.push(block)] + engine.flush()
    assert plainly(events) == plainly(heard(voices, talkers, samples))


@pytest.mark.parametrize(("settings", "latency"), [({"lag_hops": 0}, 640), ({}, 1600), ({"low_latency": True}, 400)])
@pytest.mark.parametrize("change", [RATE, RATE + 159, RATE + 160])
def test_no_output_depends_on_input_later_than_the_latency(voices, settings, latency, change):
    original = MIXTURE[: RATE + 3000]
    altered = np.concatenate([original[:change], -3 * original[change:]])
    one, other = (streams(heard(voices, PAIR, x, **settings), len(x))["low"] for x in (original, altered))
    assert Engine(voices, PAIR, Settings(**settings)).latency_samples == latency
    assert change - latency < np.flatnonzero(one != other)[0] <= change


@pytest.mark.parametrize("low_latency", [False, True])
def test_a_hop_comes_out_as_soon_as_its_latency_has_passed(voices, low_latency):
    engine = Engine(voices, PAIR, Settings(low_latency=low_latency))
    assert not engine.push(MIXTURE[: engine.latency_samples - 1])
    hops = [event for event in engine.push(MIXTURE[:1]) if isinstance(event, Audio)]
    assert [(hop.talker, hop.start_sample) for hop in hops] == [("low", 0), ("high", 0)]


@pytest.mark.parametrize("length", [0, 1, 239, 240, 641, 5000])
@pytest.mark.parametrize("low_latency", [False, True])
def test_each_stream_is_exactly_as_long_as_the_input(voices, length, low_latency):
    events = heard(voices, PAIR, MIXTURE[:length], low_latency=low_latency)
    hops = [e for e in events if isinstance(e, Audio) and e.talker == "high"]
    assert [hop.start_sample for hop in hops] == list(range(0, length, HOP))
    assert sum(len(hop.samples) for hop in hops) == length


def test_one_talker_alone_is_passed_through_and_the_other_stream_is_silent(voices):
    found = streams(heard(voices, PAIR, PARTS["low"]), len(MIXTURE))
    assert si_sdr(found["low"], PARTS["low"]) > 20
    assert level_db(found["high"], PARTS["low"]) < -25


def test_an_enrolled_talker_is_kept_apart_from_a_stranger(voices):
    found = streams(heard(voices, ["low", "others"], MIXTURE), len(MIXTURE))
    assert gain_db(found["low"], PARTS["low"], MIXTURE) > 4


def test_a_voice_over_itself_is_hardly_changed_by_being_separated(voices):
    parts = [speech("low", 4, seed) for seed in (7, 8)]
    found = streams(heard(dict.fromkeys("ab", voices["low"]), ["a", "b"], mixture := sum(parts)), len(mixture))
    gains = [[gain_db(found[name], part, mixture) for part in parts] for name in "ab"]
    assert max(gains[0][0] + gains[1][1], gains[0][1] + gains[1][0]) > -0.5
    assert min(si_sdr(stream, mixture) for stream in found.values()) > 6


def test_zeros_give_zeros_and_broken_samples_do_no_lasting_harm(voices):
    samples = np.concatenate([np.zeros(RATE), [np.nan, np.inf, -1e30], MIXTURE])
    found = streams(heard(voices, PAIR, samples), len(samples))["low"]
    assert not found[: RATE - 1000].any()
    assert gain_db(found[RATE + 3 :], PARTS["low"], MIXTURE) > 6


def test_times_stay_true_after_lost_input(voices):
    engine = Engine(voices, PAIR)
    events = engine.push(MIXTURE[:RATE]) + engine.skip(RATE + 7) + engine.push(MIXTURE[2 * RATE + 7 :]) + engine.flush()
    found = streams(events, len(MIXTURE))["high"]
    assert not found[RATE + 1000 : 2 * RATE - 2000].any()
    assert gain_db(*(x[-RATE:] for x in (found, PARTS["high"], MIXTURE))) > 6


@pytest.mark.parametrize(
    ("talkers", "cause"),
    [(["zed"], "no voice named 'zed'"), (["low", "low"], "different"), (["others"], "enrolled"), ("low", "a list")],
)
def test_talkers_that_cannot_be_used_are_refused(voices, talkers, cause):
    with pytest.raises(InputError, match=cause):
        Engine(voices, talkers)


def test_stereo_and_input_after_the_end_are_refused(voices):
    engine = Engine(voices, PAIR)
    with pytest.raises(InputError, match="one channel"):
        engine.push(np.zeros((9, 2)))
    engine.flush()
    with pytest.raises(InputError, match="flushed"):
        engine.push(np.zeros(9))
