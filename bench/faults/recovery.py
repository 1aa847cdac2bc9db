"""Inflicts one fault after another on a live daemon with transcripts, and watches its audio from outside.

After each, delay must be back to normal within 2 s, every lost sample must be counted on status/, and the stored voices
must be as they were. Exits 1 otherwise.
"""

import signal
import sys
import time
from collections.abc import Mapping, Sequence

import numpy as np

from bench.command import run_alone
from bench.faults import injections
from bench.live import TALKERS, Stage, set_stage, talk
from rtsep.signal.framing import HOP
from rtsep_clients.wire import Message
from tests.daemon.running import Daemon, delay_ms

FAULTS: Mapping[str, tuple[injections.Injection, float]] = {
    "recogniser killed": (injections.recogniser_killed, 0),
    "sound server stopped for 2 s": (injections.sound_server_restarted, 2),
    "daemon frozen for 2 s": (injections.daemon_frozen, 2),
    "subscriber frozen for 60 s": (injections.subscriber_frozen, 60),
    "two busy processes on each core for 5 s": (injections.cores_loaded, 5),
    "disk full under the recorder": (injections.disk_filled, 0),
    "enrolment killed in mid-write": (injections.enrolment_killed, 0),
    "model download cut": (injections.download_cut, 0),
}
MOST_RECOVERY_SECONDS = 2
_WATCH_SECONDS = 4
_SLACK_MS = 30  # over the median delay before any fault


def recovery_seconds(hops: Sequence[Message], ended_ns: int, normal_ms: float) -> float:
    """Until the first of half a second of hops that all come on time."""
    after = [hop for hop in hops if hop["arrived_ns"] >= ended_ns]
    prompt = [delay_ms(hop) < normal_ms for hop in after]
    first = next((n for n in range(len(after) - 33) if all(prompt[n : n + 33])), None)
    return np.inf if first is None else (after[first]["arrived_ns"] - ended_ns) / 1e9


def inflict(fault: str, stage: Stage, daemon: Daemon, normal_ms: float) -> bool:
    """Prints the fault's row, and returns whether all went well."""
    inject, seconds = FAULTS[fault]
    stored = {path: path.read_bytes() for path in stage.folder.glob("*.voice")}
    before, known = daemon.until("status/")["dropped"], len(daemon.on(f"audio/{TALKERS[0]}/"))
    with stage.playing(talk(seconds + 90)), inject(stage, daemon):
        daemon.listen(seconds)
    ended_ns = time.time_ns()
    with stage.playing(talk(_WATCH_SECONDS + 5)):
        daemon.listen(_WATCH_SECONDS)
        counted = {name: count - before[name] for name, count in daemon.until("status/")["dropped"].items()}
    hops = daemon.on(f"audio/{TALKERS[0]}/")[known - 1 :]
    lost = int((np.diff([hop["start"] for hop in hops]) - HOP).sum())
    recovery, whole = recovery_seconds(hops, ended_ns, normal_ms), all(p.read_bytes() == b for p, b in stored.items())
    well = recovery <= MOST_RECOVERY_SECONDS and lost == counted["input_samples"] and whole
    cells = (
        fault,
        f"{recovery:.1f}",
        lost,
        counted["input_samples"],
        counted["hurried_samples"],
        "yes" if whole else "NO",
    )
    print("|", " | ".join(map(str, cells)), "| |" if well else "| MISSED |", flush=True)
    return well


def report() -> int:
    with set_stage() as stage, stage.daemon() as daemon:
        daemon.until_state("running")
        with stage.playing(talk(_WATCH_SECONDS + 5)):
            daemon.listen(_WATCH_SECONDS)
        normal_ms = float(np.median([delay_ms(hop) for hop in daemon.on("audio/")])) + _SLACK_MS
        print("| fault | normal again after (s) | samples lost | counted | samples hurried | voices whole | |")
        print("| --- | ---: | ---: | ---: | ---: | --- | --- |")
        outcomes = [inflict(fault, stage, daemon, normal_ms) for fault in FAULTS]
        daemon.finish(signal.SIGINT)
    return int(not all(outcomes))


def main(arguments: Sequence[str] | None = None) -> int:
    return run_alone("bench.faults.recovery", __doc__, report, arguments)


if __name__ == "__main__":
    sys.exit(main())
