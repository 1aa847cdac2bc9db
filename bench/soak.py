"""Long runs: hours of sound through the engine as fast as it goes, then minutes live with text and many subscribers.

Memory may grow by 5 MB after warm-up, the last minute's p99 delay may be 10% over the first's, and the last separation
may be 0.2 dB worse than the first. Exits 1 otherwise.
"""

import signal
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from threadpoolctl import threadpool_limits

from bench.live import TALKERS, Stage, set_stage, talk
from rtsep.demo.script import perform
from rtsep.engine import Engine
from rtsep.errors import InputError
from rtsep.events import Audio
from rtsep.scoring.sisdr import si_sdr
from rtsep.signal.framing import HOP, RATE
from rtsep.voices.store import VoiceFolder
from rtsep_clients import Subscriber
from rtsep_clients.command import Parser, run
from tests.daemon.running import Daemon, children, delay_ms, memory_megabytes

MOST_GROWTH_MB, MOST_SLOWING, MOST_LOSS_DB = 5, 1.1, 0.2
_WARM_UP_ROUNDS = 3


def row(measure: str, first: float, last: float, well: bool) -> bool:
    print(f"| {measure} | {first:.1f} | {last:.1f} |", "|" if well else "MISSED |", flush=True)
    return well


def through_the_engine(stage: Stage, hours: float) -> bool:
    """The demo's conversation, over and over."""
    parts = {name: part[: len(part) // HOP * HOP] for name, part in perform().items()}
    mixture, engine = np.sum(list(parts.values()), axis=0), Engine(VoiceFolder(stage.folder), TALKERS)
    rounds = max(round(hours * 3600 * RATE / len(mixture)), _WARM_UP_ROUNDS + 2)
    readings = []
    for number in range(rounds):
        events = engine.push(mixture)
        if number in (_WARM_UP_ROUNDS, rounds - 1):
            heard = {name: np.zeros_like(mixture) for name in parts}
            for hop in (event for event in events if isinstance(event, Audio)):
                heard[hop.talker][hop.start_sample % len(mixture) :][:HOP] = hop.samples
            quality_db = np.mean([si_sdr(heard[name], part) for name, part in parts.items()])
            readings.append((memory_megabytes(["self"], "VmRSS"), float(quality_db)))
    (first_mb, first_db), (last_mb, last_db) = readings
    return row(f"engine, {hours:g} h: memory (MB)", first_mb, last_mb, last_mb - first_mb <= MOST_GROWTH_MB) & row(
        f"engine, {hours:g} h: SI-SDR (dB)", first_db, last_db, first_db - last_db <= MOST_LOSS_DB
    )


def _minute(stage: Stage, daemon: Daemon, crowd: Sequence[Subscriber]) -> tuple[float, float]:
    """The p99 delay in ms, and the daemon's memory at the end."""
    daemon.messages.clear()
    end, turn = time.monotonic() + 60, 0
    with stage.playing(talk(65)):
        while time.monotonic() < end:
            daemon.until("")
            while crowd[turn % len(crowd)].receive(0):  # one at a time, so that the timed subscriber never waits long
                pass
            turn += 1
    delays_ms = [delay_ms(hop) for hop in daemon.on("audio/")]
    pids = [daemon.process.pid, *children(daemon.process.pid)]
    return float(np.percentile(delays_ms, 99)), memory_megabytes(pids, "VmRSS")


def live(stage: Stage, minutes: int, subscribers: int) -> bool:
    """A tenth of the crowd takes the audio too."""
    with stage.daemon() as daemon, ExitStack() as stack:
        topics = [("text/", "speakers/") if number % 10 else () for number in range(subscribers)]
        crowd = [stack.enter_context(Subscriber(*wanted, endpoint=daemon.endpoint)) for wanted in topics]
        daemon.until_state("running")
        (first_ms, first_mb), *_, (last_ms, last_mb) = (_minute(stage, daemon, crowd) for _ in range(minutes))
        daemon.finish(signal.SIGINT)
    name = f"live, {minutes} min, {subscribers} subscribers"
    return row(f"{name}: memory (MB)", first_mb, last_mb, last_mb - first_mb <= MOST_GROWTH_MB) & row(
        f"{name}: p99 (ms)", first_ms, last_ms, last_ms <= MOST_SLOWING * first_ms
    )


def report(options: Namespace) -> int:
    if options.minutes < 2 or options.subscribers < 1:
        raise InputError("it needs at least two minutes and one subscriber")
    with set_stage() as stage, threadpool_limits(1):
        print("| measure | at the start | at the end | |\n| --- | ---: | ---: | --- |")
        return int(not through_the_engine(stage, options.hours) & live(stage, options.minutes, options.subscribers))


def main(arguments: Sequence[str] | None = None) -> int:
    parser = Parser(prog="python -m bench.soak", description=__doc__, example="python -m bench.soak --hours 1")
    add = parser.add_argument
    add("--hours", type=float, default=24, help="of sound through the engine (%(default)s)")
    add("--minutes", type=int, default=20, help="live (%(default)s)")
    add("--subscribers", type=int, default=100, metavar="N", help="(%(default)s)")
    options = parser.parse_args(arguments)
    return run(parser.prog, lambda: report(options), InputError)


if __name__ == "__main__":
    sys.exit(main())
