"""What the daemon adds to its algorithmic latency, timed from outside by clicks played into the virtual microphone.

A process that only reads the same microphone says when each click left the device's own buffer. None of the daemon's
timestamps are used. Exits 1 if the target is missed.
"""

import signal
import subprocess
import sys
from collections.abc import Sequence

import numpy as np

from bench.live import TALKERS, Stage, set_stage
from rtsep.engine.settings import Settings, latency_samples
from rtsep.errors import InputError
from rtsep.signal.framing import HOP, RATE
from rtsep_clients.command import Parser, run

TARGET_P99_MS = 5
_SPACING_SAMPLES = 4001  # no whole number of hops, so that clicks fall everywhere in them
_HEIGHT = 0.8
_SETTINGS = {"--lag 4": Settings(), "--lag 0": Settings(lag_hops=0), "--low-latency": Settings(low_latency=True)}
_REFERENCE = f"""
import time
from rtsep.audio.microphone import Microphone
with Microphone() as microphone:
    print(flush=True)
    for block in microphone.blocks():
        if block.max() > {_HEIGHT / 2}:
            print(time.time() - (len(block) - block.argmax()) / {RATE}, flush=True)
"""


def added_ms(stage: Stage, count: int, settings: Settings, flags: Sequence[str]) -> np.ndarray:
    clicks = np.zeros((count + 2) * _SPACING_SAMPLES, np.float32)
    clicks[_SPACING_SAMPLES:-_SPACING_SAMPLES:_SPACING_SAMPLES] = _HEIGHT
    command, environment = [sys.executable, "-c", _REFERENCE], stage.air.environment | {"OPENBLAS_NUM_THREADS": "1"}
    with (
        stage.daemon("--no-text", *flags) as daemon,
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as reference,
    ):
        try:
            assert reference.stdout
            reference.stdout.readline()
            daemon.until_state("running")
            with stage.playing(clicks):
                daemon.listen(len(clicks) / RATE + 1)
            daemon.finish(signal.SIGINT)
        finally:
            reference.kill()
        captured = np.array(reference.stdout.read().split(), float)
    # Either talker may be given a click, and it is complete when the later stream's hop has come.
    heard = np.sum([daemon.stream(talker) for talker in TALKERS], axis=0)
    added = []
    for hop in daemon.on(f"audio/{TALKERS[-1]}/"):
        samples = heard[hop["start"] : hop["start"] + HOP]
        if samples.max() > _HEIGHT / 4 and len(captured):
            due = hop["arrived_ns"] / 1e9 - (latency_samples(settings) - samples.argmax()) / RATE
            added.append(1000 * (due - captured[np.abs(captured - due).argmin()]))
    if len(added) < count / 2:
        raise InputError(f"only {len(added)} of {count} clicks came through")
    return np.array(added)


def report(count: int) -> int:
    missed = False
    with set_stage() as stage:
        print("| setting | clicks | added, p50 (ms) | added, p99 (ms) | |\n| --- | ---: | ---: | ---: | --- |")
        for name, settings in _SETTINGS.items():
            added = added_ms(stage, count, settings, name.split())
            p50, p99 = np.percentile(added, (50, 99))
            print(f"| `{name}` | {len(added)} | {p50:.1f} | {p99:.1f} |", "MISSED |" if p99 > TARGET_P99_MS else "|")
            missed |= p99 > TARGET_P99_MS
    return int(missed)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="python -m bench.speed.clicks", description=__doc__, example="python -m bench.speed.clicks --clicks 100"
    )
    parser.add_argument("--clicks", type=int, choices=range(10, 801), default=200, metavar="N", help="(%(default)s)")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: report(options.clicks), InputError)


if __name__ == "__main__":
    sys.exit(main())
