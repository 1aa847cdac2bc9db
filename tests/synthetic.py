"""Talkers made of buzzing vowels, each with a pitch and a vocal tract of their own."""

import numpy as np
from scipy import signal

from rtsep.signal.framing import RATE

PITCH_HZ_AND_TRACT = {"low": (105, 0.92), "mid": (160, 1.03), "high": (235, 1.17)}
FORMANTS_HZ = [(730, 1090, 2440), (270, 2290, 3010), (300, 870, 2240), (530, 1840, 2480), (570, 840, 2410)]


def speech(talker, seconds, seed):
    rng = np.random.default_rng([seed, *talker.encode()])
    length, sounds = int(seconds * RATE), []
    while sum(map(len, sounds)) < length:
        sounds += [_syllable(talker, rng) for _ in range(rng.integers(2, 6))]
        sounds.append(np.zeros(int(rng.uniform(0.1, 0.3) * RATE)))
    samples = np.concatenate(sounds)[:length]
    return (0.04 * samples / samples.std() + rng.normal(0, 1e-4, length)).astype(np.float32)


def _syllable(talker, rng):
    pitch_hz, tract = PITCH_HZ_AND_TRACT[talker]
    length = int(rng.uniform(0.15, 0.3) * RATE)
    cycles = np.cumsum(pitch_hz * np.linspace(*rng.uniform(0.9, 1.1, 2), length)) / RATE
    buzz = sum(np.sin(2 * np.pi * k * cycles) / k for k in range(1, int(4000 / pitch_hz)))
    formants = FORMANTS_HZ[rng.integers(len(FORMANTS_HZ))]
    vowel = sum(signal.lfilter(*signal.iirpeak(hz * tract, 5, RATE), buzz) for hz in formants)
    return vowel / vowel.std() * rng.uniform(0.6, 1.2) * signal.windows.tukey(length, 0.4)
