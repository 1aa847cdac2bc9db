"""The report of `rtsep bench`: lines to read, a JSON file and a plot."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from rtsep.app.recordings.output import drafted
from rtsep.app.speed.timing import HOP_MS, daemon_delays_ms, hop_costs_ms
from rtsep.engine.settings import Settings, latency_samples
from rtsep.signal.framing import RATE
from rtsep_clients.formats import printable


def measure(seconds: int, lags: Sequence[int], out: Path) -> None:
    with drafted(out) as draft:
        costs_ms = hop_costs_ms(seconds)
        hop = _summary(costs_ms)
        headroom = round(HOP_MS / hop["p99_ms"], 1)
        print(f"a {HOP_MS:.0f} ms hop takes {_in_words(hop)}: one core has {headroom} times what it needs", flush=True)
        rows, delays_ms = [], {}
        for lag in lags:
            delays_ms[lag], lost_samples = daemon_delays_ms(seconds, lag)
            floor_ms, delay = 1000 * latency_samples(Settings(lag_hops=lag)) / RATE, _summary(delays_ms[lag])
            rows.append({"lag": lag, "floor_ms": floor_ms, **delay, "lost_samples": lost_samples})
            print(f"lag {lag}: {_in_words(delay)}, over a floor of {floor_ms:.0f} ms; {lost_samples} samples lost")
        report = {"seconds": seconds, "hop": hop, "headroom": headroom, "latency": rows}
        (draft / "bench.json").write_text(json.dumps(report, indent=2) + "\n", encoding="utf-8")
        _plot(costs_ms, delays_ms).savefig(draft / "bench.png", dpi=120)
    print(f"wrote bench.json and bench.png in {printable(str(out))}")


def _summary(values_ms: Sequence[float]) -> dict[str, float]:
    figures = np.percentile(values_ms, (50, 99, 100)).round(2).tolist()
    return dict(zip(("p50_ms", "p99_ms", "max_ms"), figures, strict=True))


def _in_words(summary: Mapping[str, float]) -> str:
    return "{p50_ms:.1f} ms, and {p99_ms:.1f} ms at p99".format(**summary)


def _plot(costs_ms: Sequence[float], delays_ms: Mapping[int, Sequence[float]]) -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    work, latency = figure.subplots(1, 2, sharey=True)
    work.ecdf(costs_ms)
    work.axvline(HOP_MS, color="black", linestyle="--", label="real time")
    work.set(xlabel="time to separate one hop (ms)", ylabel="share of hops", xlim=(0, None))
    for lag, delays in delays_ms.items():
        latency.ecdf(delays, label=f"lag {lag}")
    latency.set(xlabel="capture to subscriber (ms)", xlim=(0, None))
    for axes in (work, latency):
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    return figure
