import itertools

import numpy as np
import pytest

from rtsep.kernels.simd import LANES
from rtsep.separation.search import Memoryless, Viterbi, best_pairs

SIZES = (3, 3)
FRAMES = 4


def problem(seed):
    rng = np.random.default_rng(seed)
    priors = np.array([rng.dirichlet(np.ones(size)) for size in SIZES], np.float32)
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
    states = everything() if states is None else states
    weights = np.zeros(SIZES)
    weights[states[0][pairs.rows], states[1][pairs.columns]] = pairs.weights
    return weights


def everything():
    return np.array([np.arange(size) for size in SIZES], np.int32)


def unpruned(priors, transitions, lag_hops):
    return Viterbi(
        priors, tuple(np.pad(each, ((0, 0), (0, LANES - len(each)))) for each in transitions), lag_hops, 1e-20
    )


@pytest.mark.parametrize("seed", range(5))
def test_unpruned_with_a_whole_lag_it_equals_brute_force(seed):
    priors, transitions, log_likelihoods = problem(seed)
    search = unpruned(priors, transitions, FRAMES)
    for frame in log_likelihoods:
        search.advance(everything(), frame)
    found = [dense(search.decide(place)) for place in range(FRAMES)]
    np.testing.assert_allclose(found, brute_force(priors, transitions, log_likelihoods), rtol=1e-3)


@pytest.mark.parametrize("lag", [0, 1, 2])
def test_each_decision_uses_exactly_the_frames_within_the_lag_in_any_order_of_candidates(lag):
    priors, transitions, log_likelihoods = problem(lag)
    rng = np.random.default_rng(0)
    orders = [rng.permuted(everything(), axis=1) for _ in range(FRAMES)]
    search = unpruned(priors, transitions, lag)
    for t, (frame, order) in enumerate(zip(log_likelihoods, orders, strict=True)):
        decided = max(t - lag, 0)
        found = dense(search.advance(order, frame[np.ix_(*order)]), orders[decided])
        np.testing.assert_allclose(
            found, brute_force(priors, transitions, log_likelihoods[: t + 1])[decided], rtol=1e-3
        )


def test_pruning_keeps_the_best_pairs():
    rng = np.random.default_rng(0)
    log_posteriors = rng.normal(0, 3, (20, 20)).astype(np.float32)
    pairs = best_pairs(log_posteriors, survivors=7)
    best = np.argsort(-log_posteriors.ravel())[:7]
    assert sorted(best) == list(pairs.rows * 20 + pairs.columns)
    assert pairs.weights.sum() == pytest.approx(1)


def test_without_dynamics_a_frame_is_weighed_by_the_priors_and_waits_for_the_lag():
    priors, _, log_likelihoods = problem(0)
    search = Memoryless(priors, lag_hops=2)
    found = [search.advance(everything(), frame) for frame in log_likelihoods][-1]
    expected = np.outer(*priors) * np.exp(log_likelihoods[-3])
    np.testing.assert_allclose(dense(found), expected / expected.sum(), rtol=1e-3, atol=1e-4)
