"""Draws a separation: the mixture's spectrogram coloured by talker, over the SDL posterior."""

import itertools
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from rtsep.arrays import Floats
from rtsep.signal.framing import BINS, HOP, POWER_FLOOR, RATE, power
from rtsep.signal.transform import Analyser
from rtsep_clients.wire import Message

_COLUMNS = 1600
_RANGE_DB = 55
_UNASSIGNED_RGB = (0.4, 0.4, 0.4)


def draw(
    path: Path,
    mixture: Iterable[Floats],
    streams: Mapping[str, Iterable[Floats]],
    speakers: Iterable[Message],
    length_samples: int,
) -> None:
    """Sounds come in blocks and are pooled into a fixed number of columns, so that hours need no more memory."""
    palette = dict(zip(streams, itertools.cycle(colormaps["tab10"](range(10))[:, :3])))
    powers = {talker: _pooled_power(blocks, length_samples) for talker, blocks in streams.items()}
    seconds = length_samples / RATE
    figure = Figure(figsize=(14, 6), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    picture = _coloured(_pooled_power(mixture, length_samples), powers, palette)
    above.imshow(picture.swapaxes(0, 1), origin="lower", aspect="auto", extent=(0, seconds, 0, RATE / 2000))
    above.set(ylabel="frequency (kHz)")
    below.set(xlabel="time (s)", ylabel="SDL posterior", ylim=(-0.03, 1.03))
    latest = {message["start"] * _COLUMNS // length_samples: message for message in speakers}.values()
    for talker, colour in palette.items():
        probabilities = [message["posterior"].get(talker, 0) for message in latest]
        below.plot([message["start"] / RATE for message in latest], probabilities, color=colour)
    with warnings.catch_warnings(action="ignore"):  # a name may have letters that the font lacks
        for label in above.legend(below.lines, list(palette), loc="upper right").get_texts():
            label.set_parse_math(False)
        figure.savefig(path, dpi=120)


def _pooled_power(blocks: Iterable[Floats], length_samples: int) -> Floats:
    """(columns, BINS): the greatest power among the frames of each column."""
    hops = max(length_samples // HOP, 1)
    pooled = np.full((min(hops, _COLUMNS), BINS), POWER_FLOOR, np.float32)
    spectra = itertools.chain.from_iterable(map(Analyser().push, blocks))
    for hop, spectrum in enumerate(spectra):
        column = pooled[hop * len(pooled) // hops]
        np.maximum(column, power(spectrum), out=column)
    return pooled


def _coloured(mixture: Floats, powers: Mapping[str, Floats], palette: Mapping[str, Floats]) -> Floats:
    """(columns, BINS, RGB) on white: as dark as the mixture is loud, and grey where no stream has the sound."""
    unassigned = 0.01 * mixture
    total = unassigned + sum(powers.values())
    hue = np.multiply.outer(unassigned / total, _UNASSIGNED_RGB)
    for talker, colour in palette.items():
        hue += np.multiply.outer(powers[talker] / total, colour)
    decibels = 10 * np.log10(mixture / max(float(np.percentile(mixture, 99.5)), 1e-6))
    ink = np.clip(1 + decibels / _RANGE_DB, 0, 1)[..., None]
    return np.clip(1 - ink * (1 - hue), 0, 1).astype(np.float32)
