"""Grammar dynamics (Iroquois §3.2, §3.4): a layer of grammar states above the acoustic states.

With B = p(acoustic state | unit) and E the acoustic pairs' likelihoods, a pair of grammar states scores
B_a · E · B_bᵀ. Beyond the paper, the recogniser's cepstral models add a vote for whichever talker dominates the frame,
as they see the movement that a single spectrum hides, and `mel_model` does the like band by band.

The paper alternates between the layers over a whole recording. Live, each frame makes one pass: the grammar layer
steps, and its belief then weighs the states of the acoustic layer, which decides the masks.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from rtsep.arrays import Floats, Indices
from rtsep.grammar.decoder import Decoder, Heard
from rtsep.grammar.labelling import Labeller, SpeakerModels
from rtsep.grammar.lessons import lessons_of
from rtsep.grammar.lexicon import Grammar
from rtsep.grammar.mel_model import MelModel, unit_models
from rtsep.grammar.network import StateNetwork, lone_state
from rtsep.grammar.units import PAUSE, Units
from rtsep.separation.hmm import Hmm
from rtsep.separation.search import Dynamics, Pairs, best_of_each
from rtsep.voices.voice import STATES, Voice

_SPECTRAL_WEIGHT = np.float32(0.7)
_CEPSTRAL_WEIGHT = np.float32(0.7)
_FREE_LEANING = 0.03  # more rejects more: of other speech first, then of commands
_LEAST_LOG_LIKELIHOOD = np.float32(-30)
_NEITHER_DOMINATES = np.float32(0.2)
_ABSENT_IN_A_PAUSE = 0.5
_PAUSES_IN_FREE_SPEECH = 0.2
_UNEXPECTED_STATES = 0.01
_CLAIM_NATS = 3.0


@dataclass(frozen=True, eq=False)
class TaughtVoice:
    """A voice laid out for one grammar. Streams share it."""

    prior: Floats  # (D + 1,)
    network: StateNetwork
    emissions: Floats  # (U + 1, D + 1): B, with a last row for free speech
    models: SpeakerModels
    mel_models: Floats | None


def taught_voice(voice: Voice, grammar: Grammar, units: Units) -> TaughtVoice:
    prior, lessons = Hmm.of(voice.bands[0]).prior, lessons_of(voice)
    emissions = np.pad(lessons.averages(units, lessons.states), (0, 1))
    pause = emissions[units.rows[PAUSE][0]]
    pause *= 1 - _ABSENT_IN_A_PAUSE
    pause[-1] = _ABSENT_IN_A_PAUSE
    speech = np.append(np.delete(lessons.states, lessons.units.rows[PAUSE][0], axis=0).sum(axis=0), 0)
    emissions[-1] = (1 - _PAUSES_IN_FREE_SPEECH) * speech / speech.sum() + _PAUSES_IN_FREE_SPEECH * pause
    emissions += _UNEXPECTED_STATES * (prior - emissions)
    models = SpeakerModels(units, [lessons]), unit_models(lessons, units)
    return TaughtVoice(prior, lessons.network(grammar, units), emissions, *models)


class _Talker:
    """One who was never taught can only speak freely."""

    def __init__(self, voice: Voice, taught: TaughtVoice | None) -> None:
        self.name, self.taught = voice.name, taught
        self.prior = taught.prior if taught else Hmm.of(voice.bands[0]).prior
        self.network = taught.network if taught else lone_state()
        self.emissions = (taught.emissions if taught else self.prior[None]).copy()
        self.labeller = Labeller(taught.models) if taught else None
        self.mel_models = taught.mel_models if taught else None
        self.free_speech = self.emissions[-1].copy()

    def expect_freely(self, likelihoods: Floats) -> None:
        """Lets free speech lean towards the states that fit this frame. With a fixed row, any sentence that ran near
        the sounds would beat it; this way a sentence must fit about as well as the best choice of sounds does."""
        posterior = self.free_speech * likelihoods
        self.emissions[-1] = self.free_speech + _FREE_LEANING * posterior / posterior.sum()


class GrammarLayer:
    """Follows two talkers through a grammar. `taught` holds the voices that know it, by name."""

    def __init__(self, taught: Mapping[str, TaughtVoice], lag_hops: int) -> None:
        self.taught, self._lag_hops = taught, lag_hops
        self._talkers: dict[int, _Talker] = {}
        self._decoder, self._mels = Decoder(), MelModel()
        self._finals: list[Heard] = []

    def seat(self, voices: tuple[Voice, Voice], acoustic: Dynamics) -> Dynamics:
        """Sets the talkers from the next frame on, and returns the dynamics for their first band."""
        for side, voice in enumerate(voices):
            seated, taught = self._talkers.get(side), self.taught.get(voice.name)
            if seated is None or seated.name != voice.name or seated.taught is not taught:
                self._talkers[side] = _Talker(voice, taught)
                self._decoder.seat(side, voice.name, self._talkers[side].network)
        return _Alternation(self, acoustic, self._lag_hops)

    def observe(self, observed: Floats, margins: Sequence[float], level_nats: float, start_sample: int) -> None:
        """Comes before each frame's `advance`. `observed` (2, BINS) is the log spectrum less each talker's gain,
        and `margins` are the verifier's."""
        labellers, powers = [self._talkers[side].labeller for side in (0, 1)], np.exp(observed)
        odds = {side: labeller.push(powers[side]) for side, labeller in enumerate(labellers) if labeller}
        self._mels.observe(powers)
        # An untaught talker has no models, and borrows the other's odds for free speech.
        self._odds = [odds.get(side, odds.get(1 - side, np.ones(1, np.float32))[-1:]) for side in (0, 1)]
        if len(odds) == 1:
            # A frame that is a stranger's fits some unit by chance, and must not vote for it.
            (taught,) = odds
            claim = float(expit(margins[taught] / _CLAIM_NATS))
            self._votes = [2 * (claim if side == taught else 1 - claim) * self._odds[side] for side in (0, 1)]
        else:
            self._votes = self._odds
        self._start_sample = start_sample
        self._decoder.follow_level(level_nats)

    def step(self, log_likelihoods: Floats) -> tuple[Floats, Floats]:
        """Returns what the grammar adds to the log-likelihood of each talker's states."""
        a, b = self._talkers[0], self._talkers[1]
        likelihoods = np.exp(
            np.maximum((log_likelihoods - log_likelihoods.max()) * _SPECTRAL_WEIGHT, _LEAST_LOG_LIKELIHOOD)
        )
        a.expect_freely(likelihoods @ b.prior)
        b.expect_freely(a.prior @ likelihoods)

        def score(units_a: Indices, units_b: Indices) -> Floats:
            rows_a, places_a = _rows_in_use(a.emissions, units_a)
            rows_b, places_b = _rows_in_use(b.emissions, units_b)
            spectral = np.linalg.multi_dot([rows_a, likelihoods, rows_b.T])[places_a, places_b]
            cepstral = self._votes[0][units_a] + self._votes[1][units_b] + _NEITHER_DOMINATES
            nats = np.log(spectral) + _CEPSTRAL_WEIGHT * np.log(cepstral)
            if a.mel_models is not None and b.mel_models is not None:
                nats += self._mels.scores(a.mel_models, units_a, b.mel_models, units_b)
            return nats

        self._finals += self._decoder.push(score, self._odds, self._start_sample)
        return self._belief(0), self._belief(1)

    def finals(self) -> list[Heard]:
        """Those that have become ready since the last call."""
        ready, self._finals = self._finals, []
        return ready

    def flush(self) -> list[Heard]:
        return self.finals() + self._decoder.flush()

    def _belief(self, side: int) -> Floats:
        """(D + 1,) log p(s | v) / p(s), averaged over the surviving grammar states."""
        talker, latest = self._talkers[side], self._decoder.search.latest
        shares = np.bincount(talker.network.units[latest.states[side]], latest.weights(), len(talker.emissions))
        return np.log(shares.astype(np.float32) @ talker.emissions / talker.prior)


