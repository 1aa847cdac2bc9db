import numpy as np
import pytest

from rtsep.signal.framing import power, spectrogram
from rtsep.voiceprint import shape
from rtsep.voiceprint.features import PEAK, band_features, frame_features
from rtsep.voiceprint.network import WEIGHTS_PATH, VoiceprintStream, shipped_weights, voiceprint
from tests.synthetic import speech

POWERS = power(spectrogram(speech("mid", 1.5, seed=0)))


def steps(powers):
    peak, features = PEAK.new(), np.empty((len(powers), shape.BANDS), np.float32)
    for frame, row in zip(powers, features, strict=True):
        frame_features(peak, frame, False, 0, row)
    return list(filter(None, map(VoiceprintStream(shipped_weights()).push, features)))


def reference(features):
    """The whole recording at once, from the stored arrays."""
    saved = np.load(WEIGHTS_PATH)

    def layer(number, rows):
        return rows @ saved[f"{number}/weights"].T * saved[f"{number}/scales"] + saved[f"{number}/biases"]

    frames = np.pad((features - shape.CENTRE_NATS) / shape.SPREAD_NATS, ((2, 0), (0, 0))).astype(float)
    rows = layer(0, np.array([frames[n : n + 4].ravel() for n in range(0, len(frames) - 3, 2)])).clip(0)
    for block, dilation in enumerate(shape.DILATIONS):
        earlier = np.pad(rows, ((dilation, 0), (0, 0)))[:-dilation]
        rows = rows + layer(2 + 2 * block, layer(1 + 2 * block, np.hstack([earlier, rows])).clip(0))
    wide = layer(9, rows).clip(0)
    heads = np.exp(layer(11, wide))
    counts = heads[:, 1:] / heads[:, 1:].sum(axis=1, keepdims=True)
    return layer(10, wide) * heads[:, :1] / (1 + heads[:, :1]) * (1 - counts[:, :1]), counts


def test_the_stream_equals_plain_matrix_products():
    vectors, counts = reference(band_features(POWERS))
    np.testing.assert_allclose([step.vector for step in steps(POWERS)], vectors, atol=2e-3)
    np.testing.assert_allclose([step.counts for step in steps(POWERS)], counts, atol=1e-3)


def test_gain_changes_nothing():
    loud, quiet = (voiceprint(band_features(POWERS * gain), shipped_weights()) for gain in (100, 1e-4))
    assert loud @ quiet == pytest.approx(1, abs=1e-4)


def test_hiss_is_not_speech():
    hiss = np.random.default_rng(0).normal(0, 0.05, 16000).astype(np.float32)
    assert np.mean([step.counts[0] for step in steps(power(spectrogram(hiss)))]) > 0.9
