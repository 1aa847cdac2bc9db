import numpy as np
import pytest

from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import NOISE_SCALE
from rtsep.separation.max_model import noise_ratios, score
from rtsep.separation.sketch import shortlists
from rtsep.signal.framing import spectrogram
from rtsep.signal.front_end import FrontEnd
from tests.synthetic import speech


@pytest.fixture(scope="module")
def frames():
    return list(map(FrontEnd().observe, spectrogram(speech("low", 2, seed=3) + speech("high", 2, seed=4))))


def test_the_rough_ranking_nearly_always_keeps_a_pair_as_good_as_the_best(voices, frames):
    a, b = (Hmm.of(voices[name].bands[0]) for name in ("low", "high"))
    every, shortfalls = np.tile(np.arange(len(a.prior), dtype=np.int32), (2, 1)), []
    for frame in frames[20::4]:
        observed, noise = np.stack([frame.log_powers] * 2), noise_ratios(frame.log_powers - frame.noise, NOISE_SCALE)
        kept = shortlists(observed, a.sketch, b.sketch, noise, np.zeros(every.shape, np.float32), 32)
        assert (np.diff(kept) > 0).all()
        scores = score(observed, a.table, b.table, every, noise)
        shortfalls.append(scores.max() - scores[np.ix_(*kept)].max())
    assert np.median(shortfalls) < 5


def test_tied_states_still_fill_a_shortlist(voices):
    sketch, silence = np.zeros_like(Hmm.of(voices["low"].bands[2]).sketch), np.zeros((2, 32), np.float32)
    log_priors = np.zeros((2, 257), np.float32)
    log_priors[1, 250:] = 1
    first, second = shortlists(silence, sketch, sketch, np.ones(32, np.float32), log_priors, 32)
    assert list(first) == list(range(32))
    assert list(second) == [*range(25), *range(250, 257)]
