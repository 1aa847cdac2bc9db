import numpy as np
import pytest

from rtsep.speakers import presence
from rtsep.speakers.presence import pair_table, weigh_pairs


def weighed(votes):
    table, made = pair_table(np.zeros((1, 1), np.float32), [-1] * votes.shape[1]), np.zeros_like(votes[0])
    for step in votes:
        weigh_pairs(table, step, made)
    return table, made


@pytest.mark.parametrize("count", [1, 5, 16, 37])
def test_presence_equals_a_search_over_every_pair(count):
    votes = np.random.default_rng(count).dirichlet(np.full(count, 0.3), 40).astype(np.float32)
    nats = np.zeros((count, count))
    for step in votes + presence._LEAST_VOTE:
        nats = presence._KEPT * nats.clip(min=-presence._MOST_BEHIND_NATS) + np.log(step + step[:, None])
        nats -= nats.max()
    assert weighed(votes)[1] == pytest.approx(np.exp(nats.max(axis=1) / presence._SURE_NATS), rel=1e-3)


def test_a_partner_with_few_votes_beats_the_double_of_the_leader():
    votes = np.array(([[0.6, 0.4, 0]] * 4 + [[0.005, 0.005, 0.99]]) * 20, np.float32)
    leader, double, partner = weighed(votes)[1]
    assert votes[:, 1].sum() > votes[:, 2].sum()
    assert leader == partner == 1 > 2 * double


def test_candidates_keep_their_pairs_in_new_places_and_one_who_joins_is_no_likelier_than_any():
    table = weighed(np.random.default_rng(0).dirichlet(np.ones(3), 10).astype(np.float32))[0]
    moved = pair_table(table, [2, -1, 0])
    assert moved[0, 2] == table[2, 0]
    assert moved[1, 0] == moved[0, 1] == table[2, :3].min()
