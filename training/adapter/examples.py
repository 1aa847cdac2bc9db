"""Separated streams, each with what Whisper makes of that talker alone. So no transcripts are needed."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.arrays import Floats
from rtsep.separation.refiner import hindsight, refiner
from rtsep.signal.framing import HOP, RATE
from rtsep.text.whisper.adapter import FIRST_LAYER
from rtsep.text.whisper.features import Features
from rtsep.text.whisper.model import WhisperModel
from rtsep.text.whisper.weights import Weights
from rtsep.text.whisper.words import without_loop
from training.adapter.streams import streams
from training.hindsight import export as mending
from training.refiner import export as live
from training.refiner.seating import hop_powers, is_active
from training.refiner.store import SCENE_HOPS, Store
from training.steps import DEVICE

_CONTEXT_SAMPLES, _MOST_TOKENS = RATE * 25 // 2, 80
_MENDED_SHARE, _ROUTED_SHARE, _SHORT_SHARE = 0.35, 0.7, 0.2
_TURN_HOPS, _FADE_HOPS, _LEAST_SPEECH_HOPS = 61, 5, 60
_LEAST_LOG_PROB = -0.9  # under this, Whisper makes little even of the talker alone


class Example(NamedTuple):
    features: Floats
    frames: Floats  # the encoder's, for the talker alone, and with its ending
    start: np.ndarray  # tokens
    text: np.ndarray


class Examples:
    def __init__(self, directory: Path, folder: Path) -> None:
        self._teacher, self._folder = WhisperModel(directory, patient=True), folder
        self._features = Features(Weights(directory).shape(f"{FIRST_LAYER}/weight")[1])
        self._live = live.loaded(refiner.WEIGHTS_PATH).to(DEVICE).eval()
        self._hindsight = mending.loaded(hindsight.NETWORK_PATH).to(DEVICE).eval()

    def of(self, scene: Path) -> list[Example]:
        """One for each talker who can be understood alone. They are made once, from the scene's own seed."""
        if not (kept := self._folder.joinpath(*scene.parts[-3:])).exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            made = self._made(scene, np.random.default_rng(list("/".join(scene.parts[-3:]).encode())))
            np.savez(draft := kept.with_name("draft.npz"), *(part for example in made for part in example))
            draft.replace(kept)
        with np.load(kept) as saved:
            parts, count = list(saved.values()), len(Example._fields)
        return [Example(*parts[first : first + count]) for first in range(0, len(parts), count)]

    def _made(self, scene: Path, rng: np.random.Generator) -> Iterator[Example]:
        (store := Store(1)).add(scene)
        parts = store.arrays["parts"][0].float().cpu().numpy()
        both = streams(self._hindsight if rng.random() < _MENDED_SHARE else self._live, store)
        if rng.random() < _ROUTED_SHARE:
            both = routed(both, parts)
        for stream, alone in zip(both, parts[:2], strict=True):
            hops = rng.integers(100, SCENE_HOPS // 2) if rng.random() < _SHORT_SHARE else SCENE_HOPS
            first = rng.integers(SCENE_HOPS - hops + 1)
            own = slice(first * HOP, (first + hops) * HOP)
            if is_active(hop_powers(alone[None, own])).sum() >= _LEAST_SPEECH_HOPS:
                yield from self._taught(stream[own], parts.sum(axis=0)[own], alone[own])

    def _taught(self, stream: Floats, microphone: Floats, alone: Floats) -> Iterator[Example]:
        frames = self._teacher.encode(alone, _CONTEXT_SAMPLES, separated=False)
        languages = self._teacher.language_probabilities(frames)
        language = max(languages, key=languages.__getitem__)
        text, log_prob, _ = self._teacher.decode(frames, language, [], _MOST_TOKENS)
        if log_prob > _LEAST_LOG_PROB and 0 < len(text) < _MOST_TOKENS and without_loop(text) == text:
            features, start = self._features.beside(stream, microphone, _CONTEXT_SAMPLES), self._teacher.start(language)
            yield Example(features.astype(np.float16), frames.astype(np.float16), np.array(start), np.array(text))


def routed(both: Floats, parts: Floats) -> Floats:
    """As in the engine, someone who speaks alone gets the microphone's sound, and the other gets none."""
    turns = ndimage.maximum_filter1d(is_active(hop_powers(parts[:2])), _TURN_HOPS)
    alone = ndimage.uniform_filter1d((turns & ~turns[::-1]).astype(np.float32), _FADE_HOPS).repeat(HOP, axis=1)
    return both * (1 - alone.sum(axis=0)) + alone * parts.sum(axis=0)
