"""The hindsight refiner: parts two voices in a stretch that has all been heard, from the live refiner's evidence."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.separation.refiner.shape import NEIGHBOURS, UNSIGNED_HINTS

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

NETWORK_PATH = Path(__file__).with_name("hindsight.onnx")
INPUTS = "spectra", "masks", "expected", "noise", "told"


class Evidence(NamedTuple):
    """A row for each frame, with what a `Decision` has of it."""

    spectrum: Complexes
    level_nats: Floats
    noise: Floats
    band_masks: Floats
    band_spectra: Floats
    hints: Floats

    def crossed(self) -> "Evidence":
        """As if the two had changed seats."""
        masks, spectra, hints = self.band_masks[:, ::-1], self.band_spectra[:, ::-1], self.hints.copy()
        hints[:, :-UNSIGNED_HINTS] *= -1
        return self._replace(band_masks=masks.copy(), band_spectra=spectra.copy(), hints=hints)


def refined(evidence: Evidence, turns: Floats) -> Complexes:
    """(T, 2, SPECTRUM_BINS). `turns` (T, 2) says whether each talker has one: 1, −1, or 0 if nobody knows."""
    spectra, level_nats, noise, masks, expected, hints = evidence
    scales = np.exp(level_nats / 2, dtype=np.float32)[:, None, None]
    frames = (np.arange(len(spectra))[:, None] + NEIGHBOURS).clip(0, len(spectra) - 1)
    heard = spectra[frames] / scales
    given = np.stack([heard.real, heard.imag], axis=2), masks, expected, noise, np.hstack([hints, turns], dtype="f")
    [both] = session().run(None, {name: each[:, None] for name, each in zip(INPUTS, given, strict=True)})
    return (both[:, 0, :, 0] + 1j * both[:, 0, :, 1]) * scales


@cache
def session() -> "InferenceSession":
    from rtsep.inference import inference_session  # it is slow to load, and a live stream has no use for it

    return inference_session(NETWORK_PATH, arena=False)
