from dataclasses import replace

import numpy as np
from scipy.stats import norm

from rtsep.grammar.cepstra import MEL_BANDS
from rtsep.grammar.lessons import lessons_of
from rtsep.grammar.mel_model import pair_nats, unit_models
from rtsep.grammar.teaching import teach
from tests.grammar.speaking import lesson_sentences


def test_pairs_score_as_the_max_model_does():
    rng = np.random.default_rng(0)
    means, scales = rng.normal(0, 0.5, (2, 5, 3, MEL_BANDS)), rng.uniform(0.7, 2, (2, 5, 3, MEL_BANDS))
    heard = rng.normal(0, 0.5, (2, 3, MEL_BANDS)).astype(np.float32)
    models = np.concatenate([means, 1 / scales, -np.log(scales).sum(2, keepdims=True)], axis=2, dtype=np.float32)
    a, b = rng.integers(5, size=(2, 40), dtype=np.int32)
    own = (np.sqrt(2 * np.pi) * norm.pdf(heard[:, None], means, scales)).prod(axis=2)
    below = norm.cdf(heard[:, None], means, scales)[:, :, 0]
    expected = np.log(own[0, a] * below[1, b] + below[0, a] * own[1, b]).sum(axis=1)
    np.testing.assert_allclose(pair_nats(models[0], heard[0], a, models[1], heard[1], b), expected, atol=0.5)
    assert np.ptp(expected) > 10


def test_a_voice_taught_without_bands_gains_them_once_most_of_its_lessons_have_them(taught_voices, course):
    def models(voice):
        return unit_models(lessons_of(voice), lessons_of(voice).units)

    def taught_more(voice, count):
        transcribed, recordings = course("ann", lesson_sentences(count, 1))
        return teach(voice, transcribed, recordings.get)

    voice = taught_voices["ann"]
    earlier = replace(voice, lessons={name: sums for name, sums in voice.lessons.items() if name != "grammar_bands"})
    assert models(earlier) is None
    assert models(taught_more(earlier, 3)) is None
    assert np.isfinite(models(taught_more(earlier, 60))).all()
