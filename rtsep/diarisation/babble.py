"""Finds the overlaps that the segmentation takes for one voice, and that would otherwise become a person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rtsep.diarisation.embedding import VOICEPRINT_LAG_SAMPLES
from rtsep.diarisation.segmentation import FRAME_SAMPLES, Window

_SMOOTHED_FRAMES = 60
_LEAST_LEAD = 0.1


class Count(NamedTuple):
    """How many voices the voiceprint network heard in one step."""

    start_sample: int
    overlap_lead: float  # the chance of two, less the chance of one


def recounted(window: Window, counts: Sequence[Count]) -> Window:
    """One voice becomes two wherever the voiceprint network has mostly heard two for a second."""
    starts = np.array([each.start_sample for each in counts], int) - VOICEPRINT_LAG_SAMPLES
    leads = np.array([0, *(each.overlap_lead for each in counts)])
    frames = window.frame_samples
    latest = starts.searchsorted(frames, "right")
    heard = leads[latest] * (frames - np.append(0, starts)[latest] < 2 * FRAME_SAMPLES)  # silence has no steps
    moved = window.counts[:, 1] * (ndimage.uniform_filter1d(heard, _SMOOTHED_FRAMES, mode="constant") > _LEAST_LEAD)
    return window._replace(counts=window.counts + moved[:, None] * np.array([0, -1, 1], np.float32))
