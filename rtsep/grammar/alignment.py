"""Finds which unit each frame of transcribed speech belongs to, starting from no model at all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import float32, float64, int32, njit, types

from rtsep.arrays import Floats, Indices
from rtsep.grammar.cepstra import FEATURE_WEIGHT, LEAST_VARIANCE
from rtsep.grammar.gaussians import Gaussians, mean_and_variance, moments
from rtsep.grammar.jsgf import WordGraph
from rtsep.grammar.lexicon import Grammar, Lexicon
from rtsep.grammar.network import IDLE, QUIET, StateNetwork, build_network
from rtsep.grammar.units import MANNER, PAUSE, PHONE, WORD, Units
from rtsep.kernels import EXACT, LIST

# Broad contexts first: a word's own units would only learn the first guess by heart.
_ROUNDS = (MANNER, MANNER, PHONE, PHONE, PHONE, PHONE, WORD, WORD)
_LEAST_PAUSE_VARIANCE = 0.3  # or a breath would pass for the start of the first word


class Spoken(NamedTuple):
    sentence: WordGraph
    features: Floats  # (T, FEATURES)


@njit(types.Tuple((LIST, float64))(float32[:, ::1], LIST, LIST, float32[::1], int32, int32), **EXACT)
def _viterbi(
    scores: Floats, first_arcs: Indices, targets: Indices, costs: Floats, first: int, last: int
) -> tuple[Indices, float]:
    frames, states = scores.shape
    origins = np.zeros((frames + 1, states), np.int32)
    best = np.full(states, -np.inf)
    best[first] = 0
    for t in range(frames + 1):
        moved = np.full(states, -np.inf)
        for source in range(states):
            for arc in range(first_arcs[source], first_arcs[source + 1]):
                if best[source] - costs[arc] > moved[targets[arc]]:
                    moved[targets[arc]], origins[t, targets[arc]] = best[source] - costs[arc], source
        best = moved + scores[t] if t < frames else moved
    path, score = np.empty(frames, np.int32), best[last]
    for t in range(frames, 0, -1):
        path[t - 1] = last = origins[t, last]
    return path, score


def best_path(network: StateNetwork, scores: Floats) -> tuple[Indices, float]:
    """The (T,) states of the best whole sentence for (T, V) scores, and its score: -inf if none fits."""
    return _viterbi(np.ascontiguousarray(scores), network.first_arcs, network.targets, network.costs, IDLE, QUIET)


def first_guess(spoken: Spoken, lexicon: Lexicon, units: Units) -> Indices:
    """(T,) units: the quiet frames are pauses, and the sentence's units share the loud ones evenly."""
    energy = spoken.features[:, 0]
    loud = energy > 0.6 * np.percentile(energy, 5) + 0.4 * energy.max()
    said = np.concatenate([units.rows[lexicon[arc.word][0]] for arc in spoken.sentence.arcs])
    guess = np.full(len(energy), units.rows[PAUSE][0], np.int32)
    guess[loud] = said[np.linspace(0, len(said), loud.sum(), endpoint=False).astype(int)]
    return guess


def align(recordings: Sequence[Spoken], lexicon: Lexicon, units: Units) -> list[Indices]:
    """Viterbi training from a flat start. Returns each recording's (T,) units."""
    even = np.full(len(units), 0.5, np.float32)
    networks = [build_network(Grammar(r.sentence, lexicon), units, even, {}, free_speech=False) for r in recordings]
    labels = [first_guess(recording, lexicon, units) for recording in recordings]
    features = np.concatenate([recording.features for recording in recordings])
    all_moments, spread, pause = moments(features), features.var(axis=0) + 1e-2, units.rows[PAUSE][0]
    for depth in _ROUNDS:
        members = units.members(np.concatenate(labels))
        averages = units.averages(units, members.sum(axis=1), members @ all_moments, depth)
        means, variances = mean_and_variance(averages, LEAST_VARIANCE * spread)
        variances[pause] = np.maximum(variances[pause], _LEAST_PAUSE_VARIANCE * spread)
        gaussians = Gaussians(means, variances)
        labels = []
        for recording, network in zip(recordings, networks, strict=True):
            # FREE cannot be reached here, so any Gaussian will do for it.
            scores = gaussians.log_densities(recording.features, network.units % len(units)) * FEATURE_WEIGHT
            path, _ = best_path(network, scores)
            labels.append(network.units[path])
    return labels
