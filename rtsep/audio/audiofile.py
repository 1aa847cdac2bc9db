"""Reads audio files of any common kind as mono at 16 kHz."""

import io
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shlex import quote
from typing import Any

import numpy as np
import soundfile

from rtsep.arrays import Floats
from rtsep.audio.conversion import Converter
from rtsep.errors import InputError

SUFFIXES = (".aif", ".aiff", ".caf", ".flac", ".mp3", ".oga", ".ogg", ".opus", ".w64", ".wav")
# Listed so that a directory of them is answered with the way to convert them.
SUFFIXES_TO_CONVERT = (".aac", ".m4a", ".mp4", ".webm", ".wma")
# Leaves room for float files scaled like 16-bit integers, and keeps every power finite.
MAX_AMPLITUDE = 1e6
_BLOCK_SECONDS = 1
_HEADER_BYTES = 65536
_UNKNOWN_FRAMES = 2**63 - 1


def read_blocks(
    path: Path, channel: int | None = None, start_seconds: float = 0, end_seconds: float = math.inf
) -> Iterator[Floats]:
    """Blocks of about a second, in constant memory. `channel` counts from 1; without it they are mixed."""
    with _opened(path) as sound:
        converter = Converter(sound.samplerate, sound.channels, channel)
        position = round(min(start_seconds * sound.samplerate, sound.frames))
        end = round(min(end_seconds * sound.samplerate, _UNKNOWN_FRAMES))
        if start_seconds and position == sound.frames:
            raise InputError(f"it ends at {position / sound.samplerate:.1f} s, before {start_seconds:g} s")
        if position:
            sound.seek(position)
        block_frames = _BLOCK_SECONDS * sound.samplerate
        while len(frames := sound.read(min(block_frames, max(end - position, 0)), "float32", always_2d=True)):
            usable = (np.abs(frames) <= MAX_AMPLITUDE).all(axis=1)
            if not usable.all():
                seconds = (position + usable.argmin()) / sound.samplerate
                raise InputError(f"the sample at {seconds:.2f} s is NaN, infinite or far too large")
            position += len(frames)
            yield converter.push(frames)
        if not position:
            raise InputError("it holds no audio")
        if len(rest := converter.flush()):
            yield rest


def read_audio(
    path: Path, channel: int | None = None, start_seconds: float = 0, end_seconds: float = math.inf
) -> Floats:
    """All of `read_blocks` at once."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, channel, start_seconds, end_seconds)])


def duration_seconds(path: Path) -> float | None:
    """The length that the header states. None if it states none, or for a pipe, which can be read only once."""
    if path.is_fifo():
        return None
    with _opened(path) as sound:
        return None if sound.frames == _UNKNOWN_FRAMES else float(sound.frames / sound.samplerate)


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """Each file, and the audio files under each directory in order of name, leaving out hidden ones and repeats."""
    found = []
    for path in paths:
        inside = [file for file in sorted(path.rglob("*")) if _is_audio(file.relative_to(path)) and file.is_file()]
        if path.is_dir() and not inside:
            raise InputError(f"{path}: no audio files in this directory")
        found += inside or [path]
    return list({file.resolve(): file for file in found}.values())


def _is_audio(relative: Path) -> bool:
    hidden = any(part.startswith(".") for part in relative.parts)
    return relative.suffix.lower() in SUFFIXES + SUFFIXES_TO_CONVERT and not hidden


@contextmanager
def _opened(path: Path) -> Iterator[soundfile.SoundFile]:
    """Whatever goes wrong inside the block becomes one line that names the file."""
    try:
        with _UnsizedWav(path) as file, _decoder(file, path) as sound:
            yield sound
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: damaged or cut short ({error.error_string})") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _decoder(file: "_UnsizedWav", path: Path) -> soundfile.SoundFile:
    try:
        # Given a descriptor, libsndfile goes by the contents and never by the file's name.
        sound = _Sequential(os.dup(file.fileno()))
        if sound.frames or sound.format not in ("WAV", "WAVEX"):
            return sound
        sound.close()
        if not file.seekable():  # the header has been read, and what follows it is samples
            layout = sound.samplerate, sound.channels, sound.subtype, "LITTLE", "RAW"
            return _Sequential(os.dup(file.fileno()), "r", *layout)
        file.hide_size()
        return _Sequential(file)
    except soundfile.LibsndfileError as error:
        if path.is_file() and not path.stat().st_size:
            raise InputError("the file is empty") from error
        convert = f"ffmpeg -i {quote(str(path))} {quote(f'{path.stem}-converted.wav')}"
        raise InputError(f"not readable as WAV, FLAC, Ogg or MP3; if it is audio, convert it: {convert}") from error


class _Sequential(soundfile.SoundFile):
    """soundfile seeks after each read of a seekable file, which restarts an MP3 decoder with a click."""

    def seekable(self) -> bool:
        return False


class _UnsizedWav(io.FileIO):
    """A program that writes a WAV to a pipe may leave its size 0. Shown 0xFFFFFFFF, libsndfile reads to the end."""

    _size_offset = -1

    def hide_size(self) -> None:
        self.seek(0)
        self._size_offset = self.read(_HEADER_BYTES).find(b"data\0\0\0\0") + 4
        self.seek(0)

    def readinto(self, buffer: Any) -> int | None:
        start = self.tell()
        count = super().readinto(buffer)
        for offset in range(max(start, self._size_offset), min(start + (count or 0), self._size_offset + 4)):
            memoryview(buffer).cast("B")[offset - start] = 0xFF
        return count
