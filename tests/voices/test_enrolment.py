import numpy as np
import pytest
from scipy import stats

from rtsep import InputError, enroll
from rtsep.signal.framing import RATE
from rtsep.voices.appraisal import appraise
from rtsep.voices.enrolment import speech_frames
from rtsep.voices.training import log_densities
from tests.synthetic import speech


def fit(voice, talker):
    band = voice.bands[0]
    return log_densities(speech_frames([speech(talker, 5, seed=7)])[0], band.means, band.variances).max(axis=1).mean()


def test_densities_equal_scipy():
    frames, means, variances = np.random.default_rng(0).uniform(0.5, 2, (3, 6, 9)).astype(np.float32)
    expected = stats.norm.logpdf(frames[:, None], means, np.sqrt(variances)).sum(axis=2)
    np.testing.assert_allclose(log_densities(frames, means, variances), expected, rtol=1e-4)


def test_a_voice_fits_its_own_talker_best(voices):
    for talker in voices:
        assert max(voices, key=lambda name: fit(voices[name], talker)) == talker


def test_level_and_dc_offset_make_no_difference():
    samples = speech("low", 5, seed=0)
    np.testing.assert_allclose(speech_frames([samples / 8 + 0.01])[0], speech_frames([samples])[0], atol=0.05)


@pytest.mark.parametrize("amplitude", [0, 1e-4, 1e-2])
def test_silence_and_noise_do_not_count_as_speech(amplitude):
    samples = np.random.default_rng(0).normal(0, amplitude, 50 * RATE).astype(np.float32)
    samples[: 3 * RATE] += speech("low", 3, seed=0)
    with pytest.raises(InputError, match=r"found [23] s of speech.*4 s"):
        enroll("ann", [samples, np.zeros(0), np.zeros(RATE)])


def test_adding_speech_improves_a_voice():
    short = enroll("low", [speech("low", 18, seed=1)])
    longer = enroll("low", [speech("low", 30, seed=2)], base=short)
    assert longer.speech_seconds == pytest.approx(48, abs=3)
    assert fit(longer, "low") > fit(short, "low")


def test_the_appraisal_names_a_twin_and_a_noisy_recording(voices):
    twin = enroll("twin", [speech("low", 60, seed=3)])
    assert appraise(twin, voices.values()).too_like == ("low",)
    noise = np.random.default_rng(0).normal(0, 0.01, 30 * RATE).astype(np.float32)
    assert "noise" in appraise(enroll("far", [speech("mid", 30, seed=3) + noise]), ()).advice
