"""Finds PortAudio and its input devices."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from rtsep.errors import InputError


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    host: str
    channels: int
    rate: int
    default: bool


def portaudio() -> ModuleType:
    """The sounddevice module, imported late so that file commands work without PortAudio."""
    try:
        import sounddevice
    except OSError as error:
        raise InputError("PortAudio is not installed; on Debian or Ubuntu: apt install libportaudio2") from error
    return sounddevice


@contextmanager
def chatter_hidden() -> Iterator[None]:
    """ALSA and PortAudio print several lines of their own for each thing that a device refuses."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


def rescan() -> None:
    """PortAudio lists devices only when it starts, and sounddevice has no public way to start it again."""
    sounddevice = portaudio()
    with suppress(sounddevice.PortAudioError):  # the last start may have failed
        sounddevice._terminate()
    try:
        sounddevice._initialize()
    except sounddevice.PortAudioError as error:
        raise InputError(f"PortAudio does not start: {error.args[0]}") from error


def input_devices() -> list[Device]:
    sounddevice = portaudio()
    return [
        Device(
            index=found["index"],
            name=found["name"],
            host=sounddevice.query_hostapis(found["hostapi"])["name"],
            channels=found["max_input_channels"],
            rate=round(found["default_samplerate"]),
            default=found["index"] == sounddevice.default.device[0],
        )
        for found in sounddevice.query_devices()
        if found["max_input_channels"]
    ]


def find_device(wanted: str | None) -> Device:
    """The input with this number, name or part of a name; without one, the default input."""
    devices = input_devices()
    if wanted is None:
        if not devices:
            raise InputError("no microphone found: PortAudio lists no input device")
        return next((device for device in devices if device.default), devices[0])
    matches = [device for device in devices if wanted in (str(device.index), device.name)]
    if not matches and not wanted.isdecimal():
        matches = [device for device in devices if wanted.casefold() in device.name.casefold()]
    if len(matches) != 1:
        raise InputError(f"{len(matches) or 'no'} input devices match {wanted!r}; `rtsep devices` lists them")
    return matches[0]
