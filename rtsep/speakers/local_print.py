"""How someone sounds from where they sit: their voiceprint, followed by the room's colouration of their voice.

The voiceprint network is trained to ignore the room. Yet the echoes from each seat leave a ripple of their own on the
spectrum, and within one room that tells people apart about as well as their voices do.
"""

import numpy as np

from rtsep.arrays import Floats
from rtsep.signal.bandwidth import MISSING
from rtsep.signal.front_end import Frame
from rtsep.voiceprint.network import Step, unit
from rtsep.voiceprint.shape import DIMENSIONS

_BINS, _ENVELOPE_CEPSTRA = slice(3, 274), 15
SIZE = DIMENSIONS + _BINS.stop - _BINS.start - _ENVELOPE_CEPSTRA
VOICE, COLOUR = slice(0, DIMENSIONS), slice(DIMENSIONS, SIZE)
_NARROW_BINS = np.arange(_BINS.start, _BINS.stop).clip(*np.flatnonzero(~MISSING)[[0, -1]])


def local_print(frame: Frame, step: Step) -> Floats:
    """(SIZE,) for the step that `frame` completes. That of a stretch is the sum of its steps'."""
    heard = frame.log_powers[_NARROW_BINS if frame.narrow else _BINS]
    ripple = np.fft.irfft(heard, norm="ortho")[_ENVELOPE_CEPSTRA : _BINS.stop - _BINS.start]
    # Clipped, or the pitch's peak would outweigh the rest.
    return np.concatenate([step.vector, ripple.clip(-1, 1) * np.float32(1 - step.counts[0])])


def units(prints: Floats) -> Floats:
    """(..., SIZE), with each of the two parts at unit length."""
    return np.concatenate([unit(prints[..., VOICE]), unit(prints[..., COLOUR])], axis=-1)


def cosines(a: Floats, b: Floats) -> Floats:
    """Of `units`: (..., 2), for the voice and for the colouration."""
    return np.add.reduceat(a * b, [0, DIMENSIONS], axis=-1)
