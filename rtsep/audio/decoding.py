"""Decodes sound with FFmpeg's libraries, which are shown one open file and may open nothing else."""

import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace

import av
import numpy as np
from av.container import InputContainer

from rtsep.arrays import Floats
from rtsep.errors import InputError
from rtsep.signal.framing import RATE

# No playlists, which name other files and URLs.
_CONTAINERS = "aac,ac3,aiff,amr,asf,au,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,w64,wav,wv"
_OPTIONS = {"format_whitelist": _CONTAINERS, "protocol_whitelist": "none"}
# Or a live pipe would be read for seconds before its first sample came out, and then in bursts.
_PROMPT_OPTIONS = {"probesize": "2048", "max_probe_packets": "1", "max_size": "1024"}
# Bare runs of frames. They need not state a length, and the tags between two joined files decode as bad frames.
_BARE = ("mp3", "aac")


class _Pipe:
    """A pipe with `head` put back before it. Files are read without Python code, in which a signal could get lost."""

    def __init__(self, file: io.FileIO, head: bytes) -> None:
        self.interruption: KeyboardInterrupt | None = None
        self._file = file
        self._head = head

    def read(self, size: int) -> bytes:
        head, self._head = self._head, b""
        try:
            return b"" if self.interruption else head or self._file.read(size)
        except KeyboardInterrupt as error:  # PyAV would drop it, and take the pipe to have ended
            self.interruption = error
            return b""


@contextmanager
def opened(file: io.FileIO, head: bytes = b"", *, prompt: bool = False) -> Iterator[InputContainer]:
    """`head` is what has been read of `file` already. FFmpeg's errors inside the block become InputError."""
    pipe, cause = _Pipe(file, head), "not readable as audio"
    # Without its name, so that the contents decide the format.
    reader = pipe if head or not file.seekable() else SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell)
    options = _OPTIONS | _PROMPT_OPTIONS if prompt else _OPTIONS
    try:
        with av.open(reader, "r", container_options=options, metadata_errors="ignore") as container:
            if not container.streams.audio:
                raise InputError("it has no sound track")
            cause = "damaged or cut short"
            yield container
    except av.error.PatchWelcomeError as error:
        raise InputError("it cannot be decoded; if it was joined from unlike recordings, give them apart") from error
    except av.FFmpegError as error:
        raise InputError(cause) from error
    finally:
        if pipe.interruption:
            raise pipe.interruption


def stated_seconds(container: InputContainer) -> float | None:
    stream = container.streams.audio[0]
    if container.format.name in _BARE:  # FFmpeg would guess from the first frame's bit rate
        return float(sum(packet.duration or 0 for packet in container.demux(stream)) * (stream.time_base or 0))
    return container.duration / av.time_base if container.duration else None


def stretches(container: InputContainer) -> Iterator[tuple[int, int, Iterator[Floats]]]:
    """The first sound track as a rate, a number of channels and blocks of (N, channels), anew whenever they change."""
    for (rate, channels, _), frames in itertools.groupby(_frames(container), _form):
        blocks = _as_floats(frames, channels)
        yield (
            (RATE, channels, _thinned(blocks, rate // RATE)) if _is_narrow_opus(container) else (rate, channels, blocks)
        )


def _is_narrow_opus(container: InputContainer) -> bool:
    """Opus always decodes to 48 kHz. If it was made from 16 kHz, a resampler's filter would only cut off its top."""
    codec = container.streams.audio[0].codec_context
    return codec.name == "opus" and int.from_bytes((codec.extradata or b"")[12:16], "little") == RATE


def _thinned(blocks: Iterator[Floats], step: int) -> Iterator[Floats]:
    first = 0
    for block in blocks:
        yield block[first::step]
        first = (first - len(block)) % step


def _frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            if container.format.name not in _BARE:
                raise


def _form(frame: av.AudioFrame) -> tuple[int, int, tuple[str, str]]:
    return frame.sample_rate, frame.layout.nb_channels, (frame.layout.name, frame.format.name)


def _as_floats(frames: Iterator[av.AudioFrame], channels: int) -> Iterator[Floats]:
    converter = av.AudioResampler("flt")  # only the type of the samples changes, so it holds nothing back
    for frame in frames:
        for converted in converter.resample(frame):
            yield converted.to_ndarray().reshape(-1, channels).astype(np.float32, copy=False)
