"""Times the engine and the daemon on this machine, with the built-in voice, so that nothing need be enrolled."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from rtsep.app.demo.private_daemon import daemon_messages
from rtsep.arrays import Floats
from rtsep.engine.engine import Engine
from rtsep.signal.framing import HOP, RATE
from rtsep.voices.store import background_voice, save_voice
from rtsep.voices.voice import Voice
from rtsep_clients import wire

HOP_MS = 1000 * HOP / RATE


def warble(seconds: float) -> Floats:
    """A gliding buzz in bursts like syllables: the engine would spend nothing on silence or a steady noise."""
    times = np.arange(round(seconds * RATE / HOP) * HOP) / RATE
    sawtooth = np.cumsum(150 + 40 * np.sin(5 * times)) / RATE % 1 - 0.5
    return (0.2 * sawtooth * np.sin(12 * times).clip(0) ** 2).astype(np.float32)


def hop_costs_ms(seconds: float) -> list[float]:
    engine, costs_ms = Engine(_stand_ins(), list(_stand_ins())), []
    with threadpool_limits(1):
        for hop in warble(seconds).reshape(-1, HOP):
            began = time.perf_counter()
            engine.push(hop)
            costs_ms.append(1000 * (time.perf_counter() - began))
    return costs_ms


def daemon_delays_ms(seconds: float, lag_hops: int) -> tuple[list[float], int]:
    """Each hop's time from capture to a subscriber, with a file played at its true pace; and the samples lost."""
    delays_ms, lost_samples = [], 0
    with tempfile.TemporaryDirectory(prefix="rtsep-") as folder:
        for voice in _stand_ins().values():
            save_voice(voice, Path(folder))
        soundfile.write(f"{folder}/sound.wav", warble(seconds), RATE)
        flags = ["--voices", folder, "--talkers", ",".join(_stand_ins()), "--input", f"{folder}/sound.wav"]
        for message in daemon_messages([*flags, "--lag", str(lag_hops), "--no-text"]):
            if wire.family(message) == "audio":
                delays_ms.append((time.time_ns() - message["captured_ns"]) / 1e6)
            elif wire.family(message) == "status":
                lost_samples = message["dropped"]["input_samples"]
    return delays_ms, lost_samples


def _stand_ins() -> dict[str, Voice]:
    """Two copies of the built-in voice cost what any two voices do."""
    return {name: replace(background_voice(), name=name) for name in "ab"}
