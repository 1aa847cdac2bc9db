"""What is known of the voice in one stretch of speech."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rtsep.arrays import Floats
from rtsep.diarisation.segmentation import Stretch
from rtsep.signal.framing import BINS, RATE
from rtsep.speakers.local_print import SIZE
from rtsep.speakers.recent import Observation
from rtsep.speakers.slot import Fits, summed_fits
from rtsep.voiceprint.shape import STEP_SECONDS

if TYPE_CHECKING:
    from rtsep.voiceprint.speaker_model import SpeakerModel

VOICEPRINT_LAG_SAMPLES = RATE // 10  # its network is causal, so a step describes the sound a little before it
_OVERLAP_WEIGHT = 0.15
_LEAST_SOLO_SAMPLES = RATE // 4


@dataclass(eq=False)
class Piece:
    """Embeddings are sums over `seconds` of speech. One with no `stretch` stands for all of a person's older speech."""

    stretch: Stretch | None
    seconds: float
    local_print: Floats
    embedding: Floats  # by the speaker model, if there is one
    spectra: Floats = field(default_factory=lambda: np.zeros((0, BINS), np.float16))  # of its solo speech
    fits: Fits = field(default_factory=dict)
    person: int | None = None
    former: int | None = None  # whose it was, before that person was merged into another
    is_anchor: bool = False  # it was that person's when a user named them


def embedded(
    stretch: Stretch, observations: Sequence[Observation], samples: Floats, model: "SpeakerModel | None"
) -> Piece:
    """`samples` are the stretch's own. Speech under another voice counts for little."""
    moments = np.array([each.start_sample for each in observations], int)
    first, end = moments.searchsorted(np.add([stretch.start_sample, stretch.end_sample], VOICEPRINT_LAG_SAMPLES))
    solo = stretch.is_solo(moments[first:end] - VOICEPRINT_LAG_SAMPLES)
    weights = np.where(solo, np.float32(1), np.float32(_OVERLAP_WEIGHT))
    prints = np.array([each.local_print for each in observations[first:end]], np.float32).reshape(-1, SIZE)
    piece = Piece(stretch, float(weights.sum() + 1) * STEP_SECONDS, weights @ prints, np.zeros(0, np.float32))
    if model:
        alone = samples[stretch.is_solo(stretch.start_sample + np.arange(len(samples)))]
        piece.embedding = piece.seconds * model.embed(alone if len(alone) >= _LEAST_SOLO_SAMPLES else samples)
    first, end = moments.searchsorted([stretch.start_sample, stretch.end_sample])
    own = [observations[first + n] for n in np.flatnonzero(stretch.is_solo(moments[first:end]))]
    piece.spectra = np.concatenate([piece.spectra, *(each.spectra for each in own)], dtype=np.float16)
    piece.fits = summed_fits({name: (fit, 1) for name, fit in each.fits.items()} for each in own)
    return piece
