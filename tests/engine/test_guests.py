"""People who are not enrolled, and names that change."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from rtsep import Audio, Engine, InputError, Settings
from rtsep.engine import separation_voices, stream
from rtsep.engine.background import Background
from rtsep.engine.hindsight import HindsightEngine
from rtsep.engine.model import Model
from rtsep.engine.stages import CompiledStages
from rtsep.events import Turns
from rtsep.scoring.sisdr import si_sdr
from rtsep.separation.gains import new_gain
from rtsep.separation.separator import Separator
from rtsep.signal.framing import HOP, RATE, spectrogram
from rtsep.signal.front_end import FrontEnd
from rtsep.signal.transform import Cutter
from rtsep.voiceprint.speaker_model import SpeakerModel, chosen_speaker_model
from tests.listening import gain_db, heard, level_db, plainly, streams, who_spoke
from tests.spoken import MAN, WOMAN, enrolled, spoken
from tests.synthetic import speech

TURN = 7 * RATE


@pytest.fixture(scope="module")
def parts():
    """The woman, the man, the woman, the man; then both at once."""
    gates = {WOMAN: [1, 0, 1, 0, 1], MAN: [0, 1, 0, 1, 1]}
    return {name: spoken(name)[: 5 * TURN] * np.repeat(np.float32(gate), TURN) for name, gate in gates.items()}


@pytest.fixture(scope="module")
def mixture(parts):
    return sum(parts.values())


@pytest.fixture(scope="module")
def events(mixture):
    return heard({}, [], mixture)


def turn(number, *sounds):
    return (sound[number * TURN :][:TURN] for sound in sounds)


def loudest(found, number):
    return max(found, key=lambda name: np.linalg.norm(*turn(number, found[name])))


def test_with_nobody_enrolled_each_person_is_a_guest_and_is_known_when_they_come_back(events, mixture):
    found = streams(events, len(mixture))
    assert [loudest(found, number) for number in range(4)] == ["guest-1", "guest-2"] * 2
    assert "others" not in found
    assert not found["guest-2"][:TURN].any()


def test_speech_is_in_some_stream_from_its_first_syllable(events, mixture):
    together = sum(streams(events, len(mixture)).values())
    tenths = [np.square(sound).reshape(-1, RATE // 10).sum(axis=1) for sound in (together, mixture)]
    spoken_tenths = tenths[1] > 0.03 * tenths[1].mean()
    assert (tenths[0][spoken_tenths] > 0.3 * tenths[1][spoken_tenths]).all()


def test_two_guests_are_parted_by_the_voices_learned_from_their_turns(events, parts, mixture, monkeypatch):
    def mean_gain_db(events):
        found = streams(events, len(mixture))
        return np.mean(
            [gain_db(*turn(4, found[f"guest-{n}"], part, mixture)) for n, part in enumerate(parts.values(), 1)]
        )

    def without_learning():
        with monkeypatch.context() as patch:
            patch.setattr(separation_voices.SeparationVoices, "learn", lambda *_: None)
            return mean_gain_db(heard({}, [], mixture))

    assert mean_gain_db(events) > max(6, without_learning())
    # The refiner parts a man and a woman almost as well by the tracker's hints alone.
    monkeypatch.setattr(CompiledStages, "refined", False)
    assert mean_gain_db(heard({}, [], mixture)) > max(6, without_learning() + 2)


def test_voices_are_learned_on_another_thread_and_still_give_one_result(events, mixture, monkeypatch):
    threads, learn = [], separation_voices.learned_voice
    monkeypatch.setattr(
        separation_voices, "learned_voice", lambda *given: threads.append(threading.get_ident()) or learn(*given)
    )
    engine = Engine({})
    again = [event for block in np.array_split(mixture, 333) for event in engine.push(block)] + engine.flush()
    assert np.array_equal(*(streams(each, len(mixture))["guest-2"] for each in (events, again)))
    assert threads
    assert threading.get_ident() not in threads


def test_guests_skip_enrolled_names_and_replace_others(mixture):
    voices = {"guest-1": enrolled(WOMAN)}
    for guests, stranger in ((True, "guest-2"), (False, "others")):
        found = streams(heard(voices, [], mixture[: 2 * TURN], guests=guests), 2 * TURN)
        assert [loudest(found, 0), loudest(found, 1)] == ["guest-1", stranger]


def test_speech_that_went_to_the_wrong_stream_is_claimed_for_the_transcript():
    samples = np.r_[spoken(WOMAN)[:TURN], np.zeros(RATE // 4), spoken(MAN)[RATE // 2 : 4 * RATE]]
    active = [hop for hop in heard({}, [], samples) if isinstance(hop, Audio) and hop.active]
    change_seconds = (TURN + RATE // 4) / RATE
    assert min(hop.start_sample for hop in active if hop.talker == "guest-2") / RATE > change_seconds + 0.05
    first = next(start for start, _, name in who_spoke(samples, whole=False) if name == "guest-2")
    assert TURN / RATE < first < change_seconds


def test_one_word_goes_to_whoever_said_it(mixture):
    pause, word = np.zeros(RATE // 2, np.float32), spoken(MAN, "Yes.")
    samples = np.concatenate([mixture[: 3 * TURN], pause, word, pause])
    found = streams(heard({}, [], samples), len(samples))
    assert level_db(found["guest-2"][3 * TURN :], word) > -2


def test_two_strangers_at_once_are_both_in_others(voices, mixture):
    found = streams(heard({"high": voices["high"]}, [], mixture), len(mixture))
    assert si_sdr(*turn(4, found["others"], mixture)) > 15


def test_any_number_of_talkers_can_be_named_and_nobody_else_is(voices, mixture):
    everyone = {**voices, WOMAN: enrolled(WOMAN), MAN: enrolled(MAN)}
    found = streams(heard(everyone, ["low", "high", MAN], mixture[: 2 * TURN]), 2 * TURN)
    assert found.keys() == {"low", "high", MAN, "others"}
    assert [loudest(found, 0), loudest(found, 1)] == ["others", MAN]


@pytest.mark.parametrize("live", [False, True])
def test_someone_whose_voice_is_removed_goes_on_as_others(mixture, live):
    engine = Engine({WOMAN: enrolled(WOMAN)}, live=live)
    events = engine.push(mixture[:TURN])
    engine.offer({})
    engine._background._thread.submit(int).result()
    found = streams(events + engine.push(mixture[2 * TURN : 3 * TURN]), 2 * TURN)
    assert [loudest(found, 0), loudest(found, 1)] == [WOMAN, "others"]


def test_two_passes_know_everyone_from_the_start_even_when_it_opens_with_both(parts):
    parts = [np.roll(part, TURN) for part in parts.values()]
    mixture = sum(parts)
    engine = HindsightEngine({}, [], Settings(), lambda: np.array_split(mixture, 9))
    found = streams(engine.push(mixture) + engine.flush(), len(mixture))
    assert found.keys() == {"guest-1", "guest-2"}
    assert min(gain_db(*turn(0, found[loudest(found, n)], part, mixture)) for n, part in enumerate(parts, 1)) > 5


def test_a_recording_gives_one_result_however_it_is_cut_and_whatever_its_samples_type(mixture):
    pcm = np.rint(mixture[4 * RATE : 11 * RATE] * 32768).astype(np.int16)
    floats = np.where(np.arange(len(pcm)) == RATE, np.nan, pcm / 32768)
    pcm[RATE] = 0
    cuts = np.sort(np.random.default_rng(0).integers(len(pcm), size=50))

    def outputs(blocks):
        engine, told = HindsightEngine({}, [], Settings(), lambda: blocks), []
        engine.listener = told.append
        events = [event for block in blocks for event in engine.push(block)] + engine.flush()
        return plainly(events), [each for each in told if isinstance(each, Turns)]

    events, turns = outputs([floats])
    assert (events, turns) == outputs(np.split(pcm, [0, *cuts]))
    assert set(turns[-1].names.values()) == {"guest-1", "guest-2"}


@pytest.mark.parametrize(
    ("whole", "talkers", "speakers", "count"),
    [(False, 2, (1, 1), 1), (True, 2, (1, 1), 1), (True, 2, (1, 3), 2), (False, 1, (2, 3), 1)],
)
def test_a_users_count_of_the_people_holds_but_a_live_stream_heeds_only_the_most(whole, talkers, speakers, count):
    samples = np.r_[spoken(WOMAN)[: 4 * RATE], spoken(MAN if talkers == 2 else WOMAN)[4 * RATE : 9 * RATE]]
    names = {name for *_, name in who_spoke(samples, whole=whole, speakers=speakers)}
    assert names == {f"guest-{number + 1}" for number in range(count)}


def test_a_room_that_has_its_count_opens_no_stream_for_anyone_else(mixture):
    events = heard({MAN: enrolled(MAN)}, [], mixture[3 * RATE : 9 * RATE], guests=True, speakers=(1, 1))
    assert streams(events, 6 * RATE).keys() == {"guest-1"}


@pytest.mark.parametrize("whole", [False, True])
def test_a_speaker_model_is_given_the_speech(whole, mixture, tiny_speaker_model, monkeypatch):
    lengths, embed = [], SpeakerModel.embed
    chosen_speaker_model(str(tiny_speaker_model), fetch=False)
    monkeypatch.setattr(SpeakerModel, "embed", lambda self, sound: lengths.append(len(sound)) or embed(self, sound))
    turns = who_spoke(mixture[3 * RATE : 11 * RATE], whole=whole, speaker_model=str(tiny_speaker_model))
    assert (turns[0][2], turns[-1][2]) == ("guest-1", "guest-2")
    assert 6 < sum(lengths) / RATE < (8 if whole else 40)


def test_two_passes_over_silence_find_nobody():
    engine = HindsightEngine({}, [], Settings(), lambda: [np.zeros(RATE, np.float32)])
    assert not [event for event in engine.push(np.zeros(RATE)) if isinstance(event, Audio)]


def test_the_papers_model_has_no_guests():
    with pytest.raises(InputError, match="--plain"):
        Engine({}, [], Settings(plain=True))


def test_a_voice_goes_by_its_key_and_not_by_its_name(voices):
    samples = speech("low", 2, seed=5)
    found = streams(heard({"ann": voices["low"], "low": voices["high"]}, ["ann", "low"], samples), len(samples))
    assert si_sdr(found["ann"], samples) > 20


def test_hints_do_not_outlive_a_change_of_seat(voices):
    separator, front_end = Separator(Settings(lag_hops=0)), FrontEnd()
    pair, gains = (voices["low"], voices["high"]), (new_gain(), new_gain())
    frames = [front_end.observe(spectrum) for spectrum in spectrogram(speech("low", 1, seed=5))]

    def averages(frame):
        return separator.decide(separator.push(separator.level(frame))).hints[1:4]

    separator.seat(pair, gains)
    for frame in frames:
        averages(frame)
    silent = frames[-1]
    silent.loud = False
    separator.seat((replace(pair[0]), pair[1]), gains)
    assert (averages(silent) > 0.1).all()
    separator.seat(pair[::-1], gains[::-1])
    assert not averages(silent).any()


def test_streams_that_share_a_model_do_not_hear_each_other(voices):
    model = Model(voices, [], Settings())

    def hops(*talkers):
        own = [stream.Stream(model, Background(live=False)) for _ in talkers]
        for number, sounds in enumerate(
            zip(*(Cutter().push(speech(each, 3, seed=5)) for each in talkers), strict=True)
        ):
            events = [each.hop(number * HOP, x, 9 * RATE, False) for each, x in zip(own, sounds, strict=True)]
            yield from ((hop.talker, hop.samples.tobytes()) for hop in events[0] if isinstance(hop, Audio))

    assert list(hops("low")) == list(hops("low", "high")) != []


def test_sixteen_bit_samples_count_against_their_own_full_scale(voices):
    pcm = np.rint(speech("low", 1, seed=5) * 32768).astype(np.int16)
    assert np.array_equal(*(streams(heard(voices, ["low"], x), RATE)["low"] for x in (pcm, pcm / 32768)))
