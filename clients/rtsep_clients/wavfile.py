"""A WAV file that is complete after every write, however its writer ends."""

import itertools
import struct
from pathlib import Path

from rtsep_clients.wire import RATE, SAMPLE_BYTES

HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
# Many readers take the header's sizes for signed numbers; this is 18 hours.
MAX_SAMPLES = 18 * 3600 * RATE


class WavFile:
    """16-bit mono. Unlike the `wave` module it leaves a hole for silence, which costs neither time nor disk."""

    def __init__(self, directory: Path, stem: str) -> None:
        """Takes the first free name of `stem.wav`, `stem-2.wav` and so on."""
        self._length_samples = 0
        for number in itertools.count(1):
            self.path = directory / (f"{stem}.wav" if number == 1 else f"{stem}-{number}.wav")
            try:
                self.path.touch(mode=0o600, exist_ok=False)
                break
            except FileExistsError:
                continue
        self._file = self.path.open("r+b")
        self._write_header()

    def write(self, start_sample: int, pcm: bytes) -> None:
        self._file.seek(HEADER.size + start_sample * SAMPLE_BYTES)
        self._file.write(pcm)
        self._length_samples = max(self._length_samples, start_sample + len(pcm) // SAMPLE_BYTES)
        self._write_header()

    def close(self, length_samples: int) -> None:
        """Ends the file with as much silence as brings it to `length_samples`."""
        with self._file:
            self._length_samples = max(self._length_samples, length_samples)
            self._file.truncate(HEADER.size + self._length_samples * SAMPLE_BYTES)
            self._write_header()

    def _write_header(self) -> None:
        size = self._length_samples * SAMPLE_BYTES
        pcm_format = (b"fmt ", 16, 1, 1, RATE, RATE * SAMPLE_BYTES, SAMPLE_BYTES, 8 * SAMPLE_BYTES)
        self._file.seek(0)
        self._file.write(HEADER.pack(b"RIFF", HEADER.size - 8 + size, b"WAVE", *pcm_format, b"data", size))
        self._file.flush()
