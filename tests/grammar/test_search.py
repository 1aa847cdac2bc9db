import itertools

import numpy as np
import pytest

from rtsep.grammar.alignment import best_path
from rtsep.grammar.network import IDLE, QUIET, StateNetwork
from rtsep.grammar.search import JointSearch


def random_network(states, rng):
    """A sparse network whose units are its states, and its dense (V, V) log transitions."""
    dense = np.where(rng.random((states, states)) < 0.4, -3 * rng.random((states, states)), -np.inf).astype(np.float32)
    dense[np.arange(states), (np.arange(states) + 1) % states] = -rng.random(states)
    sources, targets = np.nonzero(np.isfinite(dense))
    order = np.lexsort((-dense[sources, targets], sources))
    sources, targets, numbers = sources[order], targets[order].astype(np.int32), np.arange(states, dtype=np.int32)
    first_arcs = np.searchsorted(sources, np.arange(states + 1)).astype(np.int32)
    return StateNetwork(numbers, numbers, numbers, (), first_arcs, targets, -dense[sources, targets]), dense


def run(search, scores):
    settled = [frame for table in scores for frame in search.advance(lambda a, b, table=table: table[a, b])]
    return np.array([[states[frame.place] for states in frame.survivors.states] for frame in settled + search.finish()])


def cost_of(path, dense):
    return dense[[IDLE, *path[:-1]], path].sum()


@pytest.mark.parametrize("seed", range(5))
def test_unpruned_search_equals_brute_force_over_all_pairs_of_paths(seed):
    rng = np.random.default_rng(seed)
    (a, dense_a), (b, dense_b) = random_network(4, rng), random_network(3, rng)
    scores = 2 * rng.standard_normal((4, 4, 3), np.float32)
    paths = itertools.product(itertools.product(range(4), repeat=4), itertools.product(range(3), repeat=4))
    best = max(paths, key=lambda p: cost_of(p[0], dense_a) + cost_of(p[1], dense_b) + scores[range(4), *p].sum())
    assert run(JointSearch((a, b), beam=1e6), scores).T.tolist() == list(map(list, best))


@pytest.mark.parametrize("settling_hops", [0, 1, 5])
def test_early_and_pruned_decisions_still_form_one_legal_path(settling_hops):
    rng = np.random.default_rng(settling_hops)
    (a, dense_a), (b, dense_b) = random_network(12, rng), random_network(9, rng)
    search = JointSearch((a, b), settling_hops, survivors=10, beam=5)
    path = run(search, rng.standard_normal((400, 12, 9), np.float32))
    assert len(path) == 400
    assert np.isfinite(cost_of(path[:, 0], dense_a) + cost_of(path[:, 1], dense_b))


def test_frames_are_settled_at_a_fixed_lag_and_survivors_are_capped():
    network, _ = random_network(30, np.random.default_rng(0))
    search = JointSearch((network, network), settling_hops=7, survivors=50)
    counts = [len(search.advance(lambda a, _: np.zeros(len(a), np.float32))) for _ in range(100)]
    assert counts == [0] * 7 + [1] * 93
    assert len(search.latest.scores) == 50


@pytest.mark.parametrize("seed", range(5))
def test_forced_alignment_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    network, dense = random_network(4, rng)
    scores = rng.standard_normal((5, 4), np.float32)
    totals = {p: cost_of([*p, QUIET], dense) + scores[range(5), p].sum() for p in itertools.product(range(4), repeat=5)}
    path, score = best_path(network, scores)
    assert tuple(path) == max(totals, key=totals.get)
    assert score == pytest.approx(max(totals.values()), abs=1e-4)
