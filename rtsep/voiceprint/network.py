"""Runs the network over a stream, and pools its steps into voiceprints."""

import math
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.front_end import Frame
from rtsep.voiceprint import kernels
from rtsep.voiceprint.features import FeatureStream
from rtsep.voiceprint.shape import BANDS, CENTRE_NATS, DILATIONS, DIMENSIONS, SEEN_HOPS, SPREAD_NATS, STEP_HOPS, WIDTH

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
_PARTS = ("weights", "scales", "biases")


class Weights(NamedTuple):
    """Every layer's, end to end and in panels. Voiceprints compare only if their `checksum` is the same."""

    panels: kernels.Bytes
    scales_and_biases: Floats
    checksum: int


class Step(NamedTuple):
    """What the network makes of 30 ms. The voiceprint of any stretch is the sum of its steps' `vector`s."""

    vector: Floats  # (DIMENSIONS,), already weighted by how much it tells
    counts: tuple[float, float, float]  # the probabilities that nobody, one person and two people are speaking


def load_weights(path: Path) -> Weights:
    with np.load(path) as saved:
        layers = [[saved[f"{number}/{part}"] for part in _PARTS] for number in range(len(saved) // len(_PARTS))]
    *inner, last, heads = layers  # these two have the same input, and so run as one
    padding = np.zeros((-len(heads[0]) % kernels.PANEL, heads[0].shape[1]), np.int8)
    joined = [np.concatenate(parts) for parts in zip(last, heads, (padding, padding[:, 0], padding[:, 0]), strict=True)]
    weights, scales, biases = zip(*inner, joined, strict=True)
    panels = [panel.T for matrix in weights for panel in np.split(matrix, len(matrix) // kernels.PANEL)]
    scales_and_biases = np.stack([np.concatenate(scales), np.concatenate(biases)])
    return Weights(np.ascontiguousarray(np.concatenate(panels)), scales_and_biases, zlib.crc32(scales_and_biases.data))


@cache
def shipped_weights() -> Weights:
    return load_weights(WEIGHTS_PATH)


class VoiceprintStream:
    """One stream's memory, over weights that all streams share."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._frames = np.zeros((SEEN_HOPS, BANDS), np.float32)
        self._past = np.zeros((len(DILATIONS), max(DILATIONS), WIDTH), np.float32)
        self._outputs = np.zeros(DIMENSIONS + kernels.PANEL, np.float32)
        self._features, self._hops = FeatureStream(), 0

    def hear(self, frame: Frame) -> Step | None:
        return self.push(self._features.push(frame.powers * np.float32(math.exp(-frame.drop_nats)), frame.narrow))

    def push(self, features: Floats) -> Step | None:
        """Takes a frame of `band_features`. Every second one completes a step."""
        number, place = divmod(self._hops, STEP_HOPS)
        self._hops += 1
        self._frames[place - STEP_HOPS] = (features - CENTRE_NATS) / SPREAD_NATS
        if place < STEP_HOPS - 1:
            return None
        kernels.step(self._frames.ravel(), *self._weights[:2], self._past, number, self._outputs)
        self._frames[:-STEP_HOPS] = self._frames[STEP_HOPS:]
        telling, *logits = self._outputs[DIMENSIONS : DIMENSIONS + 4].tolist()
        none, one, two = (math.exp(logit - max(logits)) for logit in logits)
        total = none + one + two
        weight = (0.5 + 0.5 * math.tanh(telling / 2)) * (one + two) / total
        return Step(self._outputs[:DIMENSIONS] * weight, (none / total, one / total, two / total))


def voiceprint(features: Floats, weights: Weights) -> Floats:
    """(T, BANDS) → (DIMENSIONS,), of unit length."""
    steps = filter(None, map(VoiceprintStream(weights).push, features))
    return unit(sum((step.vector for step in steps), np.zeros(DIMENSIONS, np.float32)))


def unit(vectors: Floats) -> Floats:
    """Scaled to unit length along the last axis. Zeros stay zeros."""
    return vectors / (np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True)) + np.float32(1e-12))
