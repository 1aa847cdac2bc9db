"""Reads a microphone through PortAudio as timed blocks of mono samples at 16 kHz."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from rtsep.arrays import Floats
from rtsep.audio.capture import FIRST_BLOCK_SAMPLES, NS_PER_SAMPLE, Block, Ring
from rtsep.audio.conversion import Downmixer
from rtsep.audio.devices import Device, chatter_hidden, find_device, portaudio
from rtsep.audio.prompt_resampler import DELAY_SECONDS, PromptResampler
from rtsep.errors import InputError
from rtsep.signal.framing import HOP, RATE

STALL_SECONDS = 3.0
# At rates where a hop is no whole number of frames, blocks cannot end where windows do, so they are kept short.
_SHORT_BLOCK_SECONDS = 0.005


class _Capture(NamedTuple):
    number: int
    frames: bytes
    monotonic_ns: int
    overflowed: bool


class Microphone:
    """`device` is a number or part of a name; `channel` counts from 1, and without it the first two are mixed.

    It may be opened again after it is closed: `start_sample` then jumps by the time that passed.
    """

    def __init__(self, device: str | None = None, channel: int | None = None) -> None:
        self._wanted = device
        self._channel = channel
        self._stream: Any = None
        self._next_sample = 0
        self._next_monotonic_ns = 0

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @chatter_hidden()
    def open(self) -> None:
        sounddevice = portaudio()
        device = find_device(self._wanted)
        self.name = device.name
        self._channels = min(device.channels, max(2, self._channel or 0))
        self._downmixer = Downmixer(self._channels, self._channel)
        self.rate = _best_rate(device, self._channels)
        self._resampler = None if self.rate == RATE else PromptResampler(self.rate)
        hop_frames, remainder = divmod(HOP * self.rate, RATE)
        block_frames = round(_SHORT_BLOCK_SECONDS * self.rate) if remainder else hop_frames
        self._block_seconds = block_frames / self.rate
        self._ring: Ring[_Capture] = Ring(self._block_seconds)
        self._captured = self._taken = 0
        try:
            self._stream = sounddevice.RawInputStream(
                self.rate, block_frames, device.index, self._channels, "float32", "low", callback=self._on_audio
            )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            self.close()
            raise InputError(f"cannot open the microphone {device.name!r}: {error.args[0]}") from error

    @chatter_hidden()
    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream:
            stream.close()

    @property
    def running(self) -> bool:
        """False once closed, or once PortAudio has given the device up."""
        return bool(self._stream and self._stream.active)

    def waiting_seconds(self) -> float:
        """How much has been captured and not yet read."""
        return self._ring.waiting_seconds()

    def read(self, timeout_seconds: float) -> Block | None:
        """The next block, about a hop long, or None if none comes in time."""
        capture = self._ring.get(timeout_seconds)
        if capture is None:
            return None
        samples = self._downmixer.push(np.frombuffer(capture.frames, np.float32).reshape(-1, self._channels))
        captured_ns = capture.monotonic_ns + time.time_ns() - time.monotonic_ns()
        if self._resampler:
            samples = self._resampler.push(samples)
            captured_ns -= round(DELAY_SECONDS * 1e9)
        if self._next_sample:
            self._next_sample += HOP * round(self._lost_seconds(capture) * RATE / HOP)
        elif len(samples) == HOP:
            samples = samples[-FIRST_BLOCK_SAMPLES:]
            captured_ns += (HOP - FIRST_BLOCK_SAMPLES) * NS_PER_SAMPLE
        block = Block(self._next_sample, samples, captured_ns)
        self._next_sample = block.end_sample
        self._next_monotonic_ns = capture.monotonic_ns + round(self._block_seconds * 1e9)
        self._taken = capture.number + 1
        return block

    def blocks(self) -> Iterator[Floats]:
        """Samples without end, for a reader that does not mind a gap."""
        while block := self.read(STALL_SECONDS):
            yield block.samples
        raise InputError(f"the microphone {self.name!r} stopped delivering sound")

    def _on_audio(self, frames: Any, _count: int, times: Any, status: Any) -> None:
        # Some hosts give no capture time, and sound servers give the last sample's; the first is at least a block old.
        reported_age = times.currentTime - times.inputBufferAdcTime if times.inputBufferAdcTime else 0
        monotonic_ns = time.monotonic_ns() - int(max(self._block_seconds, reported_age) * 1e9)
        self._ring.put(_Capture(self._captured, bytes(frames), monotonic_ns, status.input_overflow))
        self._captured += 1

    def _lost_seconds(self, capture: _Capture) -> float:
        """Blocks that the ring dropped were counted; of what never reached the ring, only the clock can tell."""
        if capture.overflowed or not self._taken:
            return max(capture.monotonic_ns - self._next_monotonic_ns, 0) / 1e9
        return (capture.number - self._taken) * self._block_seconds


def _best_rate(device: Device, channels: int) -> int:
    sounddevice = portaudio()
    for rate in (RATE, 3 * RATE):
        try:
            sounddevice.check_input_settings(device.index, channels, "float32", samplerate=rate)
        except sounddevice.PortAudioError:
            continue
        return rate
    return device.rate
