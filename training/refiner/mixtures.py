"""Makes random scenes from the training readers, runs the models over them and saves what the refiner would see.

The trainer picks up new scenes as they come, so the two can run side by side.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import trange

from rtsep.arrays import Floats
from rtsep.engine.settings import Settings
from rtsep.separation.gains import Gain
from rtsep.separation.separator import Separator
from rtsep.signal.framing import HOP, RATE, spectrogram
from rtsep.signal.front_end import FrontEnd
from rtsep.voices.enrolment import enroll
from rtsep.voices.store import background_voice
from rtsep.voices.voice import Voice
from training.data import rooms
from training.data.talkers import Reading, at_speed, readings

SCENE_HOPS = 768
_SAMPLES = SCENE_HOPS * HOP
_CAST = 16
_SCENES_FOR_EACH_NEW_TALKER = 14


@dataclass(frozen=True)
class Talker:
    reading: Reading
    voice: Voice
    unheard: Floats


def new_talker(reading: Reading, rng: np.random.Generator) -> Talker:
    """The reader at a random speed, enrolled from one stretch of their utterances and heard in the rest."""
    speed, first = rng.integers(85, 116) / 100, rng.integers(len(reading.utterances))
    said = [at_speed(samples, speed) for samples in reading.utterances[first:] + reading.utterances[:first]]
    seconds = rng.uniform(45, 100) if rng.random() < 0.3 else rng.uniform(200, 310)
    enrolled = int(np.searchsorted(np.cumsum([len(samples) for samples in said]), seconds * RATE)) + 1
    return Talker(reading, enroll("talker", said[:enrolled]), np.concatenate(said[enrolled:]))


def track(talker: Talker, rng: np.random.Generator) -> Floats:
    start = rng.integers(len(talker.unheard) - _SAMPLES)
    samples = talker.unheard[start : start + _SAMPLES]
    return rooms.at_level(
        rooms.filtered(samples, rooms.colour(rng, 2, rng.normal(0, 0.4))) if rng.random() < 0.3 else samples
    )


def turns(rng: np.random.Generator) -> Floats:
    """(2, N) gates: the first talker hands over to the second, with a gap or an overlap, and may come back."""
    seconds = np.arange(_SAMPLES, dtype=np.float32) / RATE
    handover, back = rng.uniform(2, 7), rng.uniform(8, 14)
    first = np.maximum(handover + rng.uniform(-0.5, 2) - seconds, seconds - back)
    second = np.minimum(seconds - handover, back + rng.uniform(-0.5, 2) - seconds)
    return np.clip(np.stack([first, second]) / 0.05, 0, 1)


def scene(talkers: tuple[Talker, Talker], rng: np.random.Generator) -> Floats:
    """(3, N): each talker as the microphone hears them, and the noise."""
    tracks = np.stack([track(talker, rng) for talker in talkers])
    kind = rng.random()
    if kind < 0.12:
        tracks[1] = 0
    elif kind < 0.3:
        tracks *= turns(rng)
    in_room = rng.random() < 0.28
    if in_room:
        rt60_seconds, response_db = rng.uniform(0.15, 0.55), rooms.microphone(rng)
        tracks = np.stack([rooms.filtered(rooms.reverberant(dry, rt60_seconds, rng), response_db) for dry in tracks])
    tracks[0] *= rng.choice([-1, 1]) * 10 ** (np.clip(rng.normal(0, 5), -12, 12) / 20)
    level = np.sqrt(np.mean(tracks.sum(axis=0) ** 2))
    noisy = rng.random() < (0.8 if in_room else 0.12)
    noise = rooms.noise(_SAMPLES, rng) * 10 ** (-rng.uniform(10, 32) / 20) if noisy else np.zeros(_SAMPLES)
    return np.vstack([tracks / level, noise]).astype(np.float16).astype(np.float32)


def example(parts: Floats, voices: tuple[Voice, Voice], lag_hops: int) -> dict[str, np.ndarray]:
    separator, front_end = Separator(Settings(lag_hops=lag_hops)), FrontEnd()
    separator.seat(voices, (Gain(), Gain()))
    spectra = spectrogram(np.pad(parts.sum(axis=0), (0, lag_hops * HOP)))
    scored, decisions = [], []
    for spectrum in spectra[: lag_hops + SCENE_HOPS]:
        scored.append(separator.push(front_end.observe(spectrum)))
        if len(scored) > lag_hops and (decision := separator.decide(scored.pop(0))):
            decisions.append(decision)
    return {
        "band_masks": np.array([each.band_masks for each in decisions], np.float16),
        "band_spectra": np.array([each.band_spectra for each in decisions], np.float16),
        "noise": np.array([each.frame.noise for each in decisions], np.float16),
        "hints": np.array([each.hints for each in decisions], np.float32),
        "level_nats": np.array([each.frame.level_nats for each in decisions], np.float32),
        "parts": parts.astype(np.float16),
        "lag_hops": np.array(lag_hops),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a LibriSpeech subset, such as test-clean")
    parser.add_argument("out", type=Path, help="a directory for the scenes, 4 MB each")
    parser.add_argument("--scenes", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--development", action="store_true", help="use the held-out readers")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    rng, everyone = np.random.default_rng(options.seed), readings(options.corpus, options.development)
    readers = [everyone[i] for _ in range(options.scenes + _CAST) for i in rng.permutation(len(everyone))]
    cast = [new_talker(readers.pop(), rng) for _ in range(min(_CAST, len(everyone)))]
    for number in trange(options.scenes):
        if number % _SCENES_FOR_EACH_NEW_TALKER == 0:
            cast = [*cast[1:], new_talker(readers.pop(), rng)]
        first = cast[rng.integers(len(cast))]
        rivals = [talker for talker in cast if talker.reading is not first.reading]
        odds = np.array([2.0 if talker.reading.sex == first.reading.sex else 1.0 for talker in rivals])
        second = rivals[rng.choice(len(rivals), p=odds / odds.sum())]
        voices = [first.voice, second.voice]
        if rng.random() < 0.22:
            voices[rng.integers(2)] = background_voice()
        lag_hops = 4 if rng.random() < 0.8 else int(rng.choice([0, 0, 1, 2, 3]))
        draft = options.out / "draft"
        with draft.open("wb") as file:
            np.savez(file, allow_pickle=False, **example(scene((first, second), rng), (voices[0], voices[1]), lag_hops))
        draft.rename(options.out / f"{options.seed}-{number}.npz")


if __name__ == "__main__":
    main()
