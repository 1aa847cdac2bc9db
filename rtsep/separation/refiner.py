"""Runs the small causal network that turns the models' evidence into two spectra. training/ makes it."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from rtsep.arrays import Complexes
from rtsep.separation.separator import Decision
from rtsep.signal.framing import SPECTRUM_BINS

WEIGHTS_PATH = Path(__file__).with_name("refiner.onnx")
# The frames that it sees, counted from the one decided. Those that the lag has not paid for are zeros.
NEIGHBOURS = (-1, 0, 1, 2, 4)


class Refiner:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(WEIGHTS_PATH, options, providers=["CPUExecutionProvider"])
        inputs = self._session.get_inputs()
        self._names = [each.name for each in inputs]
        self._state = [np.zeros(each.shape, np.float32) for each in inputs[5:]]
        self._before = np.zeros(SPECTRUM_BINS, np.complex64)

    def push(self, decision: Decision, ahead: Sequence[Complexes]) -> Complexes:
        """(2, SPECTRUM_BINS). `ahead` holds the decided frame's spectrum and those that have come since."""
        scale = math.exp(decision.frame.level_nats / 2)
        window = np.zeros((len(NEIGHBOURS), SPECTRUM_BINS), np.complex64)
        for row, offset in zip(window, NEIGHBOURS, strict=True):
            if offset < len(ahead):
                row[:] = ahead[offset] if offset >= 0 else self._before
        self._before = ahead[0]
        spectra = np.stack([window.real, window.imag], axis=1) / np.float32(scale)
        odds = np.array([decision.signature_odds], np.float32)
        inputs = spectra, decision.band_masks, decision.band_spectra, decision.frame.noise, odds
        evidence = [each[None, None] for each in inputs]
        parts, *self._state = self._session.run(None, dict(zip(self._names, [*evidence, *self._state], strict=True)))
        return (parts[0, 0, :, 0] + 1j * parts[0, 0, :, 1]) * np.float32(scale)
