"""Runs a converted wav2vec2 model: samples → features → log probabilities of tokens."""

import json
import math
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rtsep.arrays import Floats
from rtsep.inference import inference_session
from rtsep.kernels.cores import usable_cores
from rtsep.text.ctc.alphabet import Alphabet

# The first layers' outputs for this many frames still fit the processor's cache.
_PIECE_FRAMES = 20
_MOST_THREADS = 2


class AcousticModel:
    """Frame t starts at sample t × `frame_samples`."""

    def __init__(self, directory: Path) -> None:
        layout = json.loads((directory / "layout.json").read_text())
        kernels, strides = layout["kernels"], layout["strides"]
        self.alphabet = Alphabet(tuple(layout["letters"]), layout["blank"], layout["separator"])
        self.frame_samples: int = math.prod(strides)
        self._field_samples = 1 + sum((kernel - 1) * math.prod(strides[:i]) for i, kernel in enumerate(kernels))
        self._taps, self._stride = kernels[0], strides[0]
        self._normalises = layout["normalises"]
        threads = min(usable_cores(), _MOST_THREADS)
        self._front_end = inference_session(directory / "front_end.onnx", threads)
        self._encoder = inference_session(directory / "encoder.onnx", threads)

    def frame_count(self, sample_count: int) -> int:
        return max(0, (sample_count - self._field_samples) // self.frame_samples + 1)

    def features(self, samples: Floats, first_frame: int = 0) -> Floats:
        """(N,) → (T, channels) from `first_frame` on, of which there must be one. All N samples set the level."""
        if self._normalises:
            # The usual floor of 1e-7 under the variance would make a quiet microphone another input.
            samples = (samples - samples.mean()) / np.sqrt(samples.var() + np.float32(1e-12))
        patches = np.ascontiguousarray(sliding_window_view(samples, self._taps)[:: self._stride])
        mean = patches.mean(axis=0, keepdims=True)
        centred = patches - mean
        statistics = {"mean": mean, "covariance": centred.T @ centred / np.float32(len(patches))}
        piece_samples = (_PIECE_FRAMES - 1) * self.frame_samples + self._field_samples
        piece_patches = (piece_samples - self._taps) // self._stride + 1
        pieces = []
        for frame in range(first_frame, self.frame_count(len(samples)), _PIECE_FRAMES):
            piece = patches[frame * self.frame_samples // self._stride :][:piece_patches]
            pieces.append(self._front_end.run(None, {"patches": piece, **statistics})[0])
        return np.concatenate(pieces)

    def log_probs(self, features: Floats) -> Floats:
        """(T, channels) → (T, tokens)."""
        return self._encoder.run(None, {"features": features})[0]
