"""Reads audio files of any common kind as mono at 16 kHz."""

import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from av.container import InputContainer

from rtsep.arrays import Floats
from rtsep.audio import decoding
from rtsep.audio.conversion import Converter
from rtsep.errors import InputError
from rtsep.signal.framing import RATE

_SUFFIX = re.compile(r"\.(3gp|aac|aiff?|amr|avi|caf|flac|m4[abv]|mk[av]|mov|mp[34]|og[ag]|opus|w64|wav|webm|wma)", re.I)
# Leaves room for float files scaled like 16-bit integers, and keeps every power finite.
MAX_AMPLITUDE = 1e6
# A `Path` has made the two slashes one.
_URL = re.compile(r"[a-z][a-z\d+]+:[/\\]", re.I)


def read_blocks(
    path: Path, channel: int | None = None, start_seconds: float = 0, end_seconds: float = math.inf
) -> Iterator[Floats]:
    """Blocks of about a second, in constant memory. `channel` counts from 1; without it they are mixed."""
    start, position = round(start_seconds * RATE), 0
    with _opened(path) as container:
        for block in _mono(container, channel, block_seconds=1):
            wanted = block[max(start - position, 0) : round(min(end_seconds * RATE - position, len(block)))]
            position += len(block)
            if len(wanted):
                yield wanted
            if position >= end_seconds * RATE:
                return
        if start and position <= start:
            raise InputError(f"it ends at {position / RATE:.1f} s, before {start_seconds:g} s")


def read_audio(
    path: Path, channel: int | None = None, start_seconds: float = 0, end_seconds: float = math.inf
) -> Floats:
    """All of `read_blocks` at once."""
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, channel, start_seconds, end_seconds)])


def read_stream(head: bytes, pipe: io.FileIO, name: str, channel: int | None) -> Iterator[Floats]:
    """A file that is still being written, as it comes. `head` is what has been read of it already."""
    with _blaming(name), decoding.opened(pipe, head, prompt=True) as container:
        yield from _mono(container, channel, block_seconds=0)


def duration_seconds(path: Path) -> float | None:
    """The length that the file states. None if it states none, or for a pipe, which can be read only once."""
    if path.is_fifo():
        return None
    with _opened(path) as container:
        return decoding.stated_seconds(container)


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
    return bool(_SUFFIX.fullmatch(relative.suffix)) and not any(part.startswith(".") for part in relative.parts)


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    if _URL.match(str(path)) and not path.exists():
        url = re.sub(r":[/\\]", "://", str(path), count=1)
        raise InputError(f"{url}: URLs are not read; download it and give the file")
    with _blaming(path), io.FileIO(path) as file:
        if path.is_file() and not path.stat().st_size:
            raise InputError("the file is empty")
        with decoding.opened(file) as container:
            yield container


@contextmanager
def _blaming(name: Path | str) -> Iterator[None]:
    """Whatever goes wrong inside the block becomes one line that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _mono(container: InputContainer, channel: int | None, block_seconds: float) -> Iterator[Floats]:
    seconds = 0.0
    for rate, channels, pieces in decoding.stretches(container):
        converter = Converter(rate, channels, channel)
        for frames in _regrouped(pieces, round(block_seconds * rate)) if block_seconds else pieces:
            usable = np.abs(frames) <= MAX_AMPLITUDE
            if not usable.all():
                seconds += usable.all(axis=1).argmin() / rate
                raise InputError(f"the sample at {seconds:.2f} s is NaN, infinite or far too large")
            seconds += len(frames) / rate
            yield converter.push(frames)
        yield converter.flush()
    if not seconds:
        raise InputError("it holds no audio")


def _regrouped(pieces: Iterable[Floats], length: int) -> Iterator[Floats]:
    held, count = [], 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        while count >= length:
            joined = np.concatenate(held)
            yield joined[:length]
            held, count = [joined[length:]], count - length
    if count:
        yield np.concatenate(held)
