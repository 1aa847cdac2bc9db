"""Runs the engine over a scene, and saves what the refiner would see."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.engine.background import Background
from rtsep.engine.model import Model
from rtsep.engine.ring import Row
from rtsep.engine.routing import Routed
from rtsep.engine.stream import Stream
from rtsep.events import Event
from rtsep.separation.separator import Decision
from rtsep.signal.framing import HOP, power, spectrogram
from rtsep.voices.voice import OTHERS
from training.refiner.scenes import SCENE_HOPS, Scene


class _Recorder(Stream):
    """`seen` has each decision with the tracker's hints, by the number of its frame."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, Background(live=False))
        self.seen: dict[int, tuple[Decision, Floats]] = {}

    def _refined(self, decision: Decision, hurried: bool) -> Complexes:
        self._newest = decision, self._tracker.hints
        return super()._refined(decision, hurried=True)

    def _published(self, due: Row, routed: list[Routed], end_sample: int) -> Iterator[Event]:
        if routed:
            self.seen[due.start_sample // HOP] = self._newest
        return iter(())


def save_example(scene: Scene, path: Path) -> None:
    """About 3 MB. The frames of a quiet room are left out, as the engine leaves them out."""
    (first, second), parts = scene.voices, scene.parts
    voices = {"a": first, "b": second} if second else {"a": first}
    stream = _Recorder(Model(voices, ["a", "b" if second else OTHERS], scene.settings))
    windows, skipped = stream.model.windows, parts.shape[1] // HOP - SCENE_HOPS
    for number, spectrum in enumerate(spectrogram(parts.sum(axis=0) / 30, windows)):
        list(stream.hop(number * HOP, spectrum, 0, hurried=number < skipped - 8))
    numbers = np.array([number for number in stream.seen if skipped + 2 <= number < skipped + SCENE_HOPS])
    decisions, hints = zip(*(stream.seen[number] for number in numbers), strict=True)
    if first is second:  # either seat may take either talker
        shares = np.array([each.masks[0] - each.masks[1] for each in decisions])
        lead = power(spectrogram(parts[0], windows)) - power(spectrogram(parts[1], windows))
        parts = parts[[1, 0, 2]] if np.sum(shares * lead[numbers]) < 0 else parts
    arrays: dict[str, Any] = {
        "band_masks": np.array([each.band_masks for each in decisions], np.float16),
        "band_spectra": np.array([each.band_spectra for each in decisions], np.float16),
        "noise": np.array([each.frame.noise for each in decisions], np.float16),
        "hints": np.hstack([[each.hints for each in decisions], hints], dtype=np.float32),
        "level_nats": np.array([each.frame.level_nats + 2 * np.log(30) for each in decisions], np.float32),
        "parts": parts[:, skipped * HOP :].astype(np.float16),
        "numbers": numbers - skipped,
        "lag_hops": scene.settings.lag_hops,
        "low_latency": scene.settings.low_latency,
    }
    with path.with_suffix(".draft").open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
    path.with_suffix(".draft").replace(path)
