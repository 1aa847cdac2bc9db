import numpy as np
import pytest
from scipy import special, stats

from rtsep.separation import algonquin
from rtsep.separation.hmm import Hmm
from rtsep.separation.likelihood import MaxFrame
from rtsep.separation.max_model import Z_LIMIT
from rtsep.separation.search import Pairs
from rtsep.signal.framing import power, spectrogram
from rtsep.signal.level import normalised, speech_level
from rtsep.voices.voice import Band
from tests.synthetic import speech


def hmm_of(means, variances):
    """It has one state more, for the absent talker."""
    return Hmm(Band(np.float32(means), np.float32(variances), None, None))


def random_hmm(rng, states, bins):
    return hmm_of(rng.normal(0, 2, (states - 1, bins)), rng.uniform(0.2, 12, (states - 1, bins)))


def cdf_and_ratio(y, means, scales):
    z = np.clip((y - means) * scales, -Z_LIMIT, Z_LIMIT)
    return stats.norm.logcdf(z), stats.norm.pdf(z) / stats.norm.cdf(z) * scales


def max_frame(seed, bins, gain=0.0):
    rng = np.random.default_rng(seed)
    hmms = random_hmm(rng, 21, bins), random_hmm(rng, 21, bins)
    observed, over_noise = rng.normal(0, 2, (2, bins)).astype(np.float32), rng.normal(4, 2, bins).astype(np.float32)
    observed[0] -= gain
    log_priors = np.zeros((2, 21), np.float32)
    return MaxFrame(hmms, observed, over_noise, log_priors, candidates=99), hmms, observed, over_noise


@pytest.mark.parametrize("bins", [1, 32, 319])
def test_the_max_model_equals_a_scipy_reference(bins):
    frame, hmms, observed, over_noise = max_frame(bins, bins)
    (cdf_a, r_a), (cdf_b, r_b) = (cdf_and_ratio(y, h.means, h.scales) for y, h in zip(observed, hmms, strict=True))
    total = r_a[:, None] + r_b + cdf_and_ratio(over_noise, 0, 1 / 1.4)[1]
    np.testing.assert_allclose(
        frame.log_likelihoods, (cdf_a[:, None] + cdf_b + np.log(total)).sum(axis=2), rtol=2e-4, atol=0.03
    )

    pairs = Pairs(np.array([2, 2, 20], np.int32), np.array([0, 5, 16], np.int32), np.array([0.5, 0.3, 0.2], np.float32))
    explained, totals = frame.explain(pairs), total[pairs.rows, pairs.columns]
    np.testing.assert_allclose(explained[0, 0], pairs.weights @ (r_a[pairs.rows] / totals), atol=2e-3)
    np.testing.assert_allclose(explained[1, 0], pairs.weights @ (r_b[pairs.columns] / totals), atol=2e-3)
    np.testing.assert_allclose(explained[1, 1], pairs.weights @ hmms[1].means[pairs.columns], atol=1e-4)


def test_the_slope_is_the_derivative_of_the_likelihood_in_the_gain():
    hmm = hmm_of([[0.5] * 8], [[1.5] * 8])
    y, log_priors = np.linspace(-2, 3, 8, dtype=np.float32), np.zeros((2, 2), np.float32)
    below, at, above = (MaxFrame((hmm, hmm), np.stack([y - g, y]), y + 5, log_priors, 2) for g in (-0.05, 0, 0.05))
    slope = at.explain(Pairs(*np.zeros((2, 1), np.int32), np.ones(1, np.float32)))[0, 2].sum()
    assert slope == pytest.approx((above.log_likelihoods - below.log_likelihoods)[0, 0] / 0.1, abs=0.03)


def test_a_short_list_of_candidates_holds_the_states_that_made_the_frame():
    rng = np.random.default_rng(0)
    hmms = random_hmm(rng, 200, 319), random_hmm(rng, 200, 319)
    y = np.maximum(hmms[0].means[70], hmms[1].means[9])
    frame = MaxFrame(hmms, np.stack([y, y]), y + 20, np.zeros((2, 200), np.float32), candidates=4)
    row, column = np.unravel_index(frame.log_likelihoods.argmax(), (4, 4))
    assert (frame.states[0][row], frame.states[1][column]) == (70, 9)


@pytest.mark.parametrize(
    ("mean_a", "mean_b", "variance", "tolerance"),
    [(0.3, -8, 1.5, 0.01), (-7, -1, 0.8, 0.02), (-0.7, -0.7, 0.1, 0.03), (-0.2, -2, 0.5, 0.1), (1, 0.5, 0.4, 0.3)],
)
def test_algonquin_agrees_with_numerical_integration(mean_a, mean_b, variance, tolerance):
    """It is a Laplace method: close where one talker dominates or variances are small, looser where the two meet."""
    grid, step = np.linspace(-6, 6, 801, retstep=True)
    x_a, x_b = mean_a + grid[:, None] * variance**0.5, mean_b + grid * variance**0.5
    error = stats.norm.logpdf(0, np.logaddexp(x_a, x_b), algonquin.PHASE_VARIANCE**0.5)
    expected = special.logsumexp(error + stats.norm.logpdf(grid)[:, None] + stats.norm.logpdf(grid)) + 2 * np.log(step)
    gaussians = (np.full((1, 1), value, np.float32) for value in (mean_a, variance, mean_b, variance))
    assert algonquin.score_pairs(*gaussians, np.zeros(1, np.float32))[0] == pytest.approx(expected, abs=tolerance)


def test_quantised_scores_are_algonquin_on_the_shared_gaussians_and_rank_the_true_best_pair_high(voices):
    a, b = (Hmm.of(voices[name].bands[2]) for name in ("low", "high"))
    powers = power(spectrogram(speech("low", 1, seed=1) + speech("high", 1, seed=1)))
    y, noise = normalised(powers, speech_level(powers.sum(axis=1)))[10, :32], np.zeros(32, np.float32)
    rows, columns = np.divmod(np.arange(257 * 257), 257)

    def exact(means_a, variances_a, means_b, variances_b):
        return algonquin.score_pairs(
            means_a[rows] - y, variances_a[rows], means_b[columns] - y, variances_b[columns], noise
        )

    qa, qb = a.quantised, b.quantised
    rough = algonquin.score_quantised(qa.means - y, *qa[1:], qb.means - y, *qb[1:], noise).ravel()
    shared = [np.take_along_axis(part, q.codes.T.astype(int), 0) for q in (qa, qb) for part in q[:2]]
    np.testing.assert_allclose(rough, exact(*shared), rtol=1e-3)
    assert exact(a.means, a.scales**-2, b.means, b.scales**-2).argmax() in np.argsort(-rough)[:256]
