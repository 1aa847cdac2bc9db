"""From any rate and any number of channels to mono at 16 kHz, block by block."""

import numpy as np
import soxr

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.signal.framing import RATE

MIN_RATE = 4000
MAX_RATE = 384000
MAX_CHANNELS = 64
_DEAD_POWER_RATIO = 1e-4
_OPPOSED_CORRELATION = -0.5


class Downmixer:
    """Keeps `channel` (counted from 1), or else mixes them all. It adds no delay."""

    def __init__(self, channels: int, channel: int | None = None) -> None:
        if not 1 <= channels <= MAX_CHANNELS:
            raise InputError(f"{channels} channels is outside 1 to {MAX_CHANNELS}")
        if channel is not None and not 1 <= channel <= channels:
            raise InputError(f"there is no channel {channel}: channels count from 1, and the last is {channels}")
        self._channel = 1 if channels == 1 else channel
        self._covariance = np.zeros((channels, channels))

    def push(self, frames: Floats) -> Floats:
        """(N, channels) → (N,)."""
        return np.ascontiguousarray(frames[:, self._channel - 1] if self._channel else self._mix(frames), np.float32)

    def _mix(self, frames: Floats) -> Floats:
        """The mean of the channels that have carried sound, with those in opposite phase turned over.

        Choosing the strongest direction instead would erase one of two talkers who have a channel each.
        """
        if (frames == frames[:, :1]).all():  # a mono microphone behind a sound server, hop after hop
            return frames[:, 0]
        centred = frames - frames.mean(axis=0, dtype=np.float64)
        self._covariance += centred.T @ centred
        powers = self._covariance.diagonal()
        live = powers >= _DEAD_POWER_RATIO * powers.max()
        first = live.argmax()
        opposed = self._covariance[first] < _OPPOSED_CORRELATION * np.sqrt(powers[first] * powers)
        return frames @ (np.where(opposed, -1, 1) * live / live.sum()).astype(np.float32)


class Converter:
    """A `Downmixer` and a resampler that holds back a few tens of milliseconds."""

    def __init__(self, rate: float, channels: int, channel: int | None = None) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise InputError(f"a sample rate of {rate:g} Hz is outside {MIN_RATE} to {MAX_RATE}")
        self._downmixer = Downmixer(channels, channel)
        self._resampler = None if rate == RATE else soxr.ResampleStream(rate, RATE, 1, "float32")

    def push(self, frames: Floats) -> Floats:
        """(N, channels) → as many samples as are ready."""
        mono = self._downmixer.push(frames)
        return self._resampler.resample_chunk(mono) if self._resampler else mono

    def flush(self) -> Floats:
        """What the resampler still holds. Nothing may be pushed afterwards."""
        nothing = np.zeros(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing
