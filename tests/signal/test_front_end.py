import numpy as np
import pytest

from rtsep.signal.framing import RATE, power, spectrogram
from rtsep.signal.front_end import FrontEnd
from rtsep.signal.level import DB_PER_NAT, FULL_SCALE_NATS
from rtsep.signal.noise import NoiseFloor
from tests.synthetic import speech


def hiss(seconds, amplitude=1e-3):
    return np.random.default_rng(0).normal(0, amplitude, seconds * RATE).astype(np.float32)


def observed(samples):
    front_end = FrontEnd()
    return [front_end.observe(spectrum) for spectrum in spectrogram(samples)[:-4]]


def test_the_noise_floor_is_found_under_speech():
    floor = NoiseFloor()
    for powers in power(spectrogram(speech("low", 6, seed=0) + hiss(6)))[:-4]:
        floor.push(powers)
    assert 10 * np.log10(np.median(floor.powers) / power(spectrogram(hiss(6))).mean()) == pytest.approx(0, abs=2.5)


@pytest.mark.parametrize("amplitude", [0, 1e-4, 1e-2])
def test_a_steady_room_goes_quiet_and_stays_so_until_someone_speaks(amplitude):
    samples = hiss(12, amplitude)
    samples[10 * RATE :] += speech("mid", 2, seed=0)
    quiet = np.array([frame.quiet for frame in observed(samples)])
    assert quiet[200:660].all()
    assert not quiet[672:].any()


@pytest.mark.parametrize("offset", [0, 0.2])
def test_the_level_is_that_of_the_sound_whatever_the_dc_offset(offset):
    tone = 0.1 * np.sin(0.2 * np.arange(6 * RATE)) * (np.arange(6 * RATE) // 4000 % 2)
    level_db = DB_PER_NAT * (observed(tone + offset)[-1].level_nats - FULL_SCALE_NATS)
    assert level_db == pytest.approx(-23, abs=1)
