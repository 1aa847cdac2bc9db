"""Separation quality against algorithmic latency, on fully overlapped speech: a table, and build/tradeoff.png."""

import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from bench.quality import systems
from bench.quality.separation import Scores
from bench.suites import cases
from bench.voices import VoiceCache, run_on_corpus
from rtsep.engine.settings import Settings, latency_samples
from rtsep.signal.framing import RATE
from training.data import corpus

MOST_LOST_DB = 1.5  # by --low-latency, against the default
_SETTINGS = {"--low-latency": Settings(low_latency=True)} | {
    f"--lag {n}": Settings(lag_hops=n) for n in (0, 1, 2, 4, 8)
}
_PLOT = Path("build/tradeoff.png")


def plot(points: Mapping[str, tuple[float, float]]) -> None:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(*zip(*points.values(), strict=True), "o-")
    for flags, point in points.items():
        axes.annotate(flags, point, (4, -12), textcoords="offset points")
    axes.set(xlabel="algorithmic latency (ms)", ylabel="SI-SDR gained (dB)", xlim=(0, 190))
    axes.margins(y=0.3)
    axes.grid(alpha=0.3)
    _PLOT.parent.mkdir(exist_ok=True)
    figure.savefig(_PLOT, dpi=120)


def report(options: Namespace) -> int:
    played = list(cases("overlap", corpus.librispeech(options.librispeech, options.talkers), options.scenes))
    cache, points = VoiceCache(options.voices), {}
    print("| setting | latency (ms) | SI-SDRi (dB) |\n| --- | ---: | ---: |")
    for flags, settings in _SETTINGS.items():
        scores = Scores()
        for case in played:
            voices = cache.voices(case.enrolled)
            scores.add(case.scene, voices, list(systems.engine(settings)(case.scene, voices)))
        points[flags] = 1000 * latency_samples(settings) / RATE, scores.figures()["SI-SDRi (dB)"]
        print("| `{}` | {:.0f} | {:.2f} |".format(flags, *points[flags]), flush=True)
    plot(points)
    return int(points["--lag 4"][1] - points["--low-latency"][1] > MOST_LOST_DB)


def main(arguments: Sequence[str] | None = None) -> int:
    return run_on_corpus("bench.quality.tradeoff", __doc__, report, arguments, scenes=6)


if __name__ == "__main__":
    sys.exit(main())
