"""Turns each name's spectra back into sound, and keeps streams whole as talkers come and go."""

from collections.abc import Mapping

from rtsep.arrays import Complexes, Floats
from rtsep.signal.framing import Windows
from rtsep.signal.transform import Synthesiser


class Synthesis:
    """A stream fades in with its first window, and runs on until its last has faded out: so there is no click."""

    def __init__(self, windows: Windows) -> None:
        self._windows = windows
        self._synthesisers: dict[str, Synthesiser] = {}
        self._hops_left: dict[str, int] = {}

    def push(self, spectra: Mapping[str, Complexes | None]) -> dict[str, Floats]:
        """Each stream's next hop. None stands for silence."""
        for name in spectra:
            if name not in self._synthesisers:
                self._synthesisers[name] = Synthesiser(self._windows)
            self._hops_left[name] = self._windows.lead_hops + 1
        hops = {name: synthesiser.push(spectra.get(name)) for name, synthesiser in self._synthesisers.items()}
        for name in hops:
            self._hops_left[name] -= 1
            if not self._hops_left[name]:
                del self._synthesisers[name], self._hops_left[name]
        return hops
