"""The short-time Fourier transform (Iroquois §6): its sizes and windows."""

import numpy as np

from rtsep.arrays import Complexes, Floats

RATE = 16000
WINDOW = 640
HOP = 240
SPECTRUM_BINS = WINDOW // 2 + 1
BINS = SPECTRUM_BINS - 2  # the models leave out DC and Nyquist
HOPS_PER_SECOND = RATE / HOP
# Frame n covers the samples from (n - LEAD_HOPS) * HOP on, so that three frames overlap even on sample 0.
LEAD_HOPS = 2
POWER_FLOOR = 1e-14


class Windows:
    """A pair that reconstructs exactly. A frame gives back only its last `span` samples, so no hop waits for more."""

    def __init__(self, analysis: np.ndarray, taper: np.ndarray) -> None:
        self.span = len(taper)
        self.lead_hops = self.span // HOP  # frame n completes hop n - lead_hops
        phases = np.arange(self.span) % HOP
        self.analysis = analysis.astype(np.float32)
        self.synthesis = (taper / np.bincount(phases, taper * analysis[-self.span :])[phases]).astype(np.float32)
        self.of_offset = (np.fft.rfft(analysis) / analysis.sum()).astype(np.complex64)  # how DC spreads over the bins


def _hann(length: int) -> np.ndarray:
    return np.hanning(length + 1)[:-1]


HANN = Windows(_hann(WINDOW), _hann(WINDOW))
# It peaks one hop before its end, with the Hann window's energy and nearly its shape, so the same voices serve.
ASYMMETRIC = Windows(np.r_[_hann(2 * (WINDOW - HOP))[: WINDOW - HOP], _hann(2 * HOP)[HOP:]], np.hanning(WINDOW - HOP))


def power(spectra: Complexes) -> Floats:
    """(..., SPECTRUM_BINS) → (..., BINS), never zero."""
    kept = spectra[..., 1:-1]
    return kept.real**2 + kept.imag**2 + np.float32(POWER_FLOOR)


def spectrogram(samples: Floats, windows: Windows = HANN) -> Complexes:
    """(N,) → (T, SPECTRUM_BINS): the frames that an `Analyser` gives, followed by those that overlap the end."""
    hops = -(-len(samples) // HOP) + LEAD_HOPS
    padded = np.pad(samples.astype(np.float32), (LEAD_HOPS * HOP, WINDOW + HOP))
    frames = np.lib.stride_tricks.sliding_window_view(padded, WINDOW)[::HOP][:hops]
    return np.fft.rfft(frames * windows.analysis).astype(np.complex64, copy=False)
