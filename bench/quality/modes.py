"""Quality and CPU time for each hop in every mode of the engine, on fully overlapped speech, as a Markdown table.

Grammar dynamics need speech that follows a grammar: bench.quality.challenge measures them.
"""

import itertools
import sys
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from bench.quality.separation import Scores
from bench.suites import cases
from bench.voices import VoiceCache, run_on_corpus
from rtsep.arrays import Floats
from rtsep.engine.engine import Engine
from rtsep.engine.settings import LIKELIHOODS, Settings
from rtsep.events import Audio, Event
from rtsep.signal.framing import HOP
from rtsep.voices.voice import Voice
from training.data import corpus


def _timed(voices: Mapping[str, Voice], settings: Settings, mixture: Floats) -> tuple[list[Audio], list[float]]:
    """The separated hops, and the milliseconds that each took."""
    engine = Engine(voices, list(voices), settings)
    events: list[Event] = []
    costs_ms = []
    for start in range(0, len(mixture), HOP):
        began = time.process_time()
        events += engine.push(mixture[start : start + HOP])
        costs_ms.append(1000 * (time.process_time() - began))
    return [event for event in events + engine.flush() if isinstance(event, Audio)], costs_ms


def print_table(options: Namespace) -> None:
    played = list(cases("overlap", corpus.librispeech(options.librispeech, options.talkers), options.scenes))
    cache = VoiceCache(options.voices)
    print("| model | dynamics | likelihood | SI-SDRi (dB) | hop p50 (ms) | hop p99 (ms) |")
    print("| --- | --- | --- | ---: | ---: | ---: |")
    for model, dynamics, likelihood in itertools.product(("plain", "default"), ("none", "acoustic"), LIKELIHOODS):
        settings = Settings(plain=model == "plain", dynamics=dynamics, likelihood=likelihood)
        scores, costs_ms = Scores(), []
        for case in played:
            voices = cache.voices(case.enrolled)
            with threadpool_limits(1):
                hops, hop_costs_ms = _timed(voices, settings, case.scene.mixture)
            scores.add(case.scene, voices, hops)
            costs_ms += hop_costs_ms
        p50, p99 = np.percentile(costs_ms, (50, 99))
        gain_db = scores.figures()["SI-SDRi (dB)"]
        print(f"| {model} | {dynamics} | {likelihood} | {gain_db:.1f} | {p50:.2f} | {p99:.2f} |", flush=True)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_on_corpus("bench.quality.modes", __doc__, print_table, arguments, scenes=6)


if __name__ == "__main__":
    sys.exit(main())