class _Alternation:
    """The two layers as one `Dynamics`: p(s | s', v) ∝ p(s | s') p(s | v), the paper's naive-Bayes product."""

    candidates = fewest_candidates = STATES + 1  # a talker who is drowned out could be in any quiet state

    def __init__(self, grammar: GrammarLayer, acoustic: Dynamics, lag_hops: int) -> None:
        self._grammar, self._acoustic = grammar, acoustic
        self._shortlists: deque[Indices] = deque(maxlen=lag_hops + 1)

    def expected(self) -> Floats:
        return self._acoustic.expected()

    def advance(self, states: Indices, log_likelihoods: Floats) -> Pairs:
        beliefs = self._grammar.step(log_likelihoods)
        scores, expected = log_likelihoods + beliefs[0][:, None] + beliefs[1], self.expected()
        shortlists = best_of_each(scores + expected[0][:, None] + expected[1], self._acoustic.candidates)
        self._shortlists.append(shortlists)
        decided = self._acoustic.advance(shortlists, scores[np.ix_(*shortlists)])
        rows, columns = self._shortlists[0]
        return Pairs(rows[decided.rows], columns[decided.columns], decided.weights)


def _rows_in_use(emissions: Floats, units: Indices) -> tuple[Floats, np.ndarray]:
    """The rows of `emissions` that `units` name, and each unit's place among them."""
    used = np.bincount(units, minlength=len(emissions)) > 0
    return emissions[used], (np.cumsum(used) - 1).take(units)
