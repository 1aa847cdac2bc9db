"""Pairs of talkers as users bring them: in a room or a studio, enrolled at length, briefly and elsewhere, or never."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.engine.settings import Settings
from rtsep.errors import InputError
from rtsep.signal.framing import HOP, RATE
from rtsep.voices.enrolment import enroll
from rtsep.voices.voice import Voice
from rtsep.voices.voiceprints import voiceprint_of
from training.data import rooms
from training.data.surroundings import Microphone, Surroundings, coloured, heard, some_microphone
from training.data.talkers import at_speed
from training.refiner.store import SCENE_HOPS

_SAMPLES = SCENE_HOPS * HOP
_CAST, SCENES = 4, 12
LONE = "lone"
_LONE_WORTH = 4.0  # its errors are so small that the loss would hardly see them, but a listener does
_CLIPPED_SHARE = 0.04
_STUDIO_KINDS = "studio", "stranger", LONE
_READER_ODDS = 2.0  # only they were recorded on more than one day, and the voiceprint network never heard them
_LEAST_SAMPLES, _LEAST_STUDIO_SAMPLES = 17 * RATE, 55 * RATE


class Talker(NamedTuple):
    voice: Voice
    unheard: Floats
    seat: Floats | None


class RefinerScene(NamedTuple):
    parts: Floats  # (3, N): each talker as the microphone hears them, and the noise. Only the end is learned from.
    voices: tuple[Voice, Voice | None]  # None for a stranger
    settings: Settings
    worth: float  # how much each of its frames counts


class RefinerScenes:
    def __init__(self, readers: Sequence[Floats], crowd: Sequence[Floats], surroundings: Surroundings) -> None:
        self._speech, self._around = [*readers, *crowd], surroundings
        self._lengths = np.array([len(speech) for speech in self._speech])
        self._odds = self._lengths**0.7 * np.where(np.arange(len(self._speech)) < len(readers), _READER_ODDS, 1)

    def sitting(self, kind: str, rng: np.random.Generator) -> Iterator[RefinerScene]:
        """Several scenes with one room, microphone and cast, since enrolling is dear."""
        studio = kind in _STUDIO_KINDS
        in_room = rng.random() < (0.3 if studio else 0.9)
        seats = self._around.seats(rng) if in_room else None
        microphone = some_microphone(rng) if not studio or rng.random() < 0.4 else np.asarray
        noise = self._around.noise(40 * RATE, rng) * (0.6 if in_room or rng.random() < 0.15 else 0)
        cast = []
        for number, speech in enumerate(self._speakers(studio, rng)):
            said, unheard = _divided(speech, rng.choice([60, 120, 300]) if studio else None, rng)
            seat = seats[number] if seats else None
            if seats and not studio and rng.random() < (0.4 if kind == "table" else 0.7):
                # At a table this stands for a guest, whose voice is learned where they sit.
                said = heard(said, seats[number if kind == "table" or rng.random() < 0.15 else -1])
                said = microphone(said + np.resize(noise, len(said)))
            elif not studio and rng.random() < 0.3:
                said = coloured(heard(said, self._around.seats(rng)[0]), rooms.microphone(rng))
            try:
                cast.append(Talker(enroll("talker", [said.astype(np.float32)]), unheard, seat))
            except InputError:  # the noise has drowned most of it
                continue
        for _ in range(SCENES * (len(cast) > 1)):
            yield _scene(kind, cast, microphone, noise, rng)

    def _speakers(self, studio: bool, rng: np.random.Generator) -> list[Floats]:
        odds = self._odds * (self._lengths > (_LEAST_STUDIO_SAMPLES if studio else _LEAST_SAMPLES))
        return [self._speech[n] for n in rng.choice(len(odds), _CAST, replace=False, p=odds / odds.sum())]


def _divided(speech: Floats, seconds: float | None, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """At a random speed: what they enrol from, and up to 90 s of the rest, from as far away in it as can be."""
    wanted = seconds or np.exp(rng.uniform(np.log(7), np.log(40))) + rng.uniform(0, 20)
    length = min(round(wanted * RATE), round(0.66 * len(speech)), len(speech) - 10 * RATE)
    turned, speed = np.roll(speech, rng.integers(len(speech))), rng.integers(82, 117) / 100
    rest = turned[length:]
    rest = rest[max(len(rest) - 90 * RATE, 0) // 2 :][: 90 * RATE]
    later_speed = speed + rng.integers(-3, 4) / 100 * (rng.random() < 0.5)  # nobody sounds the same every day
    return rooms.at_level(at_speed(turned[:length], speed)), rooms.at_level(at_speed(rest, later_speed))


def _scene(
    kind: str, cast: list[Talker], microphone: Microphone, noise: Floats, rng: np.random.Generator
) -> RefinerScene:
    first, second = _pair(cast, rng)
    gates = _gates(kind, rng)
    if kind == "table" or (kind == "call" and rng.random() < 0.3):  # each has been heard alone before
        gates = np.hstack([np.repeat(np.eye(2, dtype=np.float32), rng.integers(3 * RATE, 8 * RATE, 2), axis=1), gates])
    tracks = np.stack([_track(talker, gate, rng) for talker, gate in zip((first, second), gates, strict=True)])
    stranger = kind == "call" or rng.random() < {"stranger": 1, LONE: 0}.get(kind, 0.1)
    tracks[1] *= 10 ** (np.clip(rng.normal(-3 * (kind == "call"), 4), -12, 12) / 20)
    noise = np.resize(np.roll(noise, rng.integers(len(noise))), tracks.shape[1])
    parts = np.stack([microphone(part) for part in (*tracks, noise)]).astype(np.float32)
    if rng.random() < _CLIPPED_SHARE:
        mixture = parts.sum(axis=0)
        parts /= np.maximum(abs(mixture) / (rng.uniform(1, 3.5) * mixture.std()), 1)
    low_latency = rng.random() < (0.65 if kind == "call" else 0.04)
    lag_hops = 4 if rng.random() < 0.92 else int(rng.integers(4))
    settings = Settings(lag_hops=lag_hops, low_latency=low_latency, adapt=True, speaker_model="builtin")
    parts = (parts / parts.sum(axis=0).std()).astype(np.float16).astype(np.float32)
    return RefinerScene(
        parts, (first.voice, None if stranger else second.voice), settings, _LONE_WORTH if kind == LONE else 1
    )


def _pair(cast: list[Talker], rng: np.random.Generator) -> tuple[Talker, Talker]:
    """Often the most alike, and now and then one voice over itself."""
    first, *rest = (cast[n] for n in rng.permutation(len(cast)))
    kind, own = rng.random(), voiceprint_of(first.voice)
    if kind < 0.02:
        return first, first
    return first, max(rest, key=lambda other: voiceprint_of(other.voice) @ own) if kind < 0.5 else rest[0]


def _gates(kind: str, rng: np.random.Generator) -> Floats:
    """(2, N): both at once; one alone; or one hands over, with a gap or an overlap, and may come back."""
    seconds, chance = np.arange(_SAMPLES, dtype=np.float32) / RATE, 0 if kind == LONE else rng.random()
    if chance > {"call": 0.62, "table": 0.5}.get(kind, 0.25):
        return np.ones((2, _SAMPLES), np.float32)
    handover, back = (20, 30) if chance < 0.07 else (rng.uniform(1.5, 5), rng.uniform(6, 10))
    first = np.maximum(handover + rng.uniform(-0.5, 2.5) - seconds, seconds - back)
    second = np.minimum(seconds - handover, back + rng.uniform(-0.5, 5) - seconds)
    return np.clip(np.stack([first, second]) / 0.05, 0, 1)[:: -1 if rng.random() < 0.3 else 1]


def _track(talker: Talker, gate: Floats, rng: np.random.Generator) -> Floats:
    dry = np.resize(np.roll(talker.unheard, rng.integers(len(talker.unheard))), len(gate))
    if rng.random() < 0.3:
        dry = coloured(dry, rooms.colour(rng, 2, rng.normal(0, 0.4)))
    dry = (rooms.at_level(dry) * gate * rng.choice([-1, 1])).astype(np.float32)
    return dry if talker.seat is None else heard(dry, talker.seat) * dry.std()
