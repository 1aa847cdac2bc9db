"""Turns each talker's spectra back into sound, and keeps streams whole as talkers come and go."""

from collections.abc import Iterator, Mapping

import numpy as np

from rtsep.arrays import Complexes, Floats
from rtsep.signal.framing import LEAD_HOPS, SPECTRUM_BINS, Synthesiser

SILENCE = np.zeros(SPECTRUM_BINS, np.complex64)
SILENCE.flags.writeable = False


class Streams:
    """A stream fades in with its first window, and runs on until its last has faded out: so there is no click."""

    def __init__(self) -> None:
        self._synthesisers: dict[str, Synthesiser] = {}
        self._hops_left: dict[str, int] = {}

    def push(self, spectra: Mapping[str, Complexes]) -> Iterator[tuple[str, Floats]]:
        for name in spectra:
            if name not in self._synthesisers:
                self._synthesisers[name] = Synthesiser()
            self._hops_left[name] = LEAD_HOPS + 1
        for name, synthesiser in list(self._synthesisers.items()):
            yield name, synthesiser.push(spectra.get(name, SILENCE))
            self._hops_left[name] -= 1
            if not self._hops_left[name]:
                del self._synthesisers[name], self._hops_left[name]
