"""Log probabilities and sound that spell given text, for tests that need no real model."""

import string

import numpy as np

from rtsep.text.ctc.alphabet import Alphabet
from rtsep.text.lm.arpa import arpa_lines, read_arpa
from rtsep.text.lm.kneser_ney import estimate
from rtsep.text.speech_detector import Speech

SIGNS = "_ '" + string.ascii_lowercase
ALPHABET = Alphabet(("", "", *SIGNS[2:]), blank=0, separator=1)


def frames(*choices):
    """A frame for each sign of a string ("_" is the blank), or for a mapping of signs to probabilities."""
    rows = [row for choice in choices for row in ([choice] if isinstance(choice, dict) else [{s: 1} for s in choice])]
    probabilities = np.array([[row.get(sign, 1e-9) for sign in SIGNS] for row in rows])
    return np.log(probabilities / probabilities.sum(axis=1, keepdims=True)).astype(np.float32)


def text_of(labels):
    return "".join(SIGNS[label] for label in labels)


def random_frames(count, tokens, seed):
    logits = np.random.default_rng(seed).normal(size=(count, tokens))
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)


def model_of(text, directory, order=3):
    path = directory / "model.arpa"
    path.write_text("".join(arpa_lines(estimate([text], order))))
    return read_arpa(path)


def sound_of(text):
    """80 ms for each sign: two frames whose level is the token, then two of the blank."""
    tokens = [token for sign in text for token in (SIGNS.index(sign),) * 2 + (0, 0)]
    return np.repeat(np.array(tokens, np.float32), LevelModel.frame_samples)


class LevelModel:
    """An acoustic model that reads `sound_of`, and notes how many frames each of its stages was given."""

    alphabet = ALPHABET
    frame_samples = 320

    def __init__(self):
        self.featured, self.encoded = [], []

    def frame_count(self, sample_count):
        return sample_count // self.frame_samples

    def features(self, samples, first_frame=0):
        levels = samples[:: self.frame_samples][first_frame : self.frame_count(len(samples))]
        self.featured.append(len(levels))
        return levels[:, None]

    def log_probs(self, features):
        self.encoded.append(len(features))
        return np.log(np.eye(len(SIGNS), dtype=np.float32)[features[:, 0].astype(int)] + np.float32(1e-9))


class AnySound:
    """A speech detector that takes whatever is not silence for speech."""

    def find(self, samples):
        return Speech([range(len(samples))], True) if samples.any() else Speech([], False)
