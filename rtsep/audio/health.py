"""Names what is wrong with a microphone's signal."""

import numpy as np

from rtsep.arrays import Floats

MUTED = "the input is exactly silent: is the microphone muted?"
CLIPPING = "the input is clipping: turn the microphone's gain down"
OFFSET = "the input has a DC offset: try another microphone or input"
_CLIPPED_LEVEL = 0.999
_CLIPPED_SHARE = 0.002
_OFFSET_LEVEL = 0.02


def input_fault(samples: Floats) -> str:
    """One sentence about a second or so of input, or "" if it looks sound."""
    if not samples.any():
        return MUTED
    if np.mean(np.abs(samples) >= _CLIPPED_LEVEL) >= _CLIPPED_SHARE:
        return CLIPPING
    return OFFSET if abs(samples.mean()) >= _OFFSET_LEVEL else ""
