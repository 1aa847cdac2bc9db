"""The log-likelihood ratio that two sets of pieces are one person's.

Each embedding gives a cosine, which is corrected for how little speech it rests on. The segmentation gives links: pairs
of nearby pieces that it took for one voice, or for two. The links are evidence themselves, and they also show, with no
labels, how noisy each embedding is in this recording and how alike it makes two people.

The constants were fitted to made-up talks among the training readers. The real meetings and calls set only the
voiceprint's cosines for two people, its drift, and the links' weight. Those of a speaker model are estimates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rtsep.arrays import Floats
from rtsep.diarisation.embedding import Piece
from rtsep.signal.framing import RATE
from rtsep.speakers.local_print import COLOUR, VOICE


class Trust(NamedTuple):
    """Of one kind of embedding. Cosines are those that endless speech would give."""

    same_cosine: float
    other_cosine: float  # until the links say otherwise
    most_other_cosine: float  # past this, the segmentation has more likely split one voice
    drift: float  # the deviation of a cosine that endless speech would leave
    noise: float  # and what short speech adds
    sameness: float  # what its evidence for one person is worth, against that for two
    most_nats: float  # against one person: people put on voices, and change seats
    noise_seconds: float  # so much speech gives an embedding that is half noise, until the links say otherwise
    alike_cosine: float = 0.0  # two similar people reach this, however unlike the rest of the room is


class Trusts(NamedTuple):
    trusts: tuple[Trust, ...]  # of the voiceprint, the ripple, and any speaker model
    link_nats: float


_VOICEPRINT, _RIPPLE = (
    Trust(0.99, 0.62, 0.6, 0.085, 0.13, 1.0, 5.0, 1.0, alike_cosine=0.6),
    Trust(0.83, 0.44, 0.83, 0.3, 0.05, 1.8, 2.0, 2.5),
)
_MODEL = Trust(0.9, 0.35, 0.5, 0.15, 0.05, 1.0, 5.0, 1.0)
BUILTIN = Trusts((_VOICEPRINT, _RIPPLE), 11.0)
WITH_MODEL = Trusts((_VOICEPRINT._replace(drift=0.3), _RIPPLE._replace(drift=0.5, noise=0.1), _MODEL), 5.5)
_NEUTRAL_LINK, _HALF_SURE_LINKS = 0.51, 5.0
_SURE_WINDOWS = 3
_ALIKE_SECONDS = 5.0  # with less speech, one person's odd turn is as far off as a similar person
_CLEARNESS_POWER = 1.3
_PRIOR_PAIRS, _PRIOR_OTHER_PAIRS, _PAIRS_FOR_A_PIECE, _CALIBRATING_SECONDS = 6.8, 2.0, 4, 0.4


class Scorer:
    """For N pieces and F kinds of embedding.

    `seconds` is how much clear speech each piece is worth. `weights` (N, N) says how well each pair is linked, and
    `agreements` how much of that is for one voice.
    """

    def __init__(self, pieces: Sequence[Piece]) -> None:
        prints = np.array([piece.local_print for piece in pieces])
        self.seconds = _clear_seconds(pieces, prints[:, VOICE])
        self.embeddings = [prints[:, VOICE], prints[:, COLOUR]]
        trusts, self._link_nats = WITH_MODEL if len(pieces[0].embedding) else BUILTIN
        if len(pieces[0].embedding):
            self.embeddings.append(np.array([piece.embedding for piece in pieces]))
        a, b, weights, shares = _links(pieces)
        shape = len(pieces), len(pieces)
        self.weights, self.agreements = (sparse.csr_array((x, (a, b)), shape) for x in (weights, weights * shares))
        usable = (self.seconds[a] > _CALIBRATING_SECONDS) & (self.seconds[b] > _CALIBRATING_SECONDS)
        links = a[usable], b[usable], weights[usable], shares[usable]
        fitted = [self._calibrated(trust, own, *links) for trust, own in zip(trusts, self.embeddings, strict=True)]
        if fitted[0].other_cosine == fitted[0].same_cosine:  # by the voiceprint, the segmentation has split one voice
            fitted = [own._replace(other_cosine=trust.other_cosine) for own, trust in zip(fitted, trusts, strict=True)]
        self._trust = Trust(*np.array(fitted).T[:, :, None, None])

    def ratios(self, products: Floats, squares: tuple[Floats, Floats], seconds: tuple[Floats, Floats]) -> Floats:
        """In nats, from the (F, A, B) products of two sets' summed embeddings. The rest broadcast against those."""
        same, other, _, drift, noise, sameness, most_nats, noise_seconds, alike = self._trust
        other = other + np.maximum(alike - other, 0) / (1 + _ALIKE_SECONDS / np.minimum(*seconds))
        shrinkage = (1 + noise_seconds / seconds[0]) * (1 + noise_seconds / seconds[1])
        cosines = products * np.sqrt(shrinkage / (squares[0] * squares[1] + 1e-9))
        nats = (same - other) * (cosines - (same + other) / 2) / (drift**2 + noise**2 * (shrinkage - 1))
        return np.where(nats > 0, sameness * nats, np.maximum(nats, -most_nats)).sum(axis=0)

    def link_ratios(self, agreements: Floats, weights: Floats) -> Floats:
        """In nats, from their sums between two sets. It levels off, since the segmentation repeats its mistakes."""
        return self._link_nats * (agreements - _NEUTRAL_LINK * weights) / (weights + _HALF_SURE_LINKS)

    def _calibrated(
        self, trust: Trust, embeddings: Floats, a: np.ndarray, b: np.ndarray, weights: Floats, shares: Floats
    ) -> Trust:
        units = embeddings / (np.linalg.norm(embeddings, axis=1, keepdims=True) + 1e-9)
        cosines = np.concatenate(
            [np.einsum("nd,nd->n", units[a[n : n + 2000]], units[b[n : n + 2000]]) for n in range(0, len(a) + 1, 2000)]
        )
        same, other = (weights * chosen for chosen in (shares > 0.8, shares < 0.2))
        for each in (same, other):
            each *= np.minimum(1, _PAIRS_FOR_A_PIECE / (np.bincount(a, each)[a] + 1e-9))

        def expected(noise_seconds: float) -> Floats:
            clearness = 1 / np.sqrt(1 + noise_seconds / self.seconds)
            return clearness[a] * clearness[b]

        tried = trust.noise_seconds * np.geomspace(1 / 4, 8, 11)
        prior = _PRIOR_PAIRS * (1 / (1 + trust.noise_seconds) - 1 / (1 + tried))
        noise_seconds = float(np.interp(0, prior + [same @ (cosines - expected(each)) for each in tried], tried))
        scale = expected(noise_seconds)
        products, squares = other @ (cosines * scale), other @ scale**2
        cosine = (products + _PRIOR_OTHER_PAIRS * trust.other_cosine) / (squares + _PRIOR_OTHER_PAIRS)
        is_useless = squares > 1 and products / squares >= trust.same_cosine  # it finds two people as alike as one
        cosine = trust.same_cosine if is_useless else min(cosine, trust.most_other_cosine)
        return trust._replace(other_cosine=cosine, noise_seconds=noise_seconds)


