"""Records someone reading the passage, with a level meter."""

import math
import sys
from collections.abc import Iterable

import numpy as np

from rtsep.app.enrolment.passage import PASSAGE
from rtsep.arrays import Floats
from rtsep.audio.microphone import Microphone
from rtsep.signal.framing import RATE
from rtsep.voices.enrolment import speech_frames
from rtsep_clients.formats import printable
from rtsep_clients.systems import typing_waits

_METER_SAMPLES = RATE // 10
_METER_FLOOR_DBFS = -60
_METER_WIDTH = 30
_CLIPPING_DBFS = -0.5


def record_reading(device: str | None, channel: int | None, seconds: float, needed_seconds: float) -> list[Floats]:
    """A take ends after `seconds`, or when Enter is pressed at a terminal.

    While the takes hold under `needed_seconds` of speech it asks for another, unless one ran out with none in it.
    """
    with Microphone(device, channel) as microphone:
        ending = "Press Enter when you are done" if sys.stdin.isatty() else f"It stops after {seconds:g} s"
        print(f"Recording from {printable(microphone.name)}. Read this, or anything else, in your usual voice.")
        print("", *PASSAGE, "", f"{ending}; Ctrl-C cancels.", sep="\n", flush=True)
        takes, found_seconds, wanted_samples = [], 0.0, round(seconds * RATE)
        while True:
            takes.append(take := _metered(microphone.blocks(), wanted_samples))
            found_seconds += (new_seconds := speech_frames([take])[1])
            if found_seconds >= needed_seconds or (len(take) == wanted_samples and not new_seconds):
                return takes
            kept = f"That is {math.floor(10 * found_seconds) / 10} s of speech, and it is kept"
            print(f"{kept}. A voice needs {needed_seconds:g} s, so please read on. {ending}.", flush=True)


def meter(peak: float, elapsed_seconds: float) -> str:
    dbfs = max(20 * math.log10(peak + 1e-9), _METER_FLOOR_DBFS)
    bar = "#" * round(_METER_WIDTH * min(1 - dbfs / _METER_FLOOR_DBFS, 1))
    warning = "too loud" if dbfs > _CLIPPING_DBFS else "silent" if dbfs == _METER_FLOOR_DBFS else ""
    return f"{elapsed_seconds:4.0f} s [{bar:{_METER_WIDTH}}] {dbfs:3.0f} dB {warning:8}"


def _metered(blocks: Iterable[Floats], wanted_samples: int) -> Floats:
    recording = np.zeros(wanted_samples, np.float32)
    filled = shown = 0
    for block in blocks:
        taken = block[: wanted_samples - filled]
        recording[filled : filled + len(taken)] = taken
        filled += len(taken)
        if filled - shown >= _METER_SAMPLES and sys.stderr.isatty():
            print(meter(np.abs(recording[shown:filled]).max(), filled / RATE), end="\r", file=sys.stderr, flush=True)
            shown = filled
        if filled == wanted_samples or _enter_pressed():
            break
    if shown:
        print(file=sys.stderr)
    return recording[:filled]


def _enter_pressed() -> bool:
    return sys.stdin.isatty() and typing_waits() and bool(sys.stdin.readline())
