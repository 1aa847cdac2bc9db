"""Random rooms, microphones and noise."""

import numpy as np
from scipy import fft, signal

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE

_KNOTS_HZ = (0, 100, 200, 400, 800, 1600, 3200, 6000, 8000)


def at_level(samples: Floats, gain_db: float = 0) -> Floats:
    return (samples * 10 ** (gain_db / 20) / (np.sqrt(np.mean(samples**2)) + 1e-9)).astype(np.float32)


def colour(rng: np.random.Generator, ripple_db: float, tilt_db: float) -> Floats:
    """A frequency response in dB at each knot, which climbs by `tilt_db` from one to the next."""
    return (rng.normal(0, ripple_db, len(_KNOTS_HZ)) + tilt_db * np.arange(len(_KNOTS_HZ))).astype(np.float32)


def microphone(rng: np.random.Generator) -> Floats:
    response_db = colour(rng, 2, rng.normal(0.3, 1))
    response_db[:3] -= rng.uniform(0, 1) * np.array([30, 12, 3])
    response_db[-1] -= rng.uniform(0, 25)
    return response_db


def filtered(samples: Floats, response_db: Floats) -> Floats:
    gains = 10 ** (np.interp(fft.rfftfreq(len(samples), 1 / RATE), _KNOTS_HZ, response_db) / 20)
    return fft.irfft(fft.rfft(samples) * gains.astype(np.float32), len(samples))


def reverberant(samples: Floats, rt60_seconds: float, rng: np.random.Generator) -> Floats:
    """The direct sound, and a decaying tail from 1 to 14 dB under it."""
    taps = int(rt60_seconds * RATE)
    response = rng.standard_normal(taps) * np.geomspace(1, 1e-3, taps)
    response[: rng.integers(20, 120)] = 0
    response *= 10 ** (-rng.uniform(1, 14) / 20) / np.linalg.norm(response)
    response[0] = 1
    return signal.oaconvolve(samples, response.astype(np.float32))[: len(samples)]


def noise(length: int, rng: np.random.Generator) -> Floats:
    """Coloured noise at unit level, sometimes with mains hum."""
    sound = at_level(filtered(rng.standard_normal(length, np.float32), colour(rng, 3, rng.uniform(-4.5, 0))))
    if rng.random() < 0.15:
        phase = 2 * np.pi * rng.choice([50, 60]) * np.arange(length) / RATE
        sound += sum(rng.exponential(0.6 / k) * np.sin(k * phase) for k in range(1, 5))
    return at_level(sound)
