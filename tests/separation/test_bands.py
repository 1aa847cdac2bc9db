import numpy as np
import pytest

from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.sketch import shortlist
from rtsep.signal.framing import spectrogram
from rtsep.signal.front_end import FrontEnd
from tests.synthetic import speech


@pytest.fixture(scope="module")
def frames():
    return list(map(FrontEnd().observe, spectrogram(speech("low", 2, seed=3) + speech("high", 2, seed=4))))


def test_the_rough_ranking_nearly_always_keeps_a_pair_as_good_as_the_best(voices, frames):
    a, b = (Hmm.of(voices[name].bands[0]) for name in ("low", "high"))
    even, shortfalls = np.zeros((2, len(a.prior)), np.float32), []
    for frame in frames[20::4]:
        heard = (a, b), np.stack([frame.log_powers] * 2), frame.log_powers - frame.noise, even
        kept, every = MaxFrame(*heard, 32), MaxFrame(*heard, len(a.prior))
        assert (np.diff(kept.states) > 0).all()
        shortfalls.append(every.log_likelihoods.max() - kept.log_likelihoods.max())
    assert np.median(shortfalls) < 5


def test_tied_states_still_fill_a_shortlist(voices):
    sketch, silence = np.zeros_like(Hmm.of(voices["low"].bands[2]).sketch), np.zeros((2, 32), np.float32)
    log_priors = np.zeros((2, 257), np.float32)
    log_priors[1, 250:] = 1
    shortlist(silence, sketch, sketch, np.ones(32, np.float32), log_priors, chosen := np.empty((2, 32), np.int32))
    first, second = chosen
    assert list(first) == list(range(32))
    assert list(second) == [*range(25), *range(250, 257)]
