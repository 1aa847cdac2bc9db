"""Whether the real daemon, with transcripts, keeps up while it looks among 340 voices. Exits 1 if it does not.

The voices are the corpus's readers, and copies of those who do not speak.
"""

import sys
from argparse import Namespace
from collections.abc import Sequence

import numpy as np

from bench.live import played_to_daemon
from bench.suites import cases
from bench.voices import VoiceCache, crowd, run_on_corpus
from tests.daemon.running import delay_ms
from training.data import corpus

_VOICES = 340


def report(options: Namespace) -> int:
    root, behind = options.librispeech, False
    everyone = VoiceCache(options.voices).voices(corpus.librispeech(root, corpus.librispeech_ids(root)))
    print("| scene | p50 (ms) | p99 (ms) | samples lost | samples hurried | talkers named |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for case in cases("overlap", corpus.librispeech(root, options.talkers), options.scenes):
        pair = {name: everyone[name] for name in case.scene.parts}
        rest = {name: voice for name, voice in everyone.items() if name not in pair}
        daemon = played_to_daemon(case.scene.mixture, pair | crowd(rest, _VOICES - len(pair)))
        p50, p99 = np.percentile([delay_ms(hop) for hop in daemon.on("audio/")], (50, 99))
        lost, hurried = (daemon.on("status/")[-1]["dropped"][kind] for kind in ("input_samples", "hurried_samples"))
        named = len(pair.keys() & {hop["talker"] for hop in daemon.on("audio/")})
        print(f"| {case.scene.group} | {p50:.1f} | {p99:.1f} | {lost} | {hurried} | {named} |", flush=True)
        behind |= bool(lost or hurried)
    return int(behind)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_on_corpus("bench.speed.crowd", __doc__, report, arguments, scenes=3)


if __name__ == "__main__":
    sys.exit(main())
