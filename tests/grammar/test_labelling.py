import numpy as np
from scipy.stats import norm

from rtsep.grammar.cepstra import MelStream, cepstral, features
from rtsep.grammar.gaussians import Gaussians
from rtsep.grammar.labelling import Labeller, SpeakerModels
from rtsep.grammar.lessons import lessons_of
from rtsep.grammar.lexicon import read_grammar
from rtsep.grammar.network import grammar_units
from rtsep.grammar.teaching import levelled_spectra
from rtsep.signal.framing import BINS, power
from tests.grammar.speaking import lesson_sentences, say


def test_live_features_equal_those_that_lessons_are_learned_from():
    powers = np.random.default_rng(0).exponential(1e-3, (20, BINS)).astype(np.float32)
    stream = MelStream()
    assert features(powers).shape == (20, 39)
    np.testing.assert_allclose([cepstral(stream.push(frame)) for frame in powers], features(powers), atol=1e-3)


def test_gaussians_agree_with_scipy():
    means, scales, frames = np.random.default_rng(0).uniform(0.5, 2, (3, 4, 6))
    expected = norm.logpdf(frames[:, None], means, scales).sum(axis=2)
    np.testing.assert_allclose(Gaussians(means, scales**2).log_densities(frames), expected)


def test_the_posterior_follows_a_change_of_speaker(taught_voices, home_grammar):
    units = grammar_units(read_grammar(home_grammar))
    labeller = Labeller(SpeakerModels(units, [lessons_of(voice) for voice in taught_voices.values()]))
    for place, talker in enumerate(taught_voices):
        for text in lesson_sentences(2, 7):
            for frame in power(levelled_spectra(say(talker, text, 99))):
                labeller.push(frame)
        assert labeller.posterior[place] > 0.7