def _clear_seconds(pieces: Sequence[Piece], voiceprints: Floats) -> Floats:
    """The voiceprint network gives short vectors for what tells it little: laughter, noise, or a mumble."""
    seconds, lengths = np.array([piece.seconds for piece in pieces]), np.linalg.norm(voiceprints, axis=1)
    timed = np.array([bool(piece.stretch) for piece in pieces])
    clearness = lengths / seconds / (lengths[timed].sum() / seconds[timed].sum() + 1e-9) if timed.any() else lengths
    return seconds * np.where(timed, np.clip(clearness, 0.1, 1) ** _CLEARNESS_POWER, 1)


def _links(pieces: Sequence[Piece]) -> tuple[np.ndarray, np.ndarray, Floats, Floats]:
    """Each pair that shared a window, both ways round, with its weight and the share of votes for one voice."""
    heard = [(row, piece.stretch) for row, piece in enumerate(pieces) if piece.stretch and piece.stretch.votes]
    if not heard:
        return np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0)
    rows = np.array([row for row, stretch in heard for _ in stretch.votes])
    windows = np.unique([window for _, stretch in heard for window in stretch.votes], return_inverse=True)[1]
    votes = np.array([vote for _, stretch in heard for vote in stretch.votes.values()])
    seen = sparse.csr_array((np.ones(len(rows)), (rows, windows)))
    voted = sparse.csr_array((votes.ravel(), (rows.repeat(3), (3 * windows[:, None] + np.arange(3)).ravel())))
    # Every vote is above zero, so the two products have the same entries.
    shared, agreed = ((each @ each.T).sorted_indices().tocoo() for each in (seen, voted))
    sizes = np.zeros(len(pieces))
    for row, stretch in heard:
        sizes[row] = min((stretch.end_sample - stretch.start_sample) / RATE + pieces[row].seconds, 1)
    a, b = shared.row, shared.col
    weights = (a != b) * sizes[a] * sizes[b] * np.minimum(shared.data / _SURE_WINDOWS, 1)
    return a, b, weights, agreed.data / shared.data
