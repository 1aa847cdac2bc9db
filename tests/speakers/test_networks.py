import itertools

import numpy as np
import pytest
from scipy.special import expit

from rtsep.speakers import networks
from rtsep.speakers.evidence import FEATURES
from rtsep.voiceprint.network import shipped_weights

SAVED = dict(np.load(networks.WEIGHTS_PATH))


def reference_logits(steps):
    def layer(name, rows, suffix=""):
        return rows @ SAVED[f"activity.{name}.weight{suffix}"].T + SAVED[f"activity.{name}.bias{suffix}"]

    outputs = cells = np.zeros((steps.shape[1], networks.WIDTH))
    for features in steps:
        hidden = layer("first", features).clip(0)
        gates = layer("memory", hidden + layer("second", hidden).clip(0), "_ih_l0") + layer("memory", outputs, "_hh_l0")
        entering, kept, new, leaving = np.split(gates, 4, axis=1)
        cells = expit(kept) * cells + expit(entering) * np.tanh(new)
        outputs = expit(leaving) * np.tanh(cells)
    return layer("last", outputs)


@pytest.mark.parametrize("newcomers", [True, False])
def test_activity_equals_a_sum_over_every_state_of_the_room(newcomers):
    steps = np.random.default_rng(0).normal(0, 0.5, (4, 5, FEATURES)).astype(np.float32)
    state = np.zeros((2, 5, networks.WIDTH), np.float32)
    layers, each = networks.shipped_networks().layers, np.empty(5, np.float32)
    anyone, two = [networks.activity(features, state, layers, newcomers, newcomers, each) for features in steps][-1]
    odds, people = np.exp(reference_logits(steps)), range(0 if newcomers else 1, 5)
    states = {(a,): odds[a, networks.ALONE] for a in people}
    states |= {pair: odds[pair, networks.PAIRED].prod() for pair in itertools.combinations(people, 2)}
    states[0, 0] = odds[0, networks.TWO_NEWCOMERS] * newcomers
    speech = sum(states.values())
    assert anyone == pytest.approx(speech / (speech + odds[0, networks.NOBODY]), abs=2e-3)
    assert two == pytest.approx(sum(v for who, v in states.items() if len(who) == 2) / speech, abs=2e-3)
    speaking = [sum(v for who, v in states.items() if person in who) / speech for person in range(5)]
    assert each == pytest.approx(speaking, abs=2e-3)


def test_the_tracker_was_trained_for_the_shipped_voiceprints():
    assert SAVED["voiceprint_checksum"] == shipped_weights().checksum


def test_a_likeness_counts_for_more_the_closer_it_is_and_a_mismatch_the_longer_it_lasts():
    alike, shipped = np.linspace((0.1, -3), (0.9, 9), 5), networks.shipped_networks()
    brief, long = (
        shipped.naming(networks.naming_inputs(alike, n, np.full(5, 30), np.full(5, -5), -48)) for n in (20, 600)
    )
    assert (np.diff(long) > 0).all()
    assert long[0] < min(brief[0], 0) < 0 < long[-1]


def test_a_likeness_between_common_voices_counts_for_less():
    alike = np.column_stack([np.full(3, 0.6), [6, 4, 2]])
    ratios = networks.shipped_networks().naming(networks.naming_inputs(alike, 300, np.full(3, 30), np.zeros(3), -48))
    assert (np.diff(ratios) < 0).all()
