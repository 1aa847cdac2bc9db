import itertools

import numpy as np
import pytest

from rtsep.separation.search import Memoryless, Viterbi, best_pairs

SIZES = (3, 2)
FRAMES = 5


def problem(seed):
    rng = np.random.default_rng(seed)
    priors = tuple(rng.dirichlet(np.ones(size)).astype(np.float32) for size in SIZES)
    transitions = tuple(rng.dirichlet(np.ones(size), size).astype(np.float32) for size in SIZES)
    return priors, transitions, rng.normal(0, 2, (FRAMES, *SIZES)).astype(np.float32)


def brute_force(priors, transitions, log_likelihoods):
    """Each frame's max-marginals, from every path through the product HMM."""
    frames = np.arange(len(log_likelihoods))
    paths = np.array(list(itertools.product(range(np.prod(SIZES)), repeat=len(frames))))
    scores = np.kron(*priors)[paths[:, 0]] * np.kron(*transitions)[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    scores = scores * np.exp(log_likelihoods.reshape(len(frames), -1)[frames, paths].sum(axis=1, dtype=float))
    best = np.zeros((len(frames), np.prod(SIZES)))
    np.maximum.at(best, (frames, paths), scores[:, None])
    return (best / best.sum(axis=1, keepdims=True)).reshape(log_likelihoods.shape)


def dense(pairs, states=None):
    states = states or [np.arange(size) for size in SIZES]
    weights = np.zeros(SIZES)
    weights[states[0][pairs.rows], states[1][pairs.columns]] = pairs.weights
    return weights


def everything():
    return [np.arange(size, dtype=np.int32) for size in SIZES]


@pytest.mark.parametrize("seed", range(5))
def test_unpruned_with_a_whole_lag_it_equals_brute_force(seed):
    priors, transitions, log_likelihoods = problem(seed)
    search = Viterbi(priors, transitions, lag_hops=FRAMES)
    for frame in log_likelihoods:
        search.advance(*everything(), frame)
    found = [dense(search.decide(place)) for place in range(FRAMES)]
    np.testing.assert_allclose(found, brute_force(priors, transitions, log_likelihoods), rtol=1e-4)


@pytest.mark.parametrize("lag", [0, 1, 3])
def test_each_decision_uses_exactly_the_frames_within_the_lag_in_any_order_of_candidates(lag):
    priors, transitions, log_likelihoods = problem(lag)
    rng = np.random.default_rng(0)
    orders = [[rng.permutation(states) for states in everything()] for _ in range(FRAMES)]
    search = Viterbi(priors, transitions, lag)
    for t, (frame, order) in enumerate(zip(log_likelihoods, orders, strict=True)):
        decided = max(t - lag, 0)
        found = dense(search.advance(*order, frame[np.ix_(*order)]), orders[decided])
        np.testing.assert_allclose(
            found, brute_force(priors, transitions, log_likelihoods[: t + 1])[decided], rtol=1e-4
        )


def test_pruning_keeps_the_best_pairs():
    rng = np.random.default_rng(0)
    priors, log_likelihoods = rng.random((2, 20, 20), np.float32)
    pairs, _ = best_pairs(priors, log_likelihoods, survivors=7)
    best = np.argsort(-(priors * np.exp(log_likelihoods)).ravel())[:7]
    assert sorted(best) == list(pairs.rows * 20 + pairs.columns)
    assert pairs.weights.sum() == pytest.approx(1)


def test_without_dynamics_a_frame_is_weighed_by_the_priors_and_waits_for_the_lag():
    priors, _, log_likelihoods = problem(0)
    search = Memoryless(priors, lag_hops=2)
    found = [search.advance(*everything(), frame) for frame in log_likelihoods][-1]
    expected = np.outer(*priors) * np.exp(log_likelihoods[-3])
    np.testing.assert_allclose(dense(found), expected / expected.sum(), rtol=1e-4)
