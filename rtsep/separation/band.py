"""The Iroquois model over each band: score, prune, search, explain."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rtsep.arrays import Floats
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame, Scored
from rtsep.separation.search import CANDIDATES, Dynamics, Memoryless, Pairs, Viterbi, best_of_each, best_pairs
from rtsep.voices.voice import BAND_WIDTHS, Voice

if TYPE_CHECKING:
    from rtsep.engine.settings import Settings

Likelihood = Callable[[tuple[Hmm, Hmm], Floats, Floats, Floats, int], Scored]
Layer = Callable[[tuple[Voice, Voice], Dynamics], Dynamics]
ALL_BINS = sum(BAND_WIDTHS)


class _ScoredBand(NamedTuple):
    scored: Scored
    dynamics: Dynamics


class _Band:
    def __init__(self, likelihood: Likelihood, hmms: tuple[Hmm, Hmm], dynamics: Dynamics) -> None:
        self._likelihood, self._hmms, self._dynamics, self._bins = likelihood, hmms, dynamics, hmms[0].band.bins
        self._kappa = np.float32(kappa(self._bins))

    def push(self, observed: Floats, over_noise: Floats, hurried: bool) -> _ScoredBand:
        log_priors = self._dynamics.expected() / self._kappa
        observed = np.ascontiguousarray(observed[:, self._bins])
        likelihood = MaxFrame if hurried else self._likelihood
        candidates = self._dynamics.fewest_candidates if hurried else self._dynamics.candidates
        frame = likelihood(self._hmms, observed, over_noise[self._bins], log_priors, candidates)
        self._decided = self._dynamics.advance(frame.states, frame.log_likelihoods * self._kappa)
        return _ScoredBand(frame, self._dynamics)

    def explain(self, due: _ScoredBand) -> Floats:
        (decided, its_dynamics), pairs = due, self._decided
        if its_dynamics is not self._dynamics:
            # The voices have changed since, and the new search knows nothing of this frame.
            rows, columns = best = best_of_each(decided.log_likelihoods, CANDIDATES)
            pairs = best_pairs(decided.log_likelihoods[np.ix_(*best)] * self._kappa)
            pairs = Pairs(rows[pairs.rows], columns[pairs.columns], pairs.weights)
        return decided.explain(pairs)


class ComposedBands:
    """The bands under any likelihood and any dynamics. `layer` puts further dynamics over the first band's."""

    def __init__(self, settings: "Settings", layer: Layer | None) -> None:
        self._settings, self._layer, self._likelihood = settings, layer, _likelihood(settings.likelihood)

    def seat(self, voices: tuple[Voice, Voice]) -> None:
        self._bands = []
        for number in range(len(BAND_WIDTHS) if self._settings.refined else 1):
            a, b = (Hmm.of(voice.bands[number]) for voice in voices)
            acoustic = self._dynamics(a, b)
            dynamics = self._layer(voices, acoustic) if self._layer and not number else acoustic
            self._bands.append(_Band(self._likelihood, (a, b), dynamics))

    def push(self, observed: Floats, over_noise: Floats, hurried: bool) -> list[_ScoredBand]:
        """Takes each frame, as (2, BINS) and (BINS,). Returns what to keep of it until it is decided."""
        return [band.push(observed, over_noise, hurried) for band in self._bands]

    def explain(self, due: Sequence[_ScoredBand]) -> Floats:
        """As `Scored.explain`, with the bands end to end, for the frame that was pushed a lag before."""
        return np.concatenate([band.explain(own) for band, own in zip(self._bands, due, strict=True)], axis=2)

    def _dynamics(self, a: Hmm, b: Hmm) -> Dynamics:
        priors = np.stack([a.prior, b.prior])
        if self._settings.dynamics == "none":
            return Memoryless(priors, self._settings.lag_hops)
        return Viterbi(priors, (a.transitions, b.transitions), self._settings.lag_hops)


def kappa(bins: slice) -> float:
    """Scales log-likelihoods, since bins are far from independent: 0.1 for the whole spectrum, 0.6 for 32 bins."""
    return 10 * (bins.stop - bins.start) ** -0.8


def _likelihood(name: str) -> Likelihood:
    if name == "max":
        return MaxFrame
    from rtsep.separation.algonquin import AlgonquinFrame  # its kernels load only for those who use them

    return AlgonquinFrame
