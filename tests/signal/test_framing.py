import numpy as np
import pytest
from scipy import signal

from rtsep.signal.framing import ASYMMETRIC, HANN, HOP, LEAD_HOPS, WINDOW, spectrogram
from rtsep.signal.transform import Analyser, Synthesiser


@pytest.fixture
def samples():
    return np.random.default_rng(0).standard_normal(5003).astype(np.float32)


@pytest.mark.parametrize("windows", [HANN, ASYMMETRIC])
def test_the_transform_reconstructs_its_input(samples, windows):
    synthesiser, spectra = Synthesiser(windows), Analyser(windows).push(np.pad(samples, (0, windows.span)))
    rebuilt = np.concatenate([synthesiser.push(spectrum) for spectrum in spectra])
    np.testing.assert_allclose(rebuilt[windows.lead_hops * HOP :][: len(samples)], samples, atol=1e-5)


def test_a_frame_is_the_hann_windowed_spectrum(samples):
    expected = np.fft.rfft(samples[HOP : HOP + WINDOW] * signal.get_window("hann", WINDOW))
    np.testing.assert_allclose(spectrogram(samples)[LEAD_HOPS + 1], expected, atol=1e-4)


def test_the_analyser_gives_the_spectrogram_however_the_input_is_cut(samples):
    analyser = Analyser()
    frames = [frame for block in np.split(samples, [0, 1, 161, 2000, 2001]) for frame in analyser.push(block)]
    assert len(frames) == (len(samples) + LEAD_HOPS * HOP - WINDOW) // HOP + 1
    np.testing.assert_allclose(frames, spectrogram(samples)[: len(frames)], atol=1e-4)
