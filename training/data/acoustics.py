"""Measured and simulated rooms, and recorded and synthetic noise."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

from rtsep.arrays import Floats
from rtsep.signal.framing import RATE
from training.data import rooms

SEATS = 5
_TABLE_SAMPLES, _RINGING_SAMPLES = 50, 16
_CROSSOVER = signal.butter(1, 2000, fs=RATE)


def measured_rooms(root: Path) -> list[list[Floats]]:
    """The impulse responses in each folder under `root`."""
    folders = (path for path in sorted(root.iterdir()) if path.is_dir())
    return [[soundfile.read(path, dtype="float32")[0] for path in sorted(folder.iterdir())] for folder in folders]


def table(rng: np.random.Generator) -> Floats:
    """The direct sound and its first bounces. Their ripple is what most sets one seat, or one day, apart."""
    response = np.eye(1, _TABLE_SAMPLES, dtype=np.float32)[0]
    response[rng.integers(3, _TABLE_SAMPLES, 2)] += rng.uniform(0, (0.7, 0.4))
    return response


def simulated_room(rng: np.random.Generator) -> list[Floats]:
    """A response for each seat: the table, early reflections, and a tail whose treble dies first."""
    rt60_seconds, damping, direct_db = rng.uniform(0.15, 0.7), rng.uniform(1, 1.8), rng.uniform(-5, 10)
    seconds = np.arange(int(rt60_seconds * RATE)) / RATE
    decay, seats = 10 ** (-3 * seconds / rt60_seconds), []
    for _ in range(SEATS):
        density = np.minimum(0.01 + (seconds / 0.06) ** 2, 1)
        echoes = rng.standard_normal(len(seconds)) * (rng.random(len(seconds)) < density) / np.sqrt(density)
        bass = signal.lfilter(*_CROSSOVER, echoes)
        response = bass * decay + (echoes - bass) * decay**damping
        response[: rng.integers(4, 60)] = 0
        response *= 10 ** (-rng.normal(direct_db, 2) / 20) / np.linalg.norm(response)
        response[:_TABLE_SAMPLES] += table(rng)
        seats.append(response.astype(np.float32))
    return seats


def some_room(measured: list[list[Floats]], rng: np.random.Generator) -> list[Floats]:
    """`SEATS` responses of one room. A measured room is made larger or smaller, so that none is learned by heart."""
    if rng.random() < 0.6:
        return simulated_room(rng)
    responses, size = measured[rng.integers(len(measured))], rng.integers(80, 106) / 100
    chosen = (responses[i % len(responses)] for i in rng.permutation(max(len(responses), SEATS))[:SEATS])
    return [soxr.resample(np.pad(response, (_RINGING_SAMPLES, 0)), RATE, round(RATE * size)) for response in chosen]


def noises(root: Path, rng: np.random.Generator) -> list[Floats]:
    """The recordings in `root`, as much coloured noise, as much fidgeting, and some music. All are at unit level."""
    recorded = [rooms.at_level(soundfile.read(path, dtype="float32")[0]) for path in sorted(root.iterdir())]
    makers = [rooms.noise] * len(recorded) + [_fidgeting] * len(recorded) + [_notes] * 3
    return recorded + [make(20 * RATE, rng) for make in makers]


def _fidgeting(length: int, rng: np.random.Generator) -> Floats:
    """Rumbles, rustles and knocks, which come and go at the pace of syllables."""
    sound = np.zeros(length)
    for tilt_db in rng.uniform(-8, 1, 4):
        knots = round(length / RATE * np.exp(rng.uniform(np.log(3), np.log(40))))
        nats = np.interp(np.linspace(0, knots, length), np.arange(knots), rng.normal(0, rng.uniform(0.4, 1.4), knots))
        hiss = rooms.filtered(rng.standard_normal(length, np.float32), rooms.colour(rng, 6, tilt_db))
        sound += rooms.at_level(hiss * np.exp(nats), 2.5 * -tilt_db * rng.random())
    return rooms.at_level(rooms.reverberant(sound, rng.uniform(0.1, 0.5), rng))


def _notes(length: int, rng: np.random.Generator) -> Floats:
    seconds, sound = np.arange(RATE) / RATE, np.zeros(length + RATE)
    for start in rng.integers(length, size=3 * length // RATE):
        pitch_hz, fall = 110 * 2 ** (rng.integers(40) / 12), rng.uniform(0.5, 2)
        partials = (np.sin(2 * np.pi * pitch_hz * k * seconds) / k**fall for k in range(1, 8))
        sound[start : start + RATE] += sum(partials) * np.exp(-rng.uniform(3, 8) * seconds)
    return rooms.at_level(sound[:length])
