"""How often the engine names the right talkers in 5 s of speech, among every reader of the corpus.

Only the scoring readers speak. The posterior is summed from 2 s on, and streams are judged over the same stretch.
"""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bench.suites import cases
from bench.voices import VoiceCache, run_on_corpus
from rtsep.arrays import Floats
from rtsep.engine.engine import Engine
from rtsep.events import Speakers
from rtsep.signal.framing import RATE
from rtsep.voices.voice import OTHERS, Voice
from training.data import corpus

_SAMPLES, _SETTLED_SAMPLES = 5 * RATE, 2 * RATE


def judged(voices: Mapping[str, Voice], parts: Mapping[str, Floats]) -> tuple[bool, bool]:
    """Whether the posterior's leaders are the enrolled talkers, and whether a wrong name was ever said to speak."""
    events = Engine(voices).push(np.sum([part[:_SAMPLES] for part in parts.values()], axis=0))
    reports = [event for event in events if isinstance(event, Speakers) and event.start_sample >= _SETTLED_SAMPLES]
    totals = sum((Counter(report.posterior) for report in reports), Counter[str]())
    enrolled = parts.keys() & voices.keys() or {OTHERS}
    leaders = {name for name, _ in totals.most_common(len(parts))}
    return enrolled <= leaders, any(set(report.active) - {*parts, OTHERS} for report in reports)


def print_table(options: Namespace) -> None:
    root = options.librispeech
    everyone = VoiceCache(options.voices).voices(corpus.librispeech(root, corpus.librispeech_ids(root)))
    outcomes: dict[str, list[tuple[bool, bool]]] = {}
    for case in cases("overlap", corpus.librispeech(root, options.talkers), options.scenes):
        both = case.scene.parts
        first, second = both
        strange = {name: voice for name, voice in everyone.items() if name != second}
        for row, voices, parts in (
            ("two enrolled talkers", everyone, both),
            ("one enrolled talker", everyone, {first: both[first]}),
            ("one enrolled, and a stranger", strange, both),
            ("a stranger alone", strange, {second: both[second]}),
        ):
            outcomes.setdefault(row, []).append(judged(voices, parts))
    print(f"| of {options.scenes} scenes, among {len(everyone)} voices | rightly named | a wrong name speaks |")
    print("| --- | ---: | ---: |")
    for row, results in outcomes.items():
        print("| {} | {} | {} |".format(row, *np.sum(results, axis=0)))


def main(arguments: Sequence[str] | None = None) -> int:
    return run_on_corpus("bench.quality.identify", __doc__, print_table, arguments, scenes=24)


if __name__ == "__main__":
    sys.exit(main())
