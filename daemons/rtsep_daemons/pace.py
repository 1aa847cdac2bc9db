"""Decides when the engine must shed work, so that it need not shed audio."""

from rtsep.audio.capture import MAX_BACKLOG_SECONDS, Block
from rtsep.signal.framing import RATE

_BEHIND_SECONDS = 0.3 * MAX_BACKLOG_SECONDS  # more than a pipe's bursts
_CALM_SAMPLES = 2 * RATE


class Pace:
    """`hurried` holds from when input has waited too long until it has been taken promptly for two seconds."""

    def __init__(self) -> None:
        self.hurried = False
        self.hurried_samples = 0
        self._calm_samples = 0

    def note(self, block: Block, waiting_seconds: float) -> None:
        """`waiting_seconds` of input are queued behind `block`."""
        self._calm_samples = 0 if waiting_seconds > _BEHIND_SECONDS / 2 else self._calm_samples + len(block.samples)
        self.hurried = waiting_seconds > _BEHIND_SECONDS or (self.hurried and self._calm_samples < _CALM_SAMPLES)
        self.hurried_samples += len(block.samples) * self.hurried
