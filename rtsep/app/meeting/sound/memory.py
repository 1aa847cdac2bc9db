"""Keeps a meeting's streams in memory, compressed, so that any of it can be heard again. None reaches the disk."""

import io
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import soundfile

from rtsep.app.meeting.sound.tracks import Tracks
from rtsep.arrays import Floats
from rtsep.signal.framing import RATE
from rtsep_clients.wire import SAMPLE_BYTES

MAX_BYTES = 256_000_000
_CHUNK_SAMPLES = 5 * RATE
_OPEN_CHUNKS = 4  # one stream may be a little behind another, and mended sound comes up to 11 s late
# libsndfile's way to ask Opus for about 32 kbit/s, which is enough to learn a voice from.
_COMPRESSION_LEVEL = 0.9


class Memory(Tracks):
    """Silence takes no room. Past `most_bytes`, the oldest sound goes. One thread hears, and any may read."""

    def __init__(self, most_bytes: int = MAX_BYTES) -> None:
        self.kept_bytes = 0
        self._most_bytes = most_bytes
        # By number and then by talker: samples as they came, until they are compressed.
        self._chunks: dict[int, dict[str, bytearray | bytes]] = {}
        self._talkers: frozenset[str] = frozenset()
        self._unsealed: set[int] = set()
        self._first_sample = self._end_sample = 0
        self._lock = threading.Lock()
        self._compressor = ThreadPoolExecutor(1, "sound")

    def talkers(self) -> frozenset[str]:
        return self._talkers

    def hear(self, talker: str, start_sample: int, pcm: bytes) -> None:
        self._end_sample = max(self._end_sample, start_sample + len(pcm) // SAMPLE_BYTES)
        while pcm:
            number, offset = divmod(start_sample, _CHUNK_SAMPLES)
            room_bytes = (_CHUNK_SAMPLES - offset) * SAMPLE_BYTES
            self._put(talker, number, offset * SAMPLE_BYTES, pcm[:room_bytes])
            start_sample, pcm = (number + 1) * _CHUNK_SAMPLES, pcm[room_bytes:]
        for number in sorted(filter(self._is_past, self._unsealed)):
            self._unsealed.remove(number)
            self._compressor.submit(self._compress, number)

    def streams(self, talkers: Iterable[str], start_sample: int, end_sample: int) -> Floats:
        end_sample, wanted = min(end_sample, self._end_sample), set(talkers)
        if not self._first_sample <= start_sample < end_sample:
            return np.zeros(0, np.float32)
        numbers = range(start_sample // _CHUNK_SAMPLES, (end_sample - 1) // _CHUNK_SAMPLES + 1)
        total = np.zeros((len(numbers), _CHUNK_SAMPLES), np.float32)
        for row, number in zip(total, numbers, strict=True):
            with self._lock:
                chunks = [chunk for talker, chunk in self._chunks.get(number, {}).items() if talker in wanted]
            for chunk in chunks:
                row += _samples(chunk)
        return total.ravel()[start_sample % _CHUNK_SAMPLES :][: end_sample - start_sample]

    def _is_past(self, number: int) -> bool:
        return (number + _OPEN_CHUNKS) * _CHUNK_SAMPLES <= self._end_sample

    def _put(self, talker: str, number: int, at_byte: int, pcm: bytes) -> None:
        if number not in self._unsealed and self._is_past(number):
            return
        with self._lock:
            if talker not in self._chunks.get(number, ()) and not pcm.strip(b"\0"):
                return
            if talker not in (chunks := self._chunks.setdefault(number, {})):
                chunks[talker] = bytearray(_CHUNK_SAMPLES * SAMPLE_BYTES)
                self._talkers |= {talker}
                self._unsealed.add(number)
            if isinstance(chunk := chunks[talker], bytearray):
                chunk[at_byte : at_byte + len(pcm)] = pcm

    def _compress(self, number: int) -> None:
        packed: dict[str, bytearray | bytes] = {}
        for talker, chunk in self._chunks.get(number, {}).items():
            with soundfile.SoundFile(
                file := io.BytesIO(), "w", RATE, 1, "OPUS", format="OGG", compression_level=_COMPRESSION_LEVEL
            ) as encoder:
                encoder.write(_samples(chunk))
            packed[talker] = file.getvalue()
        with self._lock:
            self._chunks[number] = packed
            self.kept_bytes += sum(map(len, packed.values()))
            while self.kept_bytes > self._most_bytes:
                oldest = min(self._chunks)
                self.kept_bytes -= sum(map(len, self._chunks.pop(oldest).values()))
                self._first_sample = (oldest + 1) * _CHUNK_SAMPLES


def _samples(chunk: bytearray | bytes) -> Floats:
    if isinstance(chunk, bytearray):
        return np.frombuffer(bytes(chunk), "<i2") / np.float32(32768)
    return soundfile.read(io.BytesIO(chunk), _CHUNK_SAMPLES, dtype="float32", fill_value=0)[0]
