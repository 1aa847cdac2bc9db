"""The clustering keeps running sums. Its twins here score every pair from the pieces themselves."""

import itertools

import numpy as np
import pytest

from rtsep.diarisation import clustering
from rtsep.diarisation.embedding import Piece
from rtsep.diarisation.scoring import Scorer
from rtsep.diarisation.segmentation import Stretch
from rtsep.events import NOBODY
from rtsep.speakers.local_print import SIZE


def talk(count, seed, noise=1.0):
    """Three people, one at a time: whose each piece is, and the pieces. Four in a row share a window."""
    rng = np.random.default_rng(seed)
    whose, people, pieces = rng.permutation(count) % 3, rng.normal(size=(3, SIZE)) + 0.7 * rng.normal(size=SIZE), []
    for place, person in enumerate(whose):
        seconds, votes = rng.uniform(0.6, 1.5), rng.dirichlet(1 + 30 * np.eye(3)[person])
        stretch = Stretch(0, 100 * place, np.ones((90, 3), bool), False, dict.fromkeys(range(place, place + 4), votes))
        local_print = seconds * people[person] + noise * seconds**0.5 * rng.normal(size=SIZE)
        pieces.append(Piece(stretch, seconds, local_print.astype(np.float32), np.zeros(0, np.float32)))
    return whose, pieces


def groups(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in set(labels.tolist())}


def nats(scorer, one, other, link_trust=1):
    one, other = list(one), list(other)
    sums = [(each[one].sum(axis=0), each[other].sum(axis=0)) for each in scorer.embeddings]
    products, *squares = (
        np.array([each[a] @ each[b] for each in sums])[:, None, None] for a, b in ((0, 1), (0, 0), (1, 1))
    )
    links = (each.toarray()[np.ix_(one, other)].sum() for each in (scorer.agreements, scorer.weights))
    seconds = scorer.seconds[one].sum(), scorer.seconds[other].sum()
    return scorer.ratios(products, squares, seconds).item() + link_trust * scorer.link_ratios(*links)


def clustered(pieces, fewest=1, most=32):
    unknown = np.full(len(pieces), NOBODY)
    return clustering.cluster(pieces, unknown, unknown, (), fewest, most)


@pytest.mark.parametrize("seed", range(3))
def test_merging_agrees_with_its_twin(seed, monkeypatch):
    calls, merged = [], clustering._merged

    def noted(scorer, labels, pinned, least_nats, *rest, **named):
        calls.append((scorer, least_nats, made := merged(scorer, labels, pinned, least_nats, *rest, **named)))
        return made

    monkeypatch.setattr(clustering, "_merged", noted)
    clustered(talk(14, seed, noise=3)[1])
    (scorer, least_nats, labels), expected = calls[0], groups(np.arange(14))
    while len(expected) > 1:
        pair = max(itertools.combinations(expected, 2), key=lambda pair: nats(scorer, *pair))
        if nats(scorer, *pair) <= least_nats:
            break
        expected = expected - {*pair} | {pair[0] | pair[1]}
    assert groups(labels) == expected
    assert 1 < len(expected) < 10


@pytest.mark.parametrize("seed", range(3))
def test_assigning_agrees_with_its_twin(seed):
    _, pieces = talk(24, seed, noise=3)
    scorer, labels = Scorer(pieces), np.arange(24) % 3

    def worth(row, label):
        own = np.flatnonzero(labels == label)
        prior = clustering._TALKATIVE_NATS * np.log(scorer.seconds[own].sum())
        return nats(scorer, [row], own[own != row], clustering._LINK_TRUST) + prior

    expected = [np.argmax([worth(row, label) for label in range(3)]) for row in range(24)]
    assert list(clustering._assigned(scorer, pieces, labels, ())) == expected != list(labels)


@pytest.mark.parametrize("count", [15, 700])
def test_everyone_is_found_however_long_the_recording(count):
    whose, pieces = talk(count, 0)
    assert groups(clustered(pieces)) == groups(whose)


def test_the_most_people_that_there_may_be_is_never_passed():
    assert [len(groups(clustered(talk(30, 0)[1], most=most))) for most in (1, 2, 3, 4)] == [1, 2, 3, 3]


def test_two_who_are_pinned_stay_apart_however_alike_they_are():
    whose, pieces = talk(30, 0)
    start, (one, other) = np.full(30, NOBODY), np.flatnonzero(whose == 0)[:2]
    start[[one, other]] = 7, 8
    assert list(clustering.cluster(pieces, start, start, (7, 8), 1, 1)[[one, other]]) == [7, 8]


def test_nobody_is_found_if_the_only_clear_piece_lies_under_a_longer_one():
    clear, crowded = talk(2, 0)[1]
    clear.seconds, crowded.seconds = 0.6, 1.5
    crowded.stretch = Stretch(1, clear.stretch.first_frame, np.ones((90, 3), bool), True, {})
    assert clustered([clear, crowded]).tolist() == [NOBODY, NOBODY]


def test_two_similar_people_stay_apart_beside_one_who_is_like_neither():
    rng = np.random.default_rng(0)
    a, own, c = rng.normal(size=(3, SIZE))
    people, (whose, pieces) = [a, 0.65 * a + 0.76 * own, -0.3 * a + c], talk(150, 0)
    for person, piece in zip(whose, pieces, strict=True):
        piece.local_print = (piece.seconds * people[person] + piece.seconds**0.5 * rng.normal(size=SIZE)).astype("f")
    assert groups(clustered(pieces)) == groups(whose)


def test_people_stay_apart_when_the_segmentation_only_ever_splits_one_voice():
    whose, pieces = talk(60, 0, noise=0.5)
    for place, (person, piece) in enumerate(zip(whose, pieces, strict=True)):
        votes = {100 * person + n: np.roll([0.98, 0.01, 0.01], place % 7 == 0) for n in range(3)}
        piece.stretch = Stretch(0, 100 * place, np.ones((90, 3), bool), False, votes)
    assert groups(clustered(pieces)) == groups(whose)
