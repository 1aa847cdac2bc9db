"""Enrolled voices adapt to the room, from solo speech and from what the separator gives them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from rtsep import Engine, Settings
from rtsep.engine.model import Model
from rtsep.signal.framing import RATE
from rtsep.voices.enrolment import speech_frames
from rtsep.voices.training import log_densities
from tests.listening import gain_db, heard, level_db, streams
from tests.synthetic import speech

PAIR = ["low", "high"]
PARTS = {name: speech(name, 12, seed=3) for name in PAIR}
MIXTURE = sum(PARTS.values())


def adapted_names(engine, samples):
    engine.push(samples)
    return {name for name, slot in engine._stream.people.named.items() if slot.learned}


def test_a_voice_learns_from_solo_speech_and_the_stored_one_is_left_alone(voices):
    stored, engine = voices["low"].bands[0].means.copy(), Engine(voices, PAIR)
    alone = speech("low", 20, seed=6)
    assert adapted_names(engine, alone) == {"low"}
    found = streams(engine.push(MIXTURE) + engine.flush(), len(alone) + len(MIXTURE))["low"]
    assert gain_db(found[len(alone) :], PARTS["low"], MIXTURE) > 6
    assert (voices["low"].bands[0].means == stored).all()


def test_what_is_learned_changes_the_sound(voices, monkeypatch):
    samples = np.concatenate([speech("low", 20, seed=6), MIXTURE])
    adapted = streams(heard(voices, PAIR, samples), len(samples))["low"]
    monkeypatch.setattr(Model, "adapts", lambda *_: False)
    unadapted = streams(heard(voices, PAIR, samples), len(samples))["low"]
    assert level_db(adapted - unadapted, adapted) > -40


def test_two_who_are_never_alone_both_adapt_but_not_someone_beside_a_stranger(voices):
    assert adapted_names(Engine(voices, PAIR), MIXTURE) == set(PAIR)
    (engine := Engine(voices, ["low", "others"])).push(MIXTURE)
    assert not engine._stream.people.named["low"].overlapped.blocks


@pytest.mark.parametrize("confusion", ["twins", "telephone"])
def test_two_who_are_hard_to_tell_apart_adapt_only_if_asked(voices, confusion):
    samples = speech("low", 20, seed=6)
    if confusion == "twins":
        voices = {"low": voices["low"], "high": replace(voices["low"], name="high")}
    else:
        samples = signal.sosfilt(signal.butter(12, (300, 3400), "bandpass", fs=RATE, output="sos"), samples)
    assert not adapted_names(Engine(voices, PAIR), samples)
    assert adapted_names(Engine(voices, PAIR, Settings(adapt=True)), samples)


def test_each_learns_their_own_changed_voice_and_not_the_others_while_they_talk_at_once(voices):
    def today(name, seconds, seed):
        return signal.resample_poly(speech(name, seconds, seed=seed), 15, 16)

    def fit_nats(voice, frames):
        band = voice.bands[1]
        return log_densities(frames[:, band.bins], band.means, band.variances).max(axis=1).mean()

    (engine := Engine(voices, PAIR)).push(sum(today(name, 30, 3) for name in PAIR))
    for name, slot in engine._stream.people.named.items():
        unheard = {each: speech_frames([today(each, 8, 4)])[0] - slot.gain["channel"] for each in PAIR}
        gains = {each: fit_nats(slot.learned, own) - fit_nats(voices[name], own) for each, own in unheard.items()}
        assert gains.pop(name) > max(0, *gains.values())
